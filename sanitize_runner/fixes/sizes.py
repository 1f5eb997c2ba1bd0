"""Gives an allocation, an array or a launch's shared memory the size that the kernel needs."""

from collections.abc import Iterator
from typing import NamedTuple

from sanitize_runner.diagnosis import tracing
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.written import Written, grouped
from sanitize_runner.replay.events import Transfer
from sanitize_runner.replay.footprint import Footprint
from sanitize_runner.replay.linear import Sums
from sanitize_runner.replay.terms import REAL, Term, Valuation
from sanitize_runner.sources.macros import tokens_in

MAX_BLOCK = 1024
_MAX_HINTS = 24
_MAX_BORDER = 8


class _Hint(NamedTuple):
    code: str
    value: int


def _size(mending: Mending) -> Written | None:
    return mending.written_at(mending.overrun.size_at, mending.overrun.size_term)


def _element_type(mending: Mending) -> str:
    overrun = mending.overrun
    declared = overrun.match.region.element
    is_right = declared.size == overrun.element and not overrun.is_dynamic_shared
    return declared.name if is_right else overrun.match.access.pointer.target.name


def scale_to_bytes(mending: Mending) -> Iterator[Fix]:
    if size := _size(mending):
        unit = f"sizeof({_element_type(mending)})"
        count = size.text if size.sign == "*" else grouped(size.text)
        edit = size.replaced_by(f"{count} * {unit}")
        yield _with_its_copies(mending, f"Multiply the size by `{unit}`.", size, edit)


def use_the_elements_size(mending: Mending) -> Iterator[Fix]:
    sizeof, size = mending.hypothesis.term("sizeof"), _size(mending)
    if sizeof and sizeof.span and size:
        unit = f"sizeof({_element_type(mending)})"
        summary = f"Write `{unit}` for `{sizeof.span.text}`."
        yield _with_its_copies(mending, summary, size, Edit(sizeof.span, unit))


def enlarge(mending: Mending) -> Iterator[Fix]:
    overrun, size = mending.overrun, _size(mending)
    footprints = _footprints(mending)
    ends = [each.end or 0 for each in footprints]
    had, now = overrun.size, size and size.value(mending.values)
    if not (size and had and now and overrun.footprint.end):
        return
    furthest = footprints[ends.index(max(ends))]
    is_on_chip = overrun.is_dynamic_shared
    # Threads that a guard should have stopped are given no room.
    needed = {max(ends) + -max(ends) % furthest.item, max(ends)}
    wanted = {bytes * now // had for bytes in needed if not bytes * now % had}
    hints = _hints(mending, size, footprints)
    if is_on_chip and now == had:
        hints += [
            _Hint(f"{grouped(c)} * sizeof({_element_type(mending)})", v * overrun.element)
            for c, v in hints
            if not c.isdecimal()
        ]
    places = [(size, wanted), *_counts_in(mending, size, wanted)]
    edits = (
        (
            place,
            _stretched(
                mending,
                place,
                values,
                hints if place is size else _hints(mending, place, footprints),
            ),
        )
        for place, values in places
    )
    fixes = [
        _with_its_copies(mending, f"Make room for `{_after(place, edit)}`.", place, edit)
        for place, edit in edits
        if edit
    ]
    yield from sorted(fixes, key=lambda each: not each.follows)[:1]


def _counts_in(
    mending: Mending, size: Written, wanted: set[int]
) -> Iterator[tuple[Written, set[int]]]:
    """The definitions of its variables that the launch does not go by, and what each must be."""
    run, values, now = mending.overrun.run, mending.values, size.value(mending.values) or 1
    launched = (*run.arguments, *run.grid_size, *run.block_size)
    trusted = {term for each in launched for term in each.walk()}
    for part in size.parts():
        if (inner := part.definition) and inner.variable not in trusted:
            counts = {(part.value(values) or 0) * each // now for each in wanted}
            yield inner, {each for each in counts if size.value(values, part, each) in wanted}


def size_by_the_data(mending: Mending) -> Iterator[Fix]:
    limit, count, size = (*map(mending.hypothesis.term, ("limit", "count")), _size(mending))
    code = mending.names(size.span).of(limit) if size and limit else None
    for part in size.parts() if size and code else ():
        if size and code and count and part.term.bare is count.bare and not part.operands:
            summary = f"Size it by `{code}`, not `{part.text}`."
            yield _with_its_copies(mending, summary, size, part.replaced_by(code))


def enlarge_the_array(mending: Mending) -> Iterator[Fix]:
    """Each dimension on its own, or the rows of a tile would overlap."""
    overrun, footprints = mending.overrun, _footprints(mending)
    region = overrun.match.region
    cell = mending.names(overrun.match.access.context.stack[0]).cells.get(region.name)
    type, edits, follows = cell and cell.type, [], _is_all_read(footprints)
    while type and type.kind == "array" and type.element:
        length, step = mending.written(type.length), type.element.size
        tops = [f.highest(index) for f in footprints for index in _indices(f, step)]
        if not length:
            return
        needed = max((each or 0 for each in tops), default=0) + 1
        if needed > (length.value(mending.values) or needed):
            hints = _hints(mending, length, footprints, is_constant=True)
            edit = _stretched(mending, length, {needed}, hints)
            is_named = edit is not None and edit.text.isidentifier()
            if (
                cell
                and type is cell.type
                and type.element.kind != "array"
                and not is_named
                and _is_the_open_block(mending, needed)
            ):
                edit, needed = None, MAX_BLOCK  # another launch may have more threads
            edits.append(edit or length.replaced_by(str(needed)))
            follows &= not _steers_the_kernel(mending, length, edit)
        type = type.element
    if edits:
        yield Fix(f"Make `{region.name}` as large as the kernel takes it to be.", edits, follows)


def _is_the_open_block(mending: Mending, count: int) -> bool:
    """It is the size of the block, which the source leaves to the run."""
    threads = mending.overrun.run.block_size[0]
    return count == threads.value != threads.operands[0].value


def _indices(footprint: Footprint, step: int | None) -> list[Term]:
    products = (t for t in footprint.access.pointer.offset.walk() if t.operator == "*")
    scaled = (t.operands for t in products if not t.span and t.operands[1].operator == "sizeof")
    return [index for index, size in scaled if size.value == step]


def _steers_the_kernel(mending: Mending, length: Written, edit: Edit | None) -> bool:
    """Code that goes by the old length would still do so, unless only a halo is added to it."""
    run = mending.overrun.run
    functions = {run.function, *(mending.function_of(each.span) for each in run.events)}
    tokens = ((f.span.source, token) for f in functions if f for token in tokens_in(f.span))
    is_used = any(t.text == length.text and s.text[t.start - 1] != "[" for s, t in tokens)
    old = edit.span.text if edit else ""
    is_a_halo = edit is not None and edit.text.count(old) == 1 and "+" in edit.text
    return is_used and not is_a_halo


def _is_all_read(footprints: list[Footprint]) -> bool:
    """If nothing reads the part that is added, it is the index of the write that is wrong."""
    ends = {
        k: [f.end for f in footprints if (f.access.kind == "write") == k] for k in (True, False)
    }
    written, read = (max((end or 0 for end in ends[k]), default=0) for k in (True, False))
    return not ends[False] or None in ends[False] or 2 * read > written


def _footprints(mending: Mending) -> list[Footprint]:
    """Of all the kernel's accesses to the buffer."""
    overrun = mending.overrun
    region, is_dynamic = overrun.match.region, overrun.is_dynamic_shared
    return [
        Footprint(each, overrun.run, mending.values)
        for each in overrun.run.accesses
        if each.pointer.region is region
        or (is_dynamic and each.pointer.region.space == region.space)
    ]


def _hints(
    mending: Mending, size: Written, footprints: list[Footprint], *, is_constant: bool = False
) -> list[_Hint]:
    """The values that carry the accesses so far, as they can be spelled in the size."""
    run, names = mending.overrun.run, mending.names(size.span)
    terms: list[Term] = []
    for each in footprints:
        terms += (axis.bound.limit for axis in each.axes if axis.bound)
        counters = (counter for axis in each.axes for counter in axis.counters)
        terms += filter(None, map(run.extent_of, sorted(counters, key=repr)))
        terms += (t for t in each.access.pointer.offset.walk() if t.span and not t.varies)
    terms += [part for term in terms for part in term.walk() if part.operator == "passed"]
    usable = (t for t in dict.fromkeys(terms) if t.width != REAL and t.operator != "sizeof")
    known = ((names.of(t, is_constant=is_constant), mending.values(t)) for t in usable)
    hints = (_Hint(code, value) for code, value in known if code and value and value > 0)
    return sorted(dict.fromkeys(hints), key=lambda each: each.code.isdecimal())[:_MAX_HINTS]


def _stretched(
    mending: Mending, size: Written, wanted: set[int], hints: list[_Hint]
) -> Edit | None:
    """The plainest change to one part of the size with which it comes out right."""
    values = mending.values
    parts = [each for each in size.parts() if not each.is_a_size_of and each.value(values)]
    options = [(p, o) for p in parts for o in _options(p, p.value(values) or 0, hints)]
    fitting = (
        (rank, part, code)
        for part, (rank, code, value) in options
        if size.value(values, part, value) in wanted
    )
    best = min(fitting, key=lambda each: each[0], default=None)
    return best[1].replaced_by(best[2]) if best else None


def _options(part: Written, value: int, hints: list[_Hint]) -> Iterator[tuple[int, str, int]]:
    """How far-fetched each is, its code, and its value."""
    text = part.text
    for hint in hints:
        is_literal = hint.code.isdecimal()
        yield (
            1 + 5 * (is_literal and not text.isdecimal()) + len(hint.code) // 16,
            hint.code,
            hint.value,
        )
        yield 3 + is_literal, f"{text} + {hint.code}", value + hint.value
        yield 4 + is_literal, f"{text} + 2 * {grouped(hint.code)}", value + 2 * hint.value
        yield 4 + is_literal, f"{grouped(text)} * {grouped(hint.code)}", value * hint.value
    if tracing.rounds_down(part.term) and part.operands:
        yield 2, rounded_up(part), value + 1
    yield from ((2 + 3 * (n > 1), f"{text} + {n}", value + n) for n in range(1, _MAX_BORDER + 1))
    yield 5, f"2 * {grouped(text)}", 2 * value


def rounded_up(division: Written) -> str:
    dividend, step = division.operands[0], grouped(division.operands[1].text)
    count = dividend.text if dividend.sign == "*" else grouped(dividend.text)
    spare = int(step) - 1 if step.isdecimal() and step[0] != "0" else f"{step} - 1"
    return f"({count} + {spare}) / {step}"


def _after(size: Written, edit: Edit) -> str:
    text, span = size.span.source.text, size.span
    is_inside = span.covers_all(edit.span)
    return (
        text[span.start : edit.span.start] + edit.text + text[edit.span.end : span.end]
        if is_inside
        else edit.text
    )


def _with_its_copies(mending: Mending, summary: str, size: Written, edit: Edit | None) -> Fix:
    """A copy that keeps the old size would lose data, and no tool reports that."""
    edits, sums = [edit], Sums(Valuation())
    twin = mending.case.whole_twin_of(mending.overrun.match.region)
    if not (edit and twin and (old := twin.region.size)):
        return Fix(summary, edits, follows=mending.overrun.is_dynamic_shared)
    follows = True
    for copy in mending.case.whole_host.all(Transfer):
        ends = copy.regions
        if twin.region not in ends or not copy.size or sums(copy.size) != sums(old):
            continue
        if any(term.span and term.span.covers_all(edit.span) for term in copy.size.walk()):
            continue  # it takes its size from the code that is edited
        others = [each.size for each in ends if each is not twin.region and each.size]
        count = copy.size.span
        if count and count.text == size.text and sums(old) not in map(sums, others):
            edits.append(Edit(count, _after(size, edit)))
        else:
            follows = False
    return Fix(summary, edits, follows)
