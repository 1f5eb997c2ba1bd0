"""The state of a replay: variables, the conditions that hold, and what has happened."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce

from sanitize_runner.replay.events import Access, AccessKind, Context, Departure, Event, Step
from sanitize_runner.replay.linear import Sums
from sanitize_runner.replay.memory import (
    OPAQUE,
    Cell,
    Handover,
    Place,
    Pointer,
    Record,
    Region,
    Scope,
    Slot,
    Type,
    Value,
)
from sanitize_runner.replay.terms import LABELS, LONG, SIZE, Term, Valuation, apply, constant, given
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span
from sanitize_runner.sources.program import Program

MAX_STEPS = 60_000
_MAX_NESTED_STRUCTS = 4
_MAX_TRAIL = 24
ZERO = constant(0)
#: The name of an input that stands for code which we could not read.
UNREAD = "unread code"


class StopError(Exception):
    """The replay has reached the event that it was run for, or its limit."""


@dataclass
class Activation:
    """One call that is under way."""

    function: forms.Function | None
    scope: Scope
    #: The statement that it is at.
    span: Span | None = None
    #: Its local objects.
    owned: list[Record] = field(default_factory=list)
    #: Each result, with the guards that held where it was returned.
    results: list[tuple[tuple[Term, ...], Value | Place]] = field(default_factory=list)


class State:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.globals = Scope()
        self.calls = [Activation(None, self.globals)]
        self.guards: tuple[Term, ...] = ()
        self.path: tuple[Step, ...] = ()
        self.events: list[Event] = []
        self.stops_at: Callable[[Event], bool] = lambda event: False
        self.on_device = False
        #: The cells that are written while a loop's body is tried out, and their first values.
        self.scouted: dict[Cell, Value] | None = None
        self.steps = 0
        #: It takes nothing to be the same for all threads, or in all launches, unless it must be.
        self.is_wary = False
        #: What was in sight at the last statement that each function ran.
        self.last_scopes: dict[forms.Function | None, Scope] = {}
        #: The shared and device arrays that have been declared.
        self.statics: dict[Hashable, Pointer] = {}
        self.sums = Sums(Valuation())
        self._journal: list[tuple[Cell, Value]] = []
        self._written: list[Cell] = []
        self._sizes: dict[str, Term] = {}
        self._guises: dict[Hashable, Value] = {}
        self._loaded: dict[Region, dict[Hashable, Value]] = {}

    @property
    def scope(self) -> Scope:
        return self.calls[-1].scope

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[None]:
        call = self.calls[-1]
        outer, call.scope = call.scope, scope
        yield
        call.scope = outer

    def context(self) -> Context:
        stack = tuple(each.span for each in self.calls if each.span)
        scopes = tuple(each.scope for each in self.calls if each.span)
        return Context(stack, self.guards, self.path, scopes)

    def note(self, event: Event) -> None:
        self.events.append(event)
        if self.scouted is None and self.stops_at(event):
            raise StopError

    def count_step(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise StopError

    # Variables

    def set(self, cell: Cell, value: Value) -> None:
        self._journal.append((cell, cell.value))
        self._written.append(cell)
        if self.scouted is not None:
            self.scouted.setdefault(cell, cell.value)
        cell.value = value

    @contextmanager
    def undone(self) -> Iterator[dict[Cell, Value]]:
        """Takes back what is written within, and gives the values that it left."""
        mark, left = len(self._journal), dict[Cell, Value]()
        yield left
        for cell, before in reversed(self._journal[mark:]):
            left.setdefault(cell, cell.value)
            cell.value = before
        del self._journal[mark:]

    @contextmanager
    def open_to_jumps(self, statement: forms.Statement) -> Iterator[None]:
        """A thread that leaves a helper or a switch early takes other values out with it."""
        written, seen, guards = len(self._written), len(self.events), self.guards
        yield
        jumps = (e for e in self.events[seen:] if isinstance(e, Departure))
        if self.is_wary and any(
            j.leaves is statement and j.context.guards != guards for j in jumps
        ):
            for cell in dict.fromkeys(self._written[written:]):
                self.forget(cell, statement.span)

    def is_settled(self, test: Term) -> bool:
        """Whether only one of its outcomes needs following."""
        return test.value is not None and not (self.is_wary and test.inputs)

    def forget(self, cell: Cell, span: Span | None = None) -> None:
        """Something that we cannot follow has written to it."""
        if isinstance(cell.value, Record):
            for part in cell.value.cells.values():
                self.forget(part, span)
        else:
            self.set(cell, self.unknown(cell.type, span, cell.name))

    def unknown(
        self,
        type: Type,
        span: Span | None,
        name: str = "",
        kind: str = "unknown",
        sources: tuple[Term, ...] = (),
        depth: int = 0,
    ) -> Value:
        if type.kind in ("pointer", "array"):
            target = type.element or OPAQUE
            return Pointer(Region("unknown", span, name, element=target), ZERO, target)
        if type.kind == "struct" and depth < _MAX_NESTED_STRUCTS:
            record = Record(type)
            for part, (inner, *_) in type.fields.items():
                value = self.unknown(inner, span, f"{name}.{part}", kind, sources, depth + 1)
                record.cells[part] = Cell(value, inner, part)
            return record
        return given(kind, type.width, span, name, sources=sources)

    def size_of(self, type: Type, span: Span | None = None) -> Term:
        if type.size is not None:
            return given("sizeof", SIZE, span, type.name, type.size)
        if type.kind == "array" and type.length and type.element:
            return apply("*", type.length, self.size_of(type.element, span), width=SIZE)
        return self._sizes.setdefault(type.name, given("sizeof", SIZE, span, type.name))

    def labelled(self, value: Value, label: Handover) -> Value:
        if isinstance(value, Term) and label.name:
            return apply(label.kind, value, span=label.span, name=label.name)
        if isinstance(value, Pointer) and len(value.trail) < _MAX_TRAIL:
            return replace(value, trail=(*value.trail, label))
        return value

    def either(self, test: Term, then: Value, otherwise: Value, span: Span | None = None) -> Value:
        if then is otherwise or self.is_settled(test):
            return otherwise if test.value == 0 else then
        if isinstance(then, Term) and isinstance(otherwise, Term):
            return apply("?", test, then, otherwise, span=span)
        if isinstance(then, Record) and isinstance(otherwise, Record):
            merged = Record(then.type)
            for name, cell in then.cells.items():
                other = otherwise.cells.get(name, cell).value
                merged.cells[name] = replace(cell, value=self.either(test, cell.value, other))
            return merged
        if isinstance(then, Pointer) and isinstance(otherwise, Pointer):
            if then.region is otherwise.region:
                return replace(then, offset=apply("?", test, then.offset, otherwise.offset))
            # One that may be null, or not yet set, is used only where it is not.
            real = [p for p in (then, otherwise) if p.region.space not in ("null", "unknown")]
            if len(real) == 1:
                return real[0]
            choice = (test, then, otherwise) if real and self.on_device else None
            return Pointer(Region("unknown", span, choice=choice), ZERO, then.target)
        return otherwise if isinstance(then, Term) else then

    # A value of unknown type turns out to be a number, a pointer or an object by its use.

    def number(self, value: Value) -> Term:
        if isinstance(value, Term):
            return value
        if isinstance(value, Pointer):
            if value.region.space == "null":
                return value.offset
            start = self._guises.setdefault(value.region, given("unknown"))
            return apply("+", self.number(start), value.offset)
        return self.number(self._guises.setdefault(value, given("unknown")))

    def pointer(self, value: Value) -> Pointer:
        if isinstance(value, Pointer):
            return value
        if isinstance(value, Record) and value.type.kind == "container":
            return self.pointer(value.cells["data"].value)
        term = self.number(value)
        if term.value == 0:
            return Pointer(Region("null"), ZERO)
        if term.operator == "+" or (term.operator in LABELS and term.operands):
            start = self.pointer(term.operands[0])
            return self.advanced(start, term.operands[1]) if term.operator == "+" else start
        fresh = Pointer(Region("unknown", term.span, term.name), ZERO)
        return self.pointer(self._guises.setdefault((term, "pointer"), fresh))

    def record(self, value: Value) -> Record:
        if isinstance(value, Record):
            return value
        key = value.bare if isinstance(value, Term) else value
        return self.record(self._guises.setdefault((key, "record"), Record(OPAQUE)))

    def advanced(self, pointer: Pointer, index: Term) -> Pointer:
        return pointer.moved(apply("*", index, self.size_of(pointer.target), width=LONG))

    # Memory

    def read(self, place: Place) -> Value:
        if isinstance(place, Cell):
            return place.value
        pointer = place.pointer
        if pointer.target.kind == "array":
            return replace(pointer, target=pointer.target.element or OPAQUE)
        if cell := self.cell_at(pointer):
            value = cell.value
        else:
            # What every thread reads from one place in global memory is a setting, not data.
            space = pointer.region.space
            is_data = space.endswith("shared") or (pointer.offset.varies and space != "local")
            kind, name = "load" if self.on_device and is_data else "unknown", place.span.text
            fresh = self.unknown(pointer.target, place.span, name, kind, (pointer.offset,))
            key = self.sums(pointer.offset), pointer.target.name
            value = self._loaded.setdefault(pointer.region, {}).setdefault(key, fresh)
        self.access("read", place, value)
        return value

    def write(self, place: Place, value: Value) -> None:
        if isinstance(place, Cell):
            self.set(place, value)
            return
        self.access("write", place, value)
        region, offset = place.pointer.region, place.pointer.offset.value
        self._loaded.pop(region, None)
        if offset is None:
            for cell in region.cells.values():
                self.forget(cell)
        elif known := self.cell_at(place.pointer, create=region.space in ("host", "local")):
            self.set(known, value)

    def cell_at(self, pointer: Pointer, *, create: bool = False) -> Cell | None:
        cells, offset = pointer.region.cells, pointer.offset.value
        if offset is not None and create and offset not in cells:
            cells[int(offset)] = Cell(self.unknown(pointer.target, None), pointer.target)
        return None if offset is None else cells.get(int(offset))

    def access(self, kind: AccessKind, slot: Slot, value: Value, width: Term | None = None) -> None:
        if choice := slot.pointer.region.choice:
            (test, *starts), before = choice, self.guards
            for holds, start in zip((test, apply("!", test)), starts, strict=True):
                self.count_step()
                self.guards = (*before, holds)
                pointer = replace(start.moved(slot.pointer.offset), target=slot.pointer.target)
                self.access(kind, slot._replace(pointer=pointer), value, width)
            self.guards = before
        elif self.on_device or kind != "read":
            width = width or self.size_of(slot.pointer.target)
            self.note(
                Access(slot.span, self.context(), kind, slot.pointer, width, slot.array, value)
            )


def as_written(term: Term, span: Span) -> Term:
    """A size or a count, with the place where it is handed to CUDA or to a container."""
    return apply("parameter", term, span=span, name=span.text)


def all_of(conditions: tuple[Term, ...]) -> Term:
    return reduce(lambda a, b: apply("&&", a, b), conditions) if conditions else constant(1)
