"""Compares a report with an earlier one: what is new, what is known, what is gone."""

from sanitize_runner.model.findings import Finding, GoneFinding
from sanitize_runner.model.report import Report, Run
from sanitize_runner.model.vocabulary import tool_that_finds


def compare(report: Report, baseline: Report) -> None:
    known = {finding.id: finding for finding in baseline.findings}
    for finding in report.findings:
        is_known = finding.id in known and not _is_in_a_namesake(finding, known[finding.id])
        finding.status = "known" if is_known else "new"
    present = {f.id for f in report.findings} | {entry.finding.id for entry in report.set_aside}
    report.gone = [
        GoneFinding(
            id=finding.id,
            kind=finding.kind,
            title=finding.title,
            location=finding.location and finding.location.model_copy(update={"source": None}),
            fixed=_was_checked_again(finding, baseline, report),
        )
        for finding in baseline.findings
        if finding.id not in present
    ]


def _is_in_a_namesake(*findings: Finding) -> bool:
    """An id holds a file's base name only, and a copy of faulty code elsewhere is a new fault."""
    paths = {each.location.repository_path for each in findings if each.location}
    return len(paths - {None}) > 1


def _was_checked_again(finding: Finding, baseline: Report, report: Report) -> bool:
    found_in = [run for run in baseline.runs if run.id in finding.runs]
    complete = [run for run in report.runs if run.complete and _could_find(run, finding)]
    is_shard_missing = any(gap.reason == "missing-report" for gap in report.gaps)
    return (
        bool(found_in)
        and not is_shard_missing
        and all(any(_is_same_job(old, new) for new in complete) for old in found_in)
    )


def _could_find(run: Run, finding: Finding) -> bool:
    """A text log names its tool only where that is racecheck, or where it has found something."""
    needed = tool_that_finds(finding.kind)
    is_right_tool = run.tool == needed or (run.tool is None and needed == "memcheck")
    return is_right_tool and not run.filtered and (run.leak_check or finding.kind != "leak")


def _is_same_job(old: Run, new: Run) -> bool:
    is_same_program = None in (old.job, new.job) or old.job == new.job
    is_same_build = None in (old.build, new.build) or old.build == new.build
    return is_same_program and is_same_build and (old.test, old.rank) == (new.test, new.rank)
