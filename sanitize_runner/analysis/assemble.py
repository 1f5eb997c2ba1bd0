"""A diagnosed fault -> a Finding that holds all that any format needs."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import islice
from typing import Any

from sanitize_runner.aggregate.sites import error_of
from sanitize_runner.analysis import circumstances, titles
from sanitize_runner.analysis.finding_notes import notes_on
from sanitize_runner.analysis.occurrences import severity_of
from sanitize_runner.diagnosis import diagnose
from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.culprit import replayed_line
from sanitize_runner.diagnosis.explanation import Explanation
from sanitize_runner.faults.enclosing_test import name_of_test
from sanitize_runner.faults.grouping import Fault
from sanitize_runner.faults.own_frames import OwnFrames
from sanitize_runner.model.circumstances import Buffer
from sanitize_runner.model.consequences import merged_consequences
from sanitize_runner.model.coverage import digest
from sanitize_runner.model.findings import (
    Accesses,
    BlockHits,
    Consequence,
    Finding,
    RaceSide,
    StackFrame,
)
from sanitize_runner.model.location import Location
from sanitize_runner.model.occurrences import MAX_OWN_FRAMES
from sanitize_runner.model.patches import Patch
from sanitize_runner.model.records import Frame, Stack
from sanitize_runner.model.report import Run
from sanitize_runner.model.vocabulary import Index3

_MAX_SAMPLES = 2
_MAX_LIBRARY_FRAMES = 24
_MAX_RACE_SIDES = 6
_MAX_BLOCKS = 8
#: With these, the nearest allocation is not the buffer that the code meant.
_POINTER_CAUSES = {"null-pointer", "host-pointer", "wild-pointer", "use-after-free"}


def finding_of(case: Case, ids: list[str], runs: Mapping[str, Run]) -> Finding:
    fault, message, stacks = case.fault, case.message, case.stacks
    explanation, error = diagnose(case), error_of(message)
    buffer = circumstances.buffer_of(case, explanation.culprit)
    allocated_at, freed_at = _lifetime(case, explanation, buffer)
    seen_in = [runs[name] for name in fault.runs if name in runs]
    ranks = {each.rank for site in fault.sites for each in site.reporters}
    tests = {name_of_test(stacks.named(site.message.host_stack)) for site in fault.sites}
    hits, location = _hits(fault), _location(fault.where, stacks)
    if fault.where and (span := replayed_line(case)):
        location = stacks.tree.location_in(span.source, span.line, fault.where.function)
    patch, alternatives = _patches(case, explanation)
    return Finding(
        id=ids[0],
        aliases=ids[1:],
        kind=message.kind,
        severity="error" if "error" in map(severity_of, fault.sites) else "warning",
        title=titles.title(case, explanation.diagnosis),
        count=fault.count,
        count_is_lower_bound=any(run.unprinted_errors for run in seen_in),
        location=location,
        diagnosis=explanation.diagnosis,
        after_earlier_fault=all(site.after_earlier_fault for site in fault.sites),
        allocated_at=allocated_at,
        freed_at=freed_at,
        launched_at=circumstances.launched_at(case),
        consequences=_consequences(fault, stacks),
        notes=list(notes_on(case)),
        kernel=stacks.kernel(message),
        api=message.api,
        error=error.name if error else message.error,
        code=message.code,
        accesses=_accesses(case, explanation),
        hits=hits,
        hits_are_sample=bool(hits) and fault.count > sum(len(each.threads) for each in hits),
        race=_race_sides(fault, stacks),
        device_stack=_stack(message.device_stack, stacks.own(message.device_stack), stacks),
        host_stack=_stack(message.host_stack, case.callers, stacks),
        samples=list(dict.fromkeys([fault.lead.sample, fault.sites[-1].sample]))[:_MAX_SAMPLES],
        runs=fault.runs,
        ranks=sorted(rank for rank in ranks | {run.rank for run in seen_in} if rank is not None),
        tests=sorted(filter(None, tests | {run.test for run in seen_in})),
        buffer=buffer,
        launch=circumstances.launch_of(case.measured),
        values=circumstances.values_of(case.measured),
        root=digest([ascii(explanation.root)]) if explanation.root else None,
        patch=patch,
        alternatives=alternatives,
    )


def _patches(case: Case, explanation: Explanation) -> tuple[Patch | None, list[Patch]]:
    if not any(each.fix_at for each in explanation.hypotheses):
        return None, []
    from sanitize_runner.fixes import patches_for  # slow to import

    return patches_for(case, explanation)


def _location(frame: Frame | None, stacks: OwnFrames) -> Location | None:
    if not frame or not (frame.file or frame.function):
        return None
    return stacks.tree.location(frame.file, frame.line, frame.function)


def _lifetime(
    case: Case, explanation: Explanation, reported: Buffer | None
) -> tuple[Location | None, Location | None]:
    """Where the buffer was allocated, and where it was freed."""
    stacks, message = case.stacks, case.message
    if other := _location(next(iter(stacks.own(message.other_stack)), None), stacks):
        return (None, other) if message.flaw == "used-after-free" else (other, None)
    if reported and reported.life:
        life = {event.what: event.location for event in reported.life}
        return life["allocated"], life.get("freed")
    buffer, landing = explanation.culprit, explanation.landing
    allocated_by = buffer.allocated_by if buffer else ()
    if not buffer and landing and landing.allocation:
        allocated_by = case.allocators.get(landing.allocation, ())
    allocated_at = circumstances.telling_place(case, allocated_by, case.allocators.values())
    freed = buffer.freed_at if buffer else None
    return allocated_at, freed and stacks.tree.location_in(freed.source, freed.line)


def _consequences(fault: Fault, stacks: OwnFrames) -> list[Consequence]:
    consequences = []
    for follower in (each for site in fault.sites for each in site.followers.values()):
        message = follower.message
        caller = next(iter(stacks.own_callers(message)), None) if message.api else None
        place = _location(caller, stacks)
        consequences.append(
            Consequence(
                kind=message.kind,
                title="Buffers reported as leaked"
                if message.kind == "leak"
                else titles.what_happened(message),
                count=follower.count,
                code=message.code,
                location=place and place.model_copy(update={"source": None}),
            )
        )
    return merged_consequences(consequences)


def _accesses(case: Case, explanation: Explanation) -> Accesses | None:
    message, landing = case.message, explanation.landing
    if not landing:
        return None
    offsets: dict[str, Any] = {}
    is_measured = explanation.culprit and explanation.culprit.measured
    if landing.allocation and (is_measured or explanation.diagnosis.cause not in _POINTER_CAUSES):
        start, size = landing.allocation
        offsets = {
            "buffer_size": size,
            "lowest_offset": landing.lowest - start,
            "highest_offset": landing.highest - start,
            "offsets": [address - start for address in landing.sample],
        }
    return Accesses(
        space=message.space,
        access=message.access,
        size=message.size,
        first_address=hex(landing.lowest),
        thread_step=case.fault.evidence.step,
        **offsets,
    )


def _hits(fault: Fault) -> list[BlockHits]:
    threads: dict[Index3, list[Index3]] = defaultdict(list)
    for block, thread, _, _ in fault.evidence.hits:
        if block and thread:
            threads[block].append(thread)
    return [
        BlockHits(block=block, threads=sorted(set(threads[block])))
        for block in sorted(threads)[:_MAX_BLOCKS]
    ]


def _race_sides(fault: Fault, stacks: OwnFrames) -> list[RaceSide]:
    sides: dict[tuple[str, object], RaceSide] = {}
    for side in (each for site in fault.sites for each in site.message.race):
        key = side.access, side.frame.line or side.frame.pc
        if key not in sides and (place := _location(stacks.named((side.frame,))[0], stacks)):
            sides[key] = RaceSide(access=side.access, location=place, thread=side.thread)
    return list(islice(sides.values(), _MAX_RACE_SIDES))


def _stack(printed: Stack, own: Stack, stacks: OwnFrames) -> list[StackFrame]:
    room = {"own": MAX_OWN_FRAMES, "library": _MAX_LIBRARY_FRAMES}
    frames = []
    for frame in stacks.named(printed):
        is_own = frame in own
        whose = "own" if is_own else "library"
        room[whose] -= 1
        if room[whose] >= 0:
            function, file, line, module, *_ = frame
            frames.append(
                StackFrame(function=function, file=file, line=line, module=module, own=is_own)
            )
    return frames
