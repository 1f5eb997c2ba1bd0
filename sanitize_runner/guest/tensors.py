"""Where a framework's array lies, and what it holds. No question here reaches the GPU."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any, NamedTuple


class Layout(NamedTuple):
    address: int
    shape: tuple[int, ...]
    dtype: str
    element_size: int


def layout_of(value: object) -> Layout | None:
    """None for all that is no array."""
    framework = str(type(value).__module__).partition(".")[0]
    if framework in _READERS:
        with suppress(Exception):  # such as a sparse tensor, which has no address
            return _READERS[framework](sys.modules[framework], value)
    return None


def _torch(torch: Any, value: Any) -> Layout | None:
    if type(value) not in (torch.Tensor, torch.nn.Parameter) or torch._C._get_tracing_state():
        return None
    with torch._C.DisableTorchFunction():  # the program's own modes must not hear of us
        dtype = str(value.dtype).rpartition(".")[2]
        return Layout(value.data_ptr(), tuple(value.shape), dtype, value.element_size())


def _cupy(cupy: Any, value: Any) -> Layout | None:
    if type(value) is not cupy.ndarray:
        return None
    return Layout(value.data.ptr, value.shape, value.dtype.name, value.dtype.itemsize)


def _numba(_: object, value: Any) -> Layout | None:
    if type(value).__name__ != "DeviceNDArray":
        return None
    address = value.device_ctypes_pointer.value
    return Layout(address, value.shape, value.dtype.name, value.dtype.itemsize)


_READERS = {"torch": _torch, "cupy": _cupy, "numba": _numba}
