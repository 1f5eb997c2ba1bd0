"""Where the barrier is missing that would order a race on shared memory."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import Code, Detail, Hypothesis, suppose
from sanitize_runner.model.records import Frame
from sanitize_runner.model.vocabulary import Confidence
from sanitize_runner.replay.events import Access, Barrier, Departure, Event, Step
from sanitize_runner.replay.linear import Sums
from sanitize_runner.replay.statements import differs_by_thread
from sanitize_runner.replay.terms import Valuation
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span

_MAX_PAIRS = 64
_MAYBE_SHARED = ("shared", "dynamic-shared", "unknown")


class Place(NamedTuple):
    reason: str
    at: Span
    array: str
    #: The loop that needs a barrier before its next turn.
    loop: Step | None = None
    #: The two statements that need one between them.
    after: forms.Statement | None = None
    before: Step | None = None
    #: The way to the statement or the block that has to be split.
    path: tuple[Step, ...] = ()


def racing_pairs(case: Case) -> list[tuple[Access, Access]]:
    """The logged sides as accesses to one array, each pair in the order of the code."""
    accesses = case.kernel.accesses if case.kernel else []
    shared = [each for each in accesses if each.pointer.region.space in _MAYBE_SHARED]
    order = {access: position for position, access in enumerate(shared)}
    reports = dict.fromkeys(
        (
            sides[0].access,
            sides[0].frame._replace(pc=None),
            other.access,
            other.frame._replace(pc=None),
        )
        for site in case.fault.sites[:_MAX_PAIRS]
        if (sides := site.message.race)
        for other in sides[1:]
    )

    def at(kind: str, frame: Frame) -> list[Access]:
        if not (lines := case.lines((frame,))):  # an atomic is placed in the toolkit's header
            return [each for each in shared if each.kind == "atomic"]
        return [a for a in shared if a.kind in (kind, "atomic") and a.context.follows(lines)]

    pairs = dict.fromkeys(
        (one, other) if order[one] <= order[other] else (other, one)
        for first_kind, first, second_kind, second in reports
        for one in at(first_kind, first)
        for other in at(second_kind, second)
    )
    alike = [(one, other) for one, other in pairs if one.pointer.region is other.pointer.region]
    # The optimiser joins the accesses of neighbouring variables, under the line of one of them.
    joined = (pair for pair in pairs if not any(each.pointer.offset.varies for each in pair))
    return (alike or list(joined))[:_MAX_PAIRS]


def missing_barrier(case: Case) -> Iterator[Hypothesis]:
    message = case.message
    if not message.race:
        yield suppose("cluster-race", "likely", problem=message.problem or None)
        return
    sides = [side for site in case.fault.sites for side in site.message.race]
    hazards = sum(side.hazards or 0 for side in sides) or case.fault.count
    barrier = Code("__syncwarp()" if _is_in_a_warp(case) else "__syncthreads()")
    facts: dict[str, Detail] = {"hazards": hazards, "barrier": barrier}
    for reason, at, array, loop, *_ in places_for(case):
        end = loop.statement.span.last_line if loop else None
        yield suppose(reason, "likely", at, line=at.line, end=end, array=Code(array), **facts)
    only_writes = all(side.access == "write" for side in sides)
    confidence: Confidence = "possible" if only_writes or racing_pairs(case) else "likely"
    yield suppose("racing-writes" if only_writes else "unplaced-barrier", confidence, **facts)


def _is_in_a_warp(case: Case) -> bool:
    return all(site.message.severity == "warning" for site in case.fault.sites)


def places_for(case: Case) -> list[Place]:
    found = (_placed(case, *pair, _is_in_a_warp(case)) for pair in racing_pairs(case))
    places = list(filter(None, found))
    # A barrier that ends each turn also orders the loop before what follows it.
    ends = {each.at for each in places if each.reason == "barrier-at-loop-end"}
    return [each for each in places if each.reason == "barrier-at-loop-end" or each.at not in ends]


def _placed(case: Case, first: Access, second: Access, is_in_a_warp: bool) -> Place | None:
    pairs = zip(first.context.path, second.context.path, strict=False)
    common = [a for a, _ in takewhile(lambda pair: pair[0].statement is pair[1].statement, pairs)]
    events, array = case.kernel.events if case.kernel else [], first.array
    is_one_statement = len(common) in (len(first.context.path), len(second.context.path))
    if is_one_statement and _is_one_cell(first, second):
        return Place("shared-update", second.span, array)
    # All threads must reach the end of the loop that gets a barrier.
    # A branch that already holds one is taken by all, whatever its test looks like.
    synced = {
        s for e in events if isinstance(e, Barrier) and e.is_block_wide for s in e.context.path
    }
    reached = list(takewhile(lambda s: is_in_a_warp or not s.diverges or s in synced, common))
    loop = next((s for s in reversed(reached) if isinstance(s.statement, forms.Loop)), None)
    end = loop.statement.span.tail if loop else None
    in_the_loop = [each for each in events if loop in each.context.path]
    start, stop = events.index(first), events.index(second)
    is_ordered = _has_a_barrier(events[start:stop], is_in_a_warp) or _is_private(first, second)
    is_a_sequence = bool(common) and isinstance(common[-1].statement, forms.Block)
    if is_a_sequence and not is_one_statement and not is_ordered:
        leaving = _early_exit(events[start:stop], (first, second), common)
        before = (leaving or second).context.path[len(common)]
        after = _preceding(before, common[-1])
        is_divergent = reached != common
        needs_two = not _has_a_barrier(in_the_loop, is_in_a_warp)
        if is_divergent and end and needs_two:  # the turns race, whatever the branch does
            return Place("barrier-at-loop-end", end, array, loop)
        reason = "barrier-in-a-branch" if is_divergent else "barrier-between"
        loop = loop if needs_two else None
        return Place(reason, after.span.tail, array, loop, after, before, tuple(common))
    # Where a barrier parts the turns already, one statement can race only with itself.
    in_each_turn = [e for e in in_the_loop if set(e.context.guards) <= set(first.context.guards)]
    is_in_one_turn = not end or (
        _has_a_barrier(in_each_turn, is_in_a_warp)
        and not any(isinstance(s.statement, forms.Loop) for s in common[len(reached) :])
    )
    if is_one_statement and is_in_one_turn:
        is_private = _is_private(first, second)
        return None if is_private else Place("read-then-write", second.span, array, path=(*common,))
    return Place("barrier-at-loop-end", end, array, loop) if end else None


def _early_exit(
    between: list[Event], pair: tuple[Access, Access], common: list[Step]
) -> Event | None:
    """One by which some threads would miss a later barrier, once all that can race is done."""
    (first, second), around = pair, [each.statement for each in common]

    def way_to(event: Event) -> list[forms.Statement]:
        return [each.statement for each in event.context.path[: len(common) + 1]]

    def can_race(access: Access) -> bool:
        if access.kind != "read":
            return access.pointer.region.space in _MAYBE_SHARED
        return second.kind != "read" and access.pointer.region is second.pointer.region

    earlier = (e for e in between[::-1] if way_to(e) != way_to(second))
    last = next((e for e in earlier if isinstance(e, Access) and can_race(e)), first)
    exits = (e for e in between[between.index(last) :] if isinstance(e, Departure))
    for event in (each for each in exits if each.leaves in around):
        is_of_some = any(each.diverges for each in event.context.path[len(common) :])
        if is_of_some and way_to(event) != way_to(last):
            return event
    return None


def _has_a_barrier(events: list[Event], is_in_a_warp: bool) -> bool:
    return any(isinstance(e, Barrier) and (e.is_block_wide or is_in_a_warp) for e in events)


def _is_private(first: Access, second: Access) -> bool:
    """Both are the thread's own element, so within one turn they cannot race."""
    sums, offset = Sums(Valuation()), first.pointer.offset
    return (
        sums(offset) == sums(second.pointer.offset)
        and differs_by_thread(offset)
        and not offset.loads
    )


def _is_one_cell(first: Access, second: Access) -> bool:
    """As in `count[bin] += 1`, where many threads have one `bin`."""
    sums, offset = Sums(Valuation()), first.pointer.offset
    is_folded = any(each.operator in ("%", "/", "&", ">>") for each in offset.walk() if each.varies)
    is_shared = bool(offset.loads) or is_folded or not differs_by_thread(offset)
    return is_shared and sums(offset) == sums(second.pointer.offset)


def _preceding(step: Step, parent: Step) -> forms.Statement:
    """A barrier after it covers all that the block writes by then."""
    statements = parent.statement.statements if isinstance(parent.statement, forms.Block) else ()
    return statements[max(0, statements.index(step.statement) - 1)]
