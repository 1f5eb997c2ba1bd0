"""One line of a history file. Part of the JSON contract (docs/json.md)."""

from collections.abc import Iterable
from typing import Literal

from pydantic import AwareDatetime

from sanitize_runner.model.base import Model, Open
from sanitize_runner.model.coverage import Coverage
from sanitize_runner.model.findings import Finding, SetAside
from sanitize_runner.model.location import Location
from sanitize_runner.model.names import simple_name
from sanitize_runner.model.report import Results
from sanitize_runner.model.vocabulary import Gate, Kind, Severity, Verdict


class SeenFinding(Model):
    id: str
    kind: Open[Kind]
    severity: Open[Severity]
    title: str
    file: str | None = None
    line: int | None = None
    function: str | None = None
    kernel: str | None = None
    #: The positions, among its line's `coverages`, of the checks that found it.
    found_by: list[int] = []

    @classmethod
    def of(cls, finding: Finding, found_by: Iterable[int] = ()) -> "SeenFinding":
        place = finding.location or Location()
        return cls(
            id=finding.id,
            kind=finding.kind,
            severity=finding.severity,
            title=finding.title,
            file=place.path,
            line=place.line,
            function=place.function and simple_name(place.function),
            kernel=finding.kernel and simple_name(finding.kernel),
            found_by=list(found_by),
        )


class Seen:
    """Says of a report's findings which of its `coverages` found them."""

    def __init__(self, results: Results) -> None:
        checks = list(enumerate(results.checks))
        firsts = {run.report: position for position, run in reversed(checks)}
        # What a follow-up pass finds lay hidden in the first check.
        self._positions = {r.id: firsts[r.report] for r in results.runs if r.report in firsts}
        self._positions |= {run.id: position for position, run in checks}

    def counted(self, finding: Finding) -> SeenFinding:
        positions = {self._positions[run] for run in finding.runs if run in self._positions}
        return SeenFinding.of(finding, sorted(positions))

    def set_aside(self, entry: SetAside) -> SeenFinding:
        """Noise is no fault of any job."""
        return SeenFinding.of(entry.finding) if entry.by == "noise" else self.counted(entry.finding)


class HistoryEntry(Model):
    """One run. Its `coverages` say of which findings their absence is a proof."""

    schema_version: Literal[1] = 1
    time: AwareDatetime
    report: str
    commit: str | None = None
    branch: str | None = None
    verdict: Open[Verdict]
    gate: Open[Gate]
    complete: bool
    errors: int
    warnings: int
    new: int
    fixed: int
    reported_errors: int | None = None
    findings: list[SeenFinding] = []
    set_aside: list[SeenFinding] = []
    coverages: list[Coverage] = []
