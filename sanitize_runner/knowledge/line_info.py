"""How to get a kernel's lines, which depends on who compiles it."""

import re
from functools import cache
from typing import NamedTuple

from sanitize_runner.knowledge import tables
from sanitize_runner.knowledge.libraries import is_cuda_itself
from sanitize_runner.model.records import Stack

_NEVER = "(?!)"


class _Maker(NamedTuple):
    """A row of `line_info.toml`."""

    advice: str
    kernel: str = _NEVER
    launcher: str = _NEVER
    caller: str = _NEVER


@cache
def _makers() -> list[_Maker]:
    return [_Maker(**row) for row in tables.load("line_info.toml").values()]


def how_to_get_lines(kernel: str | None, host_stack: Stack) -> str:
    frames = (frame for frame in host_stack if not is_cuda_itself(frame))
    callers = [f"{f.function or ''} {f.module or ''} {f.file or ''}" for f in frames]
    fitting = [each for each in _makers() if re.search(each.kernel, kernel or "")]
    for caller in callers[:1]:
        fitting += (each for each in _makers() if re.search(each.launcher, caller))
    for caller in callers:
        fitting += (each for each in _makers() if re.search(each.caller, caller))
    return fitting[0].advice if fitting else "Rebuild with `nvcc -lineinfo -g` to get the line."
