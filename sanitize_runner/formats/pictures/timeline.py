"""A history as columns. Runs share a column where there are many, so the page stays small."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from math import ceil
from typing import Literal, NamedTuple

from sanitize_runner.model.history import HistoryEntry

_MAX_COLUMNS = 90
Presence = Literal["seen", "sometimes", "absent", "unknown"]


class Column(NamedTuple):
    #: The run with the most findings.
    worst: HistoryEntry
    worst_position: int
    runs: int
    complete_runs: int

    @property
    def is_complete(self) -> bool:
        return self.complete_runs == self.runs


class Spell(NamedTuple):
    """Neighbouring columns that say the same of a finding."""

    presence: Presence
    first: int
    length: int


class Timeline:
    def __init__(self, entries: list[HistoryEntry]) -> None:
        self.runs_per_column = step = max(1, ceil(len(entries) / _MAX_COLUMNS))
        starts = range(0, len(entries), step)
        self.columns = [_column(entries[start : start + step], start) for start in starts]
        #: Even, so that the line halfway up stands for a whole number.
        self.top = 2 * max(1, ceil(max(map(_findings, entries), default=0) / 2))

    def spells(self, seen_in: list[int], unproven_in: Iterable[int] = ()) -> list[Spell]:
        """For a finding that the runs at these positions showed."""
        seen = Counter(position // self.runs_per_column for position in seen_in)
        unproven = {position // self.runs_per_column for position in unproven_in}
        presences = (
            _presence(seen[index], column, is_unproven=index in unproven)
            for index, column in enumerate(self.columns)
        )
        spells, first = [], 0
        for presence, alike in groupby(presences):
            spells.append(Spell(presence, first, len(list(alike))))
            first += spells[-1].length
        return spells


def _column(runs: list[HistoryEntry], start: int) -> Column:
    position, worst = max(enumerate(runs, start), key=lambda each: _findings(each[1]))
    return Column(worst, position, len(runs), sum(run.complete for run in runs))


def _presence(times_seen: int, column: Column, *, is_unproven: bool) -> Presence:
    if times_seen:
        return "sometimes" if times_seen < column.complete_runs else "seen"
    return "absent" if column.is_complete and not is_unproven else "unknown"


def _findings(entry: HistoryEntry) -> int:
    return entry.errors + entry.warnings
