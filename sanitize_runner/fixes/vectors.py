"""Keeps wide accesses to where they are aligned."""

from collections.abc import Iterator

from sanitize_runner.fixes.calls import loops_around
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.written import grouped
from sanitize_runner.sources import forms


def leave_odd_rows_to_the_tail(mending: Mending) -> Iterator[Fix]:
    """Where a second loop takes up the counter of the wide one, it can do all of a row."""
    match, stride = mending.case.match, mending.hypothesis.term("stride")
    loop = next(reversed(loops_around(match.access)), None) if match else None
    if not (match and stride and loop and loop.condition and isinstance(loop.step, forms.Assign)):
        return
    counter, test = loop.step.target.span.text, loop.condition.span
    loops = (n for n in forms.walk(mending.function_of(loop.span)) if isinstance(n, forms.Loop))
    tail = next((each for each in loops if each.span.start >= loop.span.end), None)
    goes_on = tail and tail.span.text.replace(" ", "").startswith(f"for(;{counter}<")
    names = mending.names(test)
    alike = (name for term, name in names.numbers.items() if term.bare is stride.bare)
    length = names.of(stride) or next(alike, None)
    if goes_on and length and match.region.element.size:
        parts = (mending.hypothesis.number("width") or 0) // match.region.element.size
        is_aligned = f"{grouped(length)} % {parts} == 0"
        yield Fix(
            f"Use wide accesses only if `{is_aligned}`.", [Edit.before(test, f"{is_aligned} && ")]
        )
