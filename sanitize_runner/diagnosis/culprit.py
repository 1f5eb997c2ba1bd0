"""Names the buffer that the code meant."""

import re
from dataclasses import replace

from sanitize_runner.diagnosis import addresses, pointer
from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import Culprit
from sanitize_runner.model.measured import MeasuredBuffer
from sanitize_runner.model.records import Allocation
from sanitize_runner.replay.events import Access, Allocate
from sanitize_runner.replay.matching import ON_CHIP, Match, size_of
from sanitize_runner.replay.memory import Pointer, Region, Type, pointers_in
from sanitize_runner.sources.forms import Span


def faulting_access(case: Case) -> Access | None:
    """None where the line has several, and nothing tells which it was."""
    if case.message.space == "global" and (unusable := pointer.unusable(case)):
        return unusable
    if case.match:
        return None if case.is_ambiguous else case.match.access
    regions = {each.pointer.region for each in case.suspects}
    return case.suspects[0] if len(regions) == 1 else None


def replayed_line(case: Case) -> Span | None:
    """For a log with no line: the one line whose accesses give the logged addresses."""
    spans = [each.access.span for each in case.matches] if case.lacks_its_line else []
    return spans[-1] if len({each.line for each in spans}) == 1 else None


def overruns_beside(case: Case, match: Match) -> list[Access]:
    """Those of other buffers on the faulting line. The sanitizer stops a thread at its first."""

    def overruns(access: Access) -> bool:
        buffer, offset = access.pointer.region.measured, match.at_fault(access.pointer.offset)
        is_reached = all(map(match.at_fault, access.context.guards))
        is_known = is_reached and not access.pointer.offset.loads
        return bool(buffer and offset is not None and is_known and not 0 <= offset < buffer.size)

    if not (case.kernel and match.is_exact and case.message.flaw == "out-of-bounds"):
        return []
    beside = (each for each in case.kernel.accesses if each.context.follows(case.device_lines))
    others = (each for each in beside if each.pointer.region is not match.region)
    return [] if case.is_ambiguous else [*{a.span.text: a for a in others if overruns(a)}.values()]


def of_an_access(case: Case) -> Culprit | None:
    if access := faulting_access(case):
        match = case.match if case.match and case.match.access is access else None
        return reached_by(case, access, match)
    if case.match and case.match.is_exact and (allocation := case.match.allocation):
        return _by_the_log(case, allocation)
    return _among_the_arguments(case)


def reached_by(case: Case, access: Access, match: Match | None = None) -> Culprit:
    region, trail = access.pointer.region, access.pointer.trail
    passed = next((each.name for each in trail if each.kind == "passed"), None)
    is_declared = region.space in ON_CHIP or not re.fullmatch(r"[\w.>-]+", access.array)
    name = region.name if is_declared and not passed else passed or access.array
    allocation = match.allocation if match else None
    if allocation and not region.measured:
        region.measured = case.measured.buffer_at(allocation.base)
    size = (
        size_of(region, case.kernel, match.values if match else case.kernel.values)
        if case.kernel
        else None
    )
    element = access.pointer.target if region.space == "dynamic-shared" else region.element
    element = element if element.size and element.name != "void" else access.pointer.target
    return of_a_region(case, region, name, element, allocation, size)


def of_a_region(
    case: Case,
    region: Region,
    name: str | None,
    element: Type | None = None,
    allocation: Allocation | None = None,
    size: int | None = None,
) -> Culprit:
    measured, element = region.measured, element or region.element
    allocation = Allocation(measured.address, measured.size) if measured else allocation
    logged_by = case.allocators.get(allocation, ()) if allocation else ()
    freed = pointer.freed_at(case, region)
    is_typed = element.size is not None and element.name != "void"
    culprit = Culprit(
        name=name or None,
        host_name=None if region.space in (*ON_CHIP, "null") else _host_name(case, region),
        space="device" if allocation and region.space == "unknown" else region.space,
        element_type=element.name if is_typed else None,
        element_size=element.size if is_typed else None,
        size=allocation.size if allocation else size if region.space in ON_CHIP else None,
        measured=measured,
        allocation=allocation,
        allocated_by=measured.allocated_by if measured else logged_by,
        freed_at=freed if isinstance(freed, Span) else None,
    )
    return _as_python_knows_it(culprit)


def _as_python_knows_it(culprit: Culprit) -> Culprit:
    if not (tensor := culprit.measured and culprit.measured.tensor):
        return culprit
    return replace(
        culprit, host_name=tensor.name, element_type=tensor.dtype, element_size=tensor.element_size
    )


def _host_name(case: Case, region: Region) -> str | None:
    return (case.host.name_of(region) or None) if case.host.call else None


def of_a_buffer(case: Case, buffer: MeasuredBuffer, name: str | None = None) -> Culprit:
    return of_a_region(case, case.buffers.region_of(buffer), name)


def of_a_pointer(case: Case, traced: Pointer | None, address: int | None) -> Culprit | None:
    """Of a host call's argument, by its measured value or else by the source."""
    if traced and address is not None:
        traced = case.buffers.at(address, traced)
    elif address is not None and (buffer := case.measured.buffer_at(address)):
        return of_a_buffer(case, buffer)
    if not traced or (traced.region.space == "unknown" and not traced.region.measured):
        return None
    return of_a_region(case, traced.region, traced.trail[-1].name if traced.trail else None)


def of_a_leak(case: Case) -> Culprit | None:
    """By its name on the leaking line, which is the one name that all its callers share."""
    call, fault, size = case.host.call, case.fault, case.message.size
    if not isinstance(call, Allocate):
        return None
    is_one_size = sum(site.bytes_in_all for site in fault.sites) == fault.count * (size or 0)
    leaked = of_a_region(case, call.region, call.region.name)
    return replace(leaked, host_name=None, size=size if is_one_size else None)


def _by_the_log(case: Case, allocation: Allocation) -> Culprit:
    culprit = Culprit(
        space="device",
        size=allocation.size,
        measured=case.measured.buffer_at(allocation.base),
        allocation=allocation,
        allocated_by=case.allocators.get(allocation, ()),
    )
    return _as_python_knows_it(culprit)


def _among_the_arguments(case: Case) -> Culprit | None:
    """With no replay: a buffer that was passed, and that the accesses lie in or run on from."""
    launch, call, near = case.measured.launch, case.host.call, addresses.neighbour(case)
    passed = {
        buffer: value.name if value.name[0] != "#" and "+" not in value.name else None
        for value in (launch.arguments if launch else ())
        if value.number and (buffer := case.measured.buffer_at(value.number))
    }
    regions = [
        p.region for each in (call.arguments if call else ()) for _, p in pointers_in(each.value)
    ]
    passed = dict.fromkeys(case.buffers.measured_among(regions)) | passed
    is_users = not case.is_in_a_library
    for buffer, name in passed.items():
        holds = any(buffer.address <= each.address < buffer.end for each in case.logged)
        runs_on = near and near.allocation.base == buffer.address and near.gap < 256
        if holds or runs_on:
            return of_a_buffer(case, buffer, name if is_users else None)
    if near and near.gap < (case.message.size or 1) and not case.measured.buffers:
        made = case.buffers.made_by(case.allocators.get(near.allocation, ()), near.allocation.size)
        if len(made) == 1 and made[0] in regions:
            return of_a_region(case, made[0], None, allocation=near.allocation)
        return _by_the_log(case, near.allocation)
    return None
