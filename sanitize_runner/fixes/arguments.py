"""Corrects what a launch passes to its kernel."""

from collections.abc import Iterator

from sanitize_runner.fixes import losses
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.written import Written, grouped
from sanitize_runner.replay.events import Transfer
from sanitize_runner.replay.memory import Pointer
from sanitize_runner.replay.terms import Term
from sanitize_runner.sources.forms import Span


def _passed(mending: Mending) -> Written | None:
    argument = mending.hypothesis.term("argument")
    return mending.written_at(mending.hypothesis.fix_at, argument)


def _in_the_size(mending: Mending, number: int | None, place: Written) -> str | None:
    """The host's own name for a count that the buffer was sized by."""
    size = mending.overrun.size_term
    terms: list[Term] = [each for each in size.walk() if each.operator != "sizeof"] if size else []
    codes = mending.spellings(number, place.span, terms) if number else ()
    return next((each for each in codes if "sizeof" not in each), None)


def _fewer(mending: Mending, summary: str, edit: Edit | None) -> Fix:
    count = mending.hypothesis.term("argument")
    return Fix(summary, [edit], not (count and losses.limits_another_output(mending, count)))


def exchange(mending: Mending) -> Iterator[Fix]:
    places = [mending.hypothesis.span(name) for name in ("first_at", "second_at")]
    first, second = (mending.given_at(each) for each in places)
    if first and second:
        summary = f"Exchange `{first.text}` and `{second.text}`."
        is_open = mending.hypothesis.reason == "swapped-buffers" and _are_in_place(mending, places)
        yield Fix(summary, Edit.exchange(first, second), not is_open)


def _are_in_place(mending: Mending, places: list[Span | None]) -> bool:
    """The one that the host fills is read and the other is written, so their sizes are swapped."""
    filled = {each.destination.region for each in mending.case.host.all(Transfer) if each.source}
    accesses = mending.overrun.run.accesses
    theirs = (a for a in accesses if any(each.span in places for each in a.pointer.trail))
    roles = {(each.kind, each.pointer.region in filled) for each in theirs}
    return roles == {("read", True), ("write", False)}


def pass_the_other_buffer(mending: Mending) -> Iterator[Fix]:
    at, other = mending.hypothesis.fix_at, str(mending.hypothesis.details["other"])
    cell = mending.names(at).cells.get(other) if at and at.text.isidentifier() else None
    if at and cell and isinstance(cell.value, Pointer):
        yield Fix(f"Pass `{other}`, not `{at.text}`.", [Edit(at, other)])


def pass_the_other_value(mending: Mending) -> Iterator[Fix]:
    place, other = _passed(mending), mending.hypothesis.term("other")
    if place and other and (code := mending.names(place.span).of(other)):
        yield _fewer(mending, f"Pass `{code}`, not `{place.text}`.", place.replaced_by(code))


def count_elements(mending: Mending) -> Iterator[Fix]:
    if place := _passed(mending):
        type = mending.overrun.match.access.pointer.target.name
        code = _in_the_size(mending, mending.hypothesis.number("meant"), place)
        code = code or f"{grouped(place.text)} / sizeof({type})"
        yield _fewer(mending, f"Pass `{code}`, the number of elements.", place.replaced_by(code))


def count_vectors(mending: Mending) -> Iterator[Fix]:
    """Only where none is left over, for a tail needs code of its own."""
    hypothesis, place = mending.hypothesis, _passed(mending)
    parts = (hypothesis.number("element") or 1) // (hypothesis.number("unit") or 1)
    if place and (mending.values(hypothesis.term("argument")) or 1) % parts == 0:
        code = f"{grouped(place.text)} / {parts}"
        yield _fewer(mending, f"Pass `{code}`, the number of vectors.", place.replaced_by(code))


def pass_the_buffers_count(mending: Mending) -> Iterator[Fix]:
    """One less, if another access goes one further, as in a table of offsets."""
    overrun, place = mending.overrun, _passed(mending)
    room, argument = mending.hypothesis.number("room"), mending.hypothesis.term("argument")
    if not (place and room and argument):
        return
    ends = [each.end or 0 for each in overrun.all_supposing({argument: room})]
    if code := _in_the_size(mending, room - (max(ends) > (overrun.size or 0)), place):
        yield _fewer(mending, f"Pass `{code}`, not `{place.text}`.", place.replaced_by(code))


def shorten_the_last_step(mending: Mending) -> Iterator[Fix]:
    overrun, place = mending.overrun, _passed(mending)
    if not (place and overrun.size):
        return
    total = _in_the_size(mending, overrun.size // overrun.footprint.axes[-1].stride, place)
    names, offset = mending.names(place.span), overrun.match.access.pointer.offset
    steps = (t.operands[0] for t in offset.walk() if t.operator == "*" and not t.span)
    turning = (t for t in steps if not t.varies and any(p.name == "turn" for p in t.walk()))
    if total and (start := next(filter(None, map(names.of, turning)), None)):
        left = f"{total} - {grouped(start)}"
        code = f"{left} < {place.text} ? {left} : {place.text}"
        yield Fix(f"Pass no more than is left, `{left}`.", [place.replaced_by(code)])
