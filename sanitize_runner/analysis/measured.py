"""Joins a fault to what the recorder and the core dump measured around it."""

from sanitize_runner.aggregate.sites import Site
from sanitize_runner.model.measured import (
    HostWrite,
    Measured,
    MeasuredBuffer,
    MeasuredCall,
    MeasuredLaunch,
)
from sanitize_runner.model.names import simple_name
from sanitize_runner.model.recording import Buffer, FailedCall, Launch, LaunchGroup, Recording
from sanitize_runner.model.values import FaultingThread, Value
from sanitize_runner.recorder import queries

_MAX_ROWS = 64


def measured_at(site: Site, recording: Recording) -> Measured:
    group = queries.launches_behind(recording, site.message)
    call = queries.call_behind(recording, site.message)
    event = call or (group.first if group else None)
    if not event:
        return Measured()
    # Of several launches, the first's buffers are the others' only where the arguments agree.
    is_one_moment = call is not None or (group is not None and group.count == 1)
    process = recording.processes[event.process]
    return Measured(
        launch=_launch(group, recording) if group else None,
        call=_call(call) if call and not call.launch else None,
        buffers=tuple(
            _buffer(each, event, is_one_moment=is_one_moment)
            for each in process.buffers
            if queries.buffer_at(recording, event, each.address + each.size - 1) is each
            or queries.buffer_at(recording, event, each.address) is each
        ),
        thread=_thread(site, recording.thread),
        launch_stacks=tuple(each.first.stack for each in process.sites),
    )


def _launch(group: LaunchGroup, recording: Recording) -> MeasuredLaunch:
    first, only = group.first, group.only
    return MeasuredLaunch(
        kernel=first.demangled or first.kernel or "",
        grid=group.grid,
        block=group.block,
        shared_bytes=group.shared_bytes,
        arguments=_arguments(group, recording),
        stack=first.capture_stack or first.stack,
        number=only.number if only else None,
        number_of_kernel=only.number_of_kernel if only else None,
        lookup=only.lookup if only else None,
    )


def _arguments(group: LaunchGroup, recording: Recording) -> tuple[Value, ...]:
    """Those that all its launches share."""
    key = group.first.moment, group.first.kernel
    named = (each.values for each in recording.arguments if (each.moment, each.kernel) == key)
    shared = {n for n, data in enumerate(group.arguments or (), 1) if data is not None}
    return tuple(value for value in next(named, ()) if group.only or value.position in shared)


def _call(call: FailedCall) -> MeasuredCall:
    target, source = call.target, call.source
    sizes = (each.width * each.rows * each.slices for each in (target, source) if each)
    return MeasuredCall(
        destination=target.address if target else None,
        source=source.address if source else None,
        size=next(sizes, None) or None,
    )


def _buffer(buffer: Buffer, event: Launch | FailedCall, *, is_one_moment: bool) -> MeasuredBuffer:
    written = queries.written_before(buffer, event)
    writes = []
    is_complete = written.is_complete and is_one_moment
    for write in written.writes:
        region = write.region
        start = region.address - buffer.address
        if region.slices > 1 or (region.rows > _MAX_ROWS and region.pitch != region.width):
            is_complete = False
        elif region.rows == 1 or region.pitch == region.width:
            end = start + region.width * region.rows
            writes.append(HostWrite(write.kind, start, end, write.stack))
        else:
            rows = range(start, start + region.rows * region.pitch, region.pitch)
            writes += (HostWrite(write.kind, row, row + region.width, write.stack) for row in rows)
    return MeasuredBuffer(
        address=buffer.address,
        size=buffer.size,
        kind=buffer.kind,
        allocated_by=buffer.allocation_stack + (buffer.tensor.maker_stack if buffer.tensor else ()),
        freed_by=buffer.free_stack if buffer.is_freed_at(event.moment) else None,
        pitch=buffer.pitch,
        writes=tuple(writes) if is_complete else None,
        tensor=buffer.tensor,
    )


def _thread(site: Site, thread: FaultingThread | None) -> FaultingThread | None:
    """The dump is of another run, so it counts only if it stopped at this very place."""
    if not (thread and thread.frames and site.message.kind == "invalid-access"):
        return None
    logged = site.message.device_stack
    if not logged or simple_name(logged[-1].function or "") != simple_name(
        thread.frames[-1].function
    ):
        return None
    lines = {frame.line for frame in thread.frames}
    return thread if all(frame.line in lines for frame in logged[:1]) else None
