"""What was measured around one fault. All of it is fact; what is not known is absent."""

from typing import Literal, NamedTuple

from sanitize_runner.model.records import Stack
from sanitize_runner.model.values import FaultingThread, Lookup, Tensor, Value
from sanitize_runner.model.vocabulary import Index3


class HostWrite(NamedTuple):
    """A copy into a buffer, or a memset. The offsets count bytes from the buffer's start."""

    by: Literal["copy", "memset"]
    start: int
    end: int
    stack: Stack


class MeasuredBuffer(NamedTuple):
    """An allocation, as it stood at the time of the fault."""

    address: int
    size: int
    kind: str
    allocated_by: Stack
    #: None while it is live.
    freed_by: Stack | None = None
    pitch: int | None = None
    #: None where they are not all known.
    writes: tuple[HostWrite, ...] | None = None
    tensor: Tensor | None = None

    @property
    def end(self) -> int:
        return self.address + self.size


class MeasuredLaunch(NamedTuple):
    """Where the fault could be of several launches, this holds what they have in common."""

    kernel: str
    grid: Index3 | None
    block: Index3 | None
    shared_bytes: int | None
    arguments: tuple[Value, ...]
    stack: Stack
    #: Among all launches of the process, and among those of this kernel; both from 1.
    number: int | None = None
    number_of_kernel: int | None = None
    lookup: Lookup | None = None


class MeasuredCall(NamedTuple):
    """A copy, memset, allocation or free that failed. A free's pointer is its `destination`."""

    destination: int | None = None
    source: int | None = None
    size: int | None = None


class Measured(NamedTuple):
    #: The launch that faulted, or that failed.
    launch: MeasuredLaunch | None = None
    call: MeasuredCall | None = None
    #: Those that were live, and the latest that were freed. Empty where nothing was recorded.
    buffers: tuple[MeasuredBuffer, ...] = ()
    #: Of a `-G` build in another run, whose addresses differ.
    thread: FaultingThread | None = None
    #: From where the process launched kernels.
    launch_stacks: tuple[Stack, ...] = ()

    def buffer_at(self, pointer: int) -> MeasuredBuffer | None:
        """A live buffer before a freed one that lay in the same place."""
        holding = [each for each in self.buffers if each.address <= pointer < each.end]
        return min(reversed(holding), key=lambda each: each.freed_by is not None, default=None)
