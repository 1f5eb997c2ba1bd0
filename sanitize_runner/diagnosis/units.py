"""Explanations in which bytes, elements and vectors are mixed up."""

import re
from collections.abc import Iterator

from sanitize_runner.diagnosis import tracing
from sanitize_runner.diagnosis.explanation import Hypothesis, suppose
from sanitize_runner.diagnosis.overrun import Overrun
from sanitize_runner.replay.terms import Term
from sanitize_runner.sources.forms import Span


def wrong_unit(overrun: Overrun) -> Iterator[Hypothesis]:
    """The size would be right if it counted elements of the type that the kernel takes."""
    term, element, region = overrun.size_term, overrun.element, overrun.match.region
    if not term or element == 1 or overrun.match.offset < 0:
        return
    written = [each for each in tracing.sizeofs_in(term) if each.value]
    is_unscaled = not tracing.sizeofs_in(term) and not _is_scaled(overrun, term)
    is_enough = _would_be_enough(overrun, 1)
    if is_unscaled and tracing.is_traced(term) and is_enough is not False:
        confidence = overrun.confidence(is_enough and not _is_in_bytes(overrun))
        at = overrun.size_at
        yield suppose("size-in-elements", confidence, at, written=term, element=element)
    for sizeof in written:
        unit = int(sizeof.value or 1)
        if unit >= element or (is_enough := _would_be_enough(overrun, unit)) is False:
            continue
        counts = overrun.counts
        if region.element.size != unit or overrun.is_dynamic_shared:
            confidence = overrun.confidence(is_enough)
            needed = (
                overrun.footprint.end
                if not overrun.footprint.spare_bytes or overrun.is_dynamic_shared
                else None
            )
            at = sizeof.span or overrun.size_at
            yield suppose(
                "wrong-sizeof", confidence, at, sizeof=sizeof, element=element, needed=needed
            )
        elif counts and is_enough:
            at, details = tracing.argument_at(counts[0]), {"unit": unit, "element": element}
            yield suppose("count-of-parts", overrun.confidence(), at, argument=counts[0], **details)


def _is_in_bytes(overrun: Overrun) -> bool:
    """For a size with no `sizeof`: the host's data is no longer, or its name says so."""
    parts = list(overrun.size_term.walk()) if overrun.size_term else []
    names = " ".join(each.text for each in parts if each.span)
    is_named = re.search("(?i)byte", names) and any(p.overruns for p in overrun.peers)
    # A count that the size is made from, under another name, is not that size.
    size = next((each for each in parts if each.operator == "variable"), None)
    is_apart = size and any(size not in c.walk() and c.bare is size.bare for c in overrun.counts)
    has_more = overrun.host_data.longest_array > (overrun.size or 0)
    return not is_apart and (overrun.host_data.is_as_long or bool(is_named and not has_more))


def _is_scaled(overrun: Overrun, size: Term) -> bool:
    """As in `n * 4`."""
    factors = size.bare.operands if size.bare.operator == "*" else ()
    return any(each.operator == "constant" and each.value == overrun.element for each in factors)


def _would_be_enough(overrun: Overrun, unit: int) -> bool | None:
    """Whether elements in place of `unit` bytes are just what the kernel needs, if we can tell."""
    footprint, size, term = overrun.footprint, overrun.size, overrun.size_term
    if size is not None and footprint.end is not None:
        larger = size * overrun.element // unit
        end = max(each.end or 0 for each in overrun.all_supposing({}))  # this access is among them
        return footprint.end - footprint.spare_bytes <= larger < end + footprint.item
    limits = [footprint.sums(axis.bound.limit) * unit for axis in footprint.axes if axis.bound]
    if term and limits == [footprint.sums(term)]:
        return True
    return None if size is None or overrun.match.offset < size * overrun.element // unit else False


def count_in_bytes(overrun: Overrun) -> Iterator[Hypothesis]:
    element = overrun.element
    for count in overrun.counts if element > 1 else ():
        value = overrun.match.values(count) or 0
        is_bytes = any(each.value in (element, None) for each in tracing.sizeofs_in(count))
        is_bytes = is_bytes or (value == overrun.size and _is_in_bytes(overrun))
        if is_bytes and overrun.supposing({count: value // element}).fills(overrun.size):
            at, details = tracing.argument_at(count), {"value": value, "meant": value // element}
            yield suppose("count-in-bytes", overrun.confidence(), at, argument=count, **details)


def stride_in_bytes(overrun: Overrun) -> Iterator[Hypothesis]:
    """A step that is worked out with a `sizeof`, though the pointer steps by elements."""
    match, element = overrun.match, overrun.element
    offset = match.access.pointer.offset
    products = (t for t in offset.walk() if t.operator == "*" and t.span and t.varies)
    steps = (f for each in products for f in each.operands if tracing.sizeofs_in(f))
    for step in steps if element > 1 and overrun.size else ():
        value = match.values(step) or 0
        pins = {step: value // element}
        would_fit = 0 <= (match.at_fault.pinning(pins)(offset) or -1) < (overrun.size or 0)
        if value and not value % element and would_fit and (passed := overrun.arguments_in(step)):
            confidence = overrun.confidence(overrun.would_be_filled(pins))
            at = _made_bytes_at(overrun, step, passed[0])
            yield suppose("stride-in-bytes", confidence, at, step=step, element=element)
            return


def _made_bytes_at(overrun: Overrun, step: Term, argument: Term) -> Span | None:
    """In the kernel, or on the host; but not in a variable that is right as a buffer's size."""
    if not tracing.sizeofs_in(argument):
        return step.span
    size = overrun.size_term
    return argument.span if size and argument.bare in size.walk() else tracing.defined_at(argument)
