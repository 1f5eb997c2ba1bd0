"""The buffer, the launch and the values of a finding. Part of the JSON contract (docs/json.md)."""

from typing import Literal

from sanitize_runner.model.base import Model, Open
from sanitize_runner.model.location import Location
from sanitize_runner.model.vocabulary import Index3


class NamedValue(Model):
    """An argument, a field of one, or a local. A pointer is given in hex."""

    name: str
    type: str | None = None
    value: int | float | str


class Launch(Model):
    """What was measured. Where the fault could be of several launches, what they share."""

    grid: Index3 | None = None
    block: Index3 | None = None
    shared_bytes: int | None = None
    #: Among all launches of the process, and among those of this kernel; both from 1.
    number: int | None = None
    number_of_kernel: int | None = None
    arguments: list[NamedValue] = []


class ThreadValues(Model):
    """What one faulting thread held, innermost frame first."""

    block: Index3
    thread: Index3
    values: list[NamedValue]


class BufferEvent(Model):
    """`start` and `end` are the offsets of the bytes that a copy or a memset wrote."""

    what: Open[Literal["allocated", "copied", "set", "freed"]]
    location: Location | None = None
    start: int | None = None
    end: int | None = None


class Neighbour(Model):
    """Another allocation. `offset` counts bytes from the start of the buffer that was meant."""

    name: str | None = None
    offset: int
    size: int
    is_freed: bool = False


class Buffer(Model):
    """The one that the code meant, which need not be the one nearest to the address."""

    name: str | None = None
    passed_as: str | None = None
    #: `shared`, `local` or `host`, or the kind of allocation.
    kind: str | None = None
    size: int | None = None
    element_type: str | None = None
    element_size: int | None = None
    #: Of a tensor.
    shape: list[int] | None = None
    life: list[BufferEvent] = []
    #: Whether `life` holds every write of the host's.
    has_all_writes: bool = False
    neighbours: list[Neighbour] = []

    @property
    def is_freed(self) -> bool:
        return any(event.what == "freed" for event in self.life)
