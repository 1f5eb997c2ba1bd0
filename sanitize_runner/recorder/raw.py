"""The raw files of one process, as plain tuples. native/format.h holds the same layouts."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from struct import Struct
from typing import NamedTuple

from sanitize_runner.model.recording import Region

FORMAT = b"SRREC001"
#: The clock, programs started, programs entered, and processes that could not open their files.
RUN = Struct("<4Q")
CAPTURED, OF_GRAPH, MARKED, HAS_ARGUMENTS = 1, 2, 4, 8
PENDING = -1

_PROCESS = Struct("<8sIiIIII16xQII")
_STREAM = Struct("<24xQQ")
_FIRST_ENTRY = _PROCESS.size + 256 * _STREAM.size
_PAIR = Struct("<II")
_FRAME = Struct("<QQ")
_KERNEL = Struct("<8xQI")
_FUNCTION = Struct("<4I")
_LAUNCH = Struct("<II3Q3Ii7I4x")
_SITE = Struct("<QQI")
_GRAPH = Struct("<QI")
_FAILURE = Struct("<QQ3Ii12Q")
_WRITE = Struct("<8QII")
_BUFFER = Struct("<II6QII8x")
_BUFFER_SLOT = _BUFFER.size + 6 * _WRITE.size
_CHUNK = Struct("<4Q8xI4x")
_CHUNK_BYTES = 256 * 1024


class _Entry(IntEnum):
    KERNEL = 3
    SITE = 6
    GRAPH = 8
    FAILURE = 9


class RawLaunch(NamedTuple):
    flags: int
    moment: int
    number: int
    number_of_kernel: int
    #: A function, or with OF_GRAPH a graph.
    subject: int
    stack: int
    stream: int
    result: int
    #: The grid's three sizes, the block's, and the shared bytes.
    shape: tuple[int, ...]
    argument_bytes: bytes


class RawSite(NamedTuple):
    launches: int
    #: A bit each for the grid, the block, the shared bytes and the arguments.
    varies: int
    first: RawLaunch


class RawFailure(NamedTuple):
    calls: int
    moment: int
    call: str
    stack: int
    launch: RawLaunch | None
    result: int
    target: Region
    source: Region


class RawWrite(NamedTuple):
    region: Region
    first: int
    last: int
    stack: int
    kind: int


class RawBuffer(NamedTuple):
    kind: int
    address: int
    size: int
    pitch: int
    allocated: int
    freed: int
    first_unlisted_write: int
    allocation_stack: int
    free_stack: int
    write_bytes: bytes

    def writes(self) -> Iterator[RawWrite]:
        for fields in _WRITE.iter_unpack(self.write_bytes):
            yield RawWrite(Region(*fields[:6]), *fields[6:])


class Ring:
    """A file that holds only some of its records. They concern the moments `first` to `last`."""

    def __init__(self, path: Path) -> None:
        self._data = data = path.read_bytes()
        self._chunks = {
            at: _CHUNK.unpack_from(data, at) for at in range(0, len(data), _CHUNK_BYTES)
        }
        lost = [chunk[2:4] for chunk in self._chunks.values() if chunk[3]]
        #: The moments that the records which are gone concerned.
        self.forgotten = (
            range(min(lost)[0], max(last for _, last in lost) + 1) if lost else range(0)
        )

    def records(self, first: int = 0, last: int = 2**64) -> Iterator[bytes]:
        """At least those that concern a moment in the span, in no order."""
        for start, (earliest, latest, _, _, used) in self._chunks.items():
            if earliest <= last and first <= latest:
                yield from _records(self._data[start + _CHUNK.size : start + _CHUNK.size + used])


class RawProcess:
    """Damaged files raise ValueError, LookupError or struct.error, from any method."""

    def __init__(self, heap: Path) -> None:
        self._path = heap
        self._heap = heap.read_bytes()
        header = _PROCESS.unpack_from(self._heap)
        if header[0] != FORMAT or not _FIRST_ENTRY <= header[3] <= len(self._heap):
            raise ValueError("not a whole heap")
        self.pid: int = header[1]
        self.rank: int | None = header[2] if header[2] >= 0 else None
        self.gaps: int = header[4]
        self.is_waiting: bool = header[5] > 0
        self.program = self.text(header[6])
        self.peak_bytes: int = header[7]
        self._buffer_slots: int = header[8]
        streams = self._heap[_PROCESS.size : _PROCESS.size + header[9] * _STREAM.size]
        #: For each stream, the moment of the last launch that is known to have finished.
        self.finished = {n: done for n, (_, done) in enumerate(_STREAM.iter_unpack(streams), 1)}
        self._entries = defaultdict(list)
        at = _FIRST_ENTRY
        while at < header[3]:
            kind, size = _PAIR.unpack_from(self._heap, at)
            self._entries[kind].append(at + _PAIR.size)
            at += _PAIR.size + (size + 7) // 8 * 8

    @cached_property
    def launch_ring(self) -> Ring:
        return Ring(self._path.with_suffix(".launches"))

    @cached_property
    def free_ring(self) -> Ring:
        return Ring(self._path.with_suffix(".frees"))

    def text(self, ref: int) -> str:
        return self._entry(ref).decode(errors="replace")

    def stack(self, ref: int) -> list[tuple[str, int]]:
        """Modules and offsets, innermost first."""
        return [(self.text(path), offset) for path, offset in _FRAME.iter_unpack(self._entry(ref))]

    def kernel_counts(self) -> Iterator[tuple[str, int]]:
        """A kernel may come more than once: for its own launches, and for each graph's."""
        for ref in self._entries[_Entry.KERNEL]:
            launches, name = _KERNEL.unpack_from(self._heap, ref)
            yield self.text(name), launches
        for ref in self._entries[_Entry.GRAPH]:
            launches, _ = _GRAPH.unpack_from(self._heap, ref)
            yield from ((self.kernel(node), launches) for node in self.nodes(ref))

    def kernel(self, launch: RawLaunch) -> str:
        kernel = _FUNCTION.unpack_from(self._heap, launch.subject)[0]
        return self.text(_KERNEL.unpack_from(self._heap, kernel)[1])

    def arguments(self, launch: RawLaunch) -> tuple[bytes, ...] | None:
        if not launch.flags & HAS_ARGUMENTS:
            return None
        parameters = _PAIR.iter_unpack(self._entry(launch.subject)[_FUNCTION.size :])
        return tuple(launch.argument_bytes[offset : offset + size] for offset, size in parameters)

    def nodes(self, graph: int) -> list[RawLaunch]:
        listing = self._entry(_GRAPH.unpack_from(self._heap, graph)[1])
        return list(map(_launch, _records(listing)))

    def launches(self, first: int, last: int = 2**64) -> list[RawLaunch]:
        """Those that are still kept from a span of moments, in order."""
        launches = map(_launch, self.launch_ring.records(first, last))
        return sorted((x for x in launches if first <= x.moment <= last), key=lambda x: x.moment)

    def sites(self) -> Iterator[RawSite]:
        for ref in self._entries[_Entry.SITE]:
            count, varies, first = _SITE.unpack_from(self._heap, ref)
            yield RawSite(count, varies, _launch(self._entry(first)))

    def failures(self) -> Iterator[RawFailure]:
        for ref in self._entries[_Entry.FAILURE]:
            count, moment, call, stack, launch, result, *ends = _FAILURE.unpack_from(
                self._heap, ref
            )
            failed = _launch(self._entry(launch)) if launch else None
            target, source = Region(*ends[:6]), Region(*ends[6:])
            yield RawFailure(count, moment, self.text(call), stack, failed, result, target, source)

    def buffers(self) -> list[RawBuffer]:
        """The live ones and the freed ones that are still kept, in order of allocation."""
        table = self._path.with_suffix(".buffers").read_bytes()
        starts = range(0, self._buffer_slots * _BUFFER_SLOT, _BUFFER_SLOT)
        records = [*(table[at : at + _BUFFER_SLOT] for at in starts), *self.free_ring.records()]
        # A kill during a free can leave the buffer in both files.
        found = {buffer.allocated: buffer for buffer in map(_buffer, records) if buffer.kind}
        return [found[moment] for moment in sorted(found)]

    def _entry(self, ref: int) -> bytes:
        size = _PAIR.unpack_from(self._heap, ref - _PAIR.size)[1] if ref else 0
        return self._heap[ref : ref + size]


def _records(data: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(data):
        size = _PAIR.unpack_from(data, at)[0]
        if not 0 < size <= len(data) - at:
            raise ValueError("a record is cut short")
        yield data[at : at + size]
        at += size


def _launch(record: bytes) -> RawLaunch:
    fields = _LAUNCH.unpack_from(record)
    return RawLaunch._make((*fields[1:9], fields[9:], record[_LAUNCH.size :]))


def _buffer(record: bytes) -> RawBuffer:
    size, *fields = _BUFFER.unpack_from(record)
    return RawBuffer._make((*fields, record[_BUFFER.size : size]))
