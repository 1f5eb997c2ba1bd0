"""Explanations in which a guard is missing, or lets too much through."""

import re
from collections.abc import Iterator

from sanitize_runner.diagnosis import index, tracing
from sanitize_runner.diagnosis.explanation import Hypothesis, likely_if, suppose
from sanitize_runner.diagnosis.overrun import Overrun
from sanitize_runner.replay.events import Barrier
from sanitize_runner.replay.footprint import Axis
from sanitize_runner.replay.matching import ON_CHIP
from sanitize_runner.replay.terms import COUNTERS, Term
from sanitize_runner.sources.forms import Span


def missing(overrun: Overrun) -> Iterator[Hypothesis]:
    footprint, match = overrun.footprint, overrun.match
    open_axes = [axis for axis in footprint.axes if axis.is_open]
    if not open_axes or overrun.has_data or match.offset < 0 or overrun.has_unread_guard:
        return
    if "lane" in open_axes[-1].kinds:
        starts_at_the_end = match.distance < 16 * footprint.width and not overrun.case.is_ambiguous
        mask = next((each.test for each in footprint.bounds if _has_threads(each.test)), None)
        yield suppose("no-mask", likely_if(starts_at_the_end), match.access.span, mask=mask)
    else:
        yield from _surplus_threads(overrun, open_axes)


def _surplus_threads(overrun: Overrun, open_axes: list[Axis]) -> Iterator[Hypothesis]:
    """It is clear if the grid is rounded up and no more, or the kernel is told the length."""
    footprint, match = overrun.footprint, overrun.match
    axis, excess = open_axes[-1], overrun.excess
    is_outermost = axis.count and excess is not None and axis is footprint.axes[-1]
    room = (axis.count or 0) + -(excess or 0) // axis.stride if is_outermost else None
    if room is not None and room <= 0:  # no thread is in range, so a guard would stop them all
        return
    length = next((each for each in overrun.run.arguments if match.values(each) == room), None)
    is_rounded_up = any(_is_rounded_up(overrun, each) for each in open_axes)
    blocks = [each.stride for each in footprint.axes if each.blocks and not each.is_open]
    is_surplus = excess is None or excess < max([footprint.spare_bytes + 1, *blocks])
    if excess is None:  # then the log must show it: the last block runs on from the very end
        reported = overrun.case.fault.evidence.block_columns
        is_rounded_up &= match.distance < footprint.item and len(reported) == 1
    if match.region.space in ON_CHIP and not (room and length):
        return
    is_rounded_up = is_rounded_up or (excess is not None and overrun.host_data.is_as_long)
    # A launch from Python has no source here, so the kernel's other buffers must bear it out.
    if peers := () if overrun.case.host.call else overrun.peers:
        is_rounded_up |= any(
            p.size == overrun.size and p.footprint.end == footprint.end for p in peers
        )
    is_clear = (is_surplus and is_rounded_up) or (room is not None and length is not None)
    yield suppose(
        "no-guard",
        overrun.confidence(is_clear),
        _place_for_a_guard(overrun, axis),
        variable=overrun.name_of(axis) or "the index",
        length=length if room is not None and length else "the length",
        launched=axis.count,
        room=room,
    ).backed_by(0 if is_surplus or is_clear or not _is_cut_to_size(overrun) else -25)


def _is_cut_to_size(overrun: Overrun) -> bool:
    """The grid follows a variable, so the author may have meant it to need no guard."""
    return any(t.operator == "variable" for each in overrun.run.grid_size for t in each.walk())


def _is_rounded_up(overrun: Overrun, axis: Axis) -> bool:
    if axis.blocks and axis.blocks.operator != "passed":
        return True  # a loop over tiles, joined only where its last tile is partial
    grids = [axis.blocks] if axis.blocks else overrun.run.grid_size
    return any(tracing.is_quotient(each) and not tracing.rounds_down(each) for each in grids)


def _place_for_a_guard(overrun: Overrun, axis: Axis) -> Span:
    """An early return goes before the first use of the index; but never before a barrier."""
    access, run = overrun.match.access, overrun.run
    is_a_tile = "turn" in axis.kinds or overrun.footprint.is_one_tile
    if is_a_tile or any(isinstance(each, Barrier) for each in run.events):
        return access.span
    tests = (each for each in overrun.footprint.bounds if overrun.arguments_in(each.limit))
    if partial := next((each.test.span for each in tests if _has_threads(each.test)), None):
        return partial
    variable = overrun.name_of(axis)
    uses = (each for each in run.accesses if axis.counters <= each.pointer.offset.inputs)
    return (variable and variable.span) or next(uses, access).context.stack[0]


def _has_threads(term: Term) -> bool:
    return any(each.operator in COUNTERS - {"turn"} for each in term.inputs)


def either(overrun: Overrun) -> Iterator[Hypothesis]:
    """With `x < w || y < h`, or a return on `x >= w && y >= h`, one good index is enough."""
    axes = [each for each in overrun.footprint.axes if each.is_open]
    for guard in overrun.match.access.context.guards if len(axes) > 1 else ():
        is_negated = guard.operator == "!"
        test = guard.operands[0].bare if is_negated else guard.bare
        if test.operator == ("&&" if is_negated else "||"):
            tested = [[a for a in axes if a.counters <= side.inputs] for side in test.operands]
            if all(len(each) == 1 for each in tested) and tested[0] != tested[1]:
                yield suppose("either-guard", overrun.confidence(), test.span, test=test)


def straddling(overrun: Overrun) -> Iterator[Hypothesis]:
    """The last vector starts within the buffer, and ends beyond it."""
    footprint, match, size = overrun.footprint, overrun.match, overrun.size or 0
    width, left = footprint.width, size - (match.at_fault(match.access.pointer.offset) or 0)
    is_a_vector = width > (match.region.element.size or 0)
    is_the_last = overrun.excess is not None and overrun.excess < width + footprint.spare_bytes
    if is_a_vector and is_the_last and 0 < left < width:
        bound = footprint.axes[-1].bound if footprint.axes else None
        at = (bound.test.span if bound else None) or match.access.span
        yield suppose("straddling-vector", overrun.confidence(), at, width=width, left=left)


def beyond_the_guard(overrun: Overrun) -> Iterator[Hypothesis]:
    """The guarded index alone would just fit; what is added to it does not."""
    footprint, size, excess = overrun.footprint, overrun.size, overrun.excess
    match, constant = overrun.match, footprint.constant or 0
    if not size or not excess or excess < 0 or overrun.has_data or match.offset < 0:
        return
    if any(index.from_the_count(overrun)):  # which says where the step comes from
        return
    at, item, is_whole = _index_at(overrun), footprint.item, not overrun.fills_the_hosts_array
    # A loop over a thread's own few items is not what guards it.
    axes = sorted(footprint.axes, key=lambda axis: axis.kinds != {"turn"})
    test = next((axis.bound.test for axis in reversed(axes) if axis.bound), None)
    steps = {item, *(axis.stride for axis in footprint.axes)}
    if any(step <= constant and footprint.fills(size, less=step) for step in steps):
        is_fixed = not footprint.axes
        is_a_halo = match.region.space in ON_CHIP and match.access.kind == "write"
        is_clear = not is_a_halo and (not is_fixed or _is_the_count(overrun))
        yield suppose("one-too-far", overrun.confidence(is_clear and is_whole), at, test=test)
    elif _is_the_row_after_the_last(overrun):
        yield suppose("one-too-far", "possible", at, test=test)
    elif excess <= item:
        step = suppose("one-too-far", "possible", at, test=test)
        yield step.backed_by(-25 if overrun.host_data.is_as_long else -45)
    if test and (reach := _reach_beyond(overrun)):
        is_passed = bool(constant) and bool(overrun.arguments_in(match.access.pointer.offset))
        is_clear = (not is_passed or reach * 8 < size) and match.region.space not in ON_CHIP
        is_clear &= not _overfills_its_rows(overrun)
        yield suppose("guard-too-short", overrun.confidence(is_clear and is_whole), at, test=test)
    elif test and (length := _untested_length(overrun)):
        yield suppose("untested-length", "possible", at, test=test, length=length)


def _is_the_row_after_the_last(overrun: Overrun) -> bool:
    """As in `v[rows * n + i]`."""
    size, row = overrun.size or 0, overrun.excess or 1
    return overrun.footprint.constant == size > row and not size % row


def _overfills_its_rows(overrun: Overrun) -> bool:
    """The blocks side by side take more than a row, so the grid or an argument may be wrong."""
    *inner, rows = overrun.footprint.axes
    across = (each for each in inner if "block" in each.kinds and not each.is_open)
    return any(each.stride * (each.count or 0) > rows.stride for each in across)


def _untested_length(overrun: Overrun) -> Term | None:
    """The kernel works on a window, and never looks at the argument that is the buffer's length."""
    used, rows = overrun.match.access.inputs, overrun.footprint.axes[-1]
    unused = (each for each in overrun.run.arguments if each not in used)
    is_a_window = 0 < (overrun.footprint.constant or 0) < (overrun.size or 0)
    fitting = (t for t in unused if (overrun.match.values(t) or 0) * rows.stride == overrun.size)
    return next(fitting, None) if is_a_window else None


def _index_at(overrun: Overrun) -> Span:
    """The access; or, where that is through a reference, the place that indexes the array."""
    access = overrun.match.access
    sums = (
        t.span for t in access.pointer.offset.walk() if t.operator == "+" and t.span and t.varies
    )
    return access.span if re.search(r"[\[+]", access.span.text) else next(sums, None) or access.span


def _is_the_count(overrun: Overrun) -> bool:
    """`v[n]`, where that very `n` gave the buffer its size, or both are one literal."""
    sized_by = {each.bare for each in overrun.size_term.walk()} if overrun.size_term else set()
    passed = overrun.arguments_in(overrun.match.access.pointer.offset)
    return all(each.bare in sized_by or each.bare.operator == "constant" for each in passed)


def _reach_beyond(overrun: Overrun) -> int | None:
    """The bytes that an offset or an inner loop adds to guarded axes which span the buffer."""
    footprint = overrun.footprint
    constant = (footprint.constant or 0) // footprint.item * footprint.item
    if constant == overrun.skipped_by_the_host > 0 and len(footprint.axes) == 1:
        return None  # the kernel adds nothing, so no guard of its own could know of it
    inner = [a for a in footprint.axes if not a.kinds & {"block"} and a is not footprint.axes[-1]]
    reaches = [axis.stride * (axis.highest or 0) for axis in inner]
    for added in (constant, *(constant + each for each in reaches), constant + sum(reaches)):
        if added > 0 and footprint.fills(overrun.size, less=added):
            return added
    last = footprint.axes[-1]
    is_partial_group = last.bound and last.bound.is_rounded and (overrun.excess or 0) < last.stride
    is_within_a_step = last.stride < (overrun.size or 0)  # and no second copy of the whole buffer
    is_explained = is_partial_group or (overrun.has_the_right_limit and is_within_a_step)
    return overrun.excess if is_explained else None
