"""Keeps one access within its buffer. What should happen at the edge is as a rule a choice."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.written import Written, grouped, nodes_at
from sanitize_runner.replay.events import Access, Barrier
from sanitize_runner.replay.terms import COMPARISONS, Term
from sanitize_runner.sources import forms

_TEAMWORK = re.compile(r"__shfl|_sync\b|__sync|cub::|cg::|cooperative_groups|wmma::")


def indices_of(mending: Mending, access: Access) -> list[Written]:
    """What is added to its array or pointer, the last first: `j` and `i` for `v[i][j]`."""
    program, written = mending.case.program, list[forms.Expression]()
    node = next(iter(nodes_at(access.span, forms.Expression, program)), None)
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
    return [Written(term, each, program) for term, each in zip(terms, written, strict=False)]


def index_of(mending: Mending) -> Written | None:
    return next(iter(indices_of(mending, mending.overrun.match.access)), None)


def index_parts(mending: Mending) -> list[Written]:
    indices = indices_of(mending, mending.overrun.match.access)
    return [part for each in indices for part in each.parts() if part.term.varies]


def skipped(mending: Mending, condition: str, *, follows: bool = False) -> Iterator[Fix]:
    access = mending.overrun.match.access
    statement = mending.statement(access.span)
    if statement and isinstance(access.context.path[-1].statement, forms.Evaluate):
        yield Fix(f"Skip the access unless `{condition}`.", [statement.only_if(condition)], follows)


def left_early(mending: Mending, variables: list[Term | None], beyond: str) -> Fix | None:
    """Right after the variables are declared; but no thread may leave others waiting for it."""
    run, spans = (
        mending.overrun.run,
        [each.span for each in variables if each and each.operator == "variable" and each.span],
    )
    last = max(spans, key=lambda span: span.end) if len(spans) == len(variables) else None
    function = mending.function_of(last) if last else None
    if not (last and function and (statement := mending.statement(last))):
        return None
    around = (n for n in forms.walk(function) if isinstance(n, forms.Loop))
    loop = next((each for each in [*around][::-1] if each.body.span.covers_all(last)), None)
    left = loop.span if loop else function.span
    inside = [e for e in run.events if any(map(left.covers_all, e.context.stack))]
    texts = {
        left,
        *(f.span for e in inside if (f := mending.function_of(e.span)) != function and f),
    }
    is_awaited = any(isinstance(each, Barrier) for each in inside)
    is_awaited |= any(_TEAMWORK.search(each.text) for each in texts)
    if is_awaited or (not loop.step if loop else function is not run.function):
        return None
    edit = statement.followed_by(f"if ({beyond}) {'continue' if loop else 'return'};")
    return Fix(f"Leave out the items with `{beyond}`.", [edit])


def zeroed(mending: Mending, condition: str, *, follows: bool = False) -> Iterator[Fix]:
    access = mending.overrun.match.access
    span, type = access.span, access.pointer.target
    if access.kind == "read" and not is_written(mending):
        zero = f"{type.name}{{}}" if type.kind == "struct" else "0"
        is_whole = span.source.text[: span.start].rstrip()[-2:] in (" =", "]=")
        is_whole &= span.source.text[span.end :].lstrip()[:1] == ";"
        before, after = f"{condition} ? ", f" : {zero}"
        before, after = (before, after) if is_whole else (f"({before}", f"{after})")
        edits = [Edit.before(span, before), Edit.after(span, after)]
        yield Fix(f"Use 0 for `{span.text}` unless `{condition}`.", edits, follows)


def is_written(mending: Mending) -> bool:
    span = mending.overrun.match.access.span
    return any(each.span == span and each.kind != "read" for each in mending.overrun.run.accesses)


def can_be_skipped(mending: Mending) -> bool:
    """As with `v[i] = 0` or `sum += v[i]`, where skipping it leaves out just that item."""
    statement = mending.overrun.match.access.context.path[-1].statement
    assign = statement.expression if isinstance(statement, forms.Evaluate) else None
    return is_written(mending) or (isinstance(assign, forms.Assign) and assign.operator == "+")


def is_only_summed(mending: Mending) -> bool:
    """Nothing compares, divides by or transforms the kernel's data, so a 0 changes no result."""
    accesses = mending.overrun.run.accesses
    terms = [each.value for each in accesses if isinstance(each.value, Term)]
    terms += (guard for each in accesses for guard in each.context.guards)
    harmless = {"+", "*", "cast", "variable", "parameter", "load", "unknown"}

    def is_harmful(term: Term) -> bool:
        is_a_call = term.operator == "unknown" and term.name.endswith(")")
        tested = term.operands[:1] if term.operator == "?" else term.operands
        return (is_a_call or term.operator not in harmless) and any(t.loads for t in tested)

    return not any(is_harmful(part) for term in terms for part in term.walk())


def past_the_end(mending: Mending) -> Iterator[Fix]:
    index, edge = index_of(mending), _edge(mending)
    if index and not mending.overrun.footprint.axes:
        yield _less_one([index], follows=True)
        return
    if edge and _is_a_further_item(mending):
        part, length = edge
        within, is_plain = f"{part.text} < {length}", can_be_skipped(mending)
        if leaving := left_early(mending, [part.term], f"{part.text} >= {length}"):
            yield leaving
            return
        if is_plain or is_only_summed(mending):
            yield from (skipped if is_plain else zeroed)(mending, within, follows=True)
            return
    yield from _stopped_earlier(mending)
    if edge:
        part, length = edge
        yield from _avoided(mending, part, f"{part.text} < {length}", f"{part.text} >= {length}")
        yield _clamped(*edge)
    overrun = mending.overrun
    alike = {a.span for a in overrun.run.accesses if a.pointer.region is overrun.match.region}
    if index and mending.hypothesis.reason == "one-too-far" and len(alike) == 1:
        yield _less_one([edge[0] if edge else index], follows=False)


def _avoided(mending: Mending, part: Written, within: str, beyond: str) -> Iterator[Fix]:
    """Without the item, or with 0 for it."""
    leaving = left_early(mending, [part.term], beyond)
    yield from [replace(leaving, follows=False)] if leaving else skipped(mending, within)
    yield from zeroed(mending, within)


def _is_a_further_item(mending: Mending) -> bool:
    """The thread works on several items, and the guard is for the first. A neighbour is none."""
    run, axes = mending.overrun.run, mending.overrun.footprint.axes
    threads = mending.values(run.block_size[0]) or 0
    steps = (f for axis in axes for a, f in axis.subject.parts if a.term is run.block[0])
    is_spread = any(0 < threads < step for step in steps)
    is_a_group = any(axis.bound and axis.bound.is_rounded for axis in axes)
    return mending.hypothesis.reason == "guard-too-short" and (is_spread or is_a_group)


def _clamped(part: Written, length: str) -> Fix:
    edit = part.replaced_by(f"{part.text} < {length} ? {part.text} : {length} - 1")
    return Fix(f"Clamp `{part.text}` to the last item.", [edit], follows=False)


def _edge(mending: Mending) -> tuple[Written, str] | None:
    return next(filter(None, (_length_for(mending, each) for each in index_parts(mending))), None)


def _length_for(mending: Mending, part: Written) -> tuple[Written, str] | None:
    """If the access is within its buffer just when this part is below some length."""
    overrun, sums = mending.overrun, mending.overrun.footprint.sums
    own, whole = sums(part.term).factors, sums(overrun.match.access.pointer.offset).factors
    steps = {whole.get(atom, 0) // factor for atom, factor in own.items() if atom.term.varies}
    step, value = max(steps, default=0), overrun.match.at_fault(part.term)
    if len(steps) != 1 or step <= 0 or not overrun.size or (value or 0) < overrun.size // step:
        return None
    limits = [bound.limit for bound in overrun.footprint.bounds]
    length = next(mending.spellings(overrun.size // step, part.span, limits), None)
    return (part, length) if length else None


def _stopped_earlier(mending: Mending) -> Iterator[Fix]:
    overrun = mending.overrun
    axis = next((each for each in overrun.footprint.axes[::-1] if each.bound), None)
    test = mending.written(axis.bound.test) if axis and axis.bound else None
    if not (axis and test and test.sign in COMPARISONS and overrun.excess):
        return
    for limit in (each for each in test.operands if not each.term.varies):
        code = limit.less(-(-overrun.excess // axis.stride))
        yield Fix(f"Stop at `{code}`.", [limit.replaced_by(code)], follows=False)


def _less_one(indices: list[Written], *, follows: bool) -> Fix:
    edits = [each.replaced_by(each.less(1)) for each in indices]
    return Fix(f"Subtract 1 from `{indices[0].text}`.", edits, follows)


def before_the_start(mending: Mending) -> Iterator[Fix]:
    at_fault = mending.overrun.match.at_fault.unwrapped()
    part = next((p for p in index_parts(mending) if (at_fault(p.term) or 0) < 0), None)
    if not part:
        return
    sides = [part.text if part.term.width.is_signed else f"(int){grouped(part.text)}", "0"]
    sides = [each.text for each in part.operands] if part.sign == "-" else sides
    within = " >= ".join(sides)
    yield from _avoided(mending, part, within, " < ".join(sides))
    clamp = part.replaced_by(f"{within} ? {part.text} : 0")
    yield Fix(f"Clamp `{part.text}` to 0.", [clamp], follows=False)


def _data_in_the_index(mending: Mending) -> Written | None:
    name = mending.hypothesis.details.get("data")
    parts = index_parts(mending)
    return next((p for p in parts if [each.name for each in p.term.loads] == [name]), None)


def skip_the_marker(mending: Mending) -> Iterator[Fix]:
    data, marker = _data_in_the_index(mending), mending.hypothesis.number("value")
    if data and marker is not None:
        tests = (">= 0", "< 0") if marker < 0 else (f"!= {marker}", f"== {marker}")
        yield from _avoided(mending, data, *(f"{data.text} {test}" for test in tests))


def count_from_0(mending: Mending) -> Iterator[Fix]:
    """At every access that indexes the buffer with data, as they all count alike."""
    overrun = mending.overrun
    alike = (a for a in overrun.run.accesses if a.pointer.region is overrun.match.region)
    indices = (i for each in alike for i in indices_of(mending, each) if i.term.loads)
    data = [next((p for p in each.parts() if p.term.loads), None) for each in indices]
    if data and all(data):
        yield _less_one([*filter(None, data)], follows=False)


def clamp_the_top(mending: Mending) -> Iterator[Fix]:
    if edge := _edge(mending):
        yield _clamped(*edge)
        yield from skipped(mending, f"{edge[0].text} < {edge[1]}")
