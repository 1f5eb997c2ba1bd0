"""The environment variables that we set for the target, and those that we record."""

import os
import re
from collections.abc import Mapping

from sanitize_runner.knowledge.gaps import gap
from sanitize_runner.model.findings import SetAside
from sanitize_runner.model.report import Environment, Report
from sanitize_runner.toolchain.gpu import Driver
from sanitize_runner.toolchain.nvcc import Nvcc
from sanitize_runner.toolchain.sanitizer import Sanitizer

#: To the sanitizer a pool is one huge allocation, in which every overrun is legal.
POOL_SWITCHES = {
    "PYTORCH_NO_CUDA_MEMORY_CACHING": "1",
    "XLA_PYTHON_CLIENT_ALLOCATOR": "platform",
    "TF_GPU_ALLOCATOR": "cuda_malloc",
}
# A list and not a prefix, since NVIDIA_API_KEY and its like must never reach a report.
_BEARS_ON_CUDA = re.compile(
    r"CUDA_(?:VISIBLE_DEVICES|DEVICE_ORDER|DEVICE_MAX_CONNECTIONS|LAUNCH_BLOCKING|HOME|PATH"
    r"|MODULE_LOADING|FORCE_PTX_JIT|DISABLE_PTX_JIT|MANAGED_FORCE_DEVICE_ALLOC)"
    r"|NV_COMPUTE_SANITIZER_MAX_\w+|PYTORCH_(?:CUDA_)?ALLOC_CONF|XLA_PYTHON_CLIENT_PREALLOCATE|"
    + "|".join(POOL_SWITCHES)
)
_CAPTURE_ERRORS = {"cudaErrorStreamCaptureUnsupported", "cudaErrorStreamCaptureInvalidated"}


def pool_switches(*, keep_allocator: bool) -> dict[str, str]:
    if keep_allocator:
        return {}
    return {name: value for name, value in POOL_SWITCHES.items() if name not in os.environ}


def pool_notes(switches: Mapping[str, str]) -> list[str]:
    notes = []
    if switches:
        settings = " ".join(f"{name}={value}" for name, value in switches.items())
        notes.append(f"Memory pools hide overruns, so we set `{settings}`.")
    if any({**os.environ, **switches}.get(name) != off for name, off in POOL_SWITCHES.items()):
        notes.append("A framework's memory pool was left on, so an overrun inside it is missed.")
    return [
        *notes,
        "CuPy's pool stays on and makes a clean result weaker; a program that uses CuPy can turn "
        "it off with `cupy.cuda.set_allocator(None)`.",
    ]


def set_capture_errors_aside(report: Report) -> None:
    """With no pool, a framework calls cudaMalloc while it captures a graph, which is illegal."""
    ours = [finding for finding in report.findings if finding.error in _CAPTURE_ERRORS]
    if any(re.search("Malloc|Alloc|Free", finding.api or "") for finding in ours):
        reason = "Graph capture cannot allocate, and we had turned the memory pool off."
        report.findings = [finding for finding in report.findings if finding not in ours]
        report.set_aside += (SetAside(by="noise", reason=reason, finding=each) for each in ours)
        report.gaps.insert(0, gap("allocator-conflict"))
        for run in report.runs:
            run.complete = False


def describe(
    driver: Driver | None, nvcc: Nvcc | None, sanitizer: Sanitizer | None, added: Mapping[str, str]
) -> Environment:
    variables = sorted({**os.environ, **added}.items())
    gpus = driver.gpus if driver else ()
    return Environment(
        gpus=[f"{gpu.name} (sm_{gpu.architecture})" for gpu in gpus],
        driver=driver.version if driver else None,
        toolkit=f"nvcc {nvcc.version}" if nvcc else None,
        sanitizer=f"{sanitizer.name} {sanitizer.version}" if sanitizer else None,
        variables={name: value for name, value in variables if _BEARS_ON_CUDA.fullmatch(name)},
    )
