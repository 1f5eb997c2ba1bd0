"""Adds the free that is missing."""

import re
from collections.abc import Iterator

from sanitize_runner.diagnosis.leaks import returns_before_the_free
from sanitize_runner.fixes.calls import call_that_frees, calls_with, checked_like
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.replay.events import Allocate, Free, HostCall
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span


def add_a_free(mending: Mending) -> Iterator[Fix]:
    call, whole = mending.case.host.call, mending.case.whole_host
    is_plain = isinstance(call, Allocate) and call.name.startswith("cuda")
    made = whole.twin_of(call) if isinstance(call, Allocate) and is_plain else None
    if not (made and whole.saw_every_free):
        return
    free = next((each for each in whole.all(Free) if each.pointer.region is made.region), None)
    if fix := _before_it_is_replaced(mending, made):
        yield fix
    elif not free:
        yield next(_beside_the_others(mending, made), None) or _at_the_end(mending, made)
    elif len(free.context.loops) < len(made.context.loops):
        yield _in_each_turn(mending, made, free)
    else:
        yield from _before_early_returns(mending, free)


def _freeing(mending: Mending, made: Allocate, model: HostCall, at: Span) -> tuple[str, str] | None:
    """The buffer's name there, and the statement that frees it."""
    name = mending.names(at, [model]).pointer_to(made.region)
    function = mending.function_of(at)
    if not (name and function):
        return None
    # The host's own reads of pinned or managed memory leave no trace in the replay.
    is_used_later = _is_named_in(name, function.span._replace(start=at.end))
    if is_used_later or re.search(rf"\bstatic\b[^;(]*\b{re.escape(name)}\b", function.span.text):
        return None
    last_word = re.split(r"\W", name)[-1]
    is_const = re.search(rf"const \w+ ?\*[\w ]*\b{last_word};", at.source.text)
    call = f"{call_that_frees(made.region.space)}({'(void*)' * bool(is_const)}{name})"
    return name, checked_like(mending, model, call)


def _before_it_is_replaced(mending: Mending, made: Allocate) -> Fix | None:
    """At `current = next`, where that is the only copy that either pointer ever gets."""
    function, name = mending.function_of(made.span), made.region.name
    assigns = (n for n in forms.walk(function) if isinstance(n, forms.Assign) and not n.operator)
    copies = [
        each
        for each in assigns
        if isinstance(each.target, forms.Name) and isinstance(each.value, forms.Name)
        if name in (each.target.name, each.value.name) and each.span.start > made.span.start
    ]
    if len(copies) != 1 or not function:
        return None
    (copy,), allocations = copies, mending.case.whole_host.all(Allocate)
    holder, statement = copy.target.span.text, mending.statement(copy.span)
    owners = {a.region.name for a in allocations if function.span.covers_all(a.span)}
    handed_on = rf"= *{holder}\b|(?:swap|_back|Free\w*) ?\([^;]*\b{holder}\b"
    is_kept = re.search(handed_on, function.span._replace(end=copy.span.start).text)
    if not statement or is_kept or not {holder, copy.value.span.text} <= owners:
        return None
    code = checked_like(mending, made, f"{call_that_frees(made.region.space)}({holder})")
    return Fix(f"Free `{holder}` before it is replaced.", [statement.preceded_by(code)])


def _is_named_in(name: str, span: Span) -> bool:
    return re.search(rf"(?<![\w.>])(?<!cudaFree\(){re.escape(name)}\b", span.text) is not None


def _branches_of(call: HostCall) -> set[forms.Statement]:
    steps = (each.statement for each in call.context.path)
    return {s for s in steps if isinstance(s, forms.If | forms.Loop) and not _is_a_check(s, call)}


def _is_a_check(statement: forms.If | forms.Loop, call: HostCall) -> bool:
    return statement.condition is not None and statement.condition.span.covers_all(call.span)


def _beside_the_others(mending: Mending, made: Allocate) -> Iterator[Fix]:
    calls = mending.case.whole_host.all(HostCall)
    last_use = calls.index([made, *calls_with(mending, made.region)][-1])
    for model in calls[:last_use:-1]:
        is_apt = model.name.startswith("cudaFree") and _branches_of(model) == _branches_of(made)
        statement = mending.statement(model.span) if is_apt else None
        found = _freeing(mending, made, model, statement.span) if statement else None
        if found and statement and not statement.is_bare:
            yield Fix(f"Free `{found[0]}`.", [statement.followed_by(found[1])])


def _at_the_end(mending: Mending, made: Allocate) -> Fix:
    """Of the innermost block that holds the buffer and all its uses."""
    uses = [made, *(c for c in calls_with(mending, made.region) if not isinstance(c, Free))]
    for step in reversed(made.context.path):
        block = step.statement
        is_braced = isinstance(block, forms.Block) and block.span.text.startswith("{")
        holds_all = all(any(s.statement is block for s in each.context.path) for each in uses)
        found = _freeing(mending, made, made, block.span.tail) if is_braced and holds_all else None
        if not (found and isinstance(block, forms.Block)):
            continue
        (name, code), last = found, block.statements[-1]
        if not isinstance(last, forms.Jump):
            return Fix(f"Free `{name}`.", [mending.after(last, code)])
        if not _is_named_in(name, last.span) and (statement := mending.statement(last.span)):
            return Fix(f"Free `{name}`.", [statement.preceded_by(code)])
    return Fix("", [None])


def _in_each_turn(mending: Mending, made: Allocate, free: Free) -> Fix:
    """A loop allocates it again and again, and only the last is freed."""
    added, statement = _at_the_end(mending, made), mending.statement(free.span)
    edits = [*added.edits, statement.removed() if statement else None]
    return Fix(f"Free `{free.arguments[0].span.text}` in each turn of the loop.", edits)


def _before_early_returns(mending: Mending, free: Free) -> Iterator[Fix]:
    if not (statement := mending.statement(free.span)):
        return
    edits: list[Edit | None] = []
    for each in filter(None, map(mending.statement, returns_before_the_free(mending.case))):
        braced = each.replaced_by(f"{statement.span.text} {each.span.text}")
        is_used = _is_named_in(free.arguments[0].span.text, each.span)
        edits.append(None if is_used else each.preceded_by(statement.span.text) or braced)
    if edits:
        yield Fix(f"Free `{free.arguments[0].span.text}` before returning early too.", edits)
