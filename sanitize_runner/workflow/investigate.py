"""Decides which passes to make, makes them, and gathers what they show into the report."""

from dataclasses import replace

from sanitize_runner.knowledge.gaps import gap
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.report import Report
from sanitize_runner.model.settings import Settings
from sanitize_runner.model.vocabulary import FATAL_KINDS, TOOLS, Tool
from sanitize_runner.runner.build import Variant
from sanitize_runner.triage.findings import triage
from sanitize_runner.triage.merge import merged, merged_set_aside
from sanitize_runner.workflow import coverage, proof
from sanitize_runner.workflow.flags import Pass
from sanitize_runner.workflow.follow_up import FollowUp
from sanitize_runner.workflow.passes import Outcome
from sanitize_runner.workflow.subject import Subject

COMPARED_BUILDS: tuple[Variant, ...] = ("optimised", "unoptimised", "debug")
#: After these the data is not what the program meant, and initcheck would only say so again.
_LEAVES_DATA_UNWRITTEN = {"bad-launch-config", "wrong-architecture", "bad-copy", "out-of-memory"}


def chosen_tools(settings: Settings, flags: list[tuple[str, str]], *, is_repro: bool) -> list[Tool]:
    named = {*settings.tool, *(value for name, value in flags if name == "tool")}
    if "all" in named or (not named and (is_repro or settings.thorough)):
        return list(TOOLS)
    return [tool for tool in TOOLS if tool in named] or ["memcheck"]


def investigate(report: Report, subject: Subject, tools: list[Tool], settings: Settings) -> None:
    tree = subject.runner.tree
    plans = _first_passes(subject, tools[0], settings)
    outcomes = _make_passes(subject, plans, tools[1:])
    report.gaps += (each for outcome in outcomes for each in outcome.gaps)
    stopped = subject.runner.stop.reason
    if stopped and not report.gaps and len(outcomes) < len(plans) * len(tools):
        report.gaps.append(gap(stopped))
    if not report.gaps:
        _prove(report, subject, outcomes)

    wants_more = subject.compiler is not None or settings.thorough
    is_one_memcheck = len(plans) == 1 and tools[0] == "memcheck"
    findings: list[Finding] = []
    for outcome in outcomes:
        own, noise = triage(outcome.sites, tree)
        if wants_more and is_one_memcheck and outcome.plan is plans[0]:
            own = FollowUp(subject, outcome).findings()
        if outcome.plan.tool != tools[0]:
            own = [finding for finding in own if not _is_already_known(finding, findings)]
        for finding in own:
            is_cut = outcome.flooded is not None or outcome.run.unprinted_errors > 0
            finding.count_is_lower_bound |= is_cut and outcome.run.id in finding.runs
        findings += own
        report.set_aside = merged_set_aside([*report.set_aside, *noise])
    report.findings = merged(findings)
    report.not_applicable = bool(outcomes) and all(outcome.used_no_cuda for outcome in outcomes)
    report.runs = subject.runs
    coverage.annotate(report, [outcome.run for outcome in outcomes], tools)


def _make_passes(subject: Subject, plans: list[Pass], other_tools: list[Tool]) -> list[Outcome]:
    """The first tool decides whether the others can tell us anything."""
    later = {plan: [_with_tool(plan, tool) for tool in other_tools] for plan in plans}
    # With jobs to spare we do not wait for its answer, and drop what it makes worthless.
    at_once = [each for group in later.values() for each in group] if subject.jobs > 1 else []
    done = {outcome.plan: outcome for outcome in subject.run([*plans, *at_once])}
    firsts = [done.pop(plan) for plan in plans if plan in done]
    worthwhile = []
    for first in firsts if other_tools else ():
        shown = triage(first.sites, subject.runner.tree).findings
        worthwhile += [p for p in later[first.plan] if _is_worth_running(p.tool, first, shown)]
    for plan in done.keys() - set(worthwhile):
        done[plan].run.complete = False
    others = [done[p] for p in worthwhile if p in done] if at_once else subject.run(worthwhile)
    return firsts + others


def _first_passes(subject: Subject, tool: Tool, settings: Settings) -> list[Pass]:
    is_repro = subject.compiler is not None
    # Where a fault may be excused, it must not be able to hide one that is not.
    keep_going = settings.keep_going or bool(
        settings.baseline or settings.suppress or settings.fail_on == "never"
    )
    can_list = "dump-kernel-launches" in subject.runner.sanitizer.options
    first = Pass(
        tool,
        tool,
        leak_check=subject.target.is_plain_cuda,
        keep_going=keep_going,
        lists_launches=can_list and not (settings.assume_kernels or settings.allow_no_cuda),
        may_end_early=settings.fail_fast or (is_repro and not keep_going),
    )
    builds = COMPARED_BUILDS[: None if settings.compare_builds else 1] if is_repro else (None,)
    plans = []
    for build in builds:
        for repeat in range(1, settings.repeat + 1) if settings.repeat > 1 else [None]:
            label = tool + (f", {build} build" if settings.compare_builds else "")
            label += f", run {repeat} of {settings.repeat}" if repeat else ""
            plans.append(replace(first, label=label, build=build, repeat=repeat))
    return plans


def _with_tool(first: Pass, tool: Tool) -> Pass:
    label = first.label.replace(first.tool, tool)
    return replace(first, label=label, tool=tool, lists_launches=False)


def _is_worth_running(tool: Tool, first: Outcome, shown: list[Finding]) -> bool:
    """A tool is left out only where the gate fails or is incomplete without it."""
    if first.used_no_cuda or {each.reason for each in first.gaps} - {"failing-exit"}:
        return False
    if first.plan.keep_going:
        return True
    if any(finding.kind in FATAL_KINDS for finding in shown):
        return False
    causes = {finding.diagnosis.cause for finding in shown}
    return tool != "initcheck" or causes.isdisjoint(_LEAVES_DATA_UNWRITTEN)


def _is_already_known(finding: Finding, known: list[Finding]) -> bool:
    """The other tools repeat failed calls, and take a read out of bounds for one of junk."""
    place = finding.location and (finding.location.file, finding.location.line)
    for other in known:
        is_on_a_bad_access = other.kind in FATAL_KINDS and finding.kind != "race"
        if other.id == finding.id and finding.kind in ("api-error", "target-failure"):
            return True
        if (
            is_on_a_bad_access
            and other.location
            and place == (other.location.file, other.location.line)
        ):
            return True
    return False


def _prove(report: Report, subject: Subject, outcomes: list[Outcome]) -> None:
    runner = subject.runner
    seen = {outcome.plan.tool for outcome in outcomes if proof.has_seen_device_code(outcome)}
    used = dict.fromkeys(outcome.plan.tool for outcome in outcomes if not outcome.used_no_cuda)
    tools = [t for t in used if t not in seen and not proof.is_proven(runner.sanitizer, t)]
    if tools:
        runner.progress.say(f"self-test: can {', '.join(tools)} see a planted fault here?")
    failures = subject.side_by_side(
        lambda tool: proof.prove(runner.sanitizer, tool, runner.stop), tools
    )
    for tool, failure in zip(tools, failures, strict=True):
        unproven = [outcome.run for outcome in outcomes if outcome.plan.tool == tool]
        if failure:
            report.gaps.append(failure.model_copy(update={"run": unproven[0].id}))
            for run in unproven:
                run.complete = False
