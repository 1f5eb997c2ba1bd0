"""Makes the passes that were asked for, less those that the first makes worthless."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sanitize_runner.aggregate.sites import Site, error_of
from sanitize_runner.collect import bounds, self_test
from sanitize_runner.collect.pass_queue import PassQueue
from sanitize_runner.collect.pass_result import PassResult
from sanitize_runner.collect.plan import Pass
from sanitize_runner.collect.side_by_side import side_by_side
from sanitize_runner.model.vocabulary import ENDS_THAT_A_FAULT_BRINGS, Tool

# After these the data is not what the program meant, and initcheck would only say so again.
_WRITING_CALLS = re.compile(r"cu(?:da)?(?:Launch|Mem(?:cpy|set))")
_ERRORS_THAT_LEAVE_DATA_UNWRITTEN = re.compile(
    r"cudaError(?:InvalidConfiguration|LaunchOutOfResources|InvalidClusterSize|MemoryAllocation"
    r"|NoKernelImageForDevice|InvalidDeviceFunction|UnsupportedPtxVersion)"
)


def make_checks(
    queue: PassQueue, plans: Sequence[Pass], other_tools: Sequence[Tool]
) -> list[PassResult]:
    """`plans` are of the first tool, which decides whether the others can tell us anything."""
    later = {plan: [plan.with_tool(tool) for tool in other_tools] for plan in plans}
    if queue.program.checks_bounds:
        later[plans[0]].append(bounds.plan_after(plans[0]))
    # With jobs to spare we do not wait for its answer, and drop what it makes worthless.
    at_once = [each for group in later.values() for each in group] if queue.jobs > 1 else []
    done = queue.run([*plans, *at_once])
    worthwhile = [
        plan
        for first in done
        for plan in later.get(first.plan, ())
        if _is_worth_running(plan, first)
    ]
    if not at_once:
        done += queue.run(worthwhile)
    wanted = {*plans, *worthwhile}
    wanted -= {r.plan for r in done if r.plan.purpose == "bounds" and not bounds.is_sound(r)}
    return self_tested(queue, [replace(r, is_discarded=r.plan not in wanted) for r in done])


def _is_worth_running(plan: Pass, first: PassResult) -> bool:
    tool, reasons = plan.tool, {each.reason for each in first.gaps}
    sites = [site for site in first.sites.all() if not site.noise]
    if tool == "synccheck" and any(map(_may_be_a_misused_barrier, sites)):
        return reasons <= ENDS_THAT_A_FAULT_BRINGS
    if first.used_no_cuda or reasons - {"failing-exit"}:
        return False
    if first.plan.keep_going and plan.purpose != "bounds":
        return True
    if any(site.message.is_fatal for site in sites):
        return False
    return tool != "initcheck" or not any(map(_leaves_data_unwritten, sites))


def _may_be_a_misused_barrier(site: Site) -> bool:
    """The GPU calls a wrong mask or count an illegal instruction. Only synccheck says which."""
    error = error_of(site.message)
    is_named = "illegal instruction" in (site.message.problem or "").lower()
    return is_named or (error is not None and error.name == "cudaErrorIllegalInstruction")


def _leaves_data_unwritten(site: Site) -> bool:
    error = error_of(site.message)
    return error is not None and bool(
        _WRITING_CALLS.match(site.message.api or "")
        or _ERRORS_THAT_LEAVE_DATA_UNWRITTEN.fullmatch(error.name)
    )


def self_tested(queue: PassQueue, results: list[PassResult]) -> list[PassResult]:
    """A pass stays complete only if its tool is known to see."""
    sanitizer, stop = queue.runner.sanitizer, queue.runner.stop
    seeing = {each.plan.tool for each in results if self_test.has_seen_device_code(each)}
    used = dict.fromkeys(each.plan.tool for each in results if each.is_complete)
    tools = [t for t in used if t not in seeing and not self_test.has_passed(sanitizer, t)]
    if tools:
        queue.runner.progress.say(f"self-test: can {', '.join(tools)} see a planted fault here?")
    answers = side_by_side(partial(self_test.run_once, sanitizer, stop=stop), tools, queue.jobs)
    failures = dict(zip(tools, answers, strict=True))
    return [
        replace(each, gaps=(*each.gaps, failure.model_copy(update={"run": each.id})))
        if (failure := failures.get(each.plan.tool))
        else each
        for each in results
    ]
