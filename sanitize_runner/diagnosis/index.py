"""Explanations in which the index wraps round, is negative, or starts too high."""

import math
from collections.abc import Iterator

from sanitize_runner.diagnosis import tracing
from sanitize_runner.diagnosis.explanation import Hypothesis, suppose
from sanitize_runner.diagnosis.overrun import Overrun
from sanitize_runner.replay.statements import differs_by_thread
from sanitize_runner.replay.terms import COUNTERS, Term, Valuation


def wrapped(overrun: Overrun) -> Iterator[Hypothesis]:
    match = overrun.match
    for narrow in filter(None, (match.at_fault, match.dumped)):
        if first := _first_to_wrap(overrun, narrow):
            wide = narrow.unwrapped()
            is_below_0 = not first.width.is_signed and (wide(first) or 0) < 0
            yield suppose(
                "unsigned-wrap" if is_below_0 else "narrow-arithmetic",
                "likely" if narrow is match.dumped else overrun.confidence(),
                first.span,
                term=first,
                meant=wide(first),
                result=narrow(first),
                bits=first.width.bits,
            )
            return


def _first_to_wrap(overrun: Overrun, narrow: Valuation) -> Term | None:
    access, wide = overrun.match.access, narrow.unwrapped()
    meant = wide(access.pointer.offset)
    suspects = [guard for guard in access.context.guards if wide(guard) == 0]
    if meant is not None and meant != narrow(access.pointer.offset):
        suspects += [access.pointer.offset] if meant < (overrun.size or math.inf) else []
    elif (size := overrun.size_term) and wide(size) != narrow(size):
        suspects.append(size)
    differing = [t for each in suspects for t in each.walk() if t.span and wide(t) != narrow(t)]
    return min(differing, key=lambda term: term.depth, default=None)


def from_the_count(overrun: Overrun) -> Iterator[Hypothesis]:
    """As in `for (j = n; j >= 0; j--)`: it gets to 0, so all that is wrong is its first turn."""
    footprint, offset = overrun.footprint, overrun.match.access.pointer.offset
    # For `j = n - turn`, the test `j >= 0` is the bound `turn <= n`.
    lasts = {bound.subject * -1: bound.highest for bound in footprint.bounds}
    counters = (each for each in offset.walk() if each.operator == "variable")
    for counter in counters if (overrun.excess or 0) > 0 else ():
        value = footprint.sums(counter)
        turns = {atom.term: 1 for atom, _ in value.parts if atom.term.operator == "turn"}
        ends_at_0 = (
            len(value.parts) == len(turns) == 1 and lasts.get(value.varying) == value.constant
        )
        if ends_at_0 and overrun.supposing(turns).fills(overrun.size):
            if (overrun.supposing({counter: 0}).constant or 0) >= (overrun.excess or 0):
                continue  # as in `v[j + 1]`: the step is added to the counter
            # Another buffer that has the extra item shows that the first turn is meant.
            beside = (
                p for p in overrun.peers if counter in p.footprint.access.pointer.offset.walk()
            )
            confidence = overrun.confidence(not any(p.footprint.fills(p.size) for p in beside))
            yield suppose("counts-down-from-count", confidence, counter.span, counter=counter)
            return


def only_the_count(overrun: Overrun) -> Iterator[Hypothesis]:
    """For an index that a loop carries from turn to turn, which may have begun as the count."""
    match, offset = overrun.match, overrun.match.access.pointer.offset
    if _is_built_up(offset) and not overrun.has_data and overrun.furthest == overrun.size:
        starts = (each.operands[0] for each in offset.inputs if _is_built_up(each))
        count = match.offset // overrun.element
        at = next((each.span for each in starts if match.values(each) == count), None)
        yield suppose("only-the-count", "possible", at or match.access.span)


def last_turn(overrun: Overrun) -> Iterator[Hypothesis]:
    """For an index that is too tangled to tell how far it reaches."""
    match, offset = overrun.match, overrun.match.access.pointer.offset
    if overrun.excess is not None or overrun.has_data or not overrun.size:
        return
    for bound in overrun.footprint.bounds:
        turn = next((a.term for a, _ in bound.subject.parts if a.term.operator == "turn"), None)
        if turn and len(bound.subject.parts) == 1 and match.at_fault(turn) == bound.highest:
            before = match.at_fault.pinning({turn: (bound.highest or 0) - 1})(offset)
            is_the_first_outside = before is not None and 0 <= before < overrun.size <= match.offset
            if is_the_first_outside and _is_the_turn_of_all(overrun):
                yield suppose("last-turn", "possible", match.access.span, test=bound.test)
                return


def _is_the_turn_of_all(overrun: Overrun) -> bool:
    """Each logged thread makes its access in the same turn as the one that was matched."""
    match, offset = overrun.match, overrun.match.access.pointer.offset
    return all(
        match.at_fault.pinning(overrun.run.pins_for(block, thread))(offset) == address - match.start
        for block, thread, address in overrun.case.logged
    )


def negative(overrun: Overrun) -> Iterator[Hypothesis]:
    match = overrun.match
    if match.offset >= 0:
        return
    if remainder := _negative_remainder(overrun):
        # Whatever the data was, only this remainder can have made the index negative.
        is_placed = match.region.measured and not overrun.case.is_ambiguous
        confidence = "likely" if is_placed else overrun.confidence()
        # What a loop has built up may be a hash that overflowed.
        confidence = "possible" if _is_built_up(remainder) else confidence
        yield suppose("negative-remainder", confidence, remainder.span, remainder=remainder)
    elif not _is_built_up(match.access.pointer.offset):
        tested = (each for each in open_below(overrun) if (match.at_fault(each[1]) or 0) < 0)
        if found := next(tested, None):
            (test, index), confidence = found, overrun.confidence(not overrun.has_data)
            yield suppose("one-sided-guard", confidence, test.span, test=test, index=index)
        elif not overrun.has_data:
            yield suppose("negative-index", overrun.confidence(), match.access.span)


def _negative_remainder(overrun: Overrun) -> Term | None:
    """As with `(i - 1) % n`. That of a marker, or of scaled data, is another matter."""
    match = overrun.match
    for term in match.access.pointer.offset.walk():
        if term.operator == "%" and term.span and (value := match.at_fault(term) or 0) < 0:
            dividend = term.operands[0]
            # A table of steps is the same for all threads.
            is_a_step = not any(map(differs_by_thread, dividend.loads))
            is_a_step &= any(each.operator in COUNTERS for each in dividend.inputs)
            is_a_marker = bool(dividend.loads) and not (is_a_step or tracing.subtracts(dividend))
            is_scaled = any(each.operator == "*" and each.loads for each in dividend.walk())
            if not (is_a_marker or is_scaled) and -value < (match.values(term.operands[1]) or 0):
                return term
    return None


def _is_built_up(term: Term) -> bool:
    """By the turns of a loop, in a way that the replay does not follow."""
    unknown = (each for each in term.inputs if each.operator == "unknown")
    return any(source.operator == "turn" for each in unknown for source in each.operands)


def open_below(overrun: Overrun) -> Iterator[tuple[Term, Term]]:
    """The tests that limit from above, and only so, an index that starts below 0; each with it."""
    bounds = overrun.footprint.bounds
    subjects = {each.subject for each in bounds}
    loops = overrun.match.access.context.loops
    # A loop from `-r` to `r` is meant to start there.
    tests_of_loops = {each.condition.span for each in loops if each.condition}
    for bound in (each for each in bounds if each.subject * -1 not in subjects):
        index = next((each for each in bound.test.operands if each.varies), None)
        if not index or bound.limit.varies or bound.test.span in tests_of_loops:
            continue
        firsts = {each: 0 for each in index.inputs if each.operator in COUNTERS}
        is_upper = overrun.footprint.sums(index).varying == bound.subject
        values = overrun.match.at_fault if index.loads else overrun.match.values.pinning(firsts)
        if is_upper and (values(index) or 0) < 0:
            yield bound.test, index
