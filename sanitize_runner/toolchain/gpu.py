"""The driver and the GPUs of this machine."""

import ctypes
from functools import cache
from typing import NamedTuple


class Gpu(NamedTuple):
    name: str
    uuid: str
    #: 90 for compute capability 9.0.
    architecture: int


class Driver(NamedTuple):
    """Some containers and boards have the driver but not NVML, which tells the rest."""

    version: str | None = None
    newest_cuda: int | None = None
    gpus: tuple[Gpu, ...] = ()


def has_driver_library() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


@cache
def find_driver() -> Driver | None:
    if not has_driver_library():
        return None
    import pynvml as nvml

    try:
        nvml.nvmlInit()
        gpus = []
        for device in map(nvml.nvmlDeviceGetHandleByIndex, range(nvml.nvmlDeviceGetCount())):
            major, minor = nvml.nvmlDeviceGetCudaComputeCapability(device)
            name, uuid = nvml.nvmlDeviceGetName(device), nvml.nvmlDeviceGetUUID(device)
            gpus.append(Gpu(name, uuid, major * 10 + minor))
        cuda = nvml.nvmlSystemGetCudaDriverVersion() // 1000
        return Driver(nvml.nvmlSystemGetDriverVersion(), cuda, tuple(gpus)) if gpus else None
    except nvml.NVMLError_DriverNotLoaded:
        return None
    except nvml.NVMLError:
        return Driver()
