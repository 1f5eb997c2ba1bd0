"""Signs that holding an access back would lose work which the program means to do."""

from collections.abc import Iterator

from sanitize_runner.fixes.mending import Mending
from sanitize_runner.replay.footprint import Axis, Footprint
from sanitize_runner.replay.matching import ON_CHIP, size_of
from sanitize_runner.replay.memory import Region
from sanitize_runner.replay.state import ZERO
from sanitize_runner.replay.terms import REAL, Term, apply

_MAX_BORDER = 8


def lowest(footprint: Footprint) -> int | None:
    """The offset of the first byte, where the index counts down."""
    negated = footprint.highest(apply("-", ZERO, footprint.access.pointer.offset))
    return None if negated is None else -negated


def _start(footprint: Footprint) -> int:
    """The offset of the first item, where the index counts up and a guard may leave 0 out."""

    def leaves_out_0(axis: Axis) -> bool:
        at_0 = footprint.values.pinning(dict.fromkeys(axis.counters, 0))
        return any(at_0(each) == 0 for each in footprint.access.context.guards)

    return (footprint.constant or 0) + sum(a.stride for a in footprint.axes if leaves_out_0(a))


def counts_from_1(mending: Mending, axis: Axis, region: Region | None = None) -> bool:
    """Nothing goes to the buffer's first item, so the index may lack its `- 1`."""
    run, starts = mending.overrun.run, []
    for access in run.accesses_to(region or mending.overrun.match.region):
        starts.append(_start(Footprint(access, run, mending.values)))
        if starts[-1] < axis.stride:  # as a rule the first settles it, of what may be thousands
            return False
    return min(starts) <= _MAX_BORDER * axis.stride


def has_a_ghost_border(mending: Mending) -> bool:
    """Two dimensions run from 1 up to their counts, so `<=` is how this code writes a limit."""
    footprint = mending.overrun.footprint
    bounds = (each.bound for each in footprint.axes if each.bound and each.bound.is_inclusive)
    indices = (side for each in bounds for side in each.test.operands if side.varies)
    return sum(footprint.sums(each).constant == 1 for each in indices) > 1


def limits_another_output(mending: Mending, limit: Term) -> bool:
    """The test or the count is just right for another buffer, all of which is written."""
    return any(
        footprint.access.kind != "read"
        and footprint.access.pointer.region.space not in ON_CHIP
        and any(a.bound and limit in a.bound.test.walk() for a in footprint.axes)
        and footprint.fills(size)
        and _start(footprint) == 0
        for footprint, size in mending.overrun.peers
    )


def is_a_table_of_offsets(mending: Mending) -> bool:
    """What is read tells where to go or when to stop, and such a table has one entry more."""
    access, run = mending.overrun.match.access, mending.overrun.run
    guards = (guard for each in run.accesses for guard in each.context.guards)
    loops = (g for g in guards if any(each.operator == "turn" for each in g.inputs))
    read = access.value
    return isinstance(read, Term) and read.width != REAL and any(read in g.walk() for g in loops)


def overrun_along(mending: Mending, test: Term) -> Iterator[tuple[Footprint, Axis]]:
    """The accesses that go past their buffers, each with its dimension that the test limits."""
    run = mending.overrun.run
    for footprint in (Footprint(each, run, mending.values) for each in run.accesses):
        size = size_of(footprint.access.pointer.region, run, mending.values)
        if size and (footprint.end or 0) > size:
            yield from ((footprint, a) for a in footprint.axes if a.bound and a.bound.test is test)
