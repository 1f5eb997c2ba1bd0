"""Which GPUs a build is for, in nvcc's flags."""

import re
from collections.abc import Iterator, Sequence

from sanitize_runner.toolchain.gpu import Driver
from sanitize_runner.toolchain.nvcc import Nvcc

_NAMES_ONE = re.compile(r"-(?:arch|gencode|code)\b|--(?:gpu-(?:arch|code)|generate-c)")
_ARCH = ("-arch", "--gpu-architecture")
_CODE = ("-code", "--gpu-code")
#: With the instructions that only one chip or one family has, such as `wgmma`.
_SPECIFIC = re.compile(r"sm_(\d+[af])")


def names_an_architecture(flags: Sequence[str]) -> bool:
    return any(map(_NAMES_ONE.match, flags))


def present(nvcc: Nvcc, driver: Driver | None) -> list[int]:
    """A card that nvcc does not know must not break the build for those that it does."""
    visible = sorted({gpu.architecture for gpu in driver.gpus}) if driver else []
    return [each for each in visible if nvcc.can_target(each)] or visible


def for_the_gpus(nvcc: Nvcc, driver: Driver | None) -> list[str]:
    if not driver:
        return []
    architectures = present(nvcc, driver)
    if len(architectures) > 1:
        return [only_for(str(each)) for each in architectures]
    return [f"-arch=sm_{architectures[0]}" if architectures else "-arch=native"]


def only_for(architecture: str) -> str:
    return f"-gencode=arch=compute_{architecture},code=sm_{architecture}"


def as_meant(flags: Sequence[str]) -> Iterator[str]:
    """nvcc takes `-arch=sm_90a` to ask for plain sm_90 too, which refuses what the `a` is for."""
    may_narrow = not any(flag.partition("=")[0] in _CODE for flag in flags)
    words = iter(flags)
    for word in words:
        flag = f"{word}={next(words, '')}" if word in _ARCH else word
        name, _, value = flag.partition("=")
        specific = may_narrow and name in _ARCH and _SPECIFIC.fullmatch(value)
        yield only_for(specific[1]) if specific else flag
