"""Adds a guard for the threads that have no element, or corrects one."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from sanitize_runner.diagnosis import index, tracing
from sanitize_runner.fixes import accesses, losses
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.written import Written
from sanitize_runner.replay.footprint import Axis, Footprint
from sanitize_runner.replay.terms import Term


class _Limit(NamedTuple):
    variable: Term | None
    code: str
    length: str


def add(mending: Mending) -> Iterator[Fix]:
    rooms = [(a, room) for a, room in _rooms(mending) if a.is_open and a.count != room]
    limits = [limit for axis, room in rooms if (limit := _limit(mending, axis, room))]
    if not limits or len(limits) < len(rooms):
        return
    within = " && ".join(f"{each.code} < {each.length}" for each in limits)
    beyond = " || ".join(f"{each.code} >= {each.length}" for each in limits)
    leaving = accesses.left_early(mending, [each.variable for each in limits], beyond, follows=True)
    if accesses.can_be_skipped(mending):
        others = accesses.skipped(mending, within, follows=True)
    else:
        others = accesses.zeroed(mending, within, follows=accesses.is_only_summed(mending))
    drops_items = any(
        losses.counts_from_1(mending, axis) or _is_launched_for_more(mending, axis, room)
        for axis, room in rooms
    )
    yield from (each.provided(not drops_items) for each in islice(chain(leaving, others), 1))


def _is_launched_for_more(mending: Mending, axis: Axis, room: int) -> bool:
    """The grid is cut to a count that the buffer has no room for, so either may be wrong."""
    grid = axis.blocks.walk() if axis.blocks and axis.kinds == {"block", "thread"} else ()
    division = next((each for each in grid if each.operator == "/"), None)
    count = mending.values(tracing.first_of(division.operands[0])) if division else None
    is_by_items = division and mending.values(division.operands[1]) == (axis.spare or 0) + 1
    return bool(is_by_items) and 0 < room < (count or 0) < (axis.count or 0)


def require_both(mending: Mending) -> Iterator[Fix]:
    if test := mending.written(mending.hypothesis.term("test")):
        sign = "&&" if test.sign == "||" else "||"
        yield Fix(f"Write `{sign}` for `{test.sign}`.", [test.with_sign(sign)])


def limit_both_ends(mending: Mending) -> Iterator[Fix]:
    """Of every dimension: a column below 0 lands in the row before, where no tool sees it."""
    edits = []
    for term, subject in index.open_below(mending.overrun):
        test = mending.written(term)
        part = next((p for p in test.operands if p.term is subject), None) if test else None
        if not (test and part):
            return
        holds_within = (test.sign[0] == "<") == (part is test.operands[0])
        lead = f"{part.text} >= 0 && " if holds_within else f"{part.text} < 0 || "
        edits.append(Edit.before(test.span, lead))
    follows = _is_over_a_window(mending) and not _has_another_way(mending)
    yield Fix("Test the lower end too.", edits, follows)


def _is_over_a_window(mending: Mending) -> bool:
    """The guard is there for its edges. A plain `i - 1` may instead be a slip of its own."""
    subject = mending.hypothesis.term("index")
    return subject is not None and {"turn"} < {t.operator for t in subject.inputs if t.varies}


def _has_another_way(mending: Mending) -> bool:
    """What is read in the item's place beyond the upper end, such as the last, suits no other."""
    overrun, test = mending.overrun, mending.hypothesis.term("test")
    own = set(overrun.match.access.context.guards)
    alike = overrun.run.accesses_to(overrun.match.region)
    others = (guard for each in alike for guard in set(each.context.guards) - own)
    return any(term is test for guard in others for term in guard.walk())


def _rooms(mending: Mending) -> Iterator[tuple[Axis, int]]:
    """How many values each dimension has room for: up to the next one's step, or to the end."""
    overrun = mending.overrun
    axes = overrun.footprint.axes
    for axis, end in zip(axes, [*(each.stride for each in axes[1:]), overrun.size], strict=True):
        yield axis, (end or 0) // axis.stride


def _limit(mending: Mending, axis: Axis, room: int) -> _Limit | None:
    overrun, sums = mending.overrun, mending.overrun.footprint.sums
    variable = overrun.name_of(axis)
    parts = (p for p in accesses.index_parts(mending) if sums(p.term).varying == axis.subject)
    code = variable.name if variable else next((each.text for each in parts), None)
    count = axis.count
    if count and overrun.footprint.is_one_tile:  # it is the whole index that must be tested
        variable, code = None, next((each.text for each in accesses.indices_of(mending)), None)
        count += (overrun.footprint.constant or 0) // axis.stride
    at = variable.span if variable and variable.span else overrun.match.access.span
    # Of several values that are equal, the length is the one that the grid was cut to.
    in_the_grid = [each for each in axis.blocks.walk() if each.span] if axis.blocks else []
    passed = [each for each in overrun.run.arguments if each.bare in in_the_grid]
    if not room:
        length = mending.names(at).of(passed[0]) if len(passed) == 1 else None
    elif (count or room) < room:
        length = None
    else:
        # Where the kernel is told no length, only one that is fixed can be written out.
        is_fixed = overrun.size_term and overrun.size_term.value and not passed
        lengths = mending.spellings(room, at, [*passed, *in_the_grid])
        length = next(lengths, str(room) if is_fixed else None)
    return _Limit(variable, code, length) if code and length else None


def make_exclusive(mending: Mending) -> Iterator[Fix]:
    details, term = mending.hypothesis.details, mending.hypothesis.term("test")
    if not (term and (test := mending.written(term))):
        return
    overruns = list(losses.overrun_along(mending, term))
    starts = (losses.counts_from_1(mending, a, f.access.pointer.region) for f, a in overruns)
    from_1 = overruns if all(starts) else []
    # Where the code counts from 1, the test may be right and the index lack its `- 1`.
    parts = [_part_for(mending, *each) for each in from_1]
    yield from accesses.less_one([*filter(None, parts)] if all(parts) else [])
    is_meant = losses.has_a_ghost_border(mending) or losses.limits_another_output(mending, term)
    follows = not (from_1 or is_meant)
    summary = f"Write `{details['meant']}` for `{details['written']}`."
    yield Fix(summary, [test.with_sign(str(details["meant"]))], follows)


def _part_for(mending: Mending, footprint: Footprint, axis: Axis) -> Written | None:
    parts = (p for index in accesses.indices_of(mending, footprint.access) for p in index.parts())
    return next((p for p in parts if footprint.sums(p.term).varying == axis.subject), None)


def lower_the_clamp(mending: Mending) -> Iterator[Fix]:
    limit, clamp = mending.hypothesis.term("limit"), mending.hypothesis.term("clamp")
    argument = mending.written_at(mending.hypothesis.fix_at, limit)
    places: list[Written] = [argument] if argument else []
    if clamp and clamp.span == mending.hypothesis.fix_at and (written := mending.written(clamp)):
        # `i >= n ? n : i` already tests for the right thing.
        uses = (each for each in written.parts() if each.term is limit)
        places = [each for each in uses if each.parent and each.parent.sign not in (">=", "<")]
    if places and mending.values(limit):  # with 0 for its arm, it wraps round
        edits = [each.replaced_by(each.less(1)) for each in places]
        is_from_1 = clamp is not None and _is_held_at_1(clamp)
        follows = not (is_from_1 or losses.is_a_table_of_offsets(mending))
        yield Fix(f"Limit the index to `{places[0].less(1)}`.", edits, follows)


def _is_held_at_1(clamp: Term) -> bool:
    arms = (each.bare for each in clamp.operands[-2:] if clamp.operator in ("min", "max", "?"))
    return any(each.value == 1 or _is_held_at_1(each) for each in arms)


def use_the_other_limit(mending: Mending) -> Iterator[Fix]:
    test, other = mending.written(mending.hypothesis.term("test")), mending.hypothesis.term("other")
    if not (test and other and (name := mending.names(test.span).of(other))):
        return
    # As in `x < h && y < w`: with one of them mended, the other still leaves items out.
    bounds = (b for b in mending.overrun.footprint.bounds if b.limit.bare is other.bare)
    tests = filter(None, (mending.written(each.test) for each in bounds))
    theirs = [side for each in tests for side in each.operands if not side.term.varies]
    for limit in (each for each in test.operands if not each.term.varies):
        edit = limit.replaced_by(name)
        yield Fix(f"Test against `{name}`, not `{limit.text}`.", [edit], not theirs)
        if len(theirs) == 1:
            edits = [edit, theirs[0].replaced_by(limit.text)]
            yield Fix(f"Exchange `{name}` and `{limit.text}` in the guard.", edits)
