"""Corrects or adds a copy or a memset."""

from collections.abc import Iterator

from sanitize_runner.diagnosis import culprit
from sanitize_runner.fixes.calls import bytes_of, checked_like
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.replay.events import Access, Allocate, HostCall, Launch, Transfer
from sanitize_runner.replay.linear import Sums
from sanitize_runner.replay.memory import Pointer, Region, pointers_in
from sanitize_runner.sources import forms


def _size(mending: Mending, region: Region) -> int | None:
    return region.measured.size if region.measured else mending.values(region.size)


def _ends(copy: Transfer) -> list[Pointer]:
    return [each for each in (copy.destination, copy.source) if each]


def _resized(mending: Mending, copy: Transfer, buffer: Pointer, *, follows: bool) -> Iterator[Fix]:
    count = copy.size and copy.size.span
    code = bytes_of(mending, buffer.region, count) if count else None
    if count and code and buffer.offset.value == 0:
        yield Fix(f"Cover the buffer's own size, `{code}`.", [Edit(count, code)], follows)


def shorten(mending: Mending) -> Iterator[Fix]:
    """If the other end has the very length of the copy, it may be the buffer that is short."""
    copy, room = mending.case.host.call, mending.hypothesis.number("room")
    if not isinstance(copy, Transfer):
        return
    for buffer in _ends(copy):
        if buffer.region.space == "device" and _size(mending, buffer.region) == room:
            others = [_size(mending, p.region) for p in _ends(copy) if p is not buffer]
            is_a_result = buffer is copy.source and _was_launched_with(mending, buffer.region)
            yield from _resized(
                mending, copy, buffer, follows=is_a_result or others in ([], [room])
            )
            yield from _room_for_the_copy(mending, copy, buffer.region) if not is_a_result else ()


def _room_for_the_copy(mending: Mending, copy: Transfer, region: Region) -> Iterator[Fix]:
    size = region.size and region.size.span
    code = mending.names(size).of(copy.size) if size and copy.size else None
    if size and code and region.size and region.size.operator == "parameter":
        yield Fix(f"Make room for all that is copied, `{code}`.", [Edit(size, code)], False)


def _was_launched_with(mending: Mending, region: Region) -> bool:
    arguments = (a for launch in mending.case.host.all(Launch) for a in launch.arguments)
    return any(p.region is region for each in arguments for _, p in pointers_in(each.value))


def turn_round(mending: Mending) -> Iterator[Fix]:
    """A buffer that a kernel has worked on is being fetched; any other is being filled."""
    copy, direction = mending.case.host.call, mending.hypothesis.span("direction")
    if not (isinstance(copy, Transfer) and copy.source and direction):
        return
    device = next((p for p in _ends(copy) if p.region.space == "device"), None)
    if not device:
        return
    is_fetched = _was_launched_with(mending, device.region)
    meant = "cudaMemcpyDeviceToHost" if is_fetched else "cudaMemcpyHostToDevice"
    if is_fetched == (device is copy.source):
        yield Fix(f"Copy with `{meant}`.", [Edit(direction, meant)])
    else:
        first, second = (each.span for each in copy.arguments[:2])
        edits = [Edit(first, second.text), Edit(second, first.text)]
        yield Fix("Put the destination first.", edits)


def _unwritten(mending: Mending) -> Region | None:
    call, access = mending.case.host.call, culprit.faulting_access(mending.case)
    if mending.case.message.device_stack:
        return access.pointer.region if access else None
    return call.source.region if isinstance(call, Transfer) and call.source else None


def lengthen(mending: Mending) -> Iterator[Fix]:
    region, at = _unwritten(mending), mending.hypothesis.fix_at
    fills = [each for each in mending.case.host.all(Transfer) if each.destination.region is region]
    fill = next((f for f in fills if at and f.span.covers(at.source, at.line)), None)
    if region and fill:
        # A source that is itself too short has nothing more to give.
        source = _size(mending, fill.source.region) if fill.source else None
        if source is None or source >= (mending.hypothesis.number("whole") or 0):
            yield from _resized(mending, fill, fill.destination, follows=len(fills) == 1)


def initialise(mending: Mending) -> Iterator[Fix]:
    """By the host's data where that never went up. A memset follows only for a sum."""
    region, host = _unwritten(mending), mending.case.host
    made = next((each for each in host.all(Allocate) if each.region is region), None)
    if not (region and made and host.call):
        return
    uploads = [each for each in host.all(Transfer) if each.source and each.arguments]
    memsets = [each for each in host.all(Transfer) if not each.source]
    forgotten = _never_uploaded(mending, made)
    for data in forgotten[:2]:
        for model in (*uploads[-1:], made):
            if edit := _filled(mending, model, region, data):
                summary = f"Copy `{host.name_of(data)}` to the device first."
                yield Fix(summary, [edit], follows=len(forgotten) == 1)
                break
    is_repeated = any(isinstance(step.statement, forms.Loop) for step in host.call.context.path)
    for model in (*memsets[-1:], made):
        if edit := _filled(mending, model, region, None):
            is_placed = model is not made or not is_repeated
            follows = _is_a_sum(mending) and is_placed and not forgotten
            yield Fix(f"Clear `{host.name_of(region)}` first.", [edit], follows)
            break


def _never_uploaded(mending: Mending, made: Allocate) -> list[Region]:
    """Host arrays of the buffer's size and type that were written, and not copied anywhere."""
    host, sums = mending.case.host, Sums(mending.values)
    uploaded = {each.source.region for each in host.all(Transfer) if each.source}
    written = dict.fromkeys(each.pointer.region for each in host.all(Access))
    size = made.region.size
    return [
        each
        for each in written
        if each.space in ("host", "pinned") and each not in uploaded and each.size and size
        if sums(each.size) == sums(size)
    ]


def _filled(mending: Mending, model: HostCall, region: Region, data: Region | None) -> Edit | None:
    """After the model call, or after the call of the helper that makes it."""
    for span in reversed(model.context.stack):
        statement = mending.statement(model.span if span is model.context.stack[-1] else span)
        if not statement or (span is not model.context.stack[0] and isinstance(model, Allocate)):
            continue
        names = mending.names(statement.span.tail)
        pointer, size = names.pointer_to(region), region.size and names.of(region.size)
        source = names.pointer_to(data) if data else "0"
        if pointer and size and source:
            call = f"cudaMemcpy({pointer}, {source}, {size}, cudaMemcpyHostToDevice)"
            call = call if data else f"cudaMemset({pointer}, 0, {size})"
            return statement.followed_by(checked_like(mending, model, call))
    return None


def _is_a_sum(mending: Mending) -> bool:
    access = culprit.faulting_access(mending.case)
    statement = access.context.path[-1].statement if access else None
    update = statement.expression if isinstance(statement, forms.Evaluate) else None
    if not (access and update):
        return False
    is_added_to = isinstance(update, forms.Assign) and update.operator == "+"
    is_the_target = isinstance(update, forms.Assign) and update.target.span == access.span
    return (is_added_to and is_the_target) or (
        access.kind == "atomic" and "atomicAdd" in update.span.text
    )
