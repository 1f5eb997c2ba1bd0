"""What the recorder saw a pass do: its buffers, its launches and its failed calls.

A moment is a reading of one clock that all processes of the pass share. It orders events, and has
no unit.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, TypeVar

from pydantic import BeforeValidator, PlainSerializer

from sanitize_runner.model.records import Frame, Stack
from sanitize_runner.model.values import FaultingThread, Lookup, Tensor, Value
from sanitize_runner.model.vocabulary import Index3

_T = TypeVar("_T")

Bytes = Annotated[
    bytes, BeforeValidator(lambda text: bytes.fromhex(str(text))), PlainSerializer(bytes.hex)
]
BufferKind = Literal[
    "plain", "pitched", "managed", "pinned", "registered", "stream-ordered", "virtual"
]
#: Why a launch that is not in the recording may still have happened.
Blindness = Literal[
    "no-cuda-process",
    "unrecorded-program",
    "no-room",
    "no-sanitizer",
    "nameless-kernel",
    "unseen-launch",
    "opaque-graph",
]


@dataclass(frozen=True, slots=True)
class Region:
    """Slices of rows of `width` bytes. A plain range is one slice of one row."""

    address: int
    width: int
    rows: int = 1
    pitch: int = 0
    slices: int = 1
    slice_pitch: int = 0


@dataclass(frozen=True, slots=True)
class Write:
    """A copy or a memset into a buffer. One that an earlier write covers is not listed."""

    kind: Literal["copy", "memset"]
    region: Region
    moment: int
    #: Later than `moment` where further calls from the same place extended the range.
    last_moment: int
    stack: Stack


@dataclass(frozen=True, slots=True)
class Buffer:
    address: int
    size: int
    kind: BufferKind
    allocated: int
    allocation_stack: Stack
    pitch: int | None = None
    freed: int | None = None
    #: Empty for a freed buffer that went with its context.
    free_stack: Stack = ()
    writes: tuple[Write, ...] = ()
    #: The moment of the first write that there was no room to list.
    first_unlisted_write: int | None = None
    #: From this moment on, a buffer that is not in the recording may have had these addresses.
    obscured_from: int | None = None
    tensor: Tensor | None = None

    def contains(self, pointer: int) -> bool:
        return self.address <= pointer < self.address + self.size

    def is_freed_at(self, moment: int) -> bool:
        return self.freed is not None and self.freed < moment


@dataclass(frozen=True, slots=True)
class Launch:
    #: Its place in `Recording.processes`.
    process: int
    moment: int
    #: As the driver has it, which for C++ is mangled. None if the driver did not say.
    kernel: str | None
    demangled: str | None
    #: Among all launches of its process, from 1. The kernels of a graph share its launch's number.
    number: int
    #: Among the launches of this kernel, from 1. None for a kernel in a graph.
    number_of_kernel: int | None
    grid: Index3
    block: Index3
    shared_bytes: int
    #: None if the driver did not give their sizes, or if they were redacted.
    arguments: tuple[Bytes, ...] | None
    stack: Stack
    #: The driver's error code. None if the call had not returned.
    result: int | None = 0
    #: For a kernel in a graph, where it was captured, if just one place fits.
    capture_stack: Stack = ()
    #: What Python was doing.
    lookup: Lookup | None = None

    @property
    def module(self) -> str | None:
        """The file that called the runtime, and so holds the host stub of a `<<<>>>` launch."""
        stack = self.stack if self.number_of_kernel else self.capture_stack
        return next((f.module for f in stack if f.module and "/libcudart" not in f.module), None)


@dataclass(frozen=True, slots=True)
class LaunchGroup:
    """Some launches, and what they all have in common. What differs among them is None."""

    first: Launch
    count: int
    grid: Index3 | None
    block: Index3 | None
    shared_bytes: int | None
    arguments: tuple[Bytes | None, ...] | None

    @classmethod
    def of(cls, launch: Launch) -> "LaunchGroup":
        return cls(launch, 1, launch.grid, launch.block, launch.shared_bytes, launch.arguments)

    @property
    def only(self) -> Launch | None:
        """The launch, where there is no doubt which is meant."""
        return self.first if self.count == 1 else None

    def joined(self, other: "LaunchGroup") -> "LaunchGroup":
        arguments = None
        if (
            self.first.kernel == other.first.kernel
            and self.arguments is not None
            and other.arguments is not None
            and len(self.arguments) == len(other.arguments)
        ):
            arguments = tuple(map(_if_equal, self.arguments, other.arguments))
        return LaunchGroup(
            min(self.first, other.first, key=lambda launch: launch.moment),
            self.count + other.count,
            _if_equal(self.grid, other.grid),
            _if_equal(self.block, other.block),
            _if_equal(self.shared_bytes, other.shared_bytes),
            arguments,
        )


@dataclass(frozen=True, slots=True)
class FailedCall:
    """The calls from one stack that the driver refused with one error. Values are the first's."""

    process: int
    moment: int
    #: The driver's entry point, such as `cuMemcpyHtoD_v2`.
    call: str
    result: int
    count: int
    stack: Stack
    #: What was to be written, allocated (address 0) or freed (width 0).
    target: Region | None = None
    source: Region | None = None
    launch: Launch | None = None


@dataclass(frozen=True, slots=True)
class Unfinished:
    """At least one of these launches had not finished. A group for each kernel and stack."""

    groups: tuple[LaunchGroup, ...]

    @property
    def only(self) -> Launch | None:
        return self.groups[0].only if len(self.groups) == 1 else None


@dataclass(frozen=True, slots=True)
class Process:
    pid: int
    program: str
    rank: int | None = None
    blindness: tuple[Blindness, ...] = ()
    #: The launches that the driver took, by kernel, those in graphs included.
    launch_counts: dict[str, int] = field(default_factory=dict)
    #: The most that its buffers held at one time.
    peak_bytes: int = 0
    #: The launches that the log points to.
    launches: tuple[Launch, ...] = ()
    #: A group for each kernel and stack. A kernel has either all of its groups here, or none.
    sites: tuple[LaunchGroup, ...] = ()
    buffers: tuple[Buffer, ...] = ()
    failed_calls: tuple[FailedCall, ...] = ()
    #: Oldest first: a later one may only have been waiting for an earlier one.
    unfinished: tuple[Unfinished, ...] = ()


@dataclass(frozen=True, slots=True)
class NamedArguments:
    """Of the launch of this kernel at this moment."""

    moment: int
    kernel: str
    values: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Inlining:
    """A frame of the log, and all the calls that the compiler had folded into it."""

    frame: Frame
    stack: Stack


@dataclass(frozen=True, slots=True)
class Recording:
    #: Those that used CUDA, in the order in which they began to.
    processes: tuple[Process, ...]
    #: Of the pass as a whole, and of each of its processes.
    blindness: tuple[Blindness, ...] = ()
    #: What the program's debug information and a core dump added, while those existed.
    arguments: tuple[NamedArguments, ...] = ()
    inlinings: tuple[Inlining, ...] = ()
    thread: FaultingThread | None = None

    @property
    def saw_every_launch(self) -> bool:
        """Only then does a kernel that is missing from `launch_counts` prove anything."""
        return not self.blindness

    @property
    def launch_counts(self) -> Counter[str]:
        return sum((Counter(process.launch_counts) for process in self.processes), Counter())

    @classmethod
    def joined(cls, recordings: Sequence["Recording"]) -> "Recording":
        """Of several passes. Each had its own clock, so no event can be looked up in this."""
        processes = (each for recording in recordings for each in recording.processes)
        return cls(
            tuple(replace(each, launches=(), sites=(), failed_calls=()) for each in processes),
            tuple(dict.fromkeys(each for recording in recordings for each in recording.blindness)),
        )

    def redacted(self) -> "Recording":
        """A copy without the value of any argument or local."""
        processes = tuple(map(_redacted_process, self.processes))
        return replace(self, processes=processes, arguments=(), thread=None)


def _if_equal(one: _T | None, other: _T | None) -> _T | None:
    return one if one == other else None


def _redacted_process(process: Process) -> Process:
    def launch(one: Launch) -> Launch:
        return replace(one, arguments=None)

    def group(one: LaunchGroup) -> LaunchGroup:
        return replace(one, first=launch(one.first), arguments=None)

    return replace(
        process,
        launches=tuple(map(launch, process.launches)),
        sites=tuple(map(group, process.sites)),
        failed_calls=tuple(
            replace(call, launch=call.launch and launch(call.launch))
            for call in process.failed_calls
        ),
        unfinished=tuple(Unfinished(tuple(map(group, one.groups))) for one in process.unfinished),
    )
