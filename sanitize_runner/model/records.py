"""What a log says, before any judgement. Plain classes: a log can hold millions of these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sanitize_runner.model.vocabulary import FATAL_KINDS, GapReason, Index3, Kind, Severity


class Frame(NamedTuple):
    function: str | None = None
    file: str | None = None
    line: int | None = None
    module: str | None = None
    pc: int | None = None
    #: Older tools print where a call returns to, which is often the line after it.
    is_return_address: bool = False


Stack = tuple[Frame, ...]
#: What tells messages of one kind apart, where a later stage needs to.
Flaw = Literal[
    "out-of-bounds",
    "misaligned",
    "double-free",
    "invalid-free",
    "heap-corruption",
    "used-after-free",
    "illegal-address",
    "illegal-instruction",
    "stack-overflow",
    "trap",
    "on-the-device-heap",
    "wrong-mask",
    "divergent-block",
    "missing-wait",
    "missing-init",
    "second-init",
    "too-many-arrivals",
    "warpgroup",
    "deadlock",
    "not-present",
    "sticky",
]


#: Who tells of a fault where no sanitizer ran.
Teller = Literal["assert", "cuda-gdb", "xid", "openacc"]


class Allocation(NamedTuple):
    base: int
    size: int


class RaceAccess(NamedTuple):
    access: str
    frame: Frame
    thread: Index3 | None = None
    hazards: int | None = None


@dataclass(eq=False, slots=True)
class Message:
    """The part of a record that stays the same from thread to thread.

    The records of a flood share one instance, so later stages can key on its identity.
    """

    kind: Kind
    headline: str
    severity: Severity = "error"
    #: What is wrong, in the log's words: "out of bounds", "Double free", "invalid argument".
    problem: str = ""
    flaw: Flaw | None = None
    space: str | None = None
    access: str | None = None
    size: int | None = None
    api: str | None = None
    error: str | None = None
    code: int | None = None
    #: Set where the message lists a launch: whether a kernel filter let that through.
    launch: Literal["checked", "filtered"] | None = None
    #: The kernel of a listed launch.
    launched: str | None = None
    #: Innermost first; the first device frame is the faulting instruction.
    device_stack: Stack = ()
    host_stack: Stack = ()
    #: Whether the host stack was taken at a kernel's launch.
    is_at_launch: bool = False
    #: Which launch that was, by the recorder's clock.
    launch_moment: int | None = None
    #: A stream-ordered race has a second stack, of the free or the allocation.
    other_stack: Stack = ()
    race: tuple[RaceAccess, ...] = ()
    #: Set where the message shows that the check was not complete.
    gap: GapReason | None = None
    #: The log begins below its headline, so the kind is what its details show.
    is_headless: bool = False
    #: None for the sanitizer. The `code` of an Xid line is its Xid.
    told_by: Teller | None = None

    @property
    def is_fatal(self) -> bool:
        """A failed `malloc` in a kernel is of a fatal kind, but only a warning."""
        return self.kind in FATAL_KINDS and self.severity == "error"


#: The part of a record that changes: block, thread, address and nearest allocation.
Hit = tuple[Index3 | None, Index3 | None, int | None, Allocation | None]


@dataclass(slots=True)
class Record:
    """One message of the sanitizer."""

    message: Message
    text: str
    thread: Index3 | None = None
    block: Index3 | None = None
    address: int | None = None
    #: The allocation nearest to the address, which need not be the one that the code meant.
    allocation: Allocation | None = None

    @property
    def hit(self) -> Hit:
        return self.block, self.thread, self.address, self.allocation


class Flood(NamedTuple):
    """Bad accesses in a row, where the reader was asked to pack them."""

    #: For each run of one message: that, the text of its first record, and what all of them hit.
    runs: list[tuple[Message, str, list[Hit]]]
    #: How many records that makes.
    size: int


class Banner(NamedTuple):
    """The start of a run."""

    tool: Literal["compute-sanitizer", "cuda-memcheck", "xml"]


class Summary(NamedTuple):
    """A closing line. `errors`, `hazards` and `nothing` end a run."""

    of: Literal["errors", "hazards", "nothing", "unprinted", "leaks"]
    total: int = 0


class Assertion(NamedTuple):
    """A failed device-side `assert`, as the program's own output tells it."""

    frame: Frame
    block: Index3
    thread: Index3
    condition: str


class Complaint(NamedTuple):
    """A CUDA error or a crash that the program reported by itself."""

    line: str
    meaning: str
    #: Whether the error is one that only a faulty kernel gives.
    tells_of_a_fault: bool = False


class Testimony(NamedTuple):
    """A fault as someone other than the sanitizer tells it. It counts where no sanitizer ran."""

    record: Record
    #: Such a line as a rule follows another fault, so only the first counts, where none is told.
    is_echo: bool = False
    #: Of the other threads that say the same.
    repeats: Sequence[Hit] = ()


class Traceback(NamedTuple):
    """Where a Python program learnt of a CUDA error, innermost first."""

    stack: Stack


class Invocation(NamedTuple):
    """As much of the program's command line as the text gives away."""

    words: tuple[str, ...]


Event = (
    Record | Flood | Banner | Summary | Assertion | Complaint | Testimony | Traceback | Invocation
)


class Batch(NamedTuple):
    """Events in order from one stream of a log: one rank's or one test's lines."""

    stream: int
    events: list[Event]
    rank: int | None = None


def remark(gap: GapReason, text: str) -> Record:
    """Our own note of something that could not be read, so that nothing is dropped in silence."""
    return Record(Message("notice", text, gap=gap), text)
