"""Sets aside the findings that the user has excused."""

from collections.abc import Iterable, Sequence
from datetime import date
from fnmatch import fnmatchcase
from typing import Literal

from sanitize_runner.model.findings import Finding, SetAside
from sanitize_runner.model.names import base_name, qualified_name, simple_name
from sanitize_runner.model.report import Report
from sanitize_runner.model.settings import Suppression
from sanitize_runner.triage.merge import merged


def suppress(report: Report, suppressions: Sequence[Suppression], today: date) -> None:
    if suppressions:  # a saved report is judged by today's suppressions, not by its own day's
        reinstate(report, "suppression")
    stale = [] if suppressions else report.stale_suppressions
    for rule in suppressions:
        if rule.expires and rule.expires < today:
            stale.append(f"The suppression for {rule.terms} expired on {rule.expires}.")
            continue
        excused = {finding.id for finding in report.findings if _matches(rule, finding)}
        report.set_aside += [
            SetAside(by="suppression", reason=rule.reason, finding=finding)
            for finding in report.findings
            if finding.id in excused
        ]
        report.findings = [finding for finding in report.findings if finding.id not in excused]
        if not any(_matches(rule, entry.finding) for entry in report.set_aside):
            stale.append(f"The suppression for {rule.terms} matched nothing.")
    report.stale_suppressions = list(dict.fromkeys(stale))


def reinstate(report: Report, by: Literal["noise", "suppression"]) -> None:
    """Make the findings that were set aside for this reason count again."""
    returning = [entry.finding for entry in report.set_aside if entry.by == by]
    report.findings = merged([*report.findings, *returning])
    report.set_aside = [entry for entry in report.set_aside if entry.by != by]


def _matches(rule: Suppression, finding: Finding) -> bool:
    return all(
        any(fnmatchcase(value, pattern) for value in _values(finding, field) if value)
        for field, pattern in rule.patterns.items()
    )


def _values(finding: Finding, field: str) -> Iterable[str | None]:
    place = finding.location
    match field:
        case "function":
            names = filter(None, [place.function if place else None, finding.kernel])
            return [form for n in names for form in (n, qualified_name(n), simple_name(n))]
        case "file":
            paths = filter(None, [place.file, place.repository_path] if place else [])
            return [form for path in paths for form in (path, base_name(path))]
        case "library":
            return [base_name(frame.module or "") for frame in finding.host_stack]
        case "error":
            return [finding.error, str(finding.code)]
    return [getattr(finding, field)]
