"""Says what the passes covered: what was left out, and in which of them each finding showed."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from sanitize_runner.capture import Capture, Pools
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.report import Run
from sanitize_runner.model.vocabulary import TOOLS, Tool, tool_that_finds
from sanitize_runner.model.wording import listed

_LOOKS_FOR: dict[Tool, str] = {
    "memcheck": "bad accesses",
    "racecheck": "races",
    "initcheck": "uninitialized reads",
    "synccheck": "barrier misuse",
}
_ONLY_WITH_BOUNDS = (
    "The access lands in another buffer, so only a build with `-fdevice-sanitize=memcheck` "
    "shows it."
)


def on_the_check(capture: Capture, *, has_findings: bool) -> Iterator[str]:
    runs = _checks(capture)
    if not runs or capture.used_no_cuda:
        return
    if held_back := tools_left(capture):
        yield f"Left until the above is fixed: {listed(held_back)}."
    if unasked := [_LOOKS_FOR[tool] for tool in TOOLS if tool not in capture.tools]:
        yield f"Not checked: {listed(unasked)}. `--tool all` checks those too."
    if any(run.filtered for run in runs):
        yield "The given sanitizer flags left part of the program unchecked."
    if not has_findings and not capture.gaps:
        yield from _limits_of_a_clean_result(runs)
    yield from _on_pools(capture.pools, has_findings=has_findings)


def tools_left(capture: Capture) -> list[Tool]:
    """Those that were asked for, and left out of one or more of the repeats and builds."""
    passes = Counter(run.tool for run in _checks(capture))
    most = 0 if capture.used_no_cuda else max(passes.values(), default=0)
    return [tool for tool in capture.tools if passes[tool] < most]


def with_where_they_show(findings: list[Finding], capture: Capture) -> list[Finding]:
    """The findings of repeats and of several builds, each with a note on which showed it."""
    checks = _checks(capture)
    bounds_checked = {run.id for run in capture.runs if run.purpose == "bounds"}
    seen_in = defaultdict(set)
    for finding in findings:
        seen_in[finding.id].update(finding.runs)

    def noted(finding: Finding) -> Finding:
        able = [run for run in checks if run.tool == tool_that_finds(finding.kind)]
        showing = [run for run in able if run.id in seen_in[finding.id]]
        notes = [*filter(None, [_rate(showing, able), _across_builds(showing, able)])]
        if bounds_checked & seen_in[finding.id]:
            notes.append(_ONLY_WITH_BOUNDS)
        return finding.model_copy(update={"notes": [*finding.notes, *notes]})

    return [noted(finding) for finding in findings]


def _checks(capture: Capture) -> list[Run]:
    runs = {run.id: run for each in capture.observations for run in each.runs}
    return [run for run in runs.values() if run.purpose == "check"]


def _limits_of_a_clean_result(runs: list[Run]) -> Iterator[str]:
    if all(run.launches is None for run in runs):
        yield "Not every launch was recorded, so we cannot tell whether any kernel ran."
    if any(run.tool == "memcheck" and not run.leak_check for run in runs):
        yield (
            "Leaks were not checked. `--sanitizer-flag=--leak-check=full` does that, but can "
            "crash PyTorch."
        )
    if runs[0].build:
        yield (
            "If the program fails elsewhere, try its real input and compile flags, `--repeat 10` "
            "or `--compare-builds`, and the GPU and toolkit on which it fails."
        )


def _on_pools(pools: Pools, *, has_findings: bool) -> Iterator[str]:
    if pools.off:
        yield f"A memory pool hides overruns, so we turned off that of {listed(pools.off)}."
    if pools.are_graphs_off:
        yield "CUDA graphs need that pool, so `torch.compile` ran its kernels without them."
    if pools.left_on:
        yield f"The memory pool of {listed(pools.left_on)} stayed on, and hides overruns inside it."
    if pools.may_be_others and not has_findings:
        yield (
            "If the program uses CuPy, its memory pool stayed on and hides overruns: no Python "
            "that used the GPU was seen to load the start-up file that we put on `PYTHONPATH`."
        )


def _rate(showing: list[Run], able: list[Run]) -> str | None:
    if not any(run.repeat for run in able):
        return None
    return f"Seen in {len(showing)} of {len(able)} runs."


def _across_builds(showing: list[Run], able: list[Run]) -> str | None:
    builds = list(dict.fromkeys(run.build for run in able if run.build))
    if len(builds) < 2:
        return None
    shown = [build for build in builds if any(run.build == build for run in showing)]
    if len(shown) == len(builds):
        return "It shows in every build, so optimisation plays no part."
    hidden = [build for build in builds if build not in shown]
    return (
        f"Builds that show it: {', '.join(shown)}. Builds that do not: {', '.join(hidden)}. "
        "Suspect undefined behaviour first (alignment, aliasing, an unset value, a missing "
        "barrier); a compiler bug is possible, but rare."
    )
