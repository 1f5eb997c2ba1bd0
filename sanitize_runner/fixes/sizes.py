"""Gives an allocation or a launch's shared memory the size that the kernel needs."""

from collections.abc import Iterator

from sanitize_runner.fixes import accesses
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.needs import needs_more_room
from sanitize_runner.fixes.stretching import footprints_of, rounded_up, stretched
from sanitize_runner.fixes.written import Written, grouped
from sanitize_runner.replay.events import Transfer
from sanitize_runner.replay.linear import Sums
from sanitize_runner.replay.terms import Valuation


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


def round_up(mending: Mending) -> Iterator[Fix]:
    division, size = mending.written(mending.hypothesis.term("size")), _size(mending)
    if division and division.operands and size:
        edit = division.replaced_by(rounded_up(division))
        fix = _with_its_copies(mending, "Round the size up.", size, edit)
        yield fix.provided(accesses.is_written(mending))  # an input would lack the added value


def enlarge(mending: Mending) -> Iterator[Fix]:
    overrun, size = mending.overrun, _size(mending)
    had, now = overrun.size, size.value(mending.values) if size else None
    if not (size and had and now and overrun.footprint.end):
        return
    furthest = max(footprints_of(mending), key=lambda each: each.end or 0)
    end = furthest.end or 0
    # The code at hand may give only a factor of the whole size.
    wanted = {n * now // had for n in (end, end + -end % furthest.item) if not n * now % had}
    element = _element_type(mending) if overrun.is_dynamic_shared and now == had else None
    edits = [
        (size, _as_its_copy(mending, size, end) if now == had else None),
        (size, stretched(mending, size, wanted, element=element)),
        *((place, stretched(mending, place, n)) for place, n in _counts_in(mending, size, wanted)),
    ]
    fixes = [
        _with_its_copies(mending, f"Make room for `{_after(place, edit)}`.", place, edit)
        for place, edit in edits
        if edit
    ]
    for fix in sorted(fixes, key=lambda each: not each.follows)[:1]:
        yield fix.provided(needs_more_room(mending))


def _as_its_copy(mending: Mending, size: Written, needed: int) -> Edit | None:
    """The host may have a name for the right size already, in a copy of the whole buffer."""
    copies = mending.overrun.host_data.copies_of(needed)
    codes = (mending.names(size.span, [each]).of(each.size) for each in copies if each.size)
    name = next((each for each in codes if each and each.isidentifier()), None)
    return size.replaced_by(name) if name else None


def _counts_in(
    mending: Mending, size: Written, wanted: set[int]
) -> Iterator[tuple[Written, set[int]]]:
    """The definitions of its variables that the launch does not go by, and what each must be."""
    run, values, now = mending.overrun.run, mending.values, size.value(mending.values) or 1
    launched = (*run.arguments, *run.grid_size, *run.block_size)
    trusted = {term for each in launched for term in each.walk()}
    for part in size.parts():
        inner = part.definition
        # What the program reads in, or gets from a call, is not ours to replace.
        if inner and inner.variable not in trusted and inner.term.bare.operator != "unknown":
            counts = {(part.value(values) or 0) * each // now for each in wanted}
            yield inner, {each for each in counts if size.value(values, part, each) in wanted}


def size_by_the_data(mending: Mending) -> Iterator[Fix]:
    limit, count, size = (*map(mending.hypothesis.term, ("limit", "count")), _size(mending))
    code = mending.names(size.span).of(limit) if size and limit else None
    for part in size.parts() if size and code else ():
        if size and code and count and part.term.bare is count.bare and not part.operands:
            summary = f"Size it by `{code}`, not `{part.text}`."
            yield _with_its_copies(mending, summary, size, part.replaced_by(code))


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
