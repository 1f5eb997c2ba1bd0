"""Describes the machine for the report."""

import os
import re
from collections.abc import Mapping

from sanitize_runner.knowledge.pools import POOL_SWITCHES
from sanitize_runner.model.report import Environment
from sanitize_runner.toolchain.gpu import find_driver
from sanitize_runner.toolchain.nvcc import Nvcc
from sanitize_runner.toolchain.sanitizer import Sanitizer

# A list and not a prefix, since NVIDIA_API_KEY and its like must never reach a report.
_BEARS_ON_CUDA = re.compile(
    r"CUDA_(?:VISIBLE_DEVICES|DEVICE_ORDER|DEVICE_MAX_CONNECTIONS|LAUNCH_BLOCKING|HOME|PATH"
    r"|MODULE_LOADING|FORCE_PTX_JIT|DISABLE_PTX_JIT|MANAGED_FORCE_DEVICE_ALLOC)"
    r"|NVCC_(?:PREPEND_FLAGS|APPEND_FLAGS|CCBIN)"
    r"|NV_COMPUTE_SANITIZER_MAX_\w+|PYTORCH_(?:CUDA_)?ALLOC_CONF|XLA_PYTHON_CLIENT_PREALLOCATE|"
    + "|".join(POOL_SWITCHES)
)


def describe(
    nvcc: Nvcc | None, sanitizer: Sanitizer | None, added: Mapping[str, str]
) -> Environment:
    driver = find_driver()
    variables = sorted({**os.environ, **added}.items())
    gpus = driver.gpus if driver else ()
    return Environment(
        gpus=[gpu.label for gpu in gpus],
        driver=driver.version if driver else None,
        toolkit=f"nvcc {nvcc.version}" if nvcc else None,
        sanitizer=f"{sanitizer.name} {sanitizer.version}" if sanitizer else None,
        variables={name: value for name, value in variables if _BEARS_ON_CUDA.fullmatch(name)},
    )
