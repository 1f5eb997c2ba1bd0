"""Stands in for the driver's management library."""

import sys
from types import SimpleNamespace

from sanitize_runner.toolchain import gpu
from sanitize_runner.toolchain.gpu import Gpu

H100 = Gpu("H100", "GPU-aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa", 90)
GTX_1080 = Gpu("GTX 1080", "GPU-abababab-abab-abab-abab-abababababab", 61)
B200 = Gpu("B200", "GPU-cccccccc-cccc-cccc-cccc-cccccccccccc", 100)


def plug_in(monkeypatch, *gpus, cuda=13):
    """For this process only."""
    nvml = SimpleNamespace(
        nvmlInit=lambda: None,
        nvmlDeviceGetCount=lambda: len(gpus),
        nvmlDeviceGetHandleByIndex=gpus.__getitem__,
        nvmlDeviceGetCudaComputeCapability=lambda each: divmod(each.architecture, 10),
        nvmlDeviceGetName=lambda each: each.name,
        nvmlDeviceGetUUID=lambda each: each.uuid,
        nvmlSystemGetDriverVersion=lambda: "580",
        nvmlSystemGetCudaDriverVersion=lambda: cuda * 1000,
    )
    monkeypatch.setitem(sys.modules, "pynvml", nvml)
    monkeypatch.setattr(gpu, "has_driver_library", lambda: True)
    monkeypatch.setattr(gpu, "_driver_under", gpu.cache(gpu._driver_under.__wrapped__))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
