"""For an access that steps over an end of its buffer. What is meant there is as a rule a choice."""

from collections.abc import Iterator
from typing import NamedTuple

from sanitize_runner.diagnosis import tracing
from sanitize_runner.fixes import accesses, losses, sizes
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.written import Written, grouped
from sanitize_runner.replay.bounds import Bound
from sanitize_runner.replay.matching import ON_CHIP
from sanitize_runner.replay.terms import COMPARISONS, Term
from sanitize_runner.sources import forms

_MAX_BORDER = 8


class _Edge(NamedTuple):
    """The variable that holds a part of the index, and the tests for that being good and bad."""

    variable: Term
    within: str
    beyond: str

    @classmethod
    def below(cls, part: Written, length: str) -> "_Edge":
        return cls(part.holder, f"{part.text} < {length}", f"{part.text} >= {length}")


def past_the_end(mending: Mending) -> Iterator[Fix]:
    overrun, indices = mending.overrun, accesses.indices_of(mending)
    if not overrun.footprint.axes:
        yield from _from_the_end(mending, indices[:1])
        return
    found = _too_high(mending)
    edge = _Edge.below(*found) if found else None
    fixes = (
        _for_no_item(mending, found[0], edge)
        if found and edge and _is_a_further_item(mending)
        else iter(())
    )
    if fix := next(fixes, None):
        yield fix
        return
    yield from _stopped_earlier(mending)
    if found and edge and _is_beside_the_access(mending, found[0]):
        part, length = found
        yield from _avoided(mending, edge)
        yield _clamped(part, f"{edge.within} ? {part.text} : {length} - 1")
        yield _wrapped(part, f"{grouped(part.text)} % {grouped(length)}")
    alike = {each.span for each in overrun.run.accesses_to(overrun.match.region)}
    if mending.hypothesis.reason == "one-too-far" and len(alike) == 1:
        yield from accesses.less_one([found[0]] if found else indices[:1])


def _is_beside_the_access(mending: Mending, part: Written) -> bool:
    """The names of a helper that works out the index mean nothing where it is called."""
    return mending.function_of(part.span) is mending.function_of(mending.overrun.match.access.span)


def _from_the_end(mending: Mending, indices: list[Written]) -> Iterator[Fix]:
    """One fixed index, or one that counts down from there."""
    overrun = mending.overrun
    if not any(each.term.varies for each in indices):
        # `v[n]` is as often a total or a last offset, for which the buffer lacks its room.
        yield from accesses.less_one(indices)
        yield from (each.provided(False) for each in sizes.enlarge(mending))
        return
    (index,), first = indices, losses.lowest(overrun.footprint)
    start = mending.written(index.term)
    if index.term.operator == "variable" and not index.definition:  # a loop's counter
        yield from accesses.less_one(indices if first else [])
        yield from accesses.less_one([start] if start else [])
    else:
        # Beside `v[i]`, `v[n - i]` may be a mirror image in which 0 is its own partner.
        alike = overrun.run.accesses_to(overrun.match.region)
        is_a_mirror = len({a.span for a in alike}) > 1 and all(a.kind == "read" for a in alike)
        yield from accesses.less_one([start or index], follows=bool(first) and not is_a_mirror)


def start_one_lower(mending: Mending) -> Iterator[Fix]:
    if start := mending.written(mending.hypothesis.term("counter")):
        yield from accesses.less_one([start], follows=True)


def before_the_start(mending: Mending) -> Iterator[Fix]:
    at_fault = mending.overrun.match.at_fault.unwrapped()
    part = next((p for p in accesses.index_parts(mending) if (at_fault(p.term) or 0) < 0), None)
    if not part:
        yield from _before_the_first_row(mending)
        return
    sides = [part.text if part.term.width.is_signed else f"(int){grouped(part.text)}", "0"]
    sides = [each.text for each in part.operands] if part.sign == "-" else sides
    edge = _Edge(part.holder, " >= ".join(sides), " < ".join(sides))
    is_named = part.variable and not part.parent and part.variable.width.is_signed
    name = part.holder.name
    if _is_beside_the_access(mending, part):
        yield from _avoided(
            mending, _Edge(part.holder, f"{name} >= 0", f"{name} < 0") if is_named else edge
        )
    yield _clamped(part, f"{edge.within} ? {part.text} : 0")
    if length := _length_for(mending, part):
        yield _wrapped(part, f"({part.text} + {length}) % {grouped(length)}")


def _before_the_first_row(mending: Mending) -> Iterator[Fix]:
    """As with `above = row - width`, where it is the pointer that has stepped back."""
    footprint = mending.overrun.footprint
    for axis in (each for each in footprint.axes if each.stride == -(footprint.constant or 0)):
        if row := mending.overrun.name_of(axis):
            yield from _avoided(mending, _Edge(row, f"{row.name} > 0", f"{row.name} == 0"))


def at_the_top(mending: Mending) -> Iterator[Fix]:
    if found := _too_high(mending):
        edge, (part, length) = _Edge.below(*found), found
        yield _clamped(part, f"{edge.within} ? {part.text} : {length} - 1")
        if _is_beside_the_access(mending, part):
            yield from accesses.skipped(mending, edge.within)


def at_a_marker(mending: Mending) -> Iterator[Fix]:
    name, marker = mending.hypothesis.details.get("data"), mending.hypothesis.number("value")
    data = next((p for p in accesses.index_parts(mending) if p.term.bare.name == name), None)
    if not data or marker is None:
        return
    names = mending.names(mending.overrun.match.access.span)
    if code := data.text if _is_beside_the_access(mending, data) else names.of(data.term):
        within, beyond = (">= 0", "< 0") if marker < 0 else (f"!= {marker}", f"== {marker}")
        yield from _avoided(mending, _Edge(data.holder, f"{code} {within}", f"{code} {beyond}"))


def count_from_0(mending: Mending) -> Iterator[Fix]:
    """At every access that indexes the buffer with data, as they all count alike."""
    overrun = mending.overrun
    alike = overrun.run.accesses_to(overrun.match.region)
    indices = (i for each in alike for i in accesses.indices_of(mending, each) if i.term.loads)
    data = [_datum_in(mending, each) for each in indices]
    if all(data):
        yield from accesses.less_one([*filter(None, data)])


def _datum_in(mending: Mending, index: Written) -> Written | None:
    """Before it is scaled, even where a variable holds the whole index."""
    part = next(each for each in index.parts() if each.term.loads)
    summed = mending.overrun.footprint.sums(part.term).parts
    if [(atom.term.operator, by) for atom, by in summed if atom.term.loads] == [("load", 1)]:
        return part
    return _datum_in(mending, part.definition) if part.definition else None


def read_as_unsigned(mending: Mending) -> Iterator[Fix]:
    read, at = mending.hypothesis.span("data"), mending.hypothesis.fix_at
    bytes_ = (each.span for each in accesses.index_parts(mending) if each.term.width.bits == 8)
    if byte := read if at == read else next(bytes_, None):
        # Bytes that are signed on purpose may lack an offset, or hold a marker.
        reads = (each for each in mending.overrun.run.accesses if each.span == read)
        is_text = all(each.pointer.target.name == "char" for each in reads)
        edit = Edit.before(byte, "(unsigned char)")
        yield Fix(f"Read `{byte.text}` as unsigned.", [edit], is_text)


def _too_high(mending: Mending) -> tuple[Written, str] | None:
    """The innermost part that has run past its length, with that length."""
    overrun = mending.overrun
    for part in accesses.index_parts(mending):
        reached = (overrun.match.at_fault(part.term) or 0) + 1
        is_over = reached * _step_of(mending, part) > (overrun.size or 0)
        if is_over and (length := _length_for(mending, part)):
            return part, length
    return None


def _step_of(mending: Mending, part: Written) -> int:
    """The bytes by which the access moves as the part grows by 1; 0 where it has no one step."""
    sums, offset = mending.overrun.footprint.sums, mending.overrun.match.access.pointer.offset
    own, whole = sums(part.term).varying.factors, sums(offset).factors
    steps = {whole.get(atom, 0) // factor for atom, factor in own.items()}
    return steps.pop() if len(steps) == 1 else 0


def _length_for(mending: Mending, part: Written) -> str | None:
    overrun, step = mending.overrun, _step_of(mending, part)
    if step <= 0 or not overrun.size:
        return None
    limits = [bound.limit for bound in overrun.footprint.bounds]
    return next(mending.spellings(overrun.size // step, part.span, limits), None)


def _is_a_further_item(mending: Mending) -> bool:
    """The thread works on several items, and the guard is for the first. A neighbour is none."""
    run, axes = mending.overrun.run, mending.overrun.footprint.axes
    threads = mending.values(run.block_size[0]) or 0
    steps = (f for axis in axes for a, f in axis.subject.parts if a.term is run.block[0])
    is_spread = any(0 < threads < step for step in steps)
    is_a_group = any(axis.bound and axis.bound.is_rounded for axis in axes)
    return mending.hypothesis.reason == "guard-too-short" and (is_spread or is_a_group)


def _for_no_item(mending: Mending, part: Written, edge: _Edge) -> Iterator[Fix]:
    yield from accesses.left_early(mending, [edge.variable], edge.beyond, follows=True)
    statement = accesses.statement_of(mending).span
    if accesses.can_be_skipped(mending) and accesses.spares_other_work(
        mending, statement, [part.term]
    ):
        yield from accesses.skipped(mending, edge.within, follows=True)
    elif accesses.is_only_summed(mending):
        yield from accesses.zeroed(mending, edge.within, follows=True)


def _avoided(mending: Mending, edge: _Edge) -> Iterator[Fix]:
    """Without the item, or with something in the place of what is not there."""
    span, statement = mending.overrun.match.access.span, accesses.statement_of(mending)
    if not _fills_a_tile(mending):  # no tool would report the cell that is left unset
        yield from accesses.skipped(mending, edge.within)
        yield from accesses.left_early(mending, [edge.variable], edge.beyond)
    if accesses.is_written(mending):
        return
    roots = statement.condition if isinstance(statement, forms.If) else accesses.value_of(statement)
    around = [n for n in forms.walk(roots) if n.span.covers_all(span) and n.span != span]
    tests = [n for n in around if isinstance(n, forms.Binary) and n.operator in COMPARISONS]
    if tests:
        # What is not there equals nothing, and is neither more nor less than anything.
        yield _decided(
            tests[-1], edge, holds=tests[-1].operator == "!=", is_whole=tests[-1] is roots
        )
    elif around and isinstance(statement, forms.If):
        for test in [n for n in around if getattr(n, "operator", "") not in ("&&", "||")][:1]:
            yield from (
                _decided(test, edge, holds=h, is_whole=test is roots) for h in (True, False)
            )
    elif around and sum(isinstance(each, forms.Index) for each in forms.walk(roots)) == 1:
        yield from accesses.zeroed(mending, edge.within, around[0].span)
    yield from accesses.zeroed(mending, edge.within)


def _fills_a_tile(mending: Mending) -> bool:
    statement, run = accesses.statement_of(mending), mending.overrun.run
    writes = (
        a for a in run.accesses if a.kind == "write" and a.context.path[-1].statement is statement
    )
    return not accesses.is_written(mending) and any(
        a.pointer.region.space in ON_CHIP for a in writes
    )


def _decided(
    test: forms.Expression | forms.Statement, edge: _Edge, *, holds: bool, is_whole: bool
) -> Fix:
    lead = f"{edge.beyond} || " if holds else f"{edge.within} && "
    opening, closing = ("", "") if is_whole else ("(", ")")
    edits = [Edit.before(test.span, opening + lead), Edit.after(test.span, closing)]
    summary = f"Take `{test.span.text}` as {str(holds).lower()} where `{edge.beyond}`."
    return Fix(summary, edits, follows=False)


def _clamped(part: Written, code: str) -> Fix:
    return Fix(f"Clamp `{part.text}` at the edge.", [part.replaced_by(code)], follows=False)


def _wrapped(part: Written, code: str) -> Fix:
    return Fix(f"Wrap `{part.text}` round the edge.", [part.replaced_by(code)], follows=False)


def _stopped_earlier(mending: Mending) -> Iterator[Fix]:
    overrun = mending.overrun
    axis = next((each for each in overrun.footprint.axes[::-1] if each.bound), None)
    items, rest = divmod(overrun.excess or 0, axis.stride) if axis else (0, 0)
    if axis and axis.bound and 0 < items <= _MAX_BORDER and not rest:
        for limit in _places_of_the_limit(mending, axis.bound):
            code = limit.less(items)
            yield Fix(f"Stop at `{code}`.", [limit.replaced_by(code)], follows=False)


def _places_of_the_limit(mending: Mending, bound: Bound) -> list[Written]:
    """In the test; but where that is of a loop that many kernels share, in this one's call."""
    test, passed = mending.written(bound.test), mending.overrun.arguments_in(bound.limit)
    if not test:
        return []
    if mending.function_of(test.span) is mending.function_of(
        mending.hypothesis.fix_at or test.span
    ):
        return [each for each in test.operands if not each.term.varies]
    counts = (each for each in passed if each.bare is bound.limit.bare)
    return [*filter(None, (mending.written_at(tracing.outermost_argument(c), c) for c in counts))]
