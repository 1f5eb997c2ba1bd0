"""Phrases that findings and formats share."""

from collections.abc import Iterable

from sanitize_runner.model.vocabulary import Index3


def counted(number: int, noun: str) -> str:
    """`counted(1200, "byte")` -> `1,200 bytes`."""
    ending = "" if number == 1 else "es" if noun.endswith(("s", "ch")) else "s"
    return f"{number:,} {noun}{ending}"


def listed(words: Iterable[str]) -> str:
    """`a, b and c`."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def coordinates(index: Index3) -> str:
    return str(index[0]) if index[1:] == (0, 0) else "({},{},{})".format(*index)


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
