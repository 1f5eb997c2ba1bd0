"""Explanations in which one name is written, and with another the access would fill its buffer.

Only for a buffer that has the size of the host's data: otherwise its size may be the mix-up.
"""

from collections.abc import Iterator
from itertools import islice

from sanitize_runner.diagnosis import tracing
from sanitize_runner.diagnosis.explanation import Hypothesis, suppose
from sanitize_runner.diagnosis.overrun import Overrun
from sanitize_runner.replay.terms import REAL, Term
from sanitize_runner.sources.forms import Span

_MAX_TRIALS = 200


def at_the_launch(overrun: Overrun) -> Iterator[Hypothesis]:
    """An argument, for one of the values that the buffer was sized by."""
    size, values = overrun.size_term, overrun.match.values
    if not (size and _is_in_question(overrun)):
        return
    factors = [t for t in size.walk() if t.span and t.bare.operator not in ("*", "sizeof")]
    used = (each for each in overrun.run.arguments if each in overrun.match.access.inputs)
    for argument, other in islice(((a, f) for a in used for f in factors), _MAX_TRIALS):
        pins = {argument: values(other) or 0}
        fits = pins[argument] and overrun.would_be_filled(pins)
        if fits and not any(peer.overruns for peer in overrun.peers_supposing(pins)):
            at = tracing.argument_at(argument)
            named = other if _are_in_one_scope(overrun, other.span, at) else None
            details = {"argument": argument, "other": other, "named": named}
            yield suppose("other-argument", "possible", at, value=pins[argument], **details)
            return


def in_the_index(overrun: Overrun) -> Iterator[Hypothesis]:
    """As with a row that is clamped to the width, or a key looked up by the query's head."""
    match = overrun.match
    for user, name, other in islice(_trials(overrun), _MAX_TRIALS):
        is_another = match.at_fault(other) != match.at_fault(name)
        if is_another and overrun.with_another(user, name, other).fills(overrun.size):
            yield suppose("other-name", "possible", user.span, user=user, name=name, other=other)
            return


def _are_in_one_scope(overrun: Overrun, *spans: Span | None) -> bool:
    """A wrapper's own name for a length means nothing where the kernel is launched."""
    functions = {overrun.case.program.function_at(s.source, s.line) for s in spans if s}
    return len(functions - {None}) < 2


def _trials(overrun: Overrun) -> Iterator[tuple[Term, Term, Term]]:
    """Each operation on a name, the name, and another of its sort that the kernel uses."""
    if not _is_in_question(overrun):
        return
    offset = overrun.match.access.pointer.offset
    theirs = (t for peer in overrun.peers for t in peer.footprint.access.pointer.offset.walk())
    indices = [each for each in dict.fromkeys(theirs) if _is_a_name(each) and each.varies]
    of_the_host = {t for each in offset.inputs if each.operator == "passed" for t in each.walk()}
    users = (t for t in offset.walk() if t.span and t not in of_the_host)
    for user, name in ((each, part) for each in users for part in each.operands):
        if _is_a_name(name):
            others = indices if name.varies else overrun.run.arguments
            alike = (each for each in others if _counters_of(each) == _counters_of(name))
            yield from ((user, name, other) for other in alike)


def _is_in_question(overrun: Overrun) -> bool:
    return (overrun.excess or 0) > overrun.footprint.item and overrun.host_data.is_as_long


def _is_a_name(term: Term) -> bool:
    return term.operator in ("variable", "parameter") and term.width != REAL


def _counters_of(term: Term) -> set[Term]:
    return {each for each in term.inputs if each.varies}
