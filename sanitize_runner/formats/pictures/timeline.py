"""A history as columns. Runs share a column where there are many, so the page stays small."""

from itertools import groupby
from math import ceil
from typing import NamedTuple

from sanitize_runner.formats.sightings import Sighting
from sanitize_runner.model.history import HistoryEntry

_MAX_COLUMNS = 90


class Column(NamedTuple):
    #: The run with the most findings.
    worst: HistoryEntry
    complete_runs: int
    runs: int


class Spell(NamedTuple):
    """Neighbouring columns that say the same of a finding."""

    sighting: Sighting
    first: int
    length: int


class Timeline:
    def __init__(self, entries: list[HistoryEntry]) -> None:
        self.runs_per_column = step = max(1, ceil(len(entries) / _MAX_COLUMNS))
        groups = (entries[start : start + step] for start in range(0, len(entries), step))
        self.columns = [
            Column(max(group, key=_findings), sum(run.complete for run in group), len(group))
            for group in groups
        ]
        #: Even, so that the line halfway up stands for a whole number.
        self.top = 2 * max(1, ceil(max(map(_findings, entries), default=0) / 2))

    def spells(self, seen_in: list[int]) -> list[Spell]:
        """For a finding that the runs at these positions showed."""
        seen = {position // self.runs_per_column for position in seen_in}
        sightings: list[Sighting] = [
            "seen" if index in seen else "absent" if column.complete_runs else "unknown"
            for index, column in enumerate(self.columns)
        ]
        spells, first = [], 0
        for sighting, alike in groupby(sightings):
            spells.append(Spell(sighting, first, len(list(alike))))
            first += spells[-1].length
        return spells


def _findings(entry: HistoryEntry) -> int:
    return entry.errors + entry.warnings
