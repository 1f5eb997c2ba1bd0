"""Names the log or the program that a run, and so a finding, came from."""

import shlex
from itertools import dropwhile

from sanitize_runner.model.findings import Finding
from sanitize_runner.model.names import base_name
from sanitize_runner.model.report import Run
from sanitize_runner.model.wording import clipped

_MAX_COMMAND = 80


class Origins:
    def __init__(self, runs: list[Run]) -> None:
        self._by_run = {run.id: origin for run in runs if (origin := _origin(run))}
        self.are_several = len(set(self._by_run.values())) > 1

    def of(self, finding: Finding) -> list[str]:
        return sorted({self._by_run[run] for run in finding.runs if run in self._by_run})

    def to_tell_apart(self, finding: Finding) -> list[str]:
        """None where the reader gave only one, and so knows it."""
        return self.of(finding) if self.are_several else []

    def run_name(self, run: Run) -> str:
        program = self._by_run.get(run.id) if self.are_several and run.purpose != "log" else None
        parts = [run.test or program, None if run.rank is None else f"rank {run.rank}", run.label]
        return ", ".join(filter(None, parts))


def _origin(run: Run) -> str | None:
    """A program with its arguments, since `python` alone names nothing."""
    if run.purpose == "log":
        return run.label
    if run.purpose == "tests" or not (run.coverage and (program := run.coverage.job.program)):
        return None
    words = list(dropwhile(lambda word: base_name(word) != program, run.command))
    return clipped(shlex.join([program, *words[1:]]), _MAX_COMMAND)
