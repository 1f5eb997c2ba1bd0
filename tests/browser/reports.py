"""Reports and histories that between them reach every part of the pages."""

from datetime import datetime, timedelta, timezone
from pathlib import Path

import sanitize_runner
from sanitize_runner import Report, Settings, Suppression
from sanitize_runner.model.history import HistoryEntry, SeenFinding
from sanitize_runner.model.location import Excerpt, Location
from sanitize_runner.model.report import Build, CompilerDiagnostic, Environment, Gap, Run
from tests.support import LOGS, PROGRAMS, recorded
from tests.support.patches import of_every_sort

HOSTILE = "\"'><img src=x onerror=alert(1)></pre></title><script>alert(2)</script>\x1b[31m\u202e`"


def of_programs(*names, **settings):
    logs = [LOGS / name / "memcheck-deep.log" for name in names]
    return sanitize_runner.parse(logs, Settings(source_root=[PROGRAMS], **settings))


def busy():
    """New, known, fixed and suppressed findings, from several files."""
    baseline = Path("baseline.json")
    baseline.write_text(of_programs("leak", "trap").model_dump_json())
    report = of_programs(
        *("leak", "null_pointer", "thrust_gather", "missing_guard", "misaligned"),
        baseline=baseline,
        suppress=[Suppression(reason="A vendor's kernel", function="first_lane*")],
    )
    report.command = ["sanitize-runner", "run", "my app.cu"]
    report.environment = Environment(gpus=["H100"], variables={"CUDA_VISIBLE_DEVICES": "0"})
    report.runs[0].output_tail = "step 1\nstep 2\n"
    report.runs[0].command = ["compute-sanitizer", "./app"]
    return report


def many_gaps():
    names = "flood", "exit_failure", "no_cuda_calls", "thrust_gather", "three_bugs"
    return of_programs(*names, "fault_then_hang", "missing_guard")


def compared_builds():
    """A race that both runs of one build show, and neither run of the other."""
    report = recorded("race_missing_barrier/racecheck-hazards.log")
    report.gaps = []
    report.runs = [
        Run(purpose="check", label=build, tool="racecheck", build=build, repeat=n, complete=True)
        for build in ("optimised", "debug")
        for n in (1, 2)
    ]
    report.runs[-1].complete = False
    report.findings[0].runs = [run.id for run in report.runs[:2]]
    return report


def failed_build():
    place = Location(file="app.cu", line=2, source=Excerpt(first_line=1, lines=["{", "  nope"]))
    diagnostics = [
        CompilerDiagnostic(severity="warning", message="unused variable", location=place),
        CompilerDiagnostic(severity="error", message="undefined", location=place, hint="Try `-I`."),
    ]
    build = Build(name="debug", command=["nvcc"], succeeded=False, seconds=1)
    build.diagnostics = diagnostics
    gap = Gap(reason="build-failed", message="The build failed.", remedy="Fix it.", detail="nvcc")
    return Report(gaps=[gap], builds=[build])


def hostile():
    """Every text that a log, a source file or a program can supply tries to break out."""
    report = busy()
    report.builds, report.notes = failed_build().builds, ["a note"]
    report.findings += compared_builds().findings + of_every_sort().findings
    report.gaps += failed_build().gaps
    return Report.model_validate(_poisoned(report.model_dump(mode="json")))


_FIXED_VOCABULARY = {
    *("created", "verdict", "gate", "fail_on", "kind", "severity", "status", "cause"),
    *("confidence", "by", "purpose", "tool"),
}


def _poisoned(value):
    if isinstance(value, dict):
        fixed = _FIXED_VOCABULARY | ({"reason"} if "remedy" in value else set())
        return {key: item if key in fixed else _poisoned(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_poisoned(item) for item in value]
    return value + HOSTILE if isinstance(value, str) else value


def history(*runs):
    """A run is a word: a letter for each finding, `?` if incomplete, then perhaps `@branch`."""
    entries = []
    for number, run in enumerate(runs):
        letters, _, branch = run.partition("@")
        findings = [
            SeenFinding(id=each, kind="race", severity="error", title=f"Race {each}", file="a.cu")
            for each in letters.replace("?", "")
        ]
        is_complete = "?" not in letters
        entries.append(
            HistoryEntry(
                time=datetime(2026, 1, 1, tzinfo=timezone.utc) + timedelta(days=number),
                report=str(number),
                commit=f"{number:08x}" * 5,
                branch=branch or "main",
                verdict="findings" if findings else "clean" if is_complete else "inconclusive",
                gate="fail" if findings else "pass" if is_complete else "incomplete",
                complete=is_complete,
                errors=len(findings),
                warnings=0,
                new=0,
                fixed=0,
                findings=findings,
            )
        )
    return entries
