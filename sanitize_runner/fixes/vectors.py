"""Keeps wide accesses to where they are aligned."""

import re
from collections.abc import Iterator

from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.written import grouped
from sanitize_runner.replay.events import Access
from sanitize_runner.sources import forms


def align(mending: Mending) -> Iterator[Fix]:
    yield from _odd_rows_in_the_tail(mending)
    yield from _by_bytes(mending)


def _by_bytes(mending: Mending) -> Iterator[Fix]:
    """It does just what the cast meant; but an odd address may itself be the slip."""
    match, run = mending.case.match, mending.case.kernel
    if not (match and run):
        return
    wide = match.access.pointer.target
    recast = (a for a in run.accesses if (a.pointer.region.element.size or 1) < (wide.size or 0))
    alike = {a.context.path[-1].statement: a for a in recast if a.pointer.target is wide}
    edits = [_copied(mending, each) for each in alike.values()]
    yield Fix(f"Move each `{wide.name}` with `memcpy`, which needs no alignment.", edits, False)


def _copied(mending: Mending, access: Access) -> Edit | None:
    """Where the access is all that a statement declares, returns or assigns to."""
    node, statement = access.context.path[-1].statement, mending.statement(access.span)
    text, type = access.span.text, access.pointer.target.name
    address = f"(char*){grouped(text[1:])}" if text.startswith("*") else f"(char*)&{text}"
    address = re.sub(r"^\(char\*\)\([^()]*\* ?\) ?", "(char*)", address)  # without the old cast
    assign = node.expression if isinstance(node, forms.Evaluate) else None
    value = node.value if isinstance(node, forms.Variable | forms.Jump) else None
    if not statement or statement.is_bare:
        return None
    if (
        isinstance(assign, forms.Assign)
        and not assign.operator
        and assign.target.span == access.span
    ):
        stored = assign.value.span.text
        code = f"{{ {type} value = {stored}; memcpy({address}, &value, sizeof value); }}"
    elif value and value.span == access.span and statement.span.text.endswith(f"{text};"):
        name = node.name if isinstance(node, forms.Variable) else "value"
        code = f"{type} {name}; memcpy(&{name}, {address}, sizeof {name});"
        code += " return value;" * isinstance(node, forms.Jump)
    else:
        return None
    return Edit(statement.span, code)


def _odd_rows_in_the_tail(mending: Mending) -> Iterator[Fix]:
    """Where a second loop takes up the counter of the wide one, it can do all of a row."""
    match, stride = mending.case.match, mending.hypothesis.term("stride")
    loop = next(reversed(match.access.context.loops), None) if match else None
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
