"""Corrects the length or the direction of a copy or a memset."""

from collections.abc import Iterator

from sanitize_runner.diagnosis import culprit
from sanitize_runner.fixes.calls import is_given
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.replay.events import Launch, Transfer
from sanitize_runner.replay.memory import Pointer, Region


def _size(mending: Mending, region: Region) -> int | None:
    return region.measured.size if region.measured else mending.values(region.size)


def _failed(mending: Mending) -> Transfer | None:
    return call if isinstance(call := mending.case.host.call, Transfer) else None


def _ends(copy: Transfer) -> list[Pointer]:
    return [each for each in (copy.destination, copy.source) if each]


def _was_launched_with(mending: Mending, region: Region) -> bool:
    return any(is_given(each, region) for each in mending.case.host.all(Launch))


def _fitted(mending: Mending, copy: Transfer, buffer: Pointer, *, follows: bool) -> Iterator[Fix]:
    count, size = copy.size.span if copy.size else None, buffer.region.size
    code = mending.names(count).of(size) if count and size else None
    if count and code and buffer.offset.value == 0:
        yield Fix(f"Cover the buffer's own size, `{code}`.", [Edit(count, code)], follows)


def shorten(mending: Mending) -> Iterator[Fix]:
    """Unless a kernel has filled the buffer without a fault, it may be the buffer that is short."""
    copy, room = _failed(mending), mending.hypothesis.number("room")
    ends = _ends(copy) if copy else []
    buffer = next(
        (p for p in ends if p.region.space == "device" and _size(mending, p.region) == room), None
    )
    if not (copy and buffer) or mending.case.fault.lead.after_earlier_fault:
        return
    is_a_result = buffer is copy.source and _was_launched_with(mending, buffer.region)
    others = [_size(mending, each.region) for each in ends if each is not buffer]
    yield from _fitted(mending, copy, buffer, follows=is_a_result or others in ([], [room]))
    size = buffer.region.size
    if not is_a_result and size and size.span and size.operator == "parameter" and copy.size:
        code = mending.names(size.span).of(copy.size)
        edit = Edit(size.span, code) if code else None
        is_outvoted = others == [mending.hypothesis.number("length")]  # by the copy and the data
        yield Fix(f"Make room for all that is copied, `{code}`.", [edit], is_outvoted)


def lengthen(mending: Mending) -> Iterator[Fix]:
    region, at = unwritten(mending), mending.hypothesis.fix_at
    fills = [each for each in mending.case.host.all(Transfer) if each.destination.region is region]
    fill = next((f for f in fills if at and f.span.covers(at.source, at.line)), None)
    if region and fill:
        # A source that is itself too short has nothing more to give.
        source = _size(mending, fill.source.region) if fill.source else None
        if source is None or source >= (mending.hypothesis.number("whole") or 0):
            yield from _fitted(mending, fill, fill.destination, follows=len(fills) == 1)


def unwritten(mending: Mending) -> Region | None:
    copy, access = _failed(mending), culprit.faulting_access(mending.case)
    if mending.case.message.device_stack:
        return access.pointer.region if access else None
    return copy.source.region if copy and copy.source else None


def turn_round(mending: Mending) -> Iterator[Fix]:
    """A buffer that a kernel has worked on is being fetched; any other is being filled."""
    copy, direction = _failed(mending), mending.hypothesis.span("direction")
    device = next((p for p in _ends(copy) if p.region.space == "device"), None) if copy else None
    if not (copy and direction and device):
        return
    is_fetched = _was_launched_with(mending, device.region)
    meant = "cudaMemcpyDeviceToHost" if is_fetched else "cudaMemcpyHostToDevice"
    if is_fetched == (device is copy.source):
        yield Fix(f"Copy with `{meant}`.", [Edit(direction, meant)])
    else:
        first, second = (each.span for each in copy.arguments[:2])
        yield Fix("Put the destination first.", Edit.exchange(first, second))
