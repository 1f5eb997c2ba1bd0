"""Reads a stretch of accesses whose shapes are all known, without sorting its lines into blocks.

Nothing is parsed here. The text is cut at the lines that change, and what lies between two cuts is
the tail of one record and the head of the next.
"""

import re
from itertools import groupby, repeat
from typing import NamedTuple

from sanitize_runner.logs.draft import allocation, index3
from sanitize_runner.logs.grammar import MARKER, THREAD
from sanitize_runner.logs.text import BLANK_LINE, TARGET, Shapes
from sanitize_runner.model.records import Flood, Hit, Message

_ACCESS = re.compile(f"({THREAD}{TARGET})", re.ASCII)
_COLUMNS = _ACCESS.groups + 1
_RECORD_END = BLANK_LINE + "\n"
_FIRST_WORD = len(f"{MARKER} Invalid ")


class Stretch(NamedTuple):
    """A flood, and the text around it."""

    before: str
    flood: Flood
    after: str


def stretch_in(text: str, shapes: Shapes) -> Stretch | None:
    """The first such stretch."""
    parts = _ACCESS.split(text) if shapes.accesses else [text]
    seams, lines, threads, blocks, addresses, states, bases, extents = (
        parts[column::_COLUMNS] for column in range(_COLUMNS)
    )
    numbers, nearest = map(int, addresses, repeat(16)), map(allocation, bases, extents)
    hits: list[Hit] = list(
        zip(map(index3, blocks), map(index3, threads), numbers, nearest, strict=True)
    )
    runs: list[tuple[Message, str, list[Hit]]] = []
    first = end = 0
    head = seams[0].partition(_RECORD_END)[2]
    for (_, state, seam), alike in groupby(zip(seams, states, seams[1:], strict=False)):
        tail, _, next_head = seam.partition(_RECORD_END)
        message = shapes.accesses.get((head, state, tail))
        start, end = end, end + len(list(alike))
        # Only the next headline shows that no more of a record follows.
        if message and next_head.startswith(head[:_FIRST_WORD]):
            runs.append((message, f"{head}{lines[start]}{tail}", hits[start:end]))
        elif runs:
            end = start
            break
        else:
            first = end
        head = next_head
    if not runs:
        return None
    before = _joined(seams[:first], lines[:first]) + seams[first].partition(_RECORD_END)[0]
    after = _joined(seams[end:], [*lines[end:], ""]).partition(_RECORD_END)[2]
    return Stretch(before + _RECORD_END, Flood(runs, end - first), after)


def _joined(seams: list[str], lines: list[str]) -> str:
    return "".join(seam + line for seam, line in zip(seams, lines, strict=True))
