"""Extra passes after a device fault, each of which answers one question left open."""

from dataclasses import replace

from sanitize_runner.aggregate.sites import Site
from sanitize_runner.collect.fault_values import run_with_a_dump
from sanitize_runner.collect.pass_queue import PassQueue
from sanitize_runner.collect.pass_result import PassResult
from sanitize_runner.collect.plan import Pass
from sanitize_runner.model.names import simple_name

_MAX_PASSES_FOR_HIDDEN_FAULTS = 3


def time_limit_after(first: PassResult) -> float:
    return 10 + 4 * first.ended.seconds


def follow_up(queue: PassQueue, first: PassResult, *, reads_values: bool) -> list[PassResult]:
    if not any(site.message.is_fatal for site in first.sites.all()):
        return []
    if any(site.message.kind == "invalid-access" for site in first.sites.all()):
        queue.program.build_ahead("debug")
    plan = Pass("", build=first.plan.build, may_end_early=True, time_limit=time_limit_after(first))
    results = [] if first.plan.keep_going else _look_past_the_fault(queue, plan, first)
    if not (compiler := queue.program.compiler):
        return results
    flooding = results[-1].plan.skipped_kernels if results else ()
    accesses = [
        site
        for result in (first, *results)
        for site in result.sites.all()
        if site.message.kind == "invalid-access"
    ]
    kernels = {_kernel(site) for site in accesses} - set(flooding)
    if not kernels:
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


def _look_past_the_fault(queue: PassQueue, plan: Pass, first: PassResult) -> list[PassResult]:
    """Each time without the kernels that have flooded so far."""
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
