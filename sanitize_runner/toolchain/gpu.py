"""The driver, and the GPUs of this machine that a program gets to see."""

import ctypes
import os
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sanitize_runner.toolchain import search


class Gpu(NamedTuple):
    name: str
    uuid: str
    #: 90 for compute capability 9.0.
    architecture: int

    @property
    def label(self) -> str:
        return f"{self.name} (sm_{self.architecture})"


class Driver(NamedTuple):
    """Some containers and boards have the driver but not NVML, which tells the rest."""

    version: str | None = None
    newest_cuda: int | None = None
    gpus: tuple[Gpu, ...] = ()
    #: By `CUDA_VISIBLE_DEVICES`, which NVML does not heed.
    hidden: tuple[Gpu, ...] = ()

    @property
    def are_all_hidden(self) -> bool:
        return bool(self.hidden) and not self.gpus


def has_driver_library() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def find_driver() -> Driver | None:
    return _driver_under(os.environ.get("CUDA_VISIBLE_DEVICES"))


@cache
def _driver_under(visible_devices: str | None) -> Driver | None:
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
        version, cuda = nvml.nvmlSystemGetDriverVersion(), nvml.nvmlSystemGetCudaDriverVersion()
    except nvml.NVMLError_DriverNotLoaded:
        return None
    except nvml.NVMLError:
        return Driver()
    visible = gpus if visible_devices is None else _named(visible_devices, _in_cudas_order(gpus))
    hidden = tuple(gpu for gpu in gpus if gpu not in visible)
    return Driver(version, cuda // 1000, tuple(visible), hidden) if gpus else None


def _named(visible_devices: str, gpus: Sequence[Gpu]) -> Sequence[Gpu]:
    """By number or by the start of the UUID. The list ends at an entry that names no one GPU."""
    named: list[Gpu] = []
    for entry in map(str.strip, visible_devices.split(",")):
        if entry.startswith("MIG-"):  # a slice, of we do not know which
            return gpus
        fitting = [
            gpu
            for number, gpu in enumerate(gpus)
            if entry == str(number) or (entry.startswith("GPU-") and gpu.uuid.startswith(entry))
        ]
        if len(fitting) != 1:
            break
        named += fitting
    return named


def _in_cudas_order(gpus: Sequence[Gpu]) -> Sequence[Gpu]:
    """NVML counts along the bus. CUDA puts the fastest first, and only it knows which that is."""
    if len({gpu.name for gpu in gpus}) < 2:
        return gpus
    script = str(Path(__file__).with_name("device_order.py"))
    uuids = search.ask(Path(sys.executable), "-I", "-S", script).split()
    return [gpu for uuid in uuids for gpu in gpus if gpu.uuid == uuid] or gpus


def memory_to_share() -> int:
    """The free bytes of the fullest GPU. None are to be had on one that takes a single process."""
    driver = find_driver()
    if not driver or not driver.gpus:
        return 0
    import pynvml as nvml

    try:
        devices = [nvml.nvmlDeviceGetHandleByUUID(gpu.uuid) for gpu in driver.gpus]
        if any(nvml.nvmlDeviceGetComputeMode(d) != nvml.NVML_COMPUTEMODE_DEFAULT for d in devices):
            return 0
        return min(int(nvml.nvmlDeviceGetMemoryInfo(device).free) for device in devices)
    except nvml.NVMLError:
        return 0
