"""API errors that well-known libraries provoke on purpose and then handle."""

import re
from typing import NamedTuple


class Noise(NamedTuple):
    library: str
    #: Matched against the module, file and function of the frames that made the call.
    caller: re.Pattern[str]
    errors: frozenset[str]
    api: re.Pattern[str]
    why: str


def _noise(library: str, caller: str, errors: str, api: str, why: str) -> Noise:
    names = frozenset(f"cudaError{name}" for name in errors.split())
    return Noise(library, re.compile(caller), names, re.compile(api), why)


_NCCL = r"libnccl|\bnccl[A-Z]"
_LOOKUP = (
    "SymbolNotFound InvalidValue",
    r"cuGetProcAddress\w*|cudaGetDriverEntryPoint\w*",
    "asks the driver for functions that it may not have",
)
_NO_CONTEXT = (
    "DeviceUninitialized",
    r"cuCtx(?:GetDevice|SetFlags)\w*",
    "checks whether a context exists yet",
)

KNOWN_NOISE = (
    _noise("NCCL", _NCCL, *_LOOKUP),
    _noise("CuTe DSL", r"cutlass_(?:dsl|ir)|cute_dsl", *_LOOKUP),
    _noise("cuda-python", r"cuda[/.]bindings|\bc[yc]?(?:driver|cuda)\.cpython", *_LOOKUP),
    _noise(
        "NCCL",
        _NCCL + r"|\bp2p(?:Map|\w+Connect)\b",
        "PeerAccessAlreadyEnabled",
        r"cudaDeviceEnablePeerAccess|cudaGetLastError|",
        "enables peer access whether or not it is on",
    ),
    _noise(
        "NCCL",
        _NCCL,
        "NoKernelImageForDevice",
        r"cudaFunc[GS]etAttributes?|cudaGetLastError|cu(?:Library|Kernel|Module)Get\w+",
        "tries kernels that were built for other GPUs",
    ),
    _noise("UCX", r"libuc[tpsm]|\buc[tp]_", *_NO_CONTEXT),
    _noise("MPI", r"libmpi|libopen-pal|libmca_|\bP?MPI_Init", *_NO_CONTEXT),
    _noise("cuda-python", r"cuda[/.]bindings|\bc[yc]?(?:driver|cuda)\.cpython", *_NO_CONTEXT),
    _noise(
        "CUDA.jl",
        r"julia|\.jl\b",
        "InvalidValue",
        r"cuPointerGetAttributes?",
        "asks whether a pointer is device memory",
    ),
    _noise("cuBLAS", r"libcublas|\bcublas", "CudartUnloading", r"\w*", "cleans up after CUDA"),
    _noise("cuRAND", r"libcurand|\bcurand", "CudartUnloading", r"\w*", "cleans up after CUDA"),
    _noise("CUB", r"\bcub::", "CudartUnloading", r"\w*", "cleans up after CUDA"),
)

#: These go on provoking errors as the program runs, and not only as it ends.
NOISY_LIBRARIES = (b"libnccl", b"libmpi", b"libuc")

#: The starts of remarks of the driver that are no error, whoever made the call.
FALSE_ALARMS = {
    "Fabric handle support is dependent on IMEX channels": (
        "The sanitizer's release notes list this as a known issue of drivers 615.00 to 615.70 "
        "with programs built before CUDA 13.4."
    ),
}
