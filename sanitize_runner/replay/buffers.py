"""Tells which of the source's allocations a measured or logged one is."""

from collections import defaultdict
from collections.abc import Callable

from sanitize_runner.model.measured import Measured, MeasuredBuffer
from sanitize_runner.model.records import Stack
from sanitize_runner.replay.events import Allocate, Free, HostCall, Line
from sanitize_runner.replay.host import HostRun
from sanitize_runner.replay.memory import Pointer, Region
from sanitize_runner.replay.terms import constant, given

_MAX_BUFFERS = 256
Lines = Callable[[Stack], list[Line]]


class Buffers:
    def __init__(self, host: HostRun, measured: Measured, lines: Lines) -> None:
        self._host, self._measured, self._lines = host, measured, lines
        self._regions: dict[MeasuredBuffer, Region] = {}
        self._passed: set[Region] = set()
        alike: dict[tuple[Region, ...], list[MeasuredBuffer]] = defaultdict(list)
        for buffer in measured.buffers[-_MAX_BUFFERS:]:
            alike[self.made_by(buffer.allocated_by, buffer.size)].append(buffer)
        for regions, buffers in alike.items():
            # One line can allocate several, and a loop can run one allocation many times.
            if len(regions) in (1, len(buffers)):
                buffers.sort(key=lambda each: len(regions) == 1 and each.freed_by is None)
                for region, buffer in zip(regions[::-1], buffers[::-1], strict=False):
                    self._join(region, buffer)

    def made_by(self, stack: Stack, size: int) -> tuple[Region, ...]:
        lines = self._host.within(self._lines(stack))
        return tuple(
            each.region
            for each in self._host.all(Allocate)
            if each.context.follows(lines) and _can_hold(each.region, size)
        )

    def _join(self, region: Region, buffer: MeasuredBuffer) -> None:
        if region.measured:
            self._regions.pop(region.measured, None)
        region.measured, region.address = buffer, buffer.address
        self._regions[buffer] = region

    def holds(self, address: int) -> bool:
        return self._measured.buffer_at(address) is not None

    def measured_among(self, regions: list[Region]) -> list[MeasuredBuffer]:
        return [buffer for buffer, region in self._regions.items() if region in regions]

    def region_of(self, buffer: MeasuredBuffer) -> Region:
        if buffer not in self._regions:
            self._join(Region("device"), buffer)
        return self._regions[buffer]

    def _was_taken_over(self, address: int, traced: Region) -> bool:
        """The source frees the pointer's buffer, and a later allocation has got its address."""
        buffer, calls = self._measured.buffer_at(address), self._host.all(HostCall)
        heir = self._regions.get(buffer) if buffer else None
        # Any call that is given the pointer after its free may have renewed it.
        last = next((each for each in reversed(calls) if each.is_given(traced)), None)
        if not (isinstance(last, Free) and last.pointer.region is traced):
            return False
        since = (each for each in calls[calls.index(last) :] if isinstance(each, Allocate))
        return any(each.region is heir and each.span != traced.span for each in since)

    def at(self, address: int, traced: Pointer) -> Pointer:
        """A pointer's measured value overrules what the source suggested."""
        region, offset = traced.region, int(traced.offset.value or 0)
        if self._was_taken_over(address, region):
            region.address = address - offset
            return traced
        buffer = self._measured.buffer_at(address - offset) if region.measured else None
        buffer = buffer if buffer is region.measured else None
        buffer = buffer or self._measured.buffer_at(address)
        buffer = buffer or (region.measured if traced.offset.value != 0 else None)
        if not buffer:
            if region.measured or region.space == "device":
                region = Region("unknown", name=self._host.name_of(region))
            region.address = address
            return Pointer(region, constant(0), traced.target, traced.trail)
        made_by = self.made_by(buffer.allocated_by, buffer.size)
        is_plausible = region in made_by or (not made_by and region.space in ("device", "unknown"))
        if is_plausible and region not in self._passed and _can_hold(region, buffer.size):
            self._join(region, buffer)
        region = self.region_of(buffer)
        self._passed.add(region)
        moved = given("passed", value=address - buffer.address, sources=(traced.offset,))
        return Pointer(region, moved, traced.target, traced.trail)


def _can_hold(region: Region, size: int) -> bool:
    return region.size is None or region.size.value in (None, size)
