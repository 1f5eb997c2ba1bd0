"""Why memory that a kernel or a copy reads was never written."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from sanitize_runner.diagnosis import culprit, tracing, witnesses
from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import Code, Detail, Hypothesis, likely_if, suppose
from sanitize_runner.replay.events import Access, Allocate, HostCall, Launch, Transfer
from sanitize_runner.replay.footprint import Footprint
from sanitize_runner.replay.kernel import KernelReplay, KernelRun
from sanitize_runner.replay.linear import solved
from sanitize_runner.replay.memory import Region
from sanitize_runner.replay.terms import Valuation
from sanitize_runner.sources.forms import Span

_MAX_EARLIER_LAUNCHES = 4


class _Fill(NamedTuple):
    """A copy into the buffer, or a memset."""

    call: str
    start: int
    end: int | None
    at: Span | None


@dataclass
class _Unwritten:
    case: Case
    region: Region
    values: Valuation
    #: Of the first byte that was reported.
    offset: int | None
    is_copy: bool

    @property
    def size(self) -> int | None:
        return self.region.measured.size if self.region.measured else self.values(self.region.size)

    def fills(self) -> list[_Fill]:
        case, measured = self.case, self.region.measured
        if measured and measured.writes is not None:
            return [
                _Fill(each.by, each.start, each.end, case.innermost_line(each.stack))
                for each in measured.writes
            ]
        fills = []
        for each in case.host.all(Transfer):
            if each.destination.region is self.region:
                start, size = self.values(each.destination.offset), self.values(each.size)
                end = None if start is None or size is None else start + size
                fills.append(_Fill("copy" if each.source else "memset", start or 0, end, each.span))
        return fills

    def earlier_users(self) -> list[HostCall]:
        """The launches and library calls that were given the buffer before."""
        return [
            call
            for call in self.case.host.all(HostCall)
            if not isinstance(call, Transfer | Allocate)
            if call.is_given(self.region)
        ]

    def writes_of(self, run: KernelRun | None) -> list[Footprint]:
        writes = (each for each in run.accesses if each.kind == "write") if run else ()
        mine = [each for each in writes if each.pointer.region is self.region]
        return [Footprint(each, run, self.values) for each in mine if run]


def unwritten(case: Case) -> Iterator[Hypothesis]:
    """That it was not written is certain. A reason is chosen over that only where it is likely."""
    message = case.message
    is_copy = not message.device_stack
    found = _copied(case) if is_copy else _read(case)
    reasons = list(_reasons(found)) if found and message.space != "shared" else []
    yield from reasons
    if message.space == "shared":
        yield suppose("unwritten-shared", "certain")
    elif not any(each.confidence == "likely" for each in reasons):
        at = reasons[0].fix_at if reasons else None
        yield suppose(
            "unwritten-copy" if is_copy else "unwritten", "certain", at, covers=message.size
        )


def _read(case: Case) -> _Unwritten | None:
    access, match = culprit.faulting_access(case), case.match
    if not (access and case.kernel):
        return None
    is_placed = match is not None and match.access is access
    values, offset = (
        (match.values, match.offset) if match and is_placed else (case.kernel.values, None)
    )
    return _Unwritten(case, access.pointer.region, values, offset, is_copy=False)


def _copied(case: Case) -> _Unwritten | None:
    call, address = case.host.call, case.fault.evidence.hits[0][2]
    buffer = case.measured.buffer_at(address) if address else None
    region = call.source.region if isinstance(call, Transfer) and call.source else None
    region = case.buffers.region_of(buffer) if buffer else region
    if not region:
        return None
    values = Valuation()
    for each in case.host.all(Allocate):
        if each.region.size and each.region.measured:
            values = solved(each.region.size, each.region.measured.size, values)
    offset = address - buffer.address if address and buffer else None
    return _Unwritten(case, region, values, offset, is_copy=True)


def _reasons(unwritten: _Unwritten) -> Iterator[Hypothesis]:
    case, fills, users = unwritten.case, unwritten.fills(), unwritten.earlier_users()
    launches = [each for each in users if isinstance(each, Launch)][-_MAX_EARLIER_LAUNCHES:]
    runs = [
        (each, KernelReplay(case.host, case.buffers, None).run(each, None, "")) for each in launches
    ]
    writers = [
        (launch, run, writes)
        for launch, run in runs
        if run and (writes := unwritten.writes_of(run))
    ]
    is_all_read = len(launches) == len(users) and all(run for _, run in runs)
    yield from _short_fill(unwritten, fills, is_only_writer=is_all_read and not writers)
    for writer in writers:
        for each in _partly_written(unwritten, *writer):
            yield (
                each if is_all_read and len(writers) == 1 else replace(each, confidence="possible")
            )
    if is_all_read and not fills and not writers:
        yield from list(_by_an_earlier_turn(unwritten)) or _not_written_before(unwritten)


def _by_an_earlier_turn(unwritten: _Unwritten) -> Iterator[Hypothesis]:
    """In a loop, what stands after the launch has run before it too."""
    case, launch = unwritten.case, unwritten.case.measured.launch
    call, twin = case.host.call, case.whole_twin_of(unwritten.region)
    if not (call and twin) or (launch and launch.number_of_kernel == 1):
        return
    loops, others = set(call.context.loops), witnesses.other_launches(case, twin.region)
    for other, run in (each for each in others if not loops.isdisjoint(each[0].context.loops)):
        if writes := replace(unwritten, region=twin.region, values=run.values).writes_of(run):
            reasons = _partly_written(unwritten, other, run, writes)
            yield from (replace(each, confidence="possible") for each in reasons)


def _short_fill(
    unwritten: _Unwritten, fills: list[_Fill], *, is_only_writer: bool
) -> Iterator[Hypothesis]:
    size, offset = unwritten.size, unwritten.offset
    if not (fills and size) or any(each.end is None for each in fills):
        return
    last = max(fills, key=lambda each: each.end or 0)
    covered = (last.end or 0) - min(each.start for each in fills)
    is_outside = offset is None or not any(f.start <= offset < (f.end or 0) for f in fills)
    if covered < size and is_outside:
        details: dict[str, Detail] = {"call": last.call, "covered": covered, "whole": size}
        yield suppose("short-fill", likely_if(is_only_writer), last.at, **details)


def _not_written_before(unwritten: _Unwritten) -> Iterator[Hypothesis]:
    case, measured = unwritten.case, unwritten.region.measured
    read = case.match.access if case.match else None
    others = [w for w in unwritten.writes_of(case.kernel) if read and _is_another_threads(w, read)]
    if read and others:
        yield suppose(
            "written-by-another-block", "possible", read.span, write=others[0].access.span
        )
    elif unwritten.region.space == "device" and case.host.call:
        is_whole_story = len(case.host.lines) == len(case.lines(case.callers))
        is_clear = is_whole_story and measured is not None and measured.writes == ()
        yield suppose("never-written", likely_if(is_clear), _place_to_fill(unwritten))


def _is_another_threads(write: Footprint, read: Access) -> bool:
    return write.sums(write.access.pointer.offset) != write.sums(read.pointer.offset)


def _partly_written(
    unwritten: _Unwritten, launch: Launch, run: KernelRun, writes: list[Footprint]
) -> Iterator[Hypothesis]:
    kernel, size = Code(launch.name), unwritten.size
    furthest = max(writes, key=lambda each: each.end or 0)
    values, end = unwritten.values, furthest.end
    for division in filter(None, map(tracing.rounds_down, launch.grid)):
        count, per_block = map(values, division.operands)
        is_strided = any("turn" in axis.kinds and "block" in axis.kinds for axis in furthest.axes)
        if not is_strided and not (count and per_block and count % per_block == 0):
            details: dict[str, Detail] = {
                "grid": division,
                "kernel": kernel,
                "count": count,
                "per_block": per_block,
            }
            yield suppose("short-grid", likely_if(count and per_block), division.span, **details)
            return
    lower = (b for b in furthest.bounds if all(factor < 0 for _, factor in b.subject.parts))
    if border := next((b for b in lower if (b.highest or 0) < 0 and not b.test.loads), None):
        reason = "copied-border" if unwritten.is_copy else "read-border"
        at = _allocated_at(unwritten) if unwritten.is_copy else border.test.span
        yield suppose(reason, likely_if(len(writes) == 1), at, kernel=kernel, test=border.test)
    elif size and end is not None and end < size and end <= (unwritten.offset or end):
        axis = furthest.axes[-1] if furthest.axes else None
        counts = [a for a in run.arguments if axis and axis.bound and a in axis.bound.limit.inputs]
        at = tracing.argument_at(counts[0]) if counts else launch.span
        yield suppose("partly-written", "likely", at, kernel=kernel, covered=end, whole=size)
    elif data := next((g for g in furthest.access.context.guards if g.loads), None):
        test = next((each for each in data.walk() if each.span), data)
        yield suppose("written-if", "possible", test.span, kernel=kernel, test=test)
    else:
        yield suppose("written-in-part", "possible", _allocated_at(unwritten), kernel=kernel)


def _place_to_fill(unwritten: _Unwritten) -> Span | None:
    """Beside the memset of another buffer, or else where this one is allocated."""
    host = unwritten.case.host
    memsets = [each.span for each in host.all(Transfer) if not each.source]
    return memsets[-1] if memsets else _allocated_at(unwritten)


def _allocated_at(unwritten: _Unwritten) -> Span | None:
    host = unwritten.case.host
    made = host.allocation_of(unwritten.region)
    return tracing.telling_span(made, host) if made else None
