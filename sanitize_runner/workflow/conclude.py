"""The last step of `run`, `parse` and `report` alike: excuses, baseline, verdict, redaction."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path

from sanitize_runner.model.report import Report
from sanitize_runner.model.settings import Settings
from sanitize_runner.triage.baseline import compare
from sanitize_runner.triage.redact import redact
from sanitize_runner.triage.shards import merge_reports
from sanitize_runner.triage.suppress import reinstate, suppress
from sanitize_runner.triage.verdict import judge
from sanitize_runner.workflow.stored import load_report

_THIN_BASELINE = (
    "The baseline's run stopped at a fault, so old findings behind that fault show as new. "
    "Record the baseline with `--keep-going`."
)


def load_baseline(settings: Settings) -> Report | None:
    """Called before any long work, so that a broken file costs no time."""
    return load_report(settings.baseline) if settings.baseline else None


def conclude(report: Report, settings: Settings, baseline: Report | None) -> Report:
    for run in report.runs:
        run.report = run.report or report.id
    if settings.keep_noise:
        reinstate(report, "noise")
    suppress(report, settings.suppress, date.today())
    if baseline:
        compare(report, baseline)
        was_cut_short = any(g.reason in ("context-ended", "stopped-early") for g in baseline.gaps)
        has_new = any(finding.status == "new" for finding in report.findings)
        if was_cut_short and has_new and _THIN_BASELINE not in report.notes:
            report.notes.append(_THIN_BASELINE)
    report.fail_on = settings.fail_on or report.fail_on
    judge(report)
    if settings.redact or report.redacted:
        redact(report)
    return report


def combine(paths: Iterable[Path], settings: Settings, expected: int | None = None) -> Report:
    report = merge_reports(map(load_report, paths), expected)
    return conclude(report, settings, load_baseline(settings))
