"""Explanations in which the kernel steps through a buffer by another stride than it has."""

import math
from collections.abc import Iterator
from itertools import pairwise, permutations

from sanitize_runner.diagnosis import tracing
from sanitize_runner.diagnosis.explanation import Hypothesis, suppose
from sanitize_runner.diagnosis.overrun import Overrun
from sanitize_runner.replay.footprint import Axis, Footprint
from sanitize_runner.replay.library import PITCH
from sanitize_runner.replay.terms import Term

#: A stencil's guard leaves out a border of up to this many.
_BORDER = 2


def of_the_host(overrun: Overrun) -> Iterator[Hypothesis]:
    """A loop launches once for each row, and moves the pointer on by more than a row."""
    footprint, values, element = overrun.footprint, overrun.match.values, overrun.element
    if not (footprint.axes and footprint.end and footprint.constant):
        return
    length = (footprint.end - footprint.constant) // element
    for product, factor, rows in _steps_of_the_host(overrun):
        if (values(factor) or 0) > length and rows * length * element == overrun.size:
            passed = (each.operands[0] for each in overrun.run.arguments if values(each) == length)
            details = {"factor": factor, "product": product, "meant": next(passed, length)}
            # Any step but the number of rows may be a pitch, which the allocation then lacks.
            confidence = overrun.confidence(values(factor) == rows)
            yield suppose("wrong-host-stride", confidence, product.span, **details)
            return


def _steps_of_the_host(overrun: Overrun) -> Iterator[tuple[Term, Term, int]]:
    """Each product of a host loop's counter in the offset, its other side, and the loop's limit."""
    call, offset = overrun.case.host.call, overrun.match.access.pointer.offset
    tests = [g.bare for g in call.context.guards if g.bare.operator == "<"] if call else []
    limits = {each.operands[0].bare: overrun.match.values(each.operands[1]) for each in tests}
    for product in (each for each in offset.walk() if each.operator == "*" and each.span):
        for counter, factor in permutations(product.operands):
            if rows := limits.get(counter.bare):
                yield product, factor, rows


def over_a_shared_operand(overrun: Overrun) -> Iterator[Hypothesis]:
    """As with a batch's stride for weights that the whole batch shares."""
    for axis in overrun.footprint.axes[-1:]:
        argument = _stride_argument(overrun, _factor_of(_product_of(overrun, axis)))
        if argument and axis.kinds == {"block"} and axis.stride == overrun.size:
            at = tracing.argument_at(argument)
            yield suppose("shared-operand", "possible", at, argument=argument)


def wrong_stride(overrun: Overrun) -> Iterator[Hypothesis]:
    """The items that the kernel works on would fit, were there no gaps between them."""
    footprint, size = overrun.footprint, overrun.size
    axes = [axis for axis in footprint.axes if axis.count != 1]
    counts = [axis.count or 0 for axis in axes]
    if not (size and axes and all(counts)) or (overrun.excess or 0) <= 0:
        return
    pitches = (each for each in footprint.access.pointer.offset.walk() if each.name == PITCH)
    pitch = overrun.match.values(next(pitches, None)) or 0
    if pitch < axes[-1].stride == pitch * overrun.element and pitch * counts[-1] <= size:
        product = _product_of(overrun, axes[-1])
        yield suppose("pitch-in-bytes", overrun.confidence(), (product or footprint.access).span)
        return
    least = [count - (axis.spare or 0) for axis, count in zip(axes, counts, strict=True)]
    if all(outer.stride == inner.stride * (inner.count or 0) for inner, outer in pairwise(axes)):
        yield from _wrong_item_size(overrun, axes[0], size, math.prod(counts))
        return
    unit = axes[0].stride
    for border in (0, _BORDER):
        if math.prod(least) * unit <= size <= math.prod(n + border for n in counts) * unit:
            for inner, axis in pairwise(axes):
                packed = inner.stride * _row_length(overrun, inner, border)
                if axis.stride > packed and _would_fit(overrun, axis, packed):
                    yield _stride(overrun, axis, packed, _is_another_size(overrun, axis), inner)
                    return
    yield from _of_the_outermost(overrun, *axes[-2:])


def of_a_tangled_index(overrun: Overrun) -> Iterator[Hypothesis]:
    """Where its reach is not known: the columns end at one argument, and rows step by another."""
    match, axes = overrun.match, overrun.footprint.axes
    if overrun.excess is not None or overrun.has_data or len(axes) < 2 or not axes[0].bound:
        return
    limit, product = axes[0].bound.limit, _product_of(overrun, axes[1])
    factor, columns = _factor_of(product), axes[0].count or 0
    is_wider = columns == match.values(limit) and 0 < columns < (match.values(factor) or 0)
    if product and factor and is_wider and overrun.arguments_in(factor):
        offset = match.at_fault(overrun.with_another(product, factor, limit).access.pointer.offset)
        if offset is not None and offset < (overrun.size or 0):
            yield _stride(overrun, axes[1], axes[0].stride * columns, False, axes[0])


def of_a_table(overrun: Overrun) -> Iterator[Hypothesis]:
    """Data picks the column, so only the rows tell: they would fill it with another argument."""
    axes, size = overrun.footprint.axes, overrun.size
    if not (size and overrun.has_data and len(axes) == 2 and (rows := axes[1].count)):
        return
    packed, lengths = size // rows, map(overrun.match.values, overrun.run.arguments)
    leaves_it = axes[1].stride * (rows - 1) >= size == packed * rows
    if leaves_it and axes[0].count is None and packed // overrun.element in lengths:
        yield _stride(overrun, axes[1], packed, is_clear=False)


def _of_the_outermost(overrun: Overrun, inner: Axis, axis: Axis) -> Iterator[Hypothesis]:
    """Whatever the padding further in, and wherever the rows begin, they may just fill it."""
    packed = inner.stride * (inner.count or 0)
    rows = (axis.count or 0) + (overrun.footprint.constant or 0) // axis.stride
    if axis.stride > packed and packed * rows == overrun.size and _would_fit(overrun, axis, packed):
        yield _stride(overrun, axis, packed, _is_another_size(overrun, axis), inner)


def _would_fit(overrun: Overrun, axis: Axis, packed: int) -> bool:
    """Otherwise the kernel uses the wider rows, as with a sum's `n + 1` entries."""
    rows = (axis.highest or 0) + (overrun.footprint.constant or 0) // axis.stride
    saved = rows * (axis.stride - packed)
    # The planes of a volume are made of these rows, and shrink with them.
    factor = _factor_of(_product_of(overrun, axis))
    for outer in overrun.footprint.axes:
        if factor and outer.stride > axis.stride and _is_scaled_by(overrun, outer, factor):
            saved += (outer.highest or 0) * outer.stride * (axis.stride - packed) // axis.stride
    return (overrun.excess or 0) - overrun.footprint.spare_bytes <= saved


def _is_scaled_by(overrun: Overrun, axis: Axis, factor: Term) -> bool:
    products = (t for t in overrun.match.access.pointer.offset.walk() if t.operator == "*")
    return any(t.inputs >= axis.counters and factor in t.walk() for t in products)


def _row_length(overrun: Overrun, row: Axis, border: int) -> int:
    """With a border, it is the argument that the row's guard is worked out from."""
    count, limit = row.count or 0, row.bound.limit if row.bound and border else None
    lengths = map(overrun.match.values, overrun.arguments_in(limit) if limit else ())
    return next((each for each in lengths if each and 0 <= each - count <= border), count + border)


def _wrong_item_size(overrun: Overrun, axis: Axis, size: int, count: int) -> Iterator[Hypothesis]:
    """As with 4 bytes a pixel in the kernel, and 3 in the buffer."""
    each, rest = divmod(size, count)
    factor, element = _factor_of(_product_of(overrun, axis)), overrun.element
    part = overrun.match.region.element.size or element
    is_recast = part < element and not each % part and each > element // 2
    if rest or not 0 < each < axis.stride or not (factor or is_recast):
        return
    mine = overrun.run.accesses_to(overrun.match.region)
    # A kernel that uses the parts which the buffer lacks does mean its stride.
    uses_more = factor and any(
        (overrun.footprint.sums(a.pointer.offset).constant) >= each for a in mine
    )
    is_literal = factor is not None and not overrun.arguments_in(factor)
    hypothesis = _stride(overrun, axis, each, is_literal and each > element and not uses_more)
    yield hypothesis.backed_by(-35) if uses_more else hypothesis


def _product_of(overrun: Overrun, axis: Axis) -> Term | None:
    """The multiplication, as the user wrote it, that gives an axis its stride."""
    products = [
        term
        for term in overrun.match.access.pointer.offset.walk()
        if term.operator in ("*", "<<") and term.span and term.varies
        if any(each.inputs >= axis.counters for each in term.operands)
    ]
    return min(products, key=lambda term: term.depth, default=None)


def _factor_of(product: Term | None) -> Term | None:
    return next((each for each in product.operands if not each.varies), None) if product else None


def _is_another_size(overrun: Overrun, axis: Axis) -> bool:
    """A guard's limit or another buffer's stride is a mixed-up size; any other may be a pad."""
    written = _factor_of(_product_of(overrun, axis))
    factor = overrun.match.values(written)
    footprints = [overrun.footprint, *(peer.footprint for peer in overrun.peers)]
    counts = {each.count or 0 for footprint in footprints for each in footprint.axes}
    is_anothers = (
        any(_suits_another(overrun, each) for each in overrun.arguments_in(written))
        if written
        else False
    )
    return is_anothers or any(0 <= (factor or -1) - count <= _BORDER for count in counts)


def _stride_argument(overrun: Overrun, factor: Term | None) -> Term | None:
    """One that serves as nothing but the stride is mended where it is passed."""
    footprints = [overrun.footprint, *(peer.footprint for peer in overrun.peers)]
    tested = {each for f in footprints for bound in f.bounds for each in bound.limit.inputs}
    passed = overrun.arguments_in(factor) if factor else []
    is_only_this = len(passed) == 1 and passed[0] not in tested
    return passed[0] if is_only_this and not _suits_another(overrun, passed[0]) else None


def _suits_another(overrun: Overrun, stride: Term) -> bool:
    """It is the right stride of another buffer: all of that one's rows fit, and no more would."""
    return any(
        stride in footprint.access.pointer.offset.inputs
        and footprint.end is not None
        and 0 <= size - footprint.end < footprint.axes[-1].stride
        for footprint, size in overrun.peers
        if footprint.axes
    )


def _stride(
    overrun: Overrun, axis: Axis, packed: int, is_clear: bool, inner: Axis | None = None
) -> Hypothesis:
    product, element = _product_of(overrun, axis), overrun.element
    factor = _factor_of(product)
    # Where the kernel steps rightly through the same buffer elsewhere, this line is the odd one.
    alike, span = overrun.run.accesses_to(overrun.match.region), overrun.match.access.span
    others = (Footprint(a, overrun.run, overrun.match.values) for a in alike if a.span != span)
    steps = {each.stride for footprint in others for each in footprint.axes}
    is_outvoted = inner is not None and packed in steps and axis.stride not in steps
    argument = None if is_outvoted else _stride_argument(overrun, factor)
    limit = inner.bound.limit if inner and inner.bound else None
    value = overrun.match.values(factor) or 0
    meant = value * packed // axis.stride
    at = (product or overrun.match.access).span
    at = overrun.case.written_at(at, factor.text if factor else "")
    return suppose(
        "wrong-stride" if factor else "wider-items",
        overrun.confidence((is_clear or is_outvoted) and not argument),
        tracing.argument_at(argument) if argument else at,
        factor=factor,
        product=product,
        argument=argument,
        meant=limit if limit and overrun.match.values(limit) == meant else meant,
        stride=axis.stride,
        packed=packed,
        element=element,
    ).backed_by(10 * (overrun.match.region.element.size not in (None, element)))
