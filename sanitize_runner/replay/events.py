"""What a replay saw the code do, in the order of the code."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from sanitize_runner.replay.memory import Pointer, Region, Scope, Type, Value, pointers_in
from sanitize_runner.replay.terms import Term
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span
from sanitize_runner.sources.source_file import SourceFile

AccessKind = Literal["read", "write", "atomic"]


class Line(NamedTuple):
    source: SourceFile
    number: int


class Argument(NamedTuple):
    value: Value
    span: Span


class Step(NamedTuple):
    """A statement on the way to an event, and whether only some threads run what it holds."""

    statement: forms.Statement
    diverges: bool = False
    #: Those that held as it began.
    guards: tuple[Term, ...] = ()


@dataclass(eq=False)
class Context:
    #: The statements of the calls that led here, outermost first, and last the event's own.
    stack: tuple[Span, ...]
    #: All of these hold.
    guards: tuple[Term, ...]
    path: tuple[Step, ...]
    #: What each statement of the stack has in sight.
    scopes: tuple[Scope, ...]

    @property
    def loops(self) -> list[forms.Loop]:
        """Those around it, outermost first."""
        return [each.statement for each in self.path if isinstance(each.statement, forms.Loop)]

    def follows(self, lines: list[Line]) -> bool:
        """Whether a logged stack, innermost first, can be this one. Inlining drops frames."""
        spans = list(self.stack)
        if not (lines and spans and spans[-1].covers(*lines[0])):
            return False
        for line in lines[1:]:
            while spans and not spans[-1].covers(*line):
                spans.pop()
        return bool(spans)


@dataclass(eq=False)
class Event:
    span: Span
    context: Context


@dataclass(eq=False)
class Access(Event):
    kind: AccessKind
    pointer: Pointer
    #: In bytes.
    width: Term
    array: str
    #: What is read or written.
    value: Value

    @property
    def inputs(self) -> frozenset[Term]:
        """Of its index and its guards."""
        return self.pointer.offset.inputs.union(*(each.inputs for each in self.context.guards))


@dataclass(eq=False)
class Barrier(Event):
    is_block_wide: bool


@dataclass(eq=False)
class Departure(Event):
    """A `return`, `break` or `continue` in a kernel."""

    #: The loop or the switch, or the body of the function.
    leaves: forms.Statement | None


@dataclass(eq=False)
class HostCall(Event):
    """A call of CUDA, or of a library that is given device memory."""

    name: str
    arguments: tuple[Argument, ...]

    def is_given(self, region: Region) -> bool:
        return any(p.region is region for a in self.arguments for _, p in pointers_in(a.value))


@dataclass(eq=False)
class Allocate(HostCall):
    region: Region


@dataclass(eq=False)
class Free(HostCall):
    pointer: Pointer


@dataclass(eq=False)
class Transfer(HostCall):
    """A copy, or with no source a memset."""

    destination: Pointer
    source: Pointer | None
    size: Term | None

    @property
    def regions(self) -> list[Region]:
        return [each.region for each in (self.destination, self.source) if each]


@dataclass(eq=False)
class Launch(HostCall):
    template: tuple[Type | Term, ...]
    grid: tuple[Term, ...]
    block: tuple[Term, ...]
    shared_bytes: Term
    #: Of what stands between `<<<` and `>>>`.
    shape_spans: tuple[Span, ...]
