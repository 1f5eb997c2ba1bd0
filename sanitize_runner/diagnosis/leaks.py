"""Whether a leak is the source's own doing, or may only follow from an early end."""

from collections.abc import Iterator

from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import Hypothesis, suppose
from sanitize_runner.model.names import base_name
from sanitize_runner.model.wording import listed
from sanitize_runner.replay.events import Allocate, Free


def never_freed(case: Case) -> Iterator[Hypothesis]:
    message = case.message
    reason = "leaked-handle" if message.problem else "leak"
    reason = "forgotten-free" if is_forgotten(case) else reason
    # Where a helper allocates, it is the caller that tells which buffer is meant.
    paths = (case.stacks.own_callers(site.message) for site in case.fault.sites)
    callers = {(base_name(f.file), f.line) for path in paths for f in path[1:2] if f.file}
    places = [f"{file}:{line}" for file, line in sorted(callers, key=str)[:5]]
    yield suppose(
        "device-heap-leak" if message.flaw == "on-the-device-heap" else reason,
        "certain",
        case.own_line,
        total=sum(site.bytes_in_all for site in case.fault.sites) or None,
        count=case.fault.count,
        callers=listed(places) if places else None,
        handle=message.problem,
    )


def is_forgotten(case: Case) -> bool:
    """The program frees its other buffers, and none of its frees can be of this one."""
    if not (isinstance(call := case.host.call, Allocate) and call.name.startswith("cuda")):
        return False
    whole = case.whole_host
    made, freed = whole.twin_of(call), [f.pointer for f in whole.all(Free) if f.name != "free"]
    if not (made and freed and whole.saw_every_free):
        return False
    # One turn of a loop cannot show which of two swapped buffers a free is of, so names count too.
    names = {step.name for pointer in freed for step in pointer.trail[-1:]}
    is_told = all(each.region.space not in ("unknown", "null") for each in freed)
    return (
        is_told
        and made.region.name not in names
        and all(p.region is not made.region for p in freed)
    )
