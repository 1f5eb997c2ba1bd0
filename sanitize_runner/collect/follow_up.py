"""Extra passes after a device fault, each of which answers one question left open."""

from dataclasses import replace
from functools import partial

from sanitize_runner.aggregate.sites import Site
from sanitize_runner.collect.fault_values import run_with_a_dump
from sanitize_runner.collect.pass_queue import PassQueue
from sanitize_runner.collect.pass_result import Part, PassResult
from sanitize_runner.collect.plan import Pass
from sanitize_runner.collect.preview import Preview, Seen
from sanitize_runner.collect.side_by_side import in_background
from sanitize_runner.model.names import simple_name
from sanitize_runner.model.records import Stack
from sanitize_runner.model.report import Report

_MAX_PASSES_FOR_HIDDEN_FAULTS = 3


def time_limit_after(first: PassResult) -> float:
    return 10 + 4 * first.ended.seconds


def follow_up(
    queue: PassQueue, first: PassResult, preview: Preview, *, reads_values: bool
) -> list[PassResult]:
    if not any(site.message.is_fatal for site in first.sites.all()):
        return []
    plan = Pass("", build=first.plan.build, may_end_early=True, time_limit=time_limit_after(first))
    past_the_fault = in_background(partial(_look_past_the_fault, queue, plan, first))
    report = _report_on(first, preview)
    queue.runner.progress.found(report)
    if is_in_doubt := _has_a_line_in_doubt(report):
        queue.program.build_ahead("debug")
    results = past_the_fault.result()
    further = (each for each in results if not _places(each) <= _places(first))
    is_in_doubt = is_in_doubt or any(_has_a_line_in_doubt(_report_on(r, preview)) for r in further)
    if not (is_in_doubt and (compiler := queue.program.compiler)):
        return results
    flooding = results[-1].plan.skipped_kernels if results else ()
    kernels = {_kernel(site) for each in (first, *results) for site in _accesses(each)}
    if not (kernels := kernels - set(flooding)):
        return results
    label = "memcheck of a -G build, to confirm the line"
    plan = replace(plan, label=label, purpose="confirm-lines", build="debug", keep_going=True)
    plan = replace(plan, skipped_kernels=flooding)
    dumped = run_with_a_dump(queue, plan, first) if reads_values else []
    # The dump ends the program, so the lines of later kernels need a pass without one.
    is_enough = any(len(kernels) == 1 or each.is_complete for each in dumped)
    if is_enough or compiler.is_always_debug:
        return results + dumped
    return results + dumped + queue.run([plan])


def _report_on(result: PassResult, preview: Preview) -> Report:
    return preview.of([Seen(result.id, result.plan, Part(None, result.sites, result.recording))])


def _has_a_line_in_doubt(report: Report) -> bool:
    """A replay of the line that comes out at the logged address leaves `-G` nothing to tell."""
    accesses = (each for each in report.unfolded if each.kind == "invalid-access")
    return not all(
        each.diagnosis.confidence == "likely"
        and (each.diagnosis.caret and each.location)
        and each.diagnosis.caret.line == each.location.line
        for each in accesses
    )


def _accesses(result: PassResult) -> list[Site]:
    return [site for site in result.sites.all() if site.message.kind == "invalid-access"]


def _places(result: PassResult) -> set[Stack]:
    return {site.message.device_stack for site in _accesses(result)}


def _look_past_the_fault(queue: PassQueue, plan: Pass, first: PassResult) -> list[PassResult]:
    """Each time without the kernels that have flooded so far."""
    if first.plan.keep_going:
        return []
    label = "memcheck again, going on past the fault"
    plan = replace(plan, label=label, purpose="hidden-faults", keep_going=True)
    results = [first]
    for _ in range(_MAX_PASSES_FOR_HIDDEN_FAULTS):
        if site := results[-1].flooded:
            plan = replace(plan, skipped_kernels=(*plan.skipped_kernels, _kernel(site)))
        results += queue.run([plan])
        if not results[-1].flooded or queue.runner.stop.reason:
            break
    return results[1:]


def _kernel(site: Site) -> str:
    stack = site.message.device_stack
    return simple_name(stack[-1].function or "") if stack else ""
