"""A fault's culprit and measurements -> the buffer, the launch and the values of its finding."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress

from sanitize_runner.analysis.callers import telling_frame
from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import Culprit
from sanitize_runner.model.circumstances import (
    Buffer,
    BufferEvent,
    Launch,
    NamedValue,
    Neighbour,
    ThreadValues,
)
from sanitize_runner.model.location import Location
from sanitize_runner.model.measured import Measured, MeasuredBuffer
from sanitize_runner.model.records import Message, Stack
from sanitize_runner.model.values import Value

_NEIGHBOURS_ON_A_SIDE = 3
_MAX_WRITES = 8
_MAX_LOCALS = 64
_KINDS = {"shared": "shared", "dynamic-shared": "dynamic shared", "local": "local", "host": "host"}


def telling_place(case: Case, stack: Stack, others: Iterable[Stack]) -> Location | None:
    def with_lines(frames: Stack) -> Stack:
        return tuple(frame for frame in case.stacks.own(frames) if frame.line)

    frame = telling_frame(with_lines(stack), map(with_lines, others))
    return case.stacks.tree.location(frame.file, frame.line, frame.function) if frame else None


def launched_at(case: Case) -> Location | None:
    """Python's frames are in the log alone, and the recorder has no others to compare them with."""
    launch, callers = case.measured.launch, case.callers
    if case.message.told_by or not (case.message.device_stack or case.message.is_at_launch):
        return None
    if not any(frame.line for frame in callers) and launch:
        callers = _callers_of_a_launch(case, launch.stack) or callers
    others = [_callers_of_a_launch(case, stack) for stack in case.measured.launch_stacks]
    frame = next(iter(callers), None)
    if frame == case.fault.where or case.torch_operation:
        return None
    frame = telling_frame(callers, others) if frame and frame.line else frame
    return case.stacks.tree.location(frame.file, frame.line, frame.function) if frame else None


def _callers_of_a_launch(case: Case, stack: Stack) -> Stack:
    return case.stacks.own_callers(Message("notice", "", host_stack=stack, is_at_launch=True))


def buffer_of(case: Case, culprit: Culprit | None) -> Buffer | None:
    if not culprit:
        return None
    measured = culprit.measured
    is_dynamic = culprit.space == "dynamic-shared"
    return Buffer(
        name=culprit.host_name or culprit.name,
        passed_as=culprit.name if culprit.host_name and case.message.device_stack else None,
        kind=measured.kind if measured and not is_dynamic else _KINDS.get(culprit.space),
        size=culprit.size,
        element_type=culprit.element_type,
        element_size=culprit.element_size,
        shape=list(measured.tensor.shape) if measured and measured.tensor else None,
        life=list(_life(case, measured)) if measured else [],
        has_all_writes=measured is not None
        and measured.writes is not None
        and len(measured.writes) <= _MAX_WRITES,
        neighbours=_neighbours(case.measured, measured) if measured else [],
    )


def _life(case: Case, buffer: MeasuredBuffer) -> Iterator[BufferEvent]:
    others = [each for each in case.measured.buffers if each is not buffer]
    allocated_at = telling_place(case, buffer.allocated_by, (e.allocated_by for e in others))
    yield BufferEvent(what="allocated", location=allocated_at)
    writers = [write.stack for each in others for write in each.writes or ()]
    for write in (buffer.writes or ())[:_MAX_WRITES]:
        yield BufferEvent(
            what="copied" if write.by == "copy" else "set",
            location=telling_place(case, write.stack, writers),
            start=write.start,
            end=write.end,
        )
    if buffer.freed_by is not None:
        freed_at = telling_place(case, buffer.freed_by, (e.freed_by or () for e in others))
        yield BufferEvent(what="freed", location=freed_at)


def _neighbours(measured: Measured, meant: MeasuredBuffer) -> list[Neighbour]:
    arguments = measured.launch.arguments if measured.launch else ()
    names = {
        measured.buffer_at(value.number or 0): value.name
        for value in reversed(arguments)
        if value.is_pointer and "#" not in value.name
    }
    live = [each for each in measured.buffers if each is not meant and each.freed_by is None]
    live.sort(key=lambda each: each.address)
    before = [each for each in live if each.address < meant.address][-_NEIGHBOURS_ON_A_SIDE:]
    after = [each for each in live if each.address >= meant.address][:_NEIGHBOURS_ON_A_SIDE]
    return [
        Neighbour(
            name=each.tensor.name if each.tensor else names.get(each),
            offset=each.address - meant.address,
            size=each.size,
        )
        for each in before + after
    ]


def launch_of(measured: Measured) -> Launch | None:
    if not (launch := measured.launch):
        return None
    return Launch(
        grid=launch.grid,
        block=launch.block,
        shared_bytes=launch.shared_bytes,
        number=launch.number,
        number_of_kernel=launch.number_of_kernel,
        arguments=[_named(value) for value in launch.arguments],
    )


def values_of(measured: Measured) -> ThreadValues | None:
    """Without pointers: the dump is of another run, whose addresses would only mislead."""
    if not (thread := measured.thread):
        return None
    values: dict[str, NamedValue] = {}
    for frame in thread.frames:
        for value in (*frame.locals, *frame.arguments):
            if not value.is_pointer and len(values) < _MAX_LOCALS:
                values.setdefault(value.name, _named(value))
    return ThreadValues(block=thread.block, thread=thread.thread, values=list(values.values()))


def _named(value: Value) -> NamedValue:
    shown: int | float | str = value.text
    if value.type and not value.is_pointer:
        if value.number is not None and value.text == str(value.number):
            shown = value.number
        else:
            with suppress(ValueError):
                shown = number if math.isfinite(number := float(value.text)) else shown
    return NamedValue(name=value.name, type=value.type, value=shown)
