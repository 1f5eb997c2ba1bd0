"""Runs the host's code up to the call that a logged stack names."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TypeVar

from sanitize_runner.replay.events import Allocate, Event, Free, HostCall, Line
from sanitize_runner.replay.functions import Callee, Operand
from sanitize_runner.replay.machine import Machine
from sanitize_runner.replay.memory import Cell, Region, Scope, pointers_in
from sanitize_runner.replay.state import Activation, StopError
from sanitize_runner.sources import forms
from sanitize_runner.sources.program import Program

_MAX_STARTS = 4
SomeEvent = TypeVar("SomeEvent", bound=Event)


@dataclass
class HostRun:
    machine: Machine
    #: None where the run did not get there.
    call: HostCall | None = None
    #: What happened before it.
    events: list[Event] = field(default_factory=list)
    #: The logged stack, as far out as the run began.
    lines: list[Line] = field(default_factory=list)
    names: dict[Region, str] = field(default_factory=dict)
    #: With those of the starts that led nowhere.
    steps: int = 0

    def all(self, kind: type[SomeEvent]) -> list[SomeEvent]:
        return [each for each in self.events if isinstance(each, kind)]

    def allocation_of(self, region: Region) -> Allocate | None:
        return next((each for each in self.all(Allocate) if each.region is region), None)

    def within(self, stack: list[Line]) -> list[Line]:
        """Without the callers of the function that the run began in."""
        start = self.machine.program.function_at(*self.lines[-1]) if self.lines else None
        ends = (n for n, line in enumerate(stack, 1) if start and start.span.covers(*line))
        return stack[: max(ends, default=None)]

    def name_of(self, region: Region) -> str:
        """What the outermost function that holds it calls it."""
        return self.names.get(region, region.name)


def run_host(program: Program, lines: list[Line], is_it: Callable[[HostCall], bool]) -> HostRun:
    """From as far out as leads there. With no stack, from `main` to the first call that fits."""
    functions = [program.function_at(*line) for line in lines]
    starts = [(function, lines[: n + 1]) for n, function in enumerate(functions) if function][::-1]
    starts = starts or [(main, []) for main in program.functions.get("main", ())]
    steps = 0
    for function, stack in starts[: _MAX_STARTS - 1] + starts[_MAX_STARTS - 1 :][-1:]:
        machine = Machine(program)
        machine.wanted = frozenset(filter(None, functions))
        run = _run_to(machine, function, stack, is_it)
        run.steps = steps = steps + machine.steps
        if run.call:
            return run
    return HostRun(Machine(program), steps=steps)


def _run_to(
    machine: Machine, function: forms.Function, lines: list[Line], is_it: Callable[[HostCall], bool]
) -> HostRun:
    def is_the_call(event: Event) -> bool:
        return (
            isinstance(event, HostCall)
            and is_it(event)
            and (not lines or event.context.follows(lines))
        )

    machine.stops_at = is_the_call
    with suppress(StopError, RecursionError):
        enter_unprepared(machine, function)
    last = machine.events[-1] if machine.events else None
    if not (isinstance(last, HostCall) and machine.scouted is None and is_the_call(last)):
        return HostRun(machine)
    names: dict[Region, str] = {}
    for call in machine.calls[1:]:
        for name, cell in call.scope.cells().items():
            for path, pointer in pointers_in(cell.value, name) if name != "this" else ():
                names.setdefault(pointer.region, path)
    return HostRun(machine, last, machine.events[:-1], lines, names)


@dataclass
class WholeRun:
    machine: Machine
    events: list[Event]

    def all(self, kind: type[SomeEvent]) -> list[SomeEvent]:
        return [each for each in self.events if isinstance(each, kind)]

    def twin_of(self, made: Allocate) -> Allocate | None:
        """The same allocation as another run made."""
        alike = (each for each in self.all(Allocate) if each.context.stack == made.context.stack)
        return next((each for each in alike if each.span == made.span), None)

    @cached_property
    def saw_every_free(self) -> bool:
        """False where one stands in code that was not run, such as a destructor."""
        seen = {(each.span.source, each.span.start) for each in self.all(Free)}
        functions = tuple(
            each for named in self.machine.program.functions.values() for each in named
        )
        return all(
            (node.span.source, node.span.start) in seen
            for node in forms.walk(functions)
            if isinstance(node, forms.Name)
            and node.name.startswith(("cudaFree", "cudaDeviceReset"))
        )


@lru_cache(maxsize=16)
def run_whole(program: Program) -> WholeRun:
    machine = Machine(program)
    with suppress(StopError, RecursionError):
        for main in program.functions.get("main", [])[:1]:
            enter_unprepared(machine, main)
    return WholeRun(machine, machine.events)


def enter_unprepared(machine: Machine, function: forms.Function) -> None:
    """Calls a function whose arguments, and whose object, are not known."""
    callee = Callee(function, outer_scope(machine, function))
    machine.enter(callee, unknown_operands(machine, callee), function.span)


def outer_scope(machine: Machine, function: forms.Function) -> Scope:
    if function.owner not in machine.program.structs:
        return machine.globals
    owner = machine.unknown(machine.resolve(forms.NamedType(function.owner)), function.span)
    return machine.members(machine.record(owner))


def unknown_operands(machine: Machine, callee: Callee, kind: str = "unknown") -> list[Operand]:
    scope, operands = Scope(callee.scope), []
    machine.bind_template(scope, callee.function.template, callee.template)
    with machine.inside(scope):
        for each in callee.function.parameters:
            type = machine.resolve(each.type)
            value = machine.unknown(type, each.span, each.name, kind)
            operands.append(Operand(Cell(value, type, each.name), each.span))
    return operands


def restart(machine: Machine) -> None:
    """Makes a machine that stopped on the host ready for a kernel. Its globals stay."""
    machine.calls = [Activation(None, machine.globals)]
    machine.guards, machine.path, machine.events = (), (), []
    machine.steps, machine.scouted, machine.on_device = 0, None, True
    machine.stops_at = lambda event: False
    machine.statics.clear()
