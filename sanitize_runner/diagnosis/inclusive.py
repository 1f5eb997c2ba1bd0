"""Explanations in which a test, a clamp or a mirror lets the count itself through as an index."""

from collections.abc import Iterator

from sanitize_runner.diagnosis.explanation import Code, Hypothesis, suppose
from sanitize_runner.diagnosis.overrun import Overrun
from sanitize_runner.model.vocabulary import Confidence
from sanitize_runner.replay.bounds import Bound
from sanitize_runner.replay.terms import COMPARISONS, ORDERINGS, Term, Valuation, with_operands


def comparison(overrun: Overrun) -> Iterator[Hypothesis]:
    footprint, size = overrun.footprint, overrun.size
    axes = [axis for axis in footprint.axes if axis.bound and axis.bound.is_inclusive]
    if (footprint.constant or 0) < 0:  # a loop from `-r` to `r` is meant to be inclusive
        axes = [axis for axis in axes if axis.kinds != {"turn"}]
    if overrun.match.offset < 0:
        return
    yield from list(_inclusive_choice(overrun)) or _inclusive_clamp(overrun)
    if not axes:
        yield from _inclusive_range(overrun)
        return
    for chosen in (*([axis] for axis in axes), axes):
        bound = chosen[-1].bound
        is_mended = footprint.fills(size, less=sum(axis.stride for axis in chosen))
        is_mended |= chosen == footprint.axes[-1:] and _is_one_row_over(overrun)
        is_open_ended = footprint.end is None and overrun.match.distance < footprint.item
        if bound and (is_mended or is_open_ended):
            if is_mended and _is_one_more_meant(overrun, bound):
                yield suppose(
                    "one-more-item", overrun.confidence(), overrun.size_at, limit=bound.limit
                )
            confidence = overrun.confidence(is_mended)
            yield _too_inclusive(overrun, bound.test, confidence)
            return


def _is_one_row_over(overrun: Overrun) -> bool:
    """Inside a border or a window no access fills the buffer, but the last row lies outside it."""
    footprint, rows, size = overrun.footprint, overrun.footprint.axes[-1], overrun.size
    if not (size and rows.bound and 0 < (overrun.excess or 0) <= rows.stride):
        return False
    last = (footprint.constant or 0) + (rows.highest or 0) * rows.stride
    is_the_count = size // rows.stride - (overrun.match.values(rows.bound.limit) or 0) in (0, 1)
    # A longer buffer shows that the row is meant.
    return last >= size and is_the_count and all(peer.size <= size for peer in overrun.peers)


def _other_strictness(test: Term) -> str:
    return test.operator[0] if test.operator.endswith("=") else f"{test.operator}="


def _too_inclusive(overrun: Overrun, test: Term, confidence: Confidence) -> Hypothesis:
    """`i <= n` should be `i < n`, and the early exit `i > n` should be `i >= n`."""
    written, meant = test.operator, _other_strictness(test)
    return suppose(
        "inclusive-guard",
        confidence,
        overrun.case.written_at(test.span, written),
        test=test,
        written=Code(written),
        meant=Code(meant),
    )


def _inclusive_clamp(overrun: Overrun) -> Iterator[Hypothesis]:
    for axis in overrun.footprint.axes:
        clamps = (a.term for a, _ in axis.subject.parts if a.term.operator in ("min", "max", "?"))
        clamp = next(clamps, None)
        if clamp and overrun.footprint.fills(overrun.size, less=axis.stride):
            limit = _top_of(clamp, overrun)
            if not limit or overrun.match.values(limit) != overrun.footprint.highest(clamp):
                continue  # a choice that is no clamp, or one that the index never gets to
            is_a_helpers = limit.operator == "parameter" and not _is_passed(limit)
            at = limit.span if is_a_helpers else clamp.span
            yield suppose("inclusive-clamp", overrun.confidence(), at, clamp=clamp, limit=limit)


def _inclusive_choice(overrun: Overrun) -> Iterator[Hypothesis]:
    """As with `if (y > h) y = ...`, which mirrors or wraps every index but the count itself."""
    if (overrun.excess or 0) <= 0:
        return
    choices = (each for each in overrun.match.access.pointer.offset.walk() if each.operator == "?")
    tests = [t for each in choices if (t := each.operands[0].bare).operator in ORDERINGS]
    # A helper's test is met once for each call, and one edit changes them all.
    for test in {each.span: each for each in tests if each.span}.values():
        alike = (t for t in tests if (t.span, t.operator) == (test.span, test.operator))
        edits = {t: with_operands(t, t.operands, _other_strictness(t)) for t in alike}
        if overrun.rewritten(edits).fills(overrun.size):
            yield _too_inclusive(overrun, test, overrun.confidence())


def host_loop(overrun: Overrun) -> Iterator[Hypothesis]:
    """The host launches once too often, and passes its loop's counter."""
    call, values = overrun.case.host.call, overrun.match.values
    tests = [g.bare for g in call.context.guards if g.bare.operator == "<="] if call else []
    for argument in overrun.arguments_in(overrun.match.access.pointer.offset):
        last = values(argument) or 0
        for test in (each for each in tests if each.operands[0].bare is argument.bare):
            is_mended = overrun.supposing({argument: last - 1}).fills(overrun.size)
            # From 1, it makes just as many turns as the limit says.
            first = Valuation({t: 0 for t in argument.inputs if t.name == "turn"})(argument.bare)
            if is_mended and first == 0 and values(test.operands[1]) == last:
                confidence = overrun.confidence(overrun.host_data.is_as_long)
                yield _too_inclusive(overrun, test, confidence)


def mirror(overrun: Overrun) -> Iterator[Hypothesis]:
    """`j >= n ? 2 * n - j : j` turns every index back but the count itself."""
    match, count = overrun.match, (overrun.size or 0) // overrun.element
    if count not in map(match.values, overrun.run.arguments):  # as with half of a spectrum
        return
    choices = (each for each in match.access.pointer.offset.walk() if each.operator == "?")
    for test, then, otherwise in (each.operands for each in choices):
        arm = (then if match.at_fault(test) else otherwise).bare
        sides = arm.operands if arm.operator == "-" and overrun.furthest == overrun.size else ()
        if [match.at_fault(each) for each in sides] == [2 * count, count]:
            yield suppose("mirrored-count", overrun.confidence(), arm.span, mirror=arm)
            return


def _top_of(clamp: Term, overrun: Overrun) -> Term | None:
    """The highest of its arms that is the same for all threads."""
    arms = list(clamp.operands[-2:])
    arms += (each for arm in arms if arm.operator == clamp.operator for each in arm.operands[-2:])
    arms += (each for arm in arms[:2] if arm.operator == "min" for each in arm.operands)
    fixed = (each for each in arms if not each.varies)
    return max(fixed, key=lambda each: overrun.match.values(each) or 0, default=None)


def _is_passed(parameter: Term) -> bool:
    """It is the kernel's own, and not a helper's."""
    return (
        parameter.operands[0].operator == "passed" and parameter.span == parameter.operands[0].span
    )


def _inclusive_range(overrun: Overrun) -> Iterator[Hypothesis]:
    """A loop up to an end that differs by thread, as over a row of a sparse matrix."""
    footprint, offset = overrun.footprint, overrun.match.access.pointer.offset
    for bound in footprint.bounds if overrun.match.distance < footprint.item else ():
        turns = {each for each in bound.test.inputs & offset.inputs if each.operator == "turn"}
        ends_the_loop = turns and turns.isdisjoint(bound.limit.inputs)
        if bound.is_inclusive and bound.limit.varies and ends_the_loop:
            yield _too_inclusive(overrun, bound.test, "possible")


def _is_one_more_meant(overrun: Overrun, bound: Bound) -> bool:
    """The launch itself counts `n + 1`, or the kernel treats the item `n` apart."""
    sums, count, test = overrun.footprint.sums, bound.limit.bare, bound.test
    launch = (
        term for each in (*overrun.run.grid_size, *overrun.run.block_size) for term in each.walk()
    )
    sides = (term.operands for term in launch if term.operator == "+")
    under = (
        a.context.guards
        for a in overrun.run.accesses
        if any(test in g.walk() for g in a.context.guards)
    )
    tests = (t for guards in under for g in guards for t in g.walk() if t is not test)
    # `i < n` within `i <= n` singles the last item out; `j < n` beside it says nothing.
    compared = ((t.operands[0], t.operands[1]) for t in tests if t.operator in COMPARISONS)
    is_singled_out = any(b.bare is count and sums(a).varying == bound.subject for a, b in compared)
    return is_singled_out or any(a.bare is count and sums(b).number == 1 for a, b in sides)
