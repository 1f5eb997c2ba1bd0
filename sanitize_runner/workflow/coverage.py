"""Says what the passes covered: what was left out, and in which of them each finding showed."""

from sanitize_runner.model.findings import Finding
from sanitize_runner.model.report import Report, Run
from sanitize_runner.model.vocabulary import TOOLS, Tool, tool_that_finds
from sanitize_runner.model.wording import listed

_LOOKS_FOR: dict[Tool, str] = {
    "memcheck": "bad accesses",
    "racecheck": "races",
    "initcheck": "uninitialized reads",
    "synccheck": "barrier misuse",
}


def annotate(report: Report, runs: list[Run], chosen: list[Tool]) -> None:
    if not runs or report.not_applicable:
        return
    ran = {run.tool for run in runs}
    if held_back := [tool for tool in chosen if tool not in ran]:
        report.notes.append(f"Left until the above is fixed: {listed(held_back)}.")
    if unasked := [_LOOKS_FOR[tool] for tool in TOOLS if tool not in chosen]:
        report.notes.append(f"Not checked: {listed(unasked)}. `--tool all` checks those too.")
    if any(run.filtered for run in runs):
        report.notes.append("The given sanitizer flags left part of the program unchecked.")
    has_looked_further = any(run.purpose == "hidden-faults" for run in report.runs)
    for each in report.gaps if has_looked_further else ():
        if each.reason == "context-ended":
            each.message = (
                "A fault ended the first pass; a further one looked only for more faults."
            )
            each.remedy = "Fix the findings and run again."
    if not report.findings and not report.gaps:
        report.notes += _limits_of_a_clean_result(runs)
    for finding in report.findings:
        able = [run for run in runs if run.tool == tool_that_finds(finding.kind)]
        finding.notes += filter(None, [_rate(finding, able), _across_builds(finding, able)])


def _limits_of_a_clean_result(runs: list[Run]) -> list[str]:
    notes = []
    if all(run.launches is None for run in runs):
        notes.append("Launches were not listed, so we cannot tell whether any kernel ran.")
    if any(run.tool == "memcheck" and not run.leak_check for run in runs):
        notes.append(
            "Leaks were not checked. `--sanitizer-flag=--leak-check=full` does that, but can "
            "crash PyTorch."
        )
    if runs[0].build:
        notes.append(
            "If the program fails elsewhere, try its real input and compile flags, `--repeat 10` "
            "or `--compare-builds`, and the GPU and toolkit on which it fails."
        )
    return notes


def _rate(finding: Finding, able: list[Run]) -> str | None:
    if not any(run.repeat for run in able):
        return None
    return f"Seen in {sum(run.id in finding.runs for run in able)} of {len(able)} runs."


def _across_builds(finding: Finding, able: list[Run]) -> str | None:
    builds = list(dict.fromkeys(run.build for run in able if run.build))
    if len(builds) < 2:
        return None
    shown = [b for b in builds if any(run.build == b and run.id in finding.runs for run in able)]
    if len(shown) == len(builds):
        return "It shows in every build, so optimisation plays no part."
    hidden = [build for build in builds if build not in shown]
    return (
        f"Builds that show it: {', '.join(shown)}. Builds that do not: {', '.join(hidden)}. "
        "Suspect undefined behaviour first (alignment, aliasing, an unset value, a missing "
        "barrier); a compiler bug is possible, but rare."
    )
