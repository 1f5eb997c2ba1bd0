"""Explanations in which the pointer is wrong, whatever the index."""

from collections.abc import Iterator
from itertools import takewhile

from sanitize_runner.aggregate.sites import error_of
from sanitize_runner.diagnosis import stale
from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import Code, Detail, Hypothesis, likely_if, suppose
from sanitize_runner.model.measured import MeasuredBuffer
from sanitize_runner.model.names import simple_name
from sanitize_runner.model.records import Frame
from sanitize_runner.model.vocabulary import Confidence
from sanitize_runner.replay.events import Access, Free
from sanitize_runner.replay.matching import ALLOCATION_ALIGNMENT, Fit, Match
from sanitize_runner.replay.memory import Handover, Pointer, Region, pointers_in
from sanitize_runner.replay.terms import Term
from sanitize_runner.sources.forms import Span

_NULL_PAGES = 1 << 16
_NULL_PLUS_AN_INDEX = 1 << 22  # below the lowest address at which Linux loads a program
_BEYOND_ANY_INDEX = 1 << 36
#: No machine has more than 57 bits of address; the top is left out, where a small negative lands.
_IMPOSSIBLE = range(1 << 57, (1 << 64) - _BEYOND_ANY_INDEX)
# On x86-64 Linux. No 32-bit index reaches from a device buffer to the first two.
_HOST_RANGES = {
    "the host's stack": range(0x7FFC_0000_0000, 0x8000_0000_0000),
    "the host's heap and globals": range(0x5500_0000_0000, 0x6600_0000_0000),
    "the heap and globals of a program that is not position-independent": range(1 << 22, 1 << 30),
}


def suspected(case: Case) -> list[Access]:
    """The one that the replay singles out, or else all on the line."""
    match = case.match
    return [match.access] if match and match.fit != Fit.SOLVED else case.suspects


def unusable(case: Case) -> Access | None:
    """An access through a pointer that no index could make good."""
    match = case.match
    if match and match.is_exact and match.allocation:
        return None
    for access in suspected(case):
        region = access.pointer.region
        is_nowhere = region.address is not None and not region.measured and case.measured.buffers
        is_useless = region.space in ("host", "null") or is_nowhere or freed_at(case, region)
        if is_useless and _is_within_reach(case, region):
            return access
    return None


def _is_within_reach(case: Case, region: Region) -> bool:
    """A line may hold a pointer that it never follows, such as an optional one that is null."""
    start = 0 if region.space == "null" else region.address
    reach = region.measured.size if region.measured else 1 << 32
    return start is None or any(0 <= each.address - start < reach for each in case.logged)


def freed_at(case: Case, region: Region) -> Span | bool:
    """Where, or at least whether. A free in the source counts if it cannot be bypassed."""
    if region.measured:
        return measured_free(case, region.measured)
    guards = case.host.call.context.guards if case.host.call else ()
    for free in case.host.all(Free):
        if free.pointer.region is region and set(free.context.guards) <= set(guards):
            return free.span if len(free.context.stack) == 1 else _owners_end(case, free)
    return False


def _owners_end(case: Case, free: Free) -> Span:
    *_, outer, inner = free.context.stack
    function = case.program.function_at(inner.source, inner.line)
    return outer if function and function.name.startswith("~") else free.span


def destructor_of(frame: Frame) -> str | None:
    """The name of the class, if the frame is a destructor's."""
    name = simple_name(frame.function or "")
    return name[1:] if name.startswith("~") else None


def taken_by_value(case: Case, owner: str) -> Span | None:
    """The one parameter of a host function that copies an object of this class."""
    functions = (f for named in case.program.functions.values() for f in named if not f.is_kernel)
    parameters = (each for function in functions for each in function.parameters)
    found = [
        p.span for p in parameters if getattr(p.type, "name", "") == owner and not p.is_reference
    ]
    return found[0] if len(found) == 1 else None


def measured_free(case: Case, buffer: MeasuredBuffer) -> Span | bool:
    """A destructor frees for whoever let the owner go, so it is that caller's line."""
    if buffer.freed_by is None:
        return False
    outermost_first = takewhile(lambda each: not destructor_of(each), reversed(buffer.freed_by))
    callers = tuple(outermost_first)[::-1]
    return case.innermost_line(callers) or True


def used_after_free(case: Case, confidence: Confidence, freed: Span | bool | None) -> Hypothesis:
    if not isinstance(freed, Span):
        return suppose("freed", confidence)
    function = case.program.function_at(freed.source, freed.line)
    is_at_the_end = function is not None and freed.line == function.span.last_line
    ending = Code(function.name) if function and is_at_the_end else None
    return suppose("freed", confidence, freed, ending=ending)


def is_garbage(case: Case) -> bool:
    """Unless a replay arrives there, as it does with a wrapped 64-bit index."""
    reaches = case.fault.evidence.reaches.values()
    is_impossible = bool(reaches) and all(each.lowest in _IMPOSSIBLE for each in reaches)
    return is_impossible and not (case.match and case.match.is_exact)


def misaligned(case: Case) -> Iterator[Hypothesis]:
    if case.message.flaw != "misaligned":
        return
    width, match = case.message.size, case.match
    if not width:
        yield suppose("misaligned-exception", "certain")
        return
    excess = case.logged[0].address % width if case.logged else 0
    details: dict[str, Detail] = {"width": width, "excess": excess or None}
    if match and (step := _odd_step(match, width)):
        details |= {"stride": step[0], "stride_bytes": step[1]}
    yield suppose("misaligned", "certain", _skewed_at(match, width) if match else None, **details)


def _skewed_at(match: Match, width: int) -> Span | None:
    """The host's line, where the pointer came to the kernel like that."""
    pointer = match.access.pointer
    passed = (t for t in pointer.offset.walk() if t.operator == "passed" and not t.name)
    is_the_hosts = any((each.value or 0) % width for each in passed)
    return (_handed_at(pointer) if is_the_hosts else None) or match.access.span


def _odd_step(match: Match, width: int) -> tuple[Term, int] | None:
    """A factor of the index, such as a row's length, that is no whole number of accesses."""
    element, terms = match.region.element.size or 1, match.access.pointer.offset.walk()
    products = (each for each in terms if each.operator == "*" and each.span and each.varies)
    steps = ((f, (match.values(f) or 0) * element) for each in products for f in each.operands)
    return next((step for step in steps if step[1] % width), None)


def by_origin(case: Case) -> Iterator[Hypothesis]:
    """From where the pointer began, by the recorder or by the source."""
    access = unusable(case) if case.message.space == "global" else None
    if not access:
        return
    pointer, region = access.pointer, access.pointer.region
    address = region.address
    is_replayed = case.match is not None and case.match.access is access
    if freed := freed_at(case, region):
        confidence: Confidence = "certain" if region.measured and is_replayed else "likely"
        yield stale.outlives_its_buffer(case, pointer, confidence) or used_after_free(
            case, confidence, freed
        )
    elif address == 0 or (address is None and region.space == "null"):
        confidence = "certain" if address == 0 else "likely"
        yield _optional(case, access, confidence) or _null(case, confidence, _handed_at(pointer))
    elif region.space == "host" or (address and _host_range(address)):
        is_far = address or not case.logged or _distance(case) > _NULL_PAGES
        confidence = likely_if(is_far)
        yield _left_out(case, pointer, confidence) or suppose(
            "host-pointer", confidence, _handed_at(pointer)
        )
    elif address is not None:
        yield suppose(
            "wild-pointer", likely_if(is_replayed), _handed_at(pointer), pointer=hex(address)
        )


def _left_out(case: Case, pointer: Pointer, confidence: Confidence) -> Hypothesis | None:
    """In a copy of the host's struct, other fields were pointed to the device, but not this."""
    passed = next((each.name for each in pointer.trail if each.kind == "passed"), "")
    arguments = case.host.call.arguments if case.host.call and "." in passed else ()
    for fields in (pointers_in(each.value) for each in arguments):
        if any(each.region is pointer.region for _, each in fields):
            steps = (h for _, p in fields if p.region.space == "device" for h in p.trail[-1:])
            spans = [h.span for h in steps if h.span and h.kind == "variable" and "." in h.name]
            own = pointer.trail[[h.kind for h in pointer.trail].index("passed") - 1]
            if spans and "." not in own.name:
                at, field = max(spans, key=lambda span: span.end), passed.rpartition(".")[2]
                return suppose("host-field", confidence, at, field=Code(field))
    return None


def _handed_at(pointer: Pointer) -> Span | None:
    """Where the host picked this pointer for the kernel."""
    kinds = [each.kind for each in pointer.trail]
    on_the_host = pointer.trail[: kinds.index("passed") + 1] if "passed" in kinds else pointer.trail
    copies = [each for each in on_the_host if each.kind == "variable" and not _makes(each, pointer)]
    first_argument = next((each for each in on_the_host if each.kind != "variable"), None)
    chosen = copies[-1] if copies else first_argument
    return chosen.span if chosen else None


def _makes(handover: Handover, pointer: Pointer) -> bool:
    """As in `float* h = (float*)malloc(n)`."""
    made, span = pointer.region.span, handover.span
    return bool(made and span and span.covers(made.source, made.line))


def _optional(case: Case, access: Access, confidence: Confidence) -> Hypothesis | None:
    """Earlier launches of the kernel went well, so only some of its callers have none to give."""
    number = case.measured.launch.number_of_kernel if case.measured.launch else None
    if (number or 0) > 1 and not (case.failed_allocation or case.fault.lead.after_earlier_fault):
        return suppose("null-in-one-launch", confidence, access.span, number=number)
    return None


def _null(case: Case, confidence: Confidence, at: Span | None) -> Hypothesis:
    if not (failed := case.failed_allocation):
        return suppose("null-pointer", confidence, at)
    error, at = error_of(failed), case.innermost_line(case.stacks.own_callers(failed))
    return suppose(
        "failed-allocation",
        confidence,
        at,
        api=Code(failed.api),
        error=error.text if error else None,
    )


def _host_range(address: int) -> str | None:
    return next((name for name, span in _HOST_RANGES.items() if address in span), None)


def _distance(case: Case) -> int:
    reaches = case.fault.evidence.reaches.items()
    return min(
        (abs(r.lowest - near.base) - near.size for near, r in reaches if near), default=1 << 63
    )


def _is_cut_short(case: Case, address: int) -> bool:
    """It has 32 bits, and they are the low ones of an address in a small buffer."""
    small = (each for each in case.measured.buffers if each.size < _NULL_PLUS_AN_INDEX * 4)
    is_low = (low := address % (1 << 32)) >= _NULL_PAGES and address >> 32 in (0, 0xFFFF_FFFF)
    return is_low and any((low - each.address) % (1 << 32) < each.size for each in small)


def by_address(case: Case) -> Iterator[Hypothesis]:
    """From the address alone, where the replay has not placed it in a buffer."""
    match, reaches = case.match, case.fault.evidence.reaches.values()
    is_placed = match and (match.allocation or match.region.measured)
    if case.message.space != "global" or not reaches or (match and is_placed and match.is_exact):
        return
    first = min(reaches, key=lambda reach: reach.lowest)
    address, distance = first.lowest, _distance(case)
    is_first_thread = first.block == first.thread == (0, 0, 0)
    is_a_start = is_first_thread and not address % ALLOCATION_ALIGNMENT
    buffer = case.measured.buffer_at(address)
    if buffer and (freed := measured_free(case, buffer)) and not is_placed:
        yield used_after_free(case, "likely", freed)
    elif _is_cut_short(case, address):
        yield suppose("truncated-pointer", "likely")
    elif address < _NULL_PLUS_AN_INDEX:
        yield _null(case, likely_if(address < _NULL_PAGES or case.failed_allocation), None)
    elif place := _host_range(address):
        is_clear = address >> 46 and distance > _BEYOND_ANY_INDEX
        yield suppose("host-address", likely_if(is_clear), place=place)
    elif address % 4096 == 16 and is_first_thread and distance > _NULL_PAGES:
        # glibc maps a large block on its own pages, and the data begins 16 bytes in.
        yield suppose("host-address", "possible", place="a large block from the host's `malloc`")
    elif distance > _BEYOND_ANY_INDEX:
        # Some logs name no nearest allocation, however near it is.
        is_far = any(case.fault.evidence.reaches) or address >> 47 or case.measured.buffers
        yield suppose("wild-address" if is_far else "lone-address", "possible")
    elif is_a_start and distance > 0 and not is_placed and (not match or match.offset == 0):
        yield suppose("looks-freed", "possible")
