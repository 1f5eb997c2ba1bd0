"""What the logged addresses say by themselves, for when no replay accounts for them."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from sanitize_runner.aggregate.evidence import Reach
from sanitize_runner.diagnosis import tracing
from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import (
    Code,
    Culprit,
    Detail,
    Hypothesis,
    Landing,
    likely_if,
    suppose,
)
from sanitize_runner.diagnosis.pointer import suspected
from sanitize_runner.model.records import Allocation
from sanitize_runner.replay.terms import Term

#: Further off than this, and than the buffer is long, the nearest allocation is a bystander.
_NEAR = 1 << 16
_CLOSE_BEFORE = 128
_ELEMENT_SIZES = (8, 4, 2, 1)
_WRAPPED_32_BITS = range((1 << 32) - (1 << 16), 1 << 32)


class Neighbour(NamedTuple):
    """The allocation that the accesses come closest to. It need not be the one that was meant."""

    allocation: Allocation
    reach: Reach
    gap: int

    @property
    def offset(self) -> int:
        return self.reach.lowest - self.allocation.base


def neighbour(case: Case) -> Neighbour | None:
    width = case.message.size or 1
    found = [
        Neighbour(near, reach, max(0, reach.lowest - sum(near), near.base - reach.highest - width))
        for near, reach in case.fault.evidence.reaches.items()
        if near
    ]
    closest = min(found, key=lambda each: (each.gap, each.offset < 0), default=None)
    return closest if closest and closest.gap <= max(_NEAR, closest.allocation.size) else None


def landing(case: Case, buffer: Culprit | None) -> Landing | None:
    evidence, match, near = case.fault.evidence, case.match, neighbour(case)
    if case.message.kind != "invalid-access" or not evidence.reaches:
        return None
    allocation = buffer.allocation if buffer else near and near.allocation
    hits = [hit for hit in evidence.hits if hit[2] is not None]
    # The accesses that have another neighbour may be through another pointer of the line.
    mine = next((h[3] for h in hits if match and h[2] == match.logged.address), allocation)
    reach = evidence.reaches.get(mine) or min(evidence.reaches.values(), key=lambda r: r.lowest)
    sample = {address for _, _, address, nearest in hits if address and nearest == mine}
    return Landing(reach.lowest, reach.highest, tuple(sorted(sample)), allocation)


def wrapped(case: Case) -> Iterator[Hypothesis]:
    """An index that wrapped is 2^32 elements away from where it was meant to be."""
    width = case.message.size or 1
    if case.match and case.match.is_exact:
        return
    known = [*filter(None, case.fault.evidence.reaches)]
    known += [Allocation(each.address, each.size) for each in case.measured.buffers]
    # A vector's access is wider than the elements that its index counts.
    elements = [each for each in _ELEMENT_SIZES if each < width and not width % each]
    reaches = case.fault.evidence.reaches.values()
    for element, reach, (base, size) in product([width, *elements], reaches, known):
        index = (reach.lowest - base) // element
        if -(1 << 31) <= index < -_NEAR and (index + (1 << 32)) * element < size:
            offset = case.suspects[0].pointer.offset if len(case.suspects) == 1 else None
            narrow = _narrow_product(offset) if offset else None
            details: dict[str, Detail] = {
                "meant": index + (1 << 32),
                "offset": offset,
                "product": narrow,
            }
            yield suppose("wrapped-address", "likely", narrow.span if narrow else None, **details)
            return
        if element == width and -_NEAR <= (index - (1 << 32)) * element < 0:
            yield from _below_0(case, index - (1 << 32))
            return


def _below_0(case: Case, meant: int) -> Iterator[Hypothesis]:
    """An unsigned -1 is also the usual marker for "none" in stored indices."""
    offsets = [each.pointer.offset for each in suspected(case)]
    is_read_in = bool(offsets) and all(each.loads for each in offsets)
    subtracts = any(map(tracing.subtracts, offsets))
    if subtracts or not is_read_in:
        differences = (t for each in offsets for t in each.walk() if t.operator == "-" and t.varies)
        places = {t.span for t in differences if t.span and not t.width.is_signed}
        at = places.pop() if len(places) == 1 else None
        yield suppose("wrapped-below-0", likely_if(meant != -1 or subtracts), at, meant=meant)


def _narrow_product(offset: Term) -> Term | None:
    """The outermost multiplication of the index that is done in 32 bits."""
    products = (
        each for each in offset.walk() if each.operator == "*" and each.span and each.varies
    )
    return next((each for each in products if each.width.bits == 32), None)


def outside(case: Case) -> Iterator[Hypothesis]:
    message, match, step = case.message, case.match, case.fault.evidence.step
    width, near = message.size or 1, neighbour(case)
    if match:
        reason = "before-start" if match.offset < 0 else "past-end"
        is_plain = match.size is not None and match.distance < max(width, step or 0)
        yield suppose(
            reason,
            likely_if(is_plain and reason == "past-end"),
        ).backed_by(-1)
    elif message.space in ("shared", "local") and message.flaw == "out-of-bounds":
        has_wrapped = any(each.address in _WRAPPED_32_BITS for each in case.logged)
        yield suppose("before-start" if has_wrapped else "past-end", "likely")
    elif near and near.offset < 0:
        # Further off, an overrun of the buffer before this one would look the same.
        yield suppose(
            "before-start",
            likely_if(near.gap < width),
        ).backed_by(-(near.gap > _CLOSE_BEFORE))
    elif near:
        # A bounds-checked build also reports accesses that land inside another buffer.
        is_beyond = near.offset + width > near.allocation.size
        yield suppose("past-end", likely_if(is_beyond and near.gap < max(width, abs(step or 0))))
        if not case.suspects and step and step >= width and near.reach.highest > near.reach.lowest:
            reason = "run-of-threads" if step == width else "run-of-strides"
            yield suppose(reason, "possible", step=step, width=width)


def in_a_library(case: Case) -> Iterator[Hypothesis]:
    """A library's kernel has its guards, so it is the call that promised too much."""
    near = neighbour(case)
    if not (near and case.callers and case.is_in_a_library):
        return
    call = case.host.call
    yield suppose(
        "library-call",
        "possible",
        case.call_at,
        call=Code(call.name) if call else "the library",
        by="one element"
        if near.reach.highest == near.reach.lowest == sum(near.allocation)
        else None,
    )
