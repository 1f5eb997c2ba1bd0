"""Unified diffs between the bytes of files, and the replacements that such a diff stands for."""

import difflib
import os
import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from io import BytesIO
from itertools import compress, count
from operator import ne
from pathlib import Path
from typing import NamedTuple

_CONTEXT = 3
_NO_NEWLINE = b"\n\\ No newline at end of file\n"
_LINES = re.compile(rb"([^\n]*\n)(\\ No newline[^\n]*\n)?")
_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")


class Change(NamedTuple):
    before: bytes
    after: bytes


class Replacement(NamedTuple):
    """Whole lines, with their endings. With none removed, the new ones go before `line`."""

    file: str
    line: int
    removed: list[bytes]
    added: list[bytes]


def folder_for(paths: Iterable[Path]) -> Path:
    """The current folder, unless a file lies outside it: no tool accepts `..` in a diff."""
    here, homes = Path.cwd(), [path.parent for path in paths]
    return here if all(h.is_relative_to(here) for h in homes) else Path(os.path.commonpath(homes))


def unified(changes: Mapping[Path, Change], folder: Path) -> bytes:
    parts = []
    for path, change in sorted(changes.items()):
        if hunks := b"".join(_hunks(*_near_the_edits(change))):
            parts.append(header(path.relative_to(folder)) + hunks)
    return b"".join(parts)


def header(path: Path) -> bytes:
    name = os.fsencode(path)
    name += b"\t" * (b" " in name)  # else `patch` ends the name at its first space
    return b"--- a/%b\n+++ b/%b\n" % (name, name)


@lru_cache(maxsize=16)  # each patch of a file asks again
def lines_of(content: bytes) -> list[bytes]:
    """As `patch` counts them: a carriage return alone ends none."""
    return BytesIO(content).readlines()


def _near_the_edits(change: Change) -> tuple[int, list[bytes], list[bytes]]:
    """How many lines are skipped, and then those of each side that a diff may show."""
    before, after = change
    view, size = memoryview(before), min(map(len, change))
    start = bisect(range(size), False, key=lambda n: not after.startswith(view[: n + 1]))
    spare = bisect(range(size - start), False, key=lambda n: not after.endswith(view[-n - 1 :]))
    end = len(before) - spare
    for _ in range(_CONTEXT + 1):
        start = before.rfind(b"\n", 0, max(0, start - 1)) + 1
        end = before.find(b"\n", end) + 1 or len(before)
    old, new = before[start:end], after[start : end + len(after) - len(before)]
    return before.count(b"\n", 0, start), lines_of(old), lines_of(new)


def _hunks(skipped: int, before: list[bytes], after: list[bytes]) -> Iterator[bytes]:
    groups: list[list[tuple[range, range]]] = []
    for old, new in _differences(before, after):
        if not groups or old.start - groups[-1][-1][0].stop > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append((old, new))
    for group in groups:
        (first, new_first), (last, new_last) = group[0], group[-1]
        lead, trail = min(_CONTEXT, first.start), before[last.stop : last.stop + _CONTEXT]
        position, around = first.start - lead, lead + len(trail)
        old_range = skipped + position + 1, last.stop - first.start + around
        new_range = skipped + new_first.start - lead + 1, new_last.stop - new_first.start + around
        yield b"@@ -%d,%d +%d,%d @@\n" % (*old_range, *new_range)
        for old, new in group:
            yield from marked(b" ", before[position : old.start])
            yield from marked(b"-", before[old.start : old.stop])
            yield from marked(b"+", after[new.start : new.stop])
            position = old.stop
        yield from marked(b" ", trail)


def _differences(before: list[bytes], after: list[bytes]) -> Iterator[tuple[range, range]]:
    """Only what lies between the equal ends is matched, so a small edit to a long file is cheap."""
    start = _shared(before, after)
    spare = _shared(before[start:][::-1], after[start:][::-1])
    old, new = before[start : len(before) - spare], after[start : len(after) - spare]
    for tag, *ends in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        old_from, old_to, new_from, new_to = (start + each for each in ends)
        if tag != "equal":
            yield range(old_from, old_to), range(new_from, new_to)


def _shared(first: list[bytes], second: list[bytes]) -> int:
    return next(compress(count(), map(ne, first, second)), min(len(first), len(second)))


def marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    return (mark + line + (b"" if line.endswith(b"\n") else _NO_NEWLINE) for line in lines)


def replacements_in(diff: bytes) -> list[Replacement]:
    """Of a diff that `unified` made. Lines are numbered as they were before it."""
    found: list[Replacement] = []
    file, line, left, mark = "", 0, 0, b" "
    for text, lacks_newline in _LINES.findall(diff):
        if not left:
            if text.startswith(b"--- a/"):
                file = os.fsdecode(text.removeprefix(b"--- a/").rstrip(b"\t\n"))
            elif hunk := _HUNK.match(text):
                line, left, mark = int(hunk[1]), int(hunk[2] or 1) + int(hunk[3] or 1), b" "
            continue
        if mark == b" " != text[:1]:
            found.append(Replacement(file, line, [], []))
        mark, content = text[:1], text[1:-1] if lacks_newline else text[1:]
        if mark != b" ":
            (found[-1].added if mark == b"+" else found[-1].removed).append(content)
        line += mark != b"+"
        left -= 2 if mark == b" " else 1
    return found


def replaced(content: bytes, replacements: Iterable[Replacement]) -> bytes:
    lines = lines_of(content).copy()
    for _, line, removed, added in sorted(replacements, reverse=True):
        lines[line - 1 : line - 1 + len(removed)] = added
    return b"".join(lines)


def line_before(change: Change, line: int) -> int:
    """The number that a line had before the change; for a new line, that of its place."""
    moved = 0
    for old, new in _differences(*map(lines_of, change)):
        if line <= new.start:
            break
        if line <= new.stop:
            return min(old.start + line - new.start, max(old.stop, old.start + 1))
        moved = old.stop - new.stop
    return line + moved
