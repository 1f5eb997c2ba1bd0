"""Names for what a log left raw: mangled symbols and bare host addresses. Needs binutils."""

import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from sanitize_runner.knowledge.libraries import is_library
from sanitize_runner.model.names import simple_name, without_clone
from sanitize_runner.model.records import Frame, Stack
from sanitize_runner.sources.tree import SourceTree

_SECONDS = 30
_PLACE = re.compile(r"(?P<file>[^?].*):(?P<line>[1-9]\d*)")
_NVCCS_COPY = re.compile(r"tmpxft_\w+-\d+_(.+?)(?:\.compute_\w+)?\.cudafe1\.cpp$")
# Where the linker puts a program that is not position-independent, on x86-64 and AArch64.
_FIXED_BASE = 0x400000


def resolve(frames: Iterable[Frame], tree: SourceTree) -> dict[Frame, Stack]:
    """Better frames for those that can be improved; inlining can turn one into several."""
    frames = set(frames)
    symbols = {frame: without_clone(frame.function) for frame in frames if frame.function}
    names = demangled(sorted({each for each in symbols.values() if each.startswith("_Z")}))
    better: dict[Frame, Stack] = {
        frame: (frame._replace(function=name),)
        for frame, symbol in symbols.items()
        if (name := names.get(symbol, symbol)) != frame.function
    }
    by_module = defaultdict(list)
    for frame in frames:
        if frame.module and frame.pc and not frame.file:
            by_module[frame.module].append(frame)
    for module, bare in by_module.items():
        if len(binaries := tree.candidates(module)) == 1:
            for frame, stack in locate(binaries[0], bare).items():
                if _agrees(better.get(frame, (frame,))[0], stack):
                    better[frame] = stack
    return better


def demangled(names: list[str]) -> dict[str, str]:
    return dict(zip(names, _ask(["c++filt"], names), strict=False))


def inlined(frames: Iterable[Frame]) -> dict[Frame, Stack]:
    """All the calls at each frame of a pass that has just run. The log gives one at best."""
    by_module = defaultdict(list)
    for frame in set(frames):
        if frame.module and frame.pc and (frame.file or not is_library(frame)):
            # The sanitizer prints the byte before the return address.
            by_module[frame.module].append(frame._replace(pc=frame.pc + 1))
    return {
        _one_byte_back(frame): tuple(in_its_source(_one_byte_back(f)) for f in stack)
        for module, printed in by_module.items()
        for frame, stack in locate(Path(module), printed).items()
        if stack and stack[0].line and frame.line in (None, *(each.line for each in stack))
        if stack[1:] or not frame.line
    }


def in_its_source(frame: Frame) -> Frame:
    """addr2line puts some templates in nvcc's temporary copy of their file, at the right line."""
    found = _NVCCS_COPY.search(frame.file or "")
    return frame._replace(file=f"{found[1]}.cu") if found else frame


def _one_byte_back(frame: Frame) -> Frame:
    return frame._replace(pc=(frame.pc or 0) - 1)


def _agrees(printed: Frame, found: Stack) -> bool:
    """A binary that was rebuilt since the log would put the address in some other function."""
    names = {simple_name(frame.function or "") for frame in found}
    return bool(found) and (not printed.function or simple_name(printed.function) in names)


def locate(binary: Path, frames: list[Frame]) -> dict[Frame, Stack]:
    try:
        with binary.open("rb") as file:
            header = file.read(18)
    except OSError:
        return {}
    if not header.startswith(b"\x7fELF"):
        return {}
    base = _FIXED_BASE if header[16:] == b"\2\0" else 0
    # One byte back from a return address lies inside the call.
    offsets = [(frame.pc or 0) - 1 for frame in frames]
    addresses = [hex(offset if offset >= base else offset + base) for offset in offsets]
    answer = _ask(["addr2line", "-aifC", "-e", str(binary)], addresses)
    groups = re.split(r"(?m)^0x[0-9a-f]+\n", "\n".join(answer))[1:]
    return {frame: _frames(text, frame) for frame, text in zip(frames, groups, strict=False)}


def _frames(answer: str, frame: Frame) -> Stack:
    lines = answer.splitlines()
    frames = []
    for function, place in zip(lines[::2], lines[1::2], strict=False):
        found = _PLACE.match(place)
        file, line = (found["file"], int(found["line"])) if found else (None, None)
        if function != "??":
            frames.append(Frame(function, file, line, frame.module, frame.pc))
    return tuple(frames)


def _ask(command: list[str], questions: list[str]) -> list[str]:
    if not questions:
        return []
    try:
        done = subprocess.run(
            command,
            input="\n".join(questions) + "\n",
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return done.stdout.splitlines()
