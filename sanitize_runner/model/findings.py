"""A finding: one thing to fix. These models are part of the JSON contract (docs/json.md)."""

from typing import Literal

from sanitize_runner.model.base import Model, Open
from sanitize_runner.model.circumstances import Buffer, Launch, ThreadValues
from sanitize_runner.model.location import Location
from sanitize_runner.model.patches import Patch
from sanitize_runner.model.vocabulary import Cause, Confidence, Index3, Kind, Severity


class StackFrame(Model):
    """One call, innermost first. `own` is false for toolkit, library and interpreter frames."""

    function: str | None = None
    file: str | None = None
    line: int | None = None
    module: str | None = None
    own: bool = False


class Caret(Model):
    """The faulting access within the finding's file. Columns count characters, from 1."""

    line: int
    column: int
    length: int
    note: str | None = None


class Rival(Model):
    """Another explanation that fits the same facts."""

    cause: Open[Cause]
    confidence: Open[Confidence]
    summary: str
    fix: str
    fix_at: Location | None = None


class Diagnosis(Model):
    """Why it happened. `summary` is a sentence; `evidence` gives the numbers behind it."""

    cause: Open[Cause]
    confidence: Open[Confidence]
    summary: str
    evidence: list[str] = []
    fix: str
    #: The line to edit, which is often not the one that faults.
    fix_at: Location | None = None
    caret: Caret | None = None
    rivals: list[Rival] = []


class Consequence(Model):
    """Follow-on errors that need no fix of their own."""

    kind: Open[Kind]
    title: str
    count: int = 1
    code: int | None = None
    location: Location | None = None


class Accesses(Model):
    """The bad accesses. Offsets count bytes from the buffer's start; `offsets` is a sample."""

    space: str | None = None
    access: str | None = None
    size: int | None = None
    first_address: str
    buffer_size: int | None = None
    lowest_offset: int | None = None
    highest_offset: int | None = None
    offsets: list[int] = []
    thread_step: int | None = None


class BlockHits(Model):
    """The threads of one block that were reported."""

    block: Index3
    threads: list[Index3]


class RaceSide(Model):
    """One of the accesses that race."""

    access: str
    location: Location
    thread: Index3 | None = None


class Occurrence(Model):
    """One way in which a fault was reached. A baseline or a suppression excuses each apart."""

    #: Your functions, innermost first; those on the host that launched them; the callers' lines.
    calls: list[str]
    launched_by: list[str] = []
    lines: list[str] | None = None
    severity: Open[Severity]
    access: str | None = None
    file: str | None = None
    kernel: str | None = None
    libraries: list[str] = []
    #: For a crash with no place, all that tells it from another.
    program: str | None = None
    is_known: bool = False
    is_suppressed: bool = False

    @property
    def is_excused(self) -> bool:
        return self.is_known or self.is_suppressed


class Finding(Model):
    """One root cause, with all the records that it gave rise to."""

    id: str
    kind: Open[Kind]
    severity: Open[Severity]
    title: str
    count: int
    count_is_lower_bound: bool = False
    location: Location | None = None
    diagnosis: Diagnosis
    status: Open[Literal["new", "known"]] | None = None
    after_earlier_fault: bool = False
    allocated_at: Location | None = None
    freed_at: Location | None = None
    launched_at: Location | None = None
    caused_by: str | None = None
    consequences: list[Consequence] = []
    notes: list[str] = []
    kernel: str | None = None
    api: str | None = None
    error: str | None = None
    code: int | None = None
    accesses: Accesses | None = None
    hits: list[BlockHits] = []
    hits_are_sample: bool = False
    race: list[RaceSide] = []
    device_stack: list[StackFrame] = []
    host_stack: list[StackFrame] = []
    samples: list[str] = []
    runs: list[str] = []
    ranks: list[int] = []
    tests: list[str] = []
    occurrences: list[Occurrence] = []
    aliases: list[str] = []
    buffer: Buffer | None = None
    launch: Launch | None = None
    values: ThreadValues | None = None
    root: str | None = None
    members: list["Finding"] = []
    patch: Patch | None = None
    #: Patches for other explanations. With no `patch`, those not rejected are the author's choice.
    alternatives: list[Patch] = []

    @property
    def ids(self) -> list[str]:
        """Its id, and those that it has in a report with other findings beside it."""
        return [self.id, *self.aliases]


class SetAside(Model):
    """A finding that does not count: known library noise, or one that the user suppressed."""

    by: Open[Literal["noise", "suppression"]]
    reason: str
    finding: Finding


class GoneFinding(Model):
    """A baseline finding that did not show. Unless it is `fixed`, `doubt` says why not."""

    id: str
    kind: Open[Kind]
    title: str
    location: Location | None = None
    fixed: bool
    doubt: str | None = None
