"""A history file: one JSON line for each run."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from sanitize_runner.errors import InputError
from sanitize_runner.model.history import HistoryEntry, Seen
from sanitize_runner.model.report import Report
from sanitize_runner.storage.reports import NewerFormatError, from_json, read_text

# CI systems check out a bare commit, so git alone does not know the branch there.
_COMMIT_VARIABLES = ("GITHUB_SHA", "CI_COMMIT_SHA", "GIT_COMMIT")
_BRANCH_VARIABLES = ("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME", "BRANCH_NAME")


def line_for(report: Report) -> str:
    findings = report.findings
    errors = sum(finding.severity == "error" for finding in findings)
    seen = Seen(report)
    entry = HistoryEntry(
        time=report.created,
        report=report.id,
        commit=_from_ci(_COMMIT_VARIABLES) or _git("rev-parse", "HEAD"),
        branch=_from_ci(_BRANCH_VARIABLES) or _git("branch", "--show-current"),
        verdict=report.verdict,
        gate=report.gate,
        complete=not report.gaps,
        errors=errors,
        warnings=len(findings) - errors,
        new=sum(finding.status == "new" for finding in findings),
        fixed=sum(each.fixed for each in report.gone),
        reported_errors=report.reported_errors,
        findings=list(map(seen.counted, report.unfolded)),
        set_aside=list(map(seen.set_aside, report.set_aside)),
        coverages=report.coverages,
    )
    return entry.model_dump_json() + "\n"


def _from_ci(names: tuple[str, ...]) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


def _git(*words: str) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(["git", *words], capture_output=True, timeout=10, check=True)
        return done.stdout.decode(errors="replace").strip() or None
    return None


def load(path: Path) -> tuple[list[HistoryEntry], list[str]]:
    """The entries, oldest first and each once, and what was wrong with the other lines."""
    entries, flaws = {}, []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            if line.strip():
                entry = from_json(line, HistoryEntry, f"Line {number} of {path}")
                entries[entry.report] = entry
        except NewerFormatError:
            raise
        except InputError as error:
            flaws.append(str(error))
    if not entries:
        raise InputError(f"{path} holds no history. {flaws[0] if flaws else 'Use --history.'}")
    return sorted(entries.values(), key=lambda entry: entry.time), flaws
