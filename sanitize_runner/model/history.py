"""One line of a history file. Part of the JSON contract (docs/json.md)."""

from typing import Literal

from pydantic import AwareDatetime

from sanitize_runner.model.base import Model
from sanitize_runner.model.vocabulary import Gate, Kind, Severity, Verdict


class SeenFinding(Model):
    id: str
    kind: Kind
    severity: Severity
    title: str
    file: str | None = None
    line: int | None = None


class HistoryEntry(Model):
    """One run. Where it is not `complete`, the absence of a finding proves nothing."""

    schema_version: Literal[1] = 1
    time: AwareDatetime
    report: str
    commit: str | None = None
    branch: str | None = None
    verdict: Verdict
    gate: Gate
    complete: bool
    errors: int
    warnings: int
    new: int
    fixed: int
    reported_errors: int | None = None
    findings: list[SeenFinding] = []
