"""Explanations in which the index comes from the data."""

import re
from collections.abc import Iterator

from sanitize_runner.diagnosis.explanation import Code, Detail, Hypothesis, likely_if, suppose
from sanitize_runner.diagnosis.overrun import Overrun
from sanitize_runner.replay.events import Access, HostCall, Transfer
from sanitize_runner.replay.library import TICKET
from sanitize_runner.replay.matching import ON_CHIP
from sanitize_runner.replay.memory import Record
from sanitize_runner.replay.terms import REAL, Term, Width
from sanitize_runner.sources.forms import Span

#: What is written for "none", in the integer types that hold indices; -100 is PyTorch's.
_SENTINELS = {-1, -100, 0xFF, 0xFFFF, 0x7FFF_FFFF, 0xFFFF_FFFF, -0x8000_0000}


def bad_data(overrun: Overrun) -> Iterator[Hypothesis]:
    match, size = overrun.match, overrun.size
    chosen = [term for term in match.access.pointer.offset.walk() if term in match.at_fault.pins]
    # What only leads to other data, such as a row's start, is no part of the index.
    inner = {
        part
        for term in chosen
        for load in term.loads[:1]
        for source in load.operands
        for part in source.walk()
    }
    loaded = [term for term in chosen if term.loads and term not in inner]
    data = max(loaded, key=lambda term: abs(match.at_fault.pins[term]), default=None)
    if not data:
        return
    load, call = data.loads[0], overrun.case.host.call
    product = _scaled_in_32_bits(data) if match.offset < 0 else None
    if load.width == REAL and not product:
        reason = "top-value" if match.offset == overrun.furthest == size else "unclamped-value"
        casts = (t for t in match.access.pointer.offset.walk() if t.operator == "cast")
        at = next((t.span for t in casts if t.operands[0].width == REAL), data.span)
        yield suppose(reason, "possible", at or match.access.span, data=load.span)
    elif load.width == Width(8) and _is_negative_byte(overrun):
        # Where a helper takes the byte as a `char`, a cast at the read would be undone again.
        named = (t for t in match.access.pointer.offset.walk() if t.bare is load and t.name)
        byte = next(named, load)
        at = match.access.span if byte is not load and byte.width == load.width else load.span
        yield suppose("signed-byte-index", "likely", at, data=load.span)
    elif product:
        offset = match.access.pointer.offset
        yield suppose("scaled-data", "possible", product.span, product=product, offset=offset)
        yield from _stored_index(overrun, data, is_the_only_data=False)
    elif ticket := _ticket_in(overrun, load):
        yield suppose("unchecked-counter", "possible", match.access.span, data=ticket.span)
    elif call and _counts(call) and not _read_of(overrun, load):
        names = {"call": Code(call.name), "counter": Code(load.name)}
        yield suppose("range-too-long", "possible", call.span, **names)
    else:
        yield from _stored_index(overrun, data, is_the_only_data=len(loaded) == 1)


def own_count(overrun: Overrun) -> Iterator[Hypothesis]:
    """As in `list[count++] = item`, for those items that pass some test."""
    match, code = overrun.match, overrun.run.function.span.text
    unknown = (t for t in match.access.pointer.offset.inputs if t.operator == "unknown" and t.name)
    for name in sorted({each.name for each in unknown if each in match.at_fault.pins}):
        is_counted = re.search(rf"\b{re.escape(name)} *\+\+|\+\+ *{re.escape(name)}\b", code)
        if is_counted and match.offset > 0 and match.access.kind == "write":
            yield suppose("unchecked-count", "possible", match.access.span, count=Code(name))
            yield suppose("short-allocation", "possible", overrun.size_at)


def _ticket_in(overrun: Overrun, load: Term) -> Term | None:
    """The result of an atomic operation, also where one thread draws it for its block."""
    read, values = _read_of(overrun, load), [load]
    if read and read.pointer.region.space in ON_CHIP:
        alike = overrun.run.accesses_to(read.pointer.region)
        sums, place = overrun.footprint.sums, read.pointer.offset
        stored = (a.value for a in alike if sums(a.pointer.offset) == sums(place))
        values += (each.bare for each in stored if isinstance(each, Term))
    return next((each for each in values if each.name == TICKET), None)


def _scaled_in_32_bits(data: Term) -> Term | None:
    """As in `t * columns / span` or a hash: only the product need be large to turn negative."""
    reduced = (each.operands[0] for each in data.walk() if each.operator in ("/", "%", ">>"))
    signed = (t for each in reduced if each.width.is_signed for t in each.walk())
    products = (each for each in signed if each.operator == "*" and each.loads and each.span)
    return next((each for each in products if each.width.bits == 32), None)


def _is_negative_byte(overrun: Overrun) -> bool:
    """It is below -1, which would be a marker, and the table has an entry for each byte."""
    is_a_table = overrun.size == 256 * overrun.element
    return is_a_table and -128 <= overrun.match.offset // overrun.element < -1


def _stored_index(overrun: Overrun, data: Term, *, is_the_only_data: bool) -> Iterator[Hypothesis]:
    match, size, load = overrun.match, overrun.size, data.loads[0]
    read = _read_of(overrun, load)
    axes = overrun.footprint.axes
    strides = (a.stride for a in axes for atom, _ in a.subject.parts if load in atom.term.loads)
    step = next(strides, 1)
    # A loop that starts at the data can have gone any part of the way.
    is_alone = sum(axis.stride == step for axis in axes) == 1
    # Other data may make up any part of the index, but hardly so that it comes to a marker.
    is_telling = is_the_only_data or match.at_fault(data) in _SENTINELS
    is_solved = is_alone and is_telling and data.bare is load
    value = match.at_fault(data) if is_solved else None
    store = _stored_by(overrun, read) if read else None
    at = store.span if store else load.span
    facts: dict[str, Detail] = {
        "data": Code(load.name),
        "value": value,
        "store": store.span.line if store else None,
    }
    furthest = overrun.furthest
    is_known = (
        read and not overrun.case.is_ambiguous and (match.allocation or match.region.measured)
    )
    is_the_count = value is not None and value * step == size and furthest < size + step
    is_a_rows_length = value and value > 1 and any(value * step == each.stride for each in axes)
    if value in _SENTINELS and not is_the_count and (value < 0 or furthest - match.offset < step):
        yield suppose("sentinel-index", likely_if(is_known), load.span, **facts)
    elif is_the_count and (counter := _counter_down_from(overrun, load)):
        # Then the data is a length, or else a last index that counts from 1.
        yield suppose("counts-down-from-count", "possible", counter.span, counter=counter)
        yield suppose("one-based-index", "possible", at, **facts).backed_by(10)
    elif is_a_rows_length and not is_the_count and furthest < (size or 0) + step:
        yield suppose("one-based-in-a-row", "possible", at, **facts)
    elif is_the_count and value not in _SENTINELS:
        # What the kernel has worked out itself is more often a count, which can reach its limit.
        is_given = not read or read.pointer.region.space not in ON_CHIP
        confidence = likely_if(is_known and is_given)
        if is_given:
            yield suppose("one-based-index", confidence, at, **facts)
        yield suppose("last-entry", confidence, overrun.size_at, **facts)
    elif value is not None and size and 0 <= value * step < size <= match.offset:
        is_one_step = furthest < size + overrun.element
        reason = "one-too-far" if is_one_step else "guard-too-short"
        yield suppose(reason, "possible", match.access.span)
    else:
        yield suppose("index-out-of-range", "possible", at, **facts)
        if value and (witness := _has_room_for(overrun, load, furthest // step)):
            at = overrun.size_at
            yield suppose("valid-in-another-buffer", "possible", at, witness=witness, **facts)
    if store and match.offset > 0:
        yield from _sized_for_other_data(overrun, store, facts)


def _counter_down_from(overrun: Overrun, load: Term) -> Term | None:
    named = (t for t in overrun.match.access.pointer.offset.walk() if t.operator == "variable")
    for counter in named:
        factors = {atom.term: by for atom, by in overrun.footprint.sums(counter).parts}
        starts_there = factors.pop(load, 0) == 1
        if starts_there and [(t.operator, by) for t, by in factors.items()] == [("turn", -1)]:
            return counter
    return None


def _has_room_for(overrun: Overrun, load: Term, highest: int) -> Span | None:
    """An access that indexes another buffer, or a row of one, by the same data."""
    for footprint, size in overrun.peers if highest > 0 else ():
        steps = [each.stride for each in footprint.axes]
        for axis, room in zip(footprint.axes, [*steps[1:], size], strict=False):
            if [a.term for a, _ in axis.subject.parts] == [load] and highest < room // axis.stride:
                return footprint.access.span
    return None


def _sized_for_other_data(
    overrun: Overrun, store: Access, facts: dict[str, Detail]
) -> Iterator[Hypothesis]:
    """The data is made as `... % n`, and the buffer's size has nothing to do with that `n`."""
    made = store.value.bare if isinstance(store.value, Term) else None
    if not (made and made.operator == "%" and overrun.size_term):
        return
    limit = made.operands[1]
    names = [each for each in overrun.size_term.walk() if each.operator == "variable"]
    if names and limit.operator == "variable" and limit not in names:
        at = overrun.size_at
        yield suppose("sized-for-other-data", "possible", at, limit=limit, count=names[0], **facts)


def _counts(call: HostCall) -> bool:
    """Whether the library hands the lambda a count, and not data."""
    types = (each.value.type.name for each in call.arguments if isinstance(each.value, Record))
    return "counting_iterator" in " ".join([call.span.text, *types])


def _read_of(overrun: Overrun, load: Term) -> Access | None:
    return next((a for a in overrun.run.accesses if a.kind == "read" and _holds(a, load)), None)


def _stored_by(overrun: Overrun, read: Access) -> Access | None:
    """The host's last write to what was copied into the array that the data came from."""
    host, regions = overrun.case.host, {read.pointer.region}
    regions |= {
        t.source.region for t in host.all(Transfer) if t.source and t.destination.region in regions
    }
    return next((a for a in reversed(host.all(Access)) if a.pointer.region in regions), None)


def _holds(read: Access, load: Term) -> bool:
    parts = [c.value for c in read.value.cells.values()] if isinstance(read.value, Record) else []
    return read.value is load or load in parts
