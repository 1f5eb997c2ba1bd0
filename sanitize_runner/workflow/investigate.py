"""Makes the planned passes, and gathers what they show into the report."""

from sanitize_runner.knowledge.gaps import gap
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.report import Report
from sanitize_runner.model.settings import Settings
from sanitize_runner.model.vocabulary import FATAL_KINDS, Tool
from sanitize_runner.triage.findings import triage
from sanitize_runner.triage.merge import merged, merged_set_aside
from sanitize_runner.workflow import coverage, proof
from sanitize_runner.workflow.flags import Pass
from sanitize_runner.workflow.follow_up import FollowUp
from sanitize_runner.workflow.passes import Outcome
from sanitize_runner.workflow.plan import first_passes, is_worth_running, with_tool
from sanitize_runner.workflow.subject import Subject


def investigate(report: Report, subject: Subject, tools: list[Tool], settings: Settings) -> None:
    plans = first_passes(subject.target, subject.runner.sanitizer, tools[0], settings)
    outcomes = _make_passes(subject, plans, tools[1:])
    report.gaps += (each for outcome in outcomes for each in outcome.gaps)
    stopped = subject.runner.stop.reason
    if stopped and not report.gaps and len(outcomes) < len(plans) * len(tools):
        report.gaps.append(gap(stopped))
    _prove_the_tools(report, subject, outcomes)
    may_run_again = subject.compiler is not None or settings.thorough
    _gather(report, subject, outcomes, follow_up=may_run_again and len(plans) == 1)
    report.not_applicable = bool(outcomes) and all(outcome.used_no_cuda for outcome in outcomes)
    report.runs = subject.runs
    coverage.annotate(report, [outcome.run for outcome in outcomes], tools)


def _make_passes(subject: Subject, plans: list[Pass], other_tools: list[Tool]) -> list[Outcome]:
    """The first tool decides whether the others can tell us anything."""
    later = {plan: [with_tool(plan, tool) for tool in other_tools] for plan in plans}
    # With jobs to spare we do not wait for its answer, and drop what it makes worthless.
    at_once = [each for group in later.values() for each in group] if subject.jobs > 1 else []
    done = {outcome.plan: outcome for outcome in subject.run([*plans, *at_once])}
    firsts = [done.pop(plan) for plan in plans if plan in done]
    worthwhile = []
    for first in firsts if other_tools else ():
        shown = triage(first.sites, subject.runner.tree).findings
        worthwhile += [p for p in later[first.plan] if is_worth_running(p.tool, first, shown)]
    for plan in done.keys() - set(worthwhile):
        done[plan].run.complete = False
    others = [done[p] for p in worthwhile if p in done] if at_once else subject.run(worthwhile)
    return firsts + others


def _prove_the_tools(report: Report, subject: Subject, outcomes: list[Outcome]) -> None:
    """A pass stays complete only if its tool is known to see."""
    runner = subject.runner
    seen = {outcome.plan.tool for outcome in outcomes if proof.has_seen_device_code(outcome)}
    used = dict.fromkeys(outcome.plan.tool for outcome in outcomes if outcome.run.complete)
    tools = [t for t in used if t not in seen and not proof.is_proven(runner.sanitizer, t)]
    if tools:
        runner.progress.say(f"self-test: can {', '.join(tools)} see a planted fault here?")
    failures = subject.side_by_side(
        lambda tool: proof.prove(runner.sanitizer, tool, runner.stop), tools
    )
    for tool, failure in zip(tools, failures, strict=True):
        if failure:
            unproven = [outcome.run for outcome in outcomes if outcome.plan.tool == tool]
            report.gaps.append(failure.model_copy(update={"run": unproven[0].id}))
            for run in unproven:
                run.complete = False


def _gather(report: Report, subject: Subject, outcomes: list[Outcome], *, follow_up: bool) -> None:
    findings: list[Finding] = []
    for outcome in outcomes:
        own, noise = triage(outcome.sites, subject.runner.tree)
        if follow_up and outcome.plan.tool == "memcheck":
            own = FollowUp(subject, outcome).findings()
        if outcome.plan.tool != outcomes[0].plan.tool:
            own = [new for new in own if not any(_repeats(new, old) for old in findings)]
        is_cut = outcome.flooded is not None or outcome.run.unprinted_errors > 0
        for finding in own:
            finding.count_is_lower_bound |= is_cut and outcome.run.id in finding.runs
        findings += own
        report.set_aside = merged_set_aside([*report.set_aside, *noise])
    report.findings = merged(findings)


def _repeats(new: Finding, old: Finding) -> bool:
    """The other tools repeat failed calls, and take a read out of bounds for one of junk."""
    if new.id == old.id:
        return new.kind in ("api-error", "target-failure")
    places = {(f.location.file, f.location.line) if f.location else f.id for f in (new, old)}
    return old.kind in FATAL_KINDS and new.kind != "race" and len(places) == 1
