"""Explanations in which the buffer's size and the count that the kernel is given disagree."""

import math
from collections.abc import Iterator

from sanitize_runner.diagnosis import tracing, witnesses
from sanitize_runner.diagnosis.explanation import Hypothesis, suppose
from sanitize_runner.diagnosis.overrun import Overrun, Peer
from sanitize_runner.replay.events import Allocate, Launch
from sanitize_runner.replay.footprint import Axis
from sanitize_runner.replay.matching import ON_CHIP
from sanitize_runner.replay.terms import Term
from sanitize_runner.sources import forms

#: The ranks that another buffer, or the host's own data, adds by agreeing.
_FOR_A_WITNESS = 10
#: Those for a buffer whose size no data bears out. They leave a missing guard ahead.
_FOR_SCRATCH = 15


def too_small(overrun: Overrun) -> Iterator[Hypothesis]:
    """Either the buffer or the count is wrong. The kernel's other buffers are the witnesses."""
    footprint, match = overrun.footprint, overrun.match
    if match.offset < 0 or overrun.has_data or (overrun.excess is not None and overrun.excess <= 0):
        return
    if overrun.has_unread_guard:
        return
    if match.region.space in ON_CHIP:
        yield from _on_chip(overrun)
        return
    if not footprint.axes:
        yield from _one_index(overrun)
        return
    if (footprint.constant or 0) >= (overrun.size or math.inf):  # every thread starts outside
        offsets = overrun.arguments_in(match.access.pointer.offset)
        if not offsets:
            return
        if not overrun.counts:
            yield from _one_index(overrun)
            return
    axis = footprint.axes[-1]
    if footprint.end is None and not (axis.bound or axis.blocks):
        return
    alike = [p for p in overrun.peers if any(_is_alike(axis, a) for a in p.footprint.axes)]
    # One that fits only thanks to a guard which this access lacks says nothing of the size.
    unguarded = {each for axis in footprint.axes if axis.is_open for each in axis.counters}
    agree = [
        peer
        for peer in alike
        if peer.footprint.fills(peer.size)
        if not any(
            a.bound and not a.is_idle and a.counters <= unguarded for a in peer.footprint.axes
        )
    ]
    disagree = [each for each in alike if each.overruns]
    yield _short_allocation(overrun, agree, disagree)
    if not agree and not overrun.has_the_right_limit:
        yield from _limit_too_high(overrun, disagree)
    if disagree and axis.blocks and not axis.bound and "turn" not in axis.kinds:
        # One block for each item is given a count as it is, which may be right for something else.
        at = tracing.defined_at(axis.blocks) if axis.is_open else axis.blocks.span
        yield suppose("grid-too-large", "possible", at, blocks=match.values(axis.blocks))


def beside_the_hosts_data(overrun: Overrun) -> Iterator[Hypothesis]:
    """The host's own idea of the length sides with the kernel, or with the allocation."""
    data, footprint, size = overrun.host_data, overrun.footprint, overrun.size
    if not size or overrun.match.offset < 0 or overrun.has_data:
        return
    if (needed := data.longest_copy) > size and footprint.fills(needed):
        yield suppose("shorter-than-its-copy", overrun.confidence(), overrun.size_at, needed=needed)
    elif overrun.fills_the_hosts_array:  # which may have room to spare
        needed = data.longest_array
        yield suppose("shorter-than-its-array", "possible", overrun.size_at, needed=needed)
    elif data.is_as_long and overrun.match.is_exact and not overrun.has_unread_guard:
        yield suppose("beyond-its-data", "possible", overrun.match.access.span)


def one_more(overrun: Overrun) -> Iterator[Hypothesis]:
    """One step too far is no slip of this kernel's, if another takes the same step."""
    footprint, size = overrun.footprint, overrun.size
    steps = {footprint.item, *(axis.stride for axis in footprint.axes)}
    if not size or overrun.excess not in steps or overrun.has_data or overrun.host_data.fills_it:
        return
    if footprint.end in witnesses.ends_in_other_kernels(overrun.case, overrun.match.region, size):
        yield suppose("one-more-item", overrun.confidence(), overrun.size_at)


def rounded_down(overrun: Overrun) -> Iterator[Hypothesis]:
    """The kernel packs so many items into an element, and the size leaves out the last few."""
    values, size = overrun.match.values, overrun.size_term
    is_one_over = overrun.excess == overrun.footprint.item
    if not (size and (is_one_over or (overrun.has_data and overrun.furthest == overrun.size))):
        return
    packing = (t for t in overrun.match.access.pointer.offset.walk() if t.varies)
    divisors = {tracing.divisor_of(each, values) for each in packing} - {None}
    for division in filter(None, map(tracing.rounds_down, size.walk())):
        count, divisor = map(values, division.operands)
        if count and divisor in divisors and count % (divisor or 1):
            yield suppose("size-rounds-down", overrun.confidence(), division.span, size=division)
            return


def outgrown(overrun: Overrun) -> Iterator[Hypothesis]:
    """A loop allocates it in one turn and keeps it, though its size has grown since."""
    region, call = overrun.match.region, overrun.case.host.call
    made = overrun.case.host.allocation_of(region)
    if not (call and made and region.measured and region.size):
        return
    is_in_its_loop = not set(made.context.loops).isdisjoint(call.context.loops)
    needed = overrun.match.values(region.size)
    has_grown = (needed or 0) > region.measured.size and overrun.footprint.fills(needed)
    if is_in_its_loop and has_grown and _is_made_only_once(overrun, made):
        yield suppose("outgrown", overrun.confidence(), made.span, needed=needed)


def _is_made_only_once(overrun: Overrun, made: Allocate) -> bool:
    """As after `if (workspace) return;`, or under `if (!workspace)`."""
    function = overrun.case.program.function_at(made.span.source, made.span.line)
    tests = (each.condition for each in forms.walk(function) if isinstance(each, forms.If))
    earlier = tuple(each for each in tests if each.span.end <= made.span.start)
    return any(each.span.text == made.region.name for each in forms.walk(earlier))


def last_chunk(overrun: Overrun) -> Iterator[Hypothesis]:
    """The host walks through the buffer in steps, and gives the last one a whole step's count."""
    footprint, counts = overrun.footprint, overrun.counts
    start, offset = footprint.constant or 0, overrun.match.access.pointer.offset
    shape = {*overrun.run.block_size, *overrun.run.grid_size}
    handed = (each for each in offset.inputs - shape if each.operator == "passed")
    is_a_step = any(t.name == "turn" for each in handed for t in each.inputs)
    if not (counts and is_a_step and overrun.size and 0 < start < overrun.size and overrun.excess):
        return
    # If the same step suits another buffer, it is this one that is short.
    if not any(_starts_alike(overrun, p) and not p.overruns for p in overrun.peers):
        yield suppose(
            "last-chunk",
            overrun.confidence(not overrun.arguments_in(offset)),
            tracing.argument_at(counts[0]),
            argument=counts[0],
            value=overrun.match.values(counts[0]),
            left=(overrun.size - start) // footprint.axes[-1].stride,
        )


def _short_allocation(overrun: Overrun, agree: list[Peer], disagree: list[Peer]) -> Hypothesis:
    footprint, axis = overrun.footprint, overrun.footprint.axes[-1]
    is_per_block = axis.kinds == {"block"} and not axis.bound
    is_output = overrun.match.access.kind != "read" and not overrun.host_data.fills_it
    if overrun.host_data.is_as_long and not (is_per_block and is_output):
        short = suppose("as-short-as-its-data", "possible", overrun.size_at, needed=footprint.end)
        return short.backed_by(_FOR_A_WITNESS * bool(agree and is_output))
    is_outvoted = agree and (overrun.excess or 0) > footprint.item and not _has_a_twin(overrun)
    is_clear = (
        is_output and not disagree and (is_outvoted or (is_per_block and len(footprint.axes) == 1))
    )
    is_scratch = is_output and overrun.host_data.is_scratch
    # An offset may be the slip itself, unless it suits another buffer.
    shares_its_offset = bool(footprint.constant) and any(_starts_alike(overrun, p) for p in agree)
    support = _FOR_A_WITNESS * (bool(agree) + shares_its_offset) + _FOR_SCRATCH * is_scratch
    return suppose(
        "slot-per-block" if is_per_block else "short-allocation",
        overrun.confidence(is_clear and footprint.end and footprint.constant == 0),
        overrun.size_at,
        needed=None if axis.is_open and tracing.is_quotient(axis.blocks) else footprint.end,
        blocks=axis.count,
        witness=agree[0].footprint.access.span if agree else None,
    ).backed_by(support)


def _limit_too_high(overrun: Overrun, disagree: list[Peer]) -> Iterator[Hypothesis]:
    axis, values, excess = overrun.footprint.axes[-1], overrun.match.values, overrun.excess
    if not (axis.bound and axis.count and excess):
        return
    room, is_filled = axis.count + -excess // axis.stride, overrun.host_data.fills_it
    # The grid is cut to the buffer, and only the guard has another idea of its length.
    block = max(
        (values(overrun.run.extent_of(c)) or 0 for c in axis.counters if c.operator == "thread"),
        default=0,
    )
    is_odd_one_out = axis.is_idle and axis.count - room < block and not overrun.footprint.constant
    other = next((each for each in overrun.run.arguments if values(each) == room), None)
    # A limit that is worked out from several arguments is no slip of the pen.
    if other and len(overrun.arguments_in(axis.bound.limit)) < 2:
        test = axis.bound.test
        # A limit that the grid is cut to as well is less likely a slip than the allocation is.
        is_launched_for = any(map(overrun.is_launched_for, overrun.arguments_in(axis.bound.limit)))
        yield suppose(
            "wrong-limit",
            overrun.confidence(is_odd_one_out),
            test.span,
            test=test,
            other=other,
            room=room,
        ).backed_by(-15 if is_launched_for else 0)
    counts, call = overrun.arguments_in(axis.bound.limit), overrun.case.host.call
    skipped = (overrun.footprint.constant or 0) // axis.stride
    for count in (counts or _of_the_template(overrun, axis))[:1]:
        is_outvoted = (
            disagree
            and is_filled
            and excess > overrun.footprint.item
            and not overrun.footprint.constant
        )
        yield suppose(
            "count-too-large",
            overrun.confidence(not other and (is_outvoted or is_odd_one_out)),
            tracing.argument_at(count) if counts or not call else call.span,
            argument=count,
            value=values(count),
            room=room if values(axis.bound.limit) == values(count) else None,
            start=skipped if skipped > 0 else None,
        ).backed_by(_FOR_A_WITNESS * (is_filled or bool(disagree)))


def _of_the_template(overrun: Overrun, axis: Axis) -> list[Term]:
    """The limit, if it is one of the launch's template arguments."""
    call, limit = overrun.case.host.call, axis.bound.limit if axis.bound else None
    given = call.template if isinstance(call, Launch) else ()
    return [limit] if limit and limit.operands and limit.operands[0] in given else []


def _is_alike(axis: Axis, other: Axis) -> bool:
    return axis.subject == other.subject and axis.count == other.count


def _starts_alike(overrun: Overrun, peer: Peer) -> bool:
    ours, theirs = overrun.footprint, peer.footprint
    return (ours.constant or 0) * theirs.item == (theirs.constant or 0) * ours.item


def _has_a_twin(overrun: Overrun) -> bool:
    """Another guarded value, or `blockIdx`, would just fill it: the index may be the wrong one."""
    room = (overrun.size or 0) // overrun.footprint.item
    is_per_block = room == overrun.match.values(overrun.run.grid_size[0])
    return is_per_block or any(bound.highest == room - 1 for bound in overrun.footprint.bounds)


def _one_index(overrun: Overrun) -> Iterator[Hypothesis]:
    """Every thread goes to the same place, or starts out from one beyond the end."""
    match = overrun.match
    arguments = overrun.arguments_in(match.access.pointer.offset)
    for argument in arguments[:1]:
        at, value = tracing.argument_at(argument), match.values(argument)
        is_alone = len(arguments) == 1
        is_a_step = is_alone and any(each.name == "turn" for each in argument.walk())
        yield suppose("index-argument", "possible", at, argument=argument, value=value).backed_by(
            40 * is_a_step
        )
    yield suppose("short-allocation", "possible", overrun.size_at, needed=overrun.footprint.end)


def _on_chip(overrun: Overrun) -> Iterator[Hypothesis]:
    footprint = overrun.footprint
    if not footprint.axes:
        yield from _one_index(overrun)
    elif any("block" in axis.kinds for axis in footprint.axes):
        yield suppose("grid-wide-index", overrun.confidence(), overrun.match.access.span)
    else:
        yield suppose(
            "short-dynamic-shared" if overrun.is_dynamic_shared else "short-array",
            overrun.confidence(footprint.is_understood),
            overrun.size_at,
            needed=footprint.end,
        )
