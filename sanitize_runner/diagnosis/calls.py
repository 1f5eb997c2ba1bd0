"""Explanations of a CUDA call that failed."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from sanitize_runner.aggregate.sites import error_of
from sanitize_runner.diagnosis import culprit, frees, pointer, tracing
from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import (
    Code,
    Culprit,
    Detail,
    Hypothesis,
    likely_if,
    suppose,
)
from sanitize_runner.model.measured import MeasuredCall
from sanitize_runner.model.vocabulary import Confidence
from sanitize_runner.replay.events import Allocate, Launch, Transfer
from sanitize_runner.replay.kernel import MAX_BLOCK
from sanitize_runner.replay.memory import Pointer
from sanitize_runner.replay.terms import Term, Valuation
from sanitize_runner.sources.forms import Span

_MAX_BLOCK_Z = 64
_MAX_GRID_YZ = 65_535
_DEFAULT_SHARED = 48 * 1024
_COPY_ERRORS = "InvalidValue InvalidMemcpyDirection InvalidPitchValue InvalidSymbol"
_COPIES = r"cu(?:da)?Mem(?:cpy|set)"
_value = Valuation()


class _End(NamedTuple):
    """One of the buffers of a copy."""

    buffer: Culprit
    #: From the pointer to the buffer's end.
    room: int | None
    is_freed: bool


def by_the_error(case: Case) -> Iterator[Hypothesis]:
    error = error_of(case.message)
    if not error:
        return
    if error.sticky and case.message.told_by == "openacc":
        function = case.fault.where.function if case.fault.where else None
        yield suppose(
            "failed-region", "possible", meaning=error.meaning, function=function and Code(function)
        )
    elif error.sticky:
        is_assert = case.is_error("Assert")
        reason = "earlier-assertion" if is_assert else "earlier-fault"
        yield suppose(reason, likely_if(is_assert), meaning=error.meaning)
    elif case.is_error("NoKernelImageForDevice InvalidDeviceFunction UnsupportedPtxVersion"):
        is_vague = case.is_error("InvalidDeviceFunction")
        yield suppose("wrong-architecture", "possible" if is_vague else "certain")
    elif case.is_error("MemoryAllocation"):
        call, measured = case.host.call, case.measured.call
        size = measured and measured.size
        size = size or (_value(call.region.size) if isinstance(call, Allocate) else None)
        yield suppose("out-of-memory", "certain", case.call_at, asked=size, advice=error.advice)
    else:
        causes = error.causes or None
        yield suppose(
            "failed-call", "possible", meaning=error.meaning, causes=causes, advice=error.advice
        )


def bad_launch(case: Case) -> Iterator[Hypothesis]:
    is_stated = case.is_error("InvalidConfiguration LaunchOutOfResources InvalidClusterSize")
    if not is_stated and not case.is_error("InvalidValue", r"cu(?:da)?Launch"):
        return
    measured, at = case.measured.launch, case.call_at
    launch = case.host.call if isinstance(case.host.call, Launch) else None
    confidence: Confidence = "certain" if is_stated or measured else "likely"
    grid = _extents(measured.grid if measured else None, launch.grid if launch else None)
    block = _extents(measured.block if measured else None, launch.block if launch else None)
    shared = measured.shared_bytes if measured else _value(launch.shared_bytes if launch else None)
    if launch and math.prod(grid) <= MAX_BLOCK < math.prod(block) and _counts_blocks(launch, grid):
        places = dict(zip(("first_at", "second_at"), launch.shape_spans, strict=False))
        yield suppose("swapped-launch", confidence, at, threads=math.prod(block), **places)
    elif math.prod(block) > MAX_BLOCK or block[2] > _MAX_BLOCK_Z:
        place = _where_to_shorten(case, block, launch.block) if launch else at
        yield suppose("block-too-large", confidence, place, threads=math.prod(block))
    elif 0 in grid and launch:
        yield _empty_side(case, launch.grid[grid.index(0)], confidence)
    elif 0 in block and launch:
        yield _empty_side(case, launch.block[block.index(0)], confidence)
    elif 0 in grid + block:
        yield suppose("empty-launch", confidence, at, count="its count")
    elif max(grid[1:]) > _MAX_GRID_YZ:
        place = launch.grid[grid.index(max(grid[1:]), 1)].span if launch else None
        yield suppose("grid-too-tall", confidence, place or at, blocks=max(grid[1:]))
    elif shared and shared > _DEFAULT_SHARED:
        yield suppose("too-much-shared", confidence, at, asked=shared)
    elif case.is_error("LaunchOutOfResources"):
        yield suppose("too-many-registers", confidence, at)
    else:
        yield suppose("refused-launch", "certain" if is_stated else "likely", at)


def _counts_blocks(launch: Launch, grid: list[int]) -> bool:
    """The block's size is worked out as a grid's is: by dividing by the other's."""
    divisors = {tracing.divisor_of(each, _value) for each in launch.block[0].walk()}
    return grid[0] > 1 and grid[0] in divisors


def _where_to_shorten(case: Case, block: list[int], sides: tuple[Term, ...]) -> Span | None:
    """A side that is too long by itself; or else one that the launcher is not handed, but picks."""
    picked = (n for n, side in enumerate(sides) if block[n] > 1 and _is_its_own(side))
    side = sides[block.index(max(block)) if max(block) > MAX_BLOCK else next(picked, 0)]
    # Not as far back as the size of the problem, which is what it is.
    sizes = filter(None, (each.region.size for each in case.host.all(Allocate)))
    return tracing.made_at(side, side.span or case.call_at, case.program, sizes)


def _is_its_own(side: Term) -> bool:
    return all(each.operator != "parameter" for each in side.walk())


def _extents(measured: tuple[int, ...] | None, written: tuple[Term, ...] | None) -> list[int]:
    known = measured or [_value(each) for each in written or [None] * 3]
    return [1 if each is None else each for each in known]


def _empty_side(case: Case, blocks: Term, confidence: Confidence) -> Hypothesis:
    if (division := tracing.rounds_down(blocks)) and _value(division.operands[0]) != 0:
        return suppose("grid-rounds-to-0", confidence, division.span, grid=division)
    # The test for nothing to do goes right after the count is known.
    inside = (blocks.bare if tracing.is_quotient(blocks) else blocks).walk()
    count = next(
        (t for t in inside if t.operator in ("variable", "parameter") and not t.value), None
    )
    at = count.span if count and count.operator == "variable" else case.call_at
    return suppose("empty-launch", confidence, at, count=count or blocks)


def _ends(case: Case) -> list[_End]:
    call, measured = case.host.call, case.measured.call or MeasuredCall()
    traced: list[Pointer | None] = [None, None]
    if isinstance(call, Transfer):
        traced = [call.destination, call.source]
    ends = []
    for each, address in zip(traced, (measured.destination, measured.source), strict=True):
        buffer = culprit.of_a_pointer(case, each, address)
        if buffer and buffer.measured and address:
            ends.append(
                _End(buffer, buffer.measured.end - address, buffer.measured.freed_by is not None)
            )
        elif buffer and each:
            size, offset = _value(each.region.size), _value(each.offset)
            room = None if size is None or offset is None else size - offset
            ends.append(_End(buffer, room, bool(pointer.freed_at(case, each.region))))
    return ends


def _length(case: Case) -> int | None:
    call, measured = case.host.call, case.measured.call
    return (measured.size if measured else None) or (
        _value(call.size) if isinstance(call, Transfer) else None
    )


def _faulty_end(case: Case) -> _End | None:
    length = _length(case) or 0
    ends = [each for each in _ends(case) if each.buffer.space not in ("host", "null")]
    faulty = (e for e in ends if e.is_freed or (e.room is not None and e.room < length))
    return next(faulty, None)


def bad_copy(case: Case) -> Iterator[Hypothesis]:
    if not case.is_error(_COPY_ERRORS, _COPIES):
        return
    end, at, call = _faulty_end(case), case.call_at, case.host.call
    confidence: Confidence = "certain" if end and end.buffer.measured else "likely"
    if end and end.is_freed:
        yield pointer.used_after_free(case, confidence, end.buffer.freed_at)
    elif index := _offset_in_bytes(case):
        yield suppose("offset-in-bytes", likely_if(end), index.span, index=index)
    elif end:
        yield suppose("copy-too-long", confidence, at, length=_length(case), room=end.room)
    if failed := case.failed_allocation:
        yield suppose("copy-after-failure", "possible", api=Code(failed.api))
    if isinstance(call, Transfer) and call.source:
        direction = next(
            (a.span for a in call.arguments if a.span.text.startswith("cudaMemcpy")), None
        )
        sides = direction.text.removeprefix("cudaMemcpy").split("To") if direction else []
        for side, each in zip(sides, (call.source, call.destination), strict=False):
            if side == "Device" and each.region.space == "host":
                name = Code(case.host.name_of(each.region))
                yield suppose("copy-direction", "likely", at, host=name, direction=direction)
    if not case.failed_allocation:
        yield suppose("bad-copy", likely_if(not case.is_error("InvalidValue")), at)


def _offset_in_bytes(case: Case) -> Term | None:
    call = case.host.call
    ends = filter(None, [call.destination, call.source]) if isinstance(call, Transfer) else ()
    offsets = (each.offset for each in ends if each.region.space == "device")
    return next(filter(None, map(tracing.scaled_twice, offsets)), None)


def bad_pitch(case: Case) -> Iterator[Hypothesis]:
    """The source's pitch and the width stand side by side in `cudaMemcpy2D`."""
    call = case.host.call
    if not (
        case.is_error("InvalidPitchValue", "cudaMemcpy2D") and call and len(call.arguments) > 4
    ):
        return
    room, pitch, width = (
        _value(case.host.machine.number(call.arguments[n].value)) for n in (1, 3, 4)
    )
    if room and pitch and width and pitch < width and pitch <= room:
        first, second = (each.span for each in call.arguments[3:5])
        details: dict[str, Detail] = {
            "first_at": first,
            "second_at": second,
            "pitch": pitch,
            "width": width,
        }
        yield suppose("pitch-and-width", likely_if(width > room), first, **details)


def culprit_of(case: Case) -> Culprit | None:
    if frees.is_a_failed_free(case):
        return frees.freed(case)
    end = _faulty_end(case) if case.is_error(_COPY_ERRORS, _COPIES) else None
    return end.buffer if end else None
