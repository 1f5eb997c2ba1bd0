"""The parts of an access's index, and the ways to do without the access for some threads."""

import re
from collections.abc import Iterator, Sequence

from sanitize_runner.fixes.convergence import is_teamwork
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.written import Written
from sanitize_runner.replay.events import Access
from sanitize_runner.replay.matching import ON_CHIP
from sanitize_runner.replay.memory import Type
from sanitize_runner.replay.statements import differs_by_thread
from sanitize_runner.replay.terms import COMPARISONS, REAL, Term
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span

_NO_SUM = re.compile(r"(?i:min|max)\w* ?\(|[*/&^]=|atomicAnd")
_MOVES_0 = re.compile(r"\b_*(?:exp|pow|log|cos|r?sqrt)(?:2|10|h)?f? ?\(")
_KEEP_A_ZERO = {"+", "*", "cast", "variable", "parameter", "load", "unknown"}


def indices_of(mending: Mending, access: Access | None = None) -> list[Written]:
    """What is added to its array or pointer, the last first: `j` and `i` for `v[i][j]`."""
    access, program = access or mending.overrun.match.access, mending.case.program
    node, written = mending.expression_at(access.span), list[forms.Expression]()
    while node:
        match node:
            case forms.Index(array=node, index=index):
                written += filter(None, [index])
            case forms.Binary(operator="+", left=node, right=index):
                written.append(index)
            case forms.Member(owner=node) | forms.Unary(operand=node):
                pass
            case _:
                break
    terms, offset = list[Term](), access.pointer.offset
    while offset.operator == "+" and not offset.span:
        offset, step = offset.operands
        terms += step.operands[:1] if step.operator == "*" else []
    if not written:  # through a reference, which was indexed where it was bound
        return [*filter(None, (mending.written(each) for each in terms if each.operator == "+"))]
    return [Written(term, each, program) for term, each in zip(terms, written, strict=False)]


def index_parts(mending: Mending) -> list[Written]:
    """Those that differ by thread, innermost first, and through the variables that hold them."""

    def within(written: Written) -> Iterator[Written]:
        for part in (each for each in written.parts() if each.term.varies):
            inner = part.definition
            if inner and "Idx" not in inner.text and inner.operands:
                yield from within(inner)
            yield part

    return [part for index in indices_of(mending) for part in within(index)]


def statement_of(mending: Mending) -> forms.Statement:
    return mending.overrun.match.access.context.path[-1].statement


def is_written(mending: Mending) -> bool:
    span = mending.overrun.match.access.span
    return any(each.span == span and each.kind != "read" for each in mending.overrun.run.accesses)


def can_be_skipped(mending: Mending) -> bool:
    """As with `v[i] = 0` or `sum += v[i]`, where skipping it leaves out just that item."""
    statement = statement_of(mending)
    assign = statement.expression if isinstance(statement, forms.Evaluate) else None
    return is_written(mending) or (isinstance(assign, forms.Assign) and assign.operator == "+")


def is_only_summed(mending: Mending) -> bool:
    """Nothing compares, multiplies up or transforms the kernel's data, so 0 changes no result."""
    run = mending.overrun.run
    terms = [each.value for each in run.accesses if isinstance(each.value, Term)]
    terms += (guard for each in run.accesses for guard in each.context.guards)
    functions = {run.function, *(mending.function_of(each.span) for each in run.events)}

    def is_harmful(term: Term) -> bool:
        is_a_call = (
            term.operator == "unknown" and term.name.endswith(")") and "shfl" not in term.name
        )
        is_shifted = term.operator == "+" and any(each.value for each in term.operands)
        tested = term.operands[:1] if term.operator == "?" else term.operands
        is_other = is_a_call or is_shifted or term.operator not in _KEEP_A_ZERO
        return is_other and any(each.loads for each in tested)

    is_spelled = any(each and _NO_SUM.search(each.span.text) for each in functions)
    # What a loop sums up has lost its terms, so there the code itself must tell.
    loops = {loop for each in run.accesses for loop in each.context.loops}
    is_spelled |= any(_MOVES_0.search(each.span.text) for each in loops)
    return not is_spelled and not any(is_harmful(part) for term in terms for part in term.walk())


def skipped(mending: Mending, within: str, *, follows: bool = False) -> Iterator[Fix]:
    statement = mending.statement(mending.overrun.match.access.span)
    is_plain = isinstance(statement_of(mending), forms.Evaluate)
    if statement and is_plain and not is_teamwork(statement.span, mending.case.program):
        yield Fix(f"Skip the access unless `{within}`.", [statement.only_if(within)], follows)


def zeroed(
    mending: Mending, within: str, span: Span | None = None, *, follows: bool = False
) -> Iterator[Fix]:
    """The read, or the value at `span` that holds it."""
    access = mending.overrun.match.access
    if is_written(mending):
        return
    zero = "0" if span else zero_of(access.pointer.target)
    span = span or access.span
    value = value_of(statement_of(mending))
    opening, closing = ("", "") if value and value.span == span else ("(", ")")
    edits = [Edit.before(span, f"{opening}{within} ? "), Edit.after(span, f" : {zero}{closing}")]
    yield Fix(f"Use 0 for `{span.text}` unless `{within}`.", edits, follows)


def zero_of(type: Type) -> str:
    """As the other arm of a `?:`, where a half and an `int` would each convert to the other."""
    is_a_class = type.kind == "struct" or (type.width == REAL and type.size == 2)
    return f"{type.name}{{}}" if is_a_class else "0"


def value_of(statement: forms.Statement) -> forms.Expression | None:
    """What it assigns."""
    node = statement.expression if isinstance(statement, forms.Evaluate) else statement
    return node.value if isinstance(node, forms.Variable | forms.Assign) else None


def left_early(
    mending: Mending, variables: Sequence[Term | None], beyond: str, *, follows: bool = False
) -> Iterator[Fix]:
    """As soon as the variables have their values; but no thread may leave others waiting."""
    held = [each for each in variables if each and each.operator == "variable"]
    spans = [each.span for each in held if each.span]
    if not spans or len(spans) < len(variables):
        return
    last = max(spans, key=lambda span: span.end)
    function, statement = mending.function_of(last), mending.statement(last)
    loops = [each for each in forms.walk(function) if isinstance(each, forms.Loop)][::-1]
    turns = {t.span for each in held for t in each.inputs if t.operator == "turn"}
    stepping = next((each for each in loops if each.span in turns), None)
    around = next((each for each in loops if each.body.span.covers_all(last)), None)
    if not (function and statement):
        return
    body = stepping.body if stepping and not stepping.span.covers_all(last) else None
    if isinstance(body, forms.Block):
        first = next((mending.statement(each.span) for each in body.statements), None)
        left, edit = body.span, first.preceded_by(f"if ({beyond}) break;") if first else None
    elif around and around.step:
        left, edit = around.span, statement.followed_by(f"if ({beyond}) continue;")
    elif not around and function is mending.overrun.run.function:
        left, edit = function.span, statement.followed_by(f"if ({beyond}) return;")
    else:
        return
    left = left._replace(start=max(left.start, last.end))
    is_spared = not follows or spares_other_work(mending, left, held)
    if is_spared and not is_teamwork(around.span if around else left, mending.case.program):
        yield Fix(f"Leave out the items with `{beyond}`.", [edit], follows)


def spares_other_work(mending: Mending, span: Span, items: Sequence[Term]) -> bool:
    """What the thread would do in the span is all for these items, and has no guard of its own."""
    access, run = mending.overrun.match.access, mending.overrun.run
    inside = (a for a in run.accesses if any(map(span.covers_all, a.context.stack)))

    def is_other_work(other: Access) -> bool:
        offset, guards = (
            other.pointer.offset,
            set(other.context.guards) - set(access.context.guards),
        )
        tests = (t for each in guards for t in each.walk() if t.operator in COMPARISONS)
        has_a_limit = any(side in items for test in tests for side in test.operands)
        is_by_thread = differs_by_thread(offset) and not offset.loads
        is_anothers = is_by_thread and not any(each in offset.walk() for each in items)
        return is_anothers or (has_a_limit and other.kind != "read")

    return not any(is_other_work(a) for a in inside if a.pointer.region.space not in ON_CHIP)


def less_one(indices: list[Written], *, follows: bool = False) -> Iterator[Fix]:
    if indices:
        edits = [each.replaced_by(each.less(1)) for each in indices]
        yield Fix(f"Subtract 1 from `{indices[0].text}`.", edits, follows)
