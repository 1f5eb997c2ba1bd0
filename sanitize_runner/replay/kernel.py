"""Runs a kernel once for all its threads, with the launch's arguments."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sanitize_runner.model.measured import MeasuredLaunch
from sanitize_runner.model.vocabulary import Index3
from sanitize_runner.replay.buffers import Buffers
from sanitize_runner.replay.built_in_types import built_in
from sanitize_runner.replay.events import Access, Event, HostCall, Launch
from sanitize_runner.replay.functions import Callee, Operand, operands_of
from sanitize_runner.replay.host import HostRun, outer_scope, restart, unknown_operands
from sanitize_runner.replay.linear import solved
from sanitize_runner.replay.memory import (
    OPAQUE,
    Cell,
    Closure,
    Handover,
    Pointer,
    Record,
    Region,
    Scope,
    Type,
    Value,
    moved_to,
)
from sanitize_runner.replay.state import StopError
from sanitize_runner.replay.terms import REAL, UNSIGNED, Term, Valuation, constant, given
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span

#: The most threads that a block can have.
MAX_BLOCK = 1024
_MAX_NESTING = 4


@dataclass
class KernelRun:
    function: forms.Function
    #: `threadIdx` and `blockIdx`, then `blockDim` and `gridDim`: three terms each.
    thread: tuple[Term, ...]
    block: tuple[Term, ...]
    block_size: tuple[Term, ...]
    grid_size: tuple[Term, ...]
    shared_bytes: Term
    #: The whole numbers that it was passed.
    arguments: list[Term]
    pointers: list[Pointer]
    #: What the measured values tell of the host's own variables.
    values: Valuation
    events: list[Event] = field(default_factory=list)

    @property
    def accesses(self) -> list[Access]:
        return [each for each in self.events if isinstance(each, Access)]

    def accesses_to(self, region: Region) -> list[Access]:
        return [each for each in self.accesses if each.pointer.region is region]

    def pins_for(self, block: Index3, thread: Index3) -> dict[Term, int]:
        return dict(zip((*self.thread, *self.block), (*thread, *block), strict=True))

    def extent_of(self, counter: Term) -> Term | None:
        counters, extents = (*self.thread, *self.block), (*self.block_size, *self.grid_size)
        if counter.operator == "lane":
            return counter.operands[0]
        return dict(zip(counters, extents, strict=True)).get(counter)


class KernelReplay:
    def __init__(
        self,
        host: HostRun,
        buffers: Buffers,
        measured: MeasuredLaunch | None,
        *,
        is_wary: bool = False,
    ) -> None:
        self._is_wary = is_wary
        self._machine, self._buffers, self._measured = host.machine, buffers, measured
        self._arguments: list[Term] = []
        self._pointers: list[Pointer] = []
        self._values = Valuation()

    def run(
        self, call: HostCall | None, logged: forms.Function | None, name: str
    ) -> KernelRun | None:
        """`logged` is the outermost of the user's functions in the device stack."""
        machine, measured = self._machine, self._measured
        restart(machine)
        machine.is_wary = self._is_wary
        with suppress(StopError, RecursionError):
            if not (entry := self._entry(call, logged, name)):
                return None
            launch = call if isinstance(call, Launch) else None
            shared = self._passed(
                launch.shared_bytes if launch else given("unknown"),
                "the launch's shared memory",
                measured.shared_bytes if measured else None,
            )
            run = KernelRun(
                entry[0].function,
                self._built_in("threadIdx", [given("thread", UNSIGNED, name=a) for a in "xyz"]),
                self._built_in("blockIdx", [given("block", UNSIGNED, name=a) for a in "xyz"]),
                self._extents(
                    "blockDim",
                    launch.block if launch else None,
                    measured.block if measured else None,
                ),
                self._extents(
                    "gridDim", launch.grid if launch else None, measured.grid if measured else None
                ),
                shared,
                self._arguments,
                self._pointers,
                self._values,
                machine.events,
            )
            with suppress(StopError, RecursionError):
                machine.enter(*entry, run.function.span)
            return run
        return None

    def _built_in(self, name: str, terms: list[Term]) -> tuple[Term, ...]:
        cells = {axis: Cell(term) for axis, term in zip("xyz", terms, strict=True)}
        for axis, term in zip("xyz", terms, strict=True):
            term.name = f"{name}.{axis}"
        self._machine.globals.names[name] = Cell(Record(built_in("dim3") or OPAQUE, cells))
        return tuple(terms)

    def _extents(
        self, name: str, written: tuple[Term, ...] | None, measured: tuple[int, ...] | None
    ) -> tuple[Term, ...]:
        traced = written or [given("unknown", UNSIGNED) for _ in "xyz"]
        pairs = zip(traced, measured or [None] * 3, strict=True)
        return self._built_in(name, [self._passed(term, name, value) for term, value in pairs])

    def _passed(
        self, traced: Term, name: str, measured: int | None, span: Span | None = None
    ) -> Term:
        if measured is not None:
            self._values = solved(traced, measured, self._values)
        value = traced.value if measured is None else measured
        return given("passed", traced.width, span or traced.span, name, value, (traced,))

    def _entry(
        self, call: HostCall | None, logged: forms.Function | None, name: str
    ) -> tuple[Callee, list[Operand]] | None:
        machine = self._machine
        operands = operands_of(call.arguments) if call else []
        if isinstance(call, Launch):
            kernels = [
                each for each in machine.program.functions.get(call.name, ()) if each.is_kernel
            ]
            if kernel := machine.overload(
                [logged] if logged and logged.is_kernel else kernels, operands
            ):
                callee = Callee(kernel, machine.globals, call.template or _template_in(name))
                return self._handed(callee, operands)
        # A library's kernel calls the user's lambda or functor on data of its own choosing.
        for value, span in call.arguments if call else ():
            if machine.closure_of(value):
                functor = machine.closure_of(self._carried(value, "", span, is_capture=True))
                if functor and not (logged and logged.is_kernel):
                    return functor, unknown_operands(machine, functor, "load")
        if not logged:
            return None
        callee = Callee(logged, outer_scope(machine, logged), _template_in(name))
        if logged.is_kernel or logged.span.source.is_python:
            return self._handed(callee, unknown_operands(machine, callee))
        return callee, unknown_operands(machine, callee, "load")

    def _handed(self, callee: Callee, operands: list[Operand]) -> tuple[Callee, list[Operand]]:
        """Converts each argument to its parameter's type, and gives it its measured value."""
        scope = self._machine.bound(callee, operands)
        spans = [each.span for each in operands]
        handed = []
        for position, parameter in enumerate(callee.function.parameters):
            cell = scope.names[parameter.name]
            span = spans[position] if position < len(spans) else parameter.span
            if isinstance(cell, Cell):
                value = self._carried(cell.value, parameter.name, span, position + 1)
                handed.append(Operand(replace(cell, value=value), span))
        return callee, handed

    def _carried(
        self,
        value: Value,
        name: str,
        span: Span,
        position: int | None = None,
        *,
        is_capture: bool = False,
        depth: int = 0,
    ) -> Value:
        number = self._number(name, position, is_capture)
        if isinstance(value, Term) and number and self._buffers.holds(number):
            value = self._machine.pointer(value)  # its type was not known, as in Python
        if isinstance(value, Term) and value.width != REAL:
            term = self._passed(value, name, number, span)
            self._arguments.append(term)
            return term
        if isinstance(value, Pointer):
            pointer = value if number is None else self._buffers.at(number, value)
            self._pointers.append(pointer)
            return replace(pointer, trail=(*pointer.trail, Handover("passed", name, span)))
        if depth > _MAX_NESTING or isinstance(value, Term):
            return value
        is_capture |= isinstance(value, Closure)
        prefix = f"{name}." if name and isinstance(value, Record) else ""
        held = value.cells if isinstance(value, Record) else self._captures(value)
        cells = {part: moved_to("local", cell) for part, cell in held.items()}
        carried = {
            part: replace(
                cell,
                value=self._carried(
                    cell.value, prefix + part, span, is_capture=is_capture, depth=depth + 1
                ),
            )
            for part, cell in cells.items()
        }
        if isinstance(value, Record):
            return Record(value.type, carried)
        return Closure(value.function, Scope(value.scope, dict(carried)))

    @staticmethod
    def _captures(closure: Closure) -> dict[str, Cell]:
        used = set(re.findall(r"\w+", closure.function.span.text))
        return {name: cell for name, cell in closure.scope.cells().items() if name in used}

    def _number(self, name: str, position: int | None, is_capture: bool) -> int | None:
        values = self._measured.arguments if self._measured else ()
        named = [v for v in values if v.name == name and (is_capture or not v.is_capture)]
        named.sort(key=lambda each: each.is_capture != is_capture)
        placed = [each for each in values if position and each.position == position]
        return next((each.number for each in named or placed[:1] * (len(placed) == 1)), None)


def _template_in(logged_name: str) -> tuple[Type | Term, ...]:
    """`void tile<float, (int)16>(T1 *)` tells its template's arguments, unless they nest."""
    found = re.match(r"[^<]*<([^<>]*)>\(", logged_name)
    words = [re.sub(r"\(.*\)", "", each).strip() for each in found[1].split(",")] if found else []
    return tuple(
        constant(int(word[:18])) if word.isdecimal() else built_in(word) or Type(word)
        for word in words
    )
