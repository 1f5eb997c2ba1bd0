"""Finds the file that a string of CUDA code was written in, so that the log names its lines."""

from __future__ import annotations

import linecache
import os
import sys
from collections import Counter
from collections.abc import Iterator

from .users_code import is_the_users

#: A shorter line, such as a lone brace, could be anywhere.
_TELLING_LENGTH = 12
_CUDA_SUFFIXES = (".cu", ".cuh")


def with_its_place(code: str) -> str:
    """As it is, unless just one place fits: a wrong line would be worse than none."""
    lines = {n: line.strip() for n, line in enumerate(code.split("\n"))}
    telling = {n: line for n, line in lines.items() if len(line) >= _TELLING_LENGTH}
    places = [(agree, file, start) for file in _files() for start, agree in _starts(telling, file)]
    most = max((agree for agree, _, _ in places), default=0)
    best = [each for each in places if each[0] == most]
    if len(best) != 1:
        return code
    _, file, start = best[0]
    quoted = file.replace("\\", "\\\\").replace('"', '\\"')
    return f'#line {start} "{quoted}"\n{code}'


def _files() -> set[str]:
    """The program's modules, and the CUDA files beside them, which it may have read."""
    # Through `__dict__`, since a lazy module would load on any other question.
    named = (_attributes(module).get("__file__") for module in list(sys.modules.values()))
    modules = {os.path.abspath(f) for f in named if isinstance(f, str) and is_the_users(f)}
    folders = {os.path.dirname(file) for file in modules}
    beside = (f"{d}/{name}" for d in folders if os.path.isdir(d) for name in os.listdir(d))
    return {f for f in modules if f.endswith(".py")} | {
        f for f in beside if f.endswith(_CUDA_SUFFIXES)
    }


def _attributes(module: object) -> dict[str, object]:
    try:
        found: dict[str, object] = object.__getattribute__(module, "__dict__")
    except AttributeError:
        return {}
    return found


def _starts(telling: dict[int, str], file: str) -> Iterator[tuple[int, int]]:
    """Where the code may begin, and how many of its lines agree with that.

    A line that the program filled in is nowhere in the file. One that is only elsewhere shows that
    the code was joined from pieces, which no one start would fit.
    """
    written = linecache.getlines(file)
    if not any("__global__" in line for line in written):
        return
    starts_by_line = (
        {number - offset for number, line in enumerate(written, 1) if text in line}
        for offset, text in telling.items()
    )
    found = [starts for starts in starts_by_line if starts]
    for start, agree in Counter(start for starts in found for start in starts).items():
        if start > 0 and agree == len(found) and 2 * agree > len(telling):
            yield start, agree
