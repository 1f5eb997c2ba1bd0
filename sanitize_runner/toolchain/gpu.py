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


def memory_to_share() -> int:
    """The free bytes of the fullest GPU. None are to be had on one that takes a single process."""
    driver = find_driver()
    if not driver or not driver.gpus:
        return 0
    import pynvml as nvml

    try:
        devices = [nvml.nvmlDeviceGetHandleByIndex(n) for n in range(len(driver.gpus))]
        if any(nvml.nvmlDeviceGetComputeMode(d) != nvml.NVML_COMPUTEMODE_DEFAULT for d in devices):
            return 0
        return min(int(nvml.nvmlDeviceGetMemoryInfo(device).free) for device in devices)
    except nvml.NVMLError:
        return 0
