"""Places a barrier, but only where every thread that it waits for is sure to arrive."""

from collections.abc import Iterator

from sanitize_runner.diagnosis import races
from sanitize_runner.fixes.convergence import convergence_for
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.statements import line_after, styled
from sanitize_runner.replay.terms import Term
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span

_ATOMIC_SIZES = (4, 8)


def place(mending: Mending) -> Iterator[Fix]:
    """For the first pair of accesses. It may order the later ones too; a trial shows that."""
    threads, barrier = convergence_for(mending), mending.hypothesis.details["barrier"]
    found = races.places_for(mending.case)
    places = [each for each in found if each.reason in ("barrier-between", "barrier-at-loop-end")]
    if not (threads and places):
        return
    first = min(places, key=lambda each: (each.reason != "barrier-between", each.at.start))
    edits, where = list[Edit | None](), []
    if first.before and first.after:
        is_reached = threads.all_reach(first.before.statement)
        edits.append(mending.after(first.after, f"{barrier};") if is_reached else None)
        where.append("between the write and the read")
    if first.loop and isinstance(loop := first.loop.statement, forms.Loop):
        is_read = not any(isinstance(each, forms.Unread) for each in forms.walk(loop))
        is_reached = is_read and loop.tests_first and threads.all_reach(loop.body)
        edits += _at_the_end(mending, loop, f"{barrier};") if is_reached else [None]
        where.append("at the end of the loop")
    yield Fix(f"Put `{barrier}` {' and '.join(where)}.", edits, not overwrites_data(mending))


def overwrites_data(mending: Mending) -> bool:
    """Before anything has read it. Then an index is wrong, or two arrays overlap."""
    accesses = mending.case.kernel.accesses if mending.case.kernel else []
    for first, second in races.racing_pairs(mending.case):
        between = accesses[accesses.index(first) : accesses.index(second) + 1]
        kinds = {each.kind for each in between if each.pointer.region is first.pointer.region}
        is_cleared = isinstance(first.value, Term) and not first.value.varies
        if first is not second and kinds == {"write"} and not is_cleared:
            return True
    return False


def _at_the_end(mending: Mending, loop: forms.Loop, code: str) -> list[Edit | None]:
    body = loop.body
    if not (isinstance(body, forms.Block) and body.statements):
        return [None]
    edit, span = mending.after(body.statements[-1], code), body.span
    if span.text.startswith("{") or not edit:
        return [edit]
    head = span.source.text[: span.start].rstrip()
    closed = edit._replace(text=edit.text + line_after(loop.span, "}").text)
    return [Edit(Span(span.source, len(head), len(head)), " {"), closed]


def update_atomically(mending: Mending) -> Iterator[Fix]:
    """It follows for a histogram. One fixed cell may instead be for one thread to update."""
    pairs = races.racing_pairs(mending.case)
    write = next((each for pair in pairs for each in pair if each.kind == "write"), None)
    statement = write.context.path[-1].statement if write else None
    update = statement.expression if isinstance(statement, forms.Evaluate) else None
    if not (write and isinstance(update, forms.Assign) and update.operator == "+"):
        return
    if write.pointer.target.size in _ATOMIC_SIZES:
        amount = "1" if update.value.span == update.span else update.value.span.text
        code = styled(f"atomicAdd(&{update.target.span.text}, {amount})", update.span.source)
        is_by_data = bool(write.pointer.offset.loads)
        yield Fix("Update it with `atomicAdd`.", [Edit(update.span, code)], is_by_data)
