"""Whether a buffer needs more room. If nothing does, it is the index that is wrong."""

from sanitize_runner.diagnosis import tracing, witnesses
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.stretching import footprints_of
from sanitize_runner.replay.matching import ON_CHIP


def needs_more_room(mending: Mending) -> bool:
    overrun, reason = mending.overrun, mending.hypothesis.reason
    if overrun.match.region.space in ON_CHIP:
        return _is_written_and_read(mending)
    if reason == "one-more-item":  # unless the kernels share the slip, and overrun their inputs
        return not any(p.overruns and p.footprint.access.kind == "read" for p in overrun.peers)
    size, footprint = overrun.size or 0, overrun.footprint
    ends = witnesses.ends_in_other_kernels(mending.case, overrun.match.region, size)
    needed = (footprint.end or 0) - footprint.spare_bytes
    reaches = (*ends, overrun.host_data.longest_array)
    if any(n and n >= needed > size for n in reaches) or overrun.host_data.is_copied_beyond:
        return True
    if reason == "slot-per-block":
        return not _is_one_for_each(mending)
    is_a_part = tracing.is_quotient(overrun.size_term)
    is_used_as_it_is = size in ends or overrun.host_data.is_copied_as_it_is
    return not (is_a_part or is_used_as_it_is or _is_one_for_each(mending))


def _is_written_and_read(mending: Mending) -> bool:
    """The part that would be added, on the chip, where no tool reports a cell that is unset."""
    footprints, own = footprints_of(mending), mending.overrun.footprint
    writes = [each.end for each in footprints if each.access.kind != "read"]
    reads = [each.end for each in footprints if each.access.kind != "write"]
    written = max(filter(None, writes), default=0)
    if own.access.kind == "read":
        return not writes or None in writes or (own.end or 0) <= written
    return not reads or any(end is None or 2 * end > written for end in reads)


def _is_one_for_each(mending: Mending) -> bool:
    """It has as many items as the launch has of something else, which another index counts."""
    overrun = mending.overrun
    counts = map(mending.values, (*overrun.run.arguments, *overrun.run.grid_size))
    is_rounded_down = overrun.size_term and any(map(tracing.rounds_down, overrun.size_term.walk()))
    return not is_rounded_down and (overrun.size or 0) // overrun.element in counts
