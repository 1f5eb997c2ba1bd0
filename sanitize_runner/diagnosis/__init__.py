"""Why a fault happened: every explanation that fits is proposed, and then they are weighed.

The order of the lists below means nothing. Confidence decides, and then the reason's rank.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace

from sanitize_runner.diagnosis import (
    addresses,
    calls,
    culprit,
    data,
    frees,
    guard,
    inclusive,
    index,
    leaks,
    mixups,
    pointer,
    races,
    segments,
    sizes,
    stated,
    stride,
    swaps,
    uninitialized,
    units,
    wording,
)
from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import Culprit, Explanation, Hypothesis, suppose
from sanitize_runner.diagnosis.overrun import Overrun
from sanitize_runner.model.vocabulary import Cause, Confidence, Kind
from sanitize_runner.replay.events import Transfer

_SURENESS: dict[Confidence, int] = {"certain": 2, "likely": 1, "possible": 0}
#: These only say where the access lies, so any reason for that is worth more.
_VAGUE: set[Cause] = {"past-end", "unknown"}
_MAX_RIVALS = 2
#: A rival is shown if its rank is no further below that of the chosen one.
_CLOSE_RANKS = 15
_OF_AN_OVERRUN: tuple[Callable[[Overrun], Iterable[Hypothesis]], ...] = (
    data.bad_data,
    data.own_count,
    guard.beyond_the_guard,
    guard.either,
    guard.missing,
    guard.straddling,
    inclusive.comparison,
    inclusive.host_loop,
    inclusive.mirror,
    index.from_the_count,
    index.last_turn,
    index.negative,
    index.only_the_count,
    index.wrapped,
    mixups.at_the_launch,
    mixups.in_the_index,
    sizes.beside_the_hosts_data,
    sizes.last_chunk,
    sizes.one_more,
    sizes.outgrown,
    sizes.rounded_down,
    sizes.too_small,
    stride.of_a_table,
    stride.of_a_tangled_index,
    stride.of_the_host,
    stride.over_a_shared_operand,
    stride.wrong_stride,
    swaps.buffers,
    swaps.counts,
    swaps.grid_sides,
    swaps.other_buffer,
    units.count_in_bytes,
    units.stride_in_bytes,
    units.wrong_unit,
)


def _bad_access(case: Case) -> Iterator[Hypothesis]:
    message = case.message
    if pointer.is_garbage(case):  # whatever else is wrong with such an address is chance
        yield suppose("impossible-address", "likely")
        return
    if message.flaw != "out-of-bounds" and (message.problem or message.flaw):
        yield from pointer.misaligned(case)  # or such as memory that NVTX has marked read-only
        return
    yield from pointer.by_address(case)
    if of_the_pointer := list(pointer.by_origin(case)):
        yield from of_the_pointer
        return
    if segment := segments.beyond_a_segment(case):  # its size says nothing of any buffer's
        yield from (segment, *addresses.wrapped(case))
        return
    for propose in (addresses.in_a_library, addresses.outside, addresses.wrapped):
        yield from propose(case)
    if case.match and case.kernel:
        overrun = Overrun(case, case.kernel, case.match)
        for explain in _OF_AN_OVERRUN:
            yield from explain(overrun)


def _unwritten_read(case: Case) -> Iterable[Hypothesis]:
    """A freed buffer's address may have gone to a new one, and then only initcheck notices."""
    of_the_pointer = pointer.by_origin(case) if case.measured.buffers else ()
    freed = [each for each in of_the_pointer if each.cause == "use-after-free"]
    return freed or uninitialized.unwritten(case)


_PROPOSERS: dict[Kind, tuple[Callable[[Case], Iterable[Hypothesis]], ...]] = {
    "invalid-access": (_bad_access,),
    "api-error": (
        calls.bad_copy,
        calls.bad_pitch,
        frees.bad_free,
        calls.bad_launch,
        calls.by_the_error,
        stated.not_present,
    ),
    "heap-misuse": (stated.heap_misuse,),
    "use-after-free": (stated.stream_order,),
    "device-assert": (stated.assertion,),
    "hardware-exception": (stated.hardware_exception,),
    "leak": (leaks.never_freed,),
    "race": (races.missing_barrier,),
    "uninitialized-read": (_unwritten_read,),
    "barrier-error": (stated.barrier,),
    "target-failure": (stated.host_crash,),
}


def diagnose(case: Case) -> Explanation:
    buffer = _culprit(case)
    proposed = [each for propose in _PROPOSERS.get(case.message.kind, ()) for each in propose(case)]
    hypotheses = _weighed(case, proposed or [stated.unknown(case)])
    diagnosis = wording.diagnosis(case, hypotheses, buffer)
    root, landing = _root(case, hypotheses[0], buffer), addresses.landing(case, buffer)
    return Explanation(diagnosis, hypotheses, buffer, root, landing)


def _weighed(case: Case, proposed: list[Hypothesis]) -> tuple[Hypothesis, ...]:
    if (
        any(each.confidence == "likely" and each.fix_at for each in proposed)
        and case.rests_on_a_guess
    ):
        proposed = [
            replace(h, confidence="possible") if h.confidence == "likely" else h for h in proposed
        ]
    best, *others = sorted(
        proposed,
        key=lambda each: (each.cause not in _VAGUE, _SURENESS[each.confidence], each.rank),
        reverse=True,
    )
    rivals = {
        (each.cause, each.fix_at and each.fix_at.line): each
        for each in reversed(others)
        if each.fix_at
        and (each.cause, each.fix_at.line) != (best.cause, best.fix_at and best.fix_at.line)
        if each.reason != best.reason
        if each.confidence == best.confidence and best.rank - each.rank <= _CLOSE_RANKS
    }
    reasons = [each for each in others if each.cause == best.cause == "uninitialized"]
    chosen = sorted(rivals.values(), key=lambda each: -each.rank) or reasons
    return best, *chosen[:_MAX_RIVALS]


def _culprit(case: Case) -> Culprit | None:
    message = case.message
    if message.kind == "api-error":
        return calls.culprit_of(case)
    if message.kind == "leak":
        return culprit.of_a_leak(case)
    if message.kind == "race":
        pairs = races.racing_pairs(case)
        return culprit.reached_by(case, pairs[0][0]) if pairs else None
    if message.kind == "uninitialized-read" and not message.device_stack:
        call = case.host.call
        source = call.source if isinstance(call, Transfer) else None
        return culprit.of_a_pointer(
            case, source, case.fault.evidence.hits[0][2] if case.measured.buffers else None
        )
    if message.kind == "invalid-access" and segments.beyond_a_segment(case):
        return None
    is_an_access = message.kind in ("invalid-access", "uninitialized-read")
    return culprit.of_an_access(case) if is_an_access else None


def _root(case: Case, chosen: Hypothesis, buffer: Culprit | None) -> Hashable | None:
    # Several forgotten frees go in one place, but each is a slip of its own.
    at = case.own_line if chosen.cause == "leak" else chosen.fix_at
    # A leak that the source does not account for may be no more than the trace of an early exit.
    if not at or chosen.cause in _VAGUE or chosen.reason == "leak":
        return None
    # One line can allocate, clear or free several buffers, and each needs an edit of its own.
    is_of_a_buffer = chosen.cause in ("undersized-allocation", "uninitialized", "use-after-free")
    is_of_a_buffer &= chosen.reason != "wrong-sizeof"  # that is edited in the `sizeof` itself
    which = (buffer.host_name or buffer.name) if buffer and is_of_a_buffer else None
    # Mere possibilities must bear one another out: by one argument or datum, or one need of room.
    if chosen.confidence == "possible" and not any(map(chosen.details.get, ("argument", "data"))):
        needed = chosen.number("needed") if is_of_a_buffer else None
        return (chosen.cause, at.source.path, at.start, which, needed) if needed else None
    return chosen.cause, at.source.path, at.start, which
