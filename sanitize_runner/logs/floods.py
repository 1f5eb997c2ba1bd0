"""Reads a stretch of accesses whose shapes are all known, without sorting its lines into blocks.

Nothing is parsed here. The text is cut at the lines that change, and what lies between two cuts is
the tail of one record and the head of the next.
"""

import re
from collections.abc import Iterator
from itertools import groupby, repeat
from typing import NamedTuple

from sanitize_runner.logs.draft import allocation, index3
from sanitize_runner.logs.grammar import MARKER, THREAD
from sanitize_runner.logs.text import BLANK_LINE, TARGET, Shapes
from sanitize_runner.model.records import Message, Record

_ACCESS = re.compile(f"({THREAD}{TARGET})", re.ASCII)
_COLUMNS = _ACCESS.groups + 1
_RECORD_END = BLANK_LINE + "\n"
_FIRST_WORD = len(f"{MARKER} Invalid ")


class Flood(NamedTuple):
    """The records of a stretch, packed, and the text around it."""

    before: str
    records: list[Record]
    after: str


def flood_in(text: str, shapes: Shapes) -> Flood | None:
    """The first such stretch."""
    parts = _ACCESS.split(text) if shapes.accesses else [text]
    seams, lines, threads, blocks, addresses, states, bases, extents = (
        parts[column::_COLUMNS] for column in range(_COLUMNS)
    )
    if not (runs := list(_known_runs(seams, states, shapes))):
        return None
    numbers, nearest = map(int, addresses, repeat(16)), map(allocation, bases, extents)
    hits = list(zip(map(index3, blocks), map(index3, threads), numbers, nearest, strict=True))
    records = []
    for message, head, tail, start, end in runs:
        block, thread, address, buffer = hits[start]
        sample, repeats = f"{head}{lines[start]}{tail}", hits[start + 1 : end]
        records.append(Record(message, sample, thread, block, address, buffer, repeats))
    (_, head, _, start, _), (_, _, tail, _, end) = runs[0], runs[-1]
    before = _joined(seams[: start + 1], lines[:start]).removesuffix(head)
    after = _joined(seams[end:], lines[end:]).removeprefix(tail + _RECORD_END)
    return Flood(before, records, after)


def _known_runs(
    seams: list[str], states: list[str], shapes: Shapes
) -> Iterator[tuple[Message, str, str, int, int]]:
    """Each run of one shape: its message, head and tail, and its range among the records."""
    end, has_begun = 0, False
    following = seams[0].partition(_RECORD_END)[2]
    for (_, state, after), run in groupby(zip(seams, states, seams[1:], strict=False)):
        head, start, end = following, end, end + len(list(run))
        tail, _, following = after.partition(_RECORD_END)
        message = shapes.accesses.get((head, state, tail))
        # Only the next headline shows that no more of a record follows.
        if message and following.startswith(head[:_FIRST_WORD]):
            has_begun = True
            yield message, head, tail, start, end
        elif has_begun:
            return


def _joined(seams: list[str], lines: list[str]) -> str:
    return "".join(seam + line for seam, line in zip(seams, [*lines, ""], strict=True))
