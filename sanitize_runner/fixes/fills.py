"""Gives a buffer the first values that nothing has given it."""

import re
from collections.abc import Iterator

from sanitize_runner.diagnosis import culprit, tracing
from sanitize_runner.fixes.calls import checked_like
from sanitize_runner.fixes.copies import unwritten
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.replay.events import Access, Allocate, HostCall, Transfer
from sanitize_runner.replay.linear import Sums
from sanitize_runner.replay.memory import Region
from sanitize_runner.sources import forms

_SIDES = {"h", "d", "host", "dev", "device", "cpu", "gpu"}


def initialise(mending: Mending) -> Iterator[Fix]:
    """With the host's data, if that never went up. A memset follows only for a sum."""
    region, host = unwritten(mending), mending.case.host
    made = next((each for each in host.all(Allocate) if each.region is region), None)
    if not (region and made and host.call):
        return
    # What a kernel has left out of its work is not mended by values from elsewhere.
    is_untouched = mending.hypothesis.reason == "never-written"
    fills = [each for each in host.all(Transfer) if each.arguments]
    uploads = [each for each in fills if each.source and each.source.region.space != "device"]
    if data := _never_uploaded(mending, region):
        writes = [each for each in host.all(Access) if each.pointer.region is data]
        later = host.events[host.events.index(writes[-1]) :] if writes else host.events
        edits = (_filled(mending, m, region, data) for m in (*uploads[-1:], made) if m in later)
        follows = is_untouched and not _is_for_results(mending, data, region)
        summary = f"Copy `{host.name_of(data)}` to the device first."
        yield Fix(summary, [next(filter(None, edits), None)], follows)
    for model in (*[each for each in fills if not each.source][-1:], made):
        if edit := _filled(mending, model, region, None):
            # In a loop, only another buffer's memset tells how often this one is to be cleared.
            is_placed = model is not made or host.call.context.loops == made.context.loops
            may_start_from_data = model is made and _has_data_for(mending, region)
            follows = is_placed and _is_a_sum(mending, may_start_from_data=may_start_from_data)
            yield Fix(f"Clear `{host.name_of(region)}` first.", [edit], follows and is_untouched)
            return


def _is_for_results(mending: Mending, array: Region, buffer: Region) -> bool:
    """The host fetches into it, though the kernel does not update the buffer in place."""
    case = mending.case
    targets = (each.destination.region for each in case.whole_host.all(Transfer) if each.source)
    is_fetched = any((each.span, each.name) == (array.span, array.name) for each in targets)
    accesses = case.kernel.accesses_to(buffer) if case.kernel else []
    return is_fetched and all(each.kind == "read" for each in accesses)


def _stem(name: str) -> list[str]:
    """`h_bias`, `dBias` and `bias_dev` are one name."""
    words = re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", name.rpartition(".")[2])
    return [word.lower() for word in words if word.lower() not in _SIDES]


def _has_data_for(mending: Mending, buffer: Region) -> bool:
    """The host has an unsent array of its size, or has sent two to one buffer."""
    case, sums = mending.case, Sums(mending.values)
    copies = [each for each in case.host.all(Transfer) if each.source]
    targets = [each.destination.region for each in copies]
    uploaded = {each.source.region for each in copies if each.source}
    written = {each.pointer.region for each in case.host.all(Access)}
    fetched = {
        (t.destination.region.span, t.destination.region.name)
        for t in case.whole_host.all(Transfer)
    }
    return len(set(targets)) < len(targets) or any(
        each.size and buffer.size and sums(each.size) == sums(buffer.size)
        for each in case.host.names
        if each.space in ("host", "pinned") and each not in uploaded
        if each in written or (each.span, each.name) not in fetched
    )


def _never_uploaded(mending: Mending, buffer: Region) -> Region | None:
    """The host's array of the same name and size. Any other may hold the expected results."""
    host, sums = mending.case.host, Sums(mending.values)
    uploaded = {each.source.region for each in host.all(Transfer) if each.source}
    # A vector that is made with a second argument is filled with it.
    holding = [each for each in host.names if each.span and re.search(r"\(.*,", each.span.text)]
    holding += (each.pointer.region for each in host.all(Access))
    twins = (
        each
        for each in holding
        if each.space in ("host", "pinned") and each not in uploaded
        if each.size and buffer.size and sums(each.size) == sums(buffer.size)
        if _stem(host.name_of(each)) == _stem(host.name_of(buffer))
    )
    return next(twins, None)


def _filled(mending: Mending, model: HostCall, region: Region, data: Region | None) -> Edit | None:
    """After the model call, or after the call of the helper that makes it."""
    statement = mending.statement(tracing.telling_span(model, mending.case.host))
    if not (statement and region.size):
        return None
    names = mending.names(statement.span.tail)
    pointer, size = names.pointer_to(region), names.of(region.size)
    source = names.pointer_to(data) if data else "0"
    if not (pointer and size and source):
        return None
    copy = f"cudaMemcpy({pointer}, {source}, {size}, cudaMemcpyHostToDevice)"
    call = copy if data else f"cudaMemset({pointer}, 0, {size})"
    return statement.followed_by(checked_like(mending, model, call))


def _is_a_sum(mending: Mending, *, may_start_from_data: bool) -> bool:
    access = culprit.faulting_access(mending.case)
    statement = access.context.path[-1].statement if access else None
    if not (access and statement):
        return False
    if access.kind == "atomic":
        return re.search("atomic(Add|Inc|Or)", statement.span.text) is not None
    update = statement.expression if isinstance(statement, forms.Evaluate) else None
    return not may_start_from_data and (
        isinstance(update, forms.Assign)
        and update.operator == "+"
        and update.target.span == access.span
    )
