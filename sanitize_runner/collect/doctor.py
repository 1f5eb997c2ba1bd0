"""Checks whether this machine can check programs, and says what to do where it cannot."""

import os
import shutil
from collections.abc import Iterator
from typing import Literal, NamedTuple

from sanitize_runner.collect import self_test
from sanitize_runner.knowledge.gaps import ALL_HIDDEN, GAPS
from sanitize_runner.model.options import ToolOptions
from sanitize_runner.model.vocabulary import TOOLS
from sanitize_runner.process.stop import Stop
from sanitize_runner.toolchain import search
from sanitize_runner.toolchain.gpu import Driver, find_driver
from sanitize_runner.toolchain.nvcc import Nvcc, find_nvcc
from sanitize_runner.toolchain.sanitizer import NAMES, Sanitizer, find_sanitizer, flaw_of

_WSL_DRIVER = "Under WSL, install the NVIDIA driver on Windows only, never inside Linux."
_WSL_DEBUGGING = "Under WSL, first run EnableDebuggerInterface.bat on Windows, as an administrator."

State = Literal["ok", "warning", "failed"]


class Checkup(NamedTuple):
    part: str
    state: State
    text: str
    remedy: str = ""


def examine(options: ToolOptions, stop: Stop) -> Iterator[Checkup]:
    is_wsl = "microsoft" in os.uname().release.lower()
    driver, nvcc = find_driver(), find_nvcc(options.nvcc)
    sanitizer = find_sanitizer(options.sanitizer)
    yield from _driver(driver, is_wsl)
    yield from _compiler(nvcc, driver)
    yield from _sanitizer(sanitizer)
    if not (shutil.which("addr2line") and shutil.which("c++filt")):
        yield Checkup("binutils", "warning", "not found", "Install it to name bare addresses.")
    if not sanitizer or not (driver or options.sanitizer) or (driver and driver.are_all_hidden):
        yield Checkup("self-test", "failed", "not run", "Mend the above first.")
        return
    yield _recorder(sanitizer, stop)
    for tool in TOOLS:
        if failure := self_test.run(sanitizer, tool, stop):
            text = " ".join(filter(None, [failure.message, failure.detail]))
            remedy = f"{_WSL_DEBUGGING} {failure.remedy}" if is_wsl else failure.remedy
            yield Checkup(tool, "failed", text, remedy)
        else:
            yield Checkup(tool, "ok", "sees a planted fault")


def _recorder(sanitizer: Sanitizer, stop: Stop) -> Checkup:
    if failure := self_test.try_the_recorder(sanitizer, stop):
        remedy = "Checks go on without it, but name fewer buffers and no arguments."
        return Checkup("recorder", "warning", failure, remedy)
    return Checkup("recorder", "ok", "sees the launch of a planted fault, and its arguments")


def _driver(driver: Driver | None, is_wsl: bool) -> Iterator[Checkup]:
    if not driver:
        remedy = _WSL_DRIVER if is_wsl else GAPS["no-gpu"][1]
        yield Checkup("driver", "failed", "no NVIDIA driver with a GPU was found", remedy)
    elif not driver.version:
        remedy = "If `nvidia-smi` reports a version mismatch, reboot to load the new driver."
        yield Checkup("driver", "warning", "found, but NVML does not answer", remedy)
    else:
        yield Checkup("driver", "ok", f"{driver.version}, for CUDA up to {driver.newest_cuda}")
        for gpu in driver.gpus:
            yield Checkup("GPU", "ok", gpu.label)
        if not driver.gpus:
            yield Checkup("GPU", "failed", ALL_HIDDEN["message"].rstrip("."), ALL_HIDDEN["remedy"])
        for gpu in driver.hidden if driver.gpus else ():
            yield Checkup("GPU", "ok", f"{gpu.label} is hidden by CUDA_VISIBLE_DEVICES")


def _compiler(nvcc: Nvcc | None, driver: Driver | None) -> Iterator[Checkup]:
    if not nvcc:
        remedy = GAPS["no-compiler"][1]
        yield Checkup("nvcc", "warning", "not found; only .cu files need it", remedy)
        return
    text, major = f"{nvcc.version} at {nvcc.path}", nvcc.version.partition(".")[0]
    gpus = driver.gpus if driver else ()
    unknown = [gpu for gpu in gpus if not nvcc.can_target(gpu.architecture)]
    for gpu in {gpu.architecture: gpu for gpu in unknown}.values():
        is_usable = len(unknown) < len(gpus)
        age = "a newer" if gpu.architecture > min(nvcc.architectures) else "an older"
        remedy = f"Name the nvcc of {age} toolkit with `--nvcc`"
        remedy += ", or hide that GPU with CUDA_VISIBLE_DEVICES." if is_usable else "."
        state: State = "warning" if is_usable else "failed"
        yield Checkup("nvcc", state, f"{text} cannot build for {gpu.label}", remedy)
    if driver and driver.newest_cuda and major.isdigit() and int(major) > driver.newest_cuda:
        remedy = f"Update the driver, or use a toolkit of CUDA {driver.newest_cuda}."
        yield Checkup("nvcc", "failed", f"{text} is newer than the driver", remedy)
    elif not unknown:
        yield Checkup("nvcc", "ok", text)


def _sanitizer(sanitizer: Sanitizer | None) -> Iterator[Checkup]:
    remedy = GAPS["no-sanitizer"][1]
    for path in search.installed(NAMES[0]):
        if flaw := flaw_of(path):
            yield Checkup("sanitizer", "warning", f"{path} {flaw}", remedy)
    if not sanitizer:
        yield Checkup("sanitizer", "failed", "no working copy was found", remedy)
    else:
        yield Checkup(
            "sanitizer", "ok", f"{sanitizer.name} {sanitizer.version} at {sanitizer.path}"
        )
