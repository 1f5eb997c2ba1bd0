"""Splits a statement or a branch in two, so that a barrier for all threads fits between."""

import re
from collections.abc import Iterator, Sequence

from sanitize_runner.diagnosis import races
from sanitize_runner.fixes.accesses import zero_of
from sanitize_runner.fixes.barriers import overwrites_data
from sanitize_runner.fixes.convergence import convergence_for
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.statements import Statement, indent_of, styled
from sanitize_runner.fixes.written import grouped
from sanitize_runner.replay.events import Step
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span

_DECLARATION = re.compile(r"(?:const )?((?!auto|static|constexpr|__shared__)[\w: ]+) (\w+) ?= ?")
_MAY_CHANGE = forms.Assign | forms.Call | forms.Index | forms.Unknown
_MAY_LEAVE = forms.Jump | forms.Unread | forms.Unknown


def _place(mending: Mending) -> races.Place:
    hypothesis = mending.hypothesis
    places = races.places_for(mending.case)
    return next(p for p in places if (p.reason, p.at) == (hypothesis.reason, hypothesis.fix_at))


def _reached_by_all(mending: Mending, path: Sequence[Step]) -> Statement | None:
    """The last statement of the path, if others can be put before it."""
    threads, span, parent = convergence_for(mending), path[-1].statement.span, path[-2].statement
    is_braced = isinstance(parent, forms.Block) and parent.span.text.startswith("{")
    is_reached = threads and is_braced and threads.all_pass(path[-1].statement)
    return Statement(span) if is_reached else None


def _branch_around(path: Sequence[Step]) -> forms.If | None:
    """The `if` with no `else` whose block ends the path."""
    branch = path[-2].statement if len(path) > 2 else None
    if not isinstance(branch, forms.If) or branch.otherwise:
        return None
    head = branch.span._replace(end=branch.condition.span.start).text
    return branch if re.fullmatch(r"if ?\(", head) else None


def split_the_statement(mending: Mending) -> Iterator[Fix]:
    """As in `s[t] += s[t - d]`: all threads read before any of them writes."""
    path, barrier = _place(mending).path, mending.hypothesis.details["barrier"]
    statement, block = path[-1].statement, path[-2].statement
    update = statement.expression if isinstance(statement, forms.Evaluate) else None
    if not isinstance(update, forms.Assign) or update.span in (
        update.target.span,
        update.value.span,
    ):
        return
    target, value = update.target.span.text, update.value.span.text
    value = f"{target} {update.operator} {grouped(value)}" if update.operator else value
    start = _reached_by_all(mending, path)
    is_alone = isinstance(block, forms.Block) and len(block.statements) == 1
    if not start and is_alone and (branch := _branch_around(path[:-1])):
        if any(isinstance(each, _MAY_CHANGE) for each in forms.walk(branch.condition)):
            return
        start, test = _reached_by_all(mending, path[:-2]), branch.condition.span.text
        value = f"{grouped(test) if '?' in test else test} ? {value} : {_zero(mending, statement)}"
    if start and not any(isinstance(each, forms.Assign) for each in forms.walk(update.target)):
        name = next(mending.unused_names("next", update.span))
        edits = [start.preceded_by(each) for each in (f"auto {name} = {value};", f"{barrier};")]
        edits.append(Edit(update.span, f"{target} = {name}"))
        yield Fix(f"Read first, and write `{target}` after a `{barrier}`.", edits)


def _zero(mending: Mending, statement: forms.Statement) -> str:
    accesses = (each for pair in races.racing_pairs(mending.case) for each in pair)
    own = next(each for each in accesses if statement.span.covers_all(each.span))
    return zero_of(own.pointer.target)


def split_the_branch(mending: Mending) -> Iterator[Fix]:
    """Its test is made once, as the first half may change what that goes by."""
    place, barrier = _place(mending), mending.hypothesis.details["barrier"]
    branch, block = _branch_around(place.path), place.path[-1].statement
    start = _reached_by_all(mending, place.path[:-1]) if branch else None
    if not (branch and start and place.after and place.before and isinstance(block, forms.Block)):
        return
    first_half = block.statements[: block.statements.index(place.before.statement)]
    may_leave = any(isinstance(each, _MAY_LEAVE) for each in forms.walk(first_half))
    cut = mending.after(place.after, "")
    if not cut or may_leave or place.before.guards != place.path[-1].guards:
        return
    rest = block.span._replace(start=cut.span.end)
    declared = (each for each in first_half if isinstance(each, forms.Variable))
    edits = [e for v in declared if _is_named(v, rest) for e in _hoisted(mending, v, start)]
    name, test = next(mending.unused_names("active", block.span)), branch.condition.span
    lines = (styled(each, test.source) for each in ("}", f"{barrier};", f"if ({name}) {{"))
    edits += [
        start.preceded_by(f"const bool {name} = {test.text};"),
        Edit(test, name),
        Edit(cut.span, "".join(f"\n{indent_of(branch.span)}{each}" for each in lines)),
    ]
    yield Fix(f"Split the branch round a `{barrier}`.", edits, not overwrites_data(mending))


def _is_named(variable: forms.Variable, span: Span) -> bool:
    return re.search(rf"(?<![\w.]){variable.name}\b", span.text) is not None


def _hoisted(mending: Mending, variable: forms.Variable, branch: Statement) -> list[Edit | None]:
    """Declared before the branch, where it must hide no other variable."""
    statement, function = mending.statement(variable.span), mending.function_of(variable.span)
    found = _DECLARATION.match(statement.span.text) if statement else None
    if not (statement and function and found and variable.value):
        return [None]
    value, whole = variable.value.span, function.span
    outside = whole._replace(end=variable.span.start), whole._replace(start=branch.span.end)
    is_all = found.end() + len(value.text) + 1 == len(statement.span.text)
    if not is_all or any(_is_named(variable, each) for each in outside):
        return [None]
    head = statement.span._replace(end=value.start)
    return [branch.preceded_by(f"{found[1]} {found[2]};"), Edit(head, f"{found[2]} = ")]
