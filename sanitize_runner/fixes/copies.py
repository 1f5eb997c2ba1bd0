"""Corrects the length or the direction of a copy or a memset."""

from collections.abc import Iterator

from sanitize_runner.diagnosis import culprit, tracing
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.written import Written, grouped
from sanitize_runner.replay.events import Access, Allocate, HostCall, Launch, Transfer
from sanitize_runner.replay.linear import Sums
from sanitize_runner.replay.memory import Pointer, Region
from sanitize_runner.replay.terms import Term


def _size(mending: Mending, region: Region) -> int | None:
    return region.measured.size if region.measured else mending.values(region.size)


def _failed(mending: Mending) -> Transfer | None:
    return call if isinstance(call := mending.case.host.call, Transfer) else None


def _ends(copy: Transfer) -> list[Pointer]:
    return [each for each in (copy.destination, copy.source) if each]


def _was_launched_with(mending: Mending, region: Region) -> bool:
    return any(each.is_given(region) for each in mending.case.host.all(Launch))


def _fitted(mending: Mending, copy: Transfer, buffer: Pointer, *, follows: bool) -> Iterator[Fix]:
    count, size = copy.size.span if copy.size else None, buffer.region.size
    code = mending.names(count).of(size) if count and size else None
    if count and code and buffer.offset.value == 0:
        yield Fix(f"Cover the buffer's own size, `{code}`.", [Edit(count, code)], follows)


def shorten(mending: Mending) -> Iterator[Fix]:
    """The count, or the buffer: whichever the other witnesses outvote."""
    copy, room, length = _failed(mending), *map(mending.hypothesis.number, ("room", "length"))
    ends = _ends(copy) if copy else []
    if copy and (own := _length_of_a_part(mending, copy)):
        yield Fix(f"Cover one part, `{own.text}`.", [own])
        return
    short = (p for p in ends if p.region.space == "device" and _size(mending, p.region) == room)
    buffer = next(short, None)
    if not (copy and copy.size and buffer) or mending.case.fault.lead.after_earlier_fault:
        return
    size, others = buffer.region.size, [_size(mending, p.region) for p in ends if p is not buffer]
    is_unscaled = bool(size and tracing.sizeofs_in(copy.size) and not tracing.sizeofs_in(size))
    is_a_result = buffer is copy.source and _was_launched_with(mending, buffer.region)
    is_a_result &= not is_unscaled
    is_the_buffer_meant = not _has_an_unfetched(mending, length)
    is_the_count = others == [room] or (is_a_result and is_the_buffer_meant)
    yield from _fitted(mending, copy, buffer, follows=is_the_count)
    if not is_a_result and size and size.span and size.operator == "parameter":
        code = mending.names(size.span).of(copy.size)
        edit = Edit(size.span, code) if code else None
        follows = is_unscaled or (others == [length] and is_the_buffer_meant)
        yield Fix(f"Make room for all that is copied, `{code}`.", [edit], follows)


def _length_of_a_part(mending: Mending, copy: Transfer) -> Edit | None:
    """Each step of a loop copies the whole length, where an earlier copy takes one step's."""
    buffer = next((each for each in _ends(copy) if each.region.space == "device"), None)
    if not (buffer and copy.size and (count := copy.size.span)):
        return None
    if mending.hypothesis.number("length") != _size(mending, buffer.region):
        return None
    steps = [step for _, step in Sums(mending.values)(buffer.offset).parts]
    lengths = (
        each.size for each in mending.case.host.all(Transfer) if buffer.region in each.regions
    )
    of_a_step = (each for each in lengths if each and steps == [mending.values(each)])
    code = next(filter(None, map(mending.names(count).of, of_a_step)), None)
    return Edit(count, code) if code else None


def offset_in_elements(mending: Mending) -> Iterator[Fix]:
    """A variable that holds it may rightly be in bytes elsewhere."""
    term = mending.hypothesis.term("index")
    if not (term and (index := mending.written(term)) and index.sign == "*"):
        return
    counts = [each for each in _factors(index) if not each.is_a_size_of]
    code = " * ".join(grouped(each.text) for each in counts)
    if any(tracing.sizeofs_in(each.term) for each in counts):
        code = f"{index.text} / sizeof({tracing.sizeofs_in(term)[0].name})"
    yield Fix(f"Step by `{code}` elements.", [Edit(index.span, code)], term.operator == "*")


def _factors(product: Written) -> Iterator[Written]:
    """Through the variables that hold a size in bytes."""
    inner = product.definition if tracing.sizeofs_in(product.term) else None
    if (inner or product).sign == "*":
        yield from (f for each in (inner or product).operands for f in _factors(each))
    else:
        yield product


def _has_an_unfetched(mending: Mending, length: int | None) -> bool:
    """Another buffer of that length is in no copy at all, so it may be the one that was meant."""
    whole = mending.case.whole_host
    copied = {region for each in whole.all(Transfer) for region in each.regions}
    return any(
        a.region not in copied and mending.values(a.region.size) == length
        for a in whole.all(Allocate)
    )


def lengthen(mending: Mending) -> Iterator[Fix]:
    region, at = unwritten(mending), mending.hypothesis.fix_at
    fills = [each for each in mending.case.host.all(Transfer) if each.destination.region is region]
    fill = next((f for f in fills if at and f.span.covers(at.source, at.line)), None)
    if not (region and fill):
        return
    covered, whole = (mending.hypothesis.number(each) or 0 for each in ("covered", "whole"))
    if not fill.source:
        is_meant = covered not in (4, 8)
    elif (source := _size(mending, fill.source.region)) is None:
        # No tool reports a read past the host's array, so only a wrong unit is safe to mend.
        is_meant = _unit_of(fill.size) != _unit_of(region.size)
    elif not (is_meant := source >= whole):
        return  # it has nothing more to give
    yield from _fitted(mending, fill, fill.destination, follows=is_meant and len(fills) == 1)


def _unit_of(size: Term | None) -> set[float | None]:
    return {each.value for each in tracing.sizeofs_in(size)} if size else set()


def unwritten(mending: Mending) -> Region | None:
    copy, access = _failed(mending), culprit.faulting_access(mending.case)
    if mending.case.message.device_stack:
        return access.pointer.region if access else None
    return copy.source.region if copy and copy.source else None


def turn_round(mending: Mending) -> Iterator[Fix]:
    """An unused buffer is being filled, and an unused array is being fetched into."""
    copy, direction = _failed(mending), mending.hypothesis.span("direction")
    device = next((p for p in _ends(copy) if p.region.space == "device"), None) if copy else None
    if not (copy and direction and device):
        return
    host, array = mending.case.host, next(p.region for p in _ends(copy) if p is not device)
    calls = [each for each in host.all(HostCall) if not isinstance(each, Allocate)]
    has_results = any(each.is_given(device.region) for each in calls)
    has_data = any(a.pointer.region is array for a in host.all(Access))
    has_data |= any(each.is_given(array) for each in calls)
    is_clear = not (has_results and has_data)
    is_fetch_by_pointers = device is copy.source
    meant = "cudaMemcpyDeviceToHost" if is_fetch_by_pointers else "cudaMemcpyHostToDevice"
    by_pointers = is_fetch_by_pointers == has_results
    first, second = (each.span for each in copy.arguments[:2])
    yield Fix(f"Copy with `{meant}`.", [Edit(direction, meant)], is_clear and by_pointers)
    yield Fix(
        "Put the destination first.", Edit.exchange(first, second), is_clear and not by_pointers
    )
