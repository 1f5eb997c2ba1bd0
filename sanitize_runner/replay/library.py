"""What the functions of CUDA and of the standard library do, as far as a diagnosis needs it."""

import re
from collections.abc import Callable

from sanitize_runner.replay.built_in_types import built_in
from sanitize_runner.replay.events import Allocate, Barrier, Free, HostCall, Transfer
from sanitize_runner.replay.functions import Functions
from sanitize_runner.replay.memory import (
    OPAQUE,
    Handover,
    Place,
    Pointer,
    Record,
    Region,
    Slot,
    Value,
    moved_to,
)
from sanitize_runner.replay.objects import Given
from sanitize_runner.replay.state import ZERO, as_written
from sanitize_runner.replay.terms import FUNCTIONS, INT, SIZE, Term, apply, constant, given
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span

#: The name of the input that stands for what `cudaMallocPitch` chose.
PITCH = "pitch in bytes"
#: The name of the input that stands for what an atomic operation returned.
TICKET = "atomic result"
Model = Callable[[Functions, HostCall], Value | None]


def call(machine: Functions, event: HostCall) -> Value | None:
    """None for a function that is not known here."""
    for pattern, (least_arguments, model) in _MODELS.items():
        if re.fullmatch(pattern, event.name) and len(event.arguments) >= least_arguments:
            return model(machine, event)
    return None


def _numbers(machine: Functions, event: HostCall) -> list[Term]:
    return [machine.number(each.value) for each in event.arguments]


def _slot(machine: Functions, event: HostCall, position: int = 0) -> Slot:
    value, span = event.arguments[position]
    return Slot(machine.pointer(value), span, span.text.lstrip("&").partition("[")[0])


def _status(event: HostCall) -> Term:
    return given("unknown", INT, event.span)


def _allocate(machine: Functions, event: HostCall) -> Value:
    slot, (_, size, *rest) = _slot(machine, event), _numbers(machine, event)
    size = as_written(size, event.arguments[1].span)
    if "Pitch" in event.name and len(rest) == 2:
        pitch = given("unknown", SIZE, event.span, PITCH)
        machine.write(_slot(machine, event, 1), pitch)
        size = apply("*", pitch, rest[1], span=event.span)
    cell = machine.cell_at(slot.pointer)
    element = (cell.type if cell else slot.pointer.region.element).element or OPAQUE
    name = re.sub(r"^.*&|^\(.*\*\)|[() ]", "", slot.span.text)
    region = Region("pinned" if "Host" in event.name else "device", event.span, name, size, element)
    machine.note(Allocate(**vars(event), region=region))
    machine.write(slot, Pointer(region, ZERO, element, (Handover("variable", name, event.span),)))
    return _status(event)


def _malloc(machine: Functions, event: HostCall) -> Value:
    first, *rest = _numbers(machine, event)
    size = apply("*", first, rest[0], span=event.span) if event.name == "calloc" and rest else first
    return Pointer(Region("unknown" if machine.on_device else "host", event.span, size=size), ZERO)


def _free(machine: Functions, event: HostCall) -> Value:
    machine.note(Free(**vars(event), pointer=_slot(machine, event).pointer))
    return _status(event)


def _transfer(machine: Functions, event: HostCall) -> Value:
    is_2d, numbers = "2D" in event.name, _numbers(machine, event)
    destination = _slot(machine, event).pointer
    source = _slot(machine, event, 2 if is_2d else 1).pointer if "cpy" in event.name else None
    size = None if is_2d else as_written(numbers[2], event.arguments[2].span)
    machine.note(Transfer(**vars(event), destination=destination, source=source, size=size))
    for cell in destination.region.cells.values():
        machine.forget(cell, event.span)
    if source and source.offset.value == destination.offset.value == 0:
        # Tables and structs of pointers are followed onto the device; plain data is not.
        for offset, cell in source.region.cells.items():
            if destination.region.space == "device" and not isinstance(cell.value, Term):
                destination.region.cells[offset] = moved_to("unknown", cell)
    return _status(event)


def _copy_in_a_kernel(machine: Functions, event: HostCall) -> Value | None:
    if not machine.on_device:
        return None
    byte = given("turn", span=event.span)
    before = machine.guards
    machine.guards += (apply("<", byte, _numbers(machine, event)[2], span=event.span),)
    for position in (0, 1) if event.name == "memcpy" else (0,):
        slot = _slot(machine, event, position)
        slot = slot._replace(pointer=slot.pointer.moved(byte))
        machine.access("read" if position else "write", slot, ZERO, constant(1))
    machine.guards = before
    return ZERO


def _atomic(machine: Functions, event: HostCall) -> Value:
    slot = _slot(machine, event)
    result = given("load", slot.pointer.target.width, event.span, TICKET)
    machine.access("atomic", slot, result)
    return result


def _barrier(machine: Functions, event: HostCall) -> Value:
    machine.note(Barrier(event.span, event.context, event.name != "__syncwarp"))
    return _status(event)


def _lane(machine: Functions, event: HostCall) -> Value:
    first, end, *_ = _numbers(machine, event)
    lane = given("lane", INT, event.span, sources=(apply("-", end, first),))
    return apply("+", first, lane, span=event.span)


def _arithmetic(machine: Functions, event: HostCall) -> Value:
    name = next(each for each in FUNCTIONS if each in event.name)
    return apply(name, *_numbers(machine, event), span=event.span)


def _vector(machine: Functions, event: HostCall) -> Value | None:
    type = built_in(event.name.removeprefix("make_"))
    return machine.construct(type, event.arguments, event.span) if type else None


_MODELS: dict[str, tuple[int, Model]] = {
    r"cudaMalloc(Managed|Async|Host|Pitch)?|cudaHostAlloc": (2, _allocate),
    r"malloc|calloc": (1, _malloc),
    r"cudaFree(Host|Async)?|free": (1, _free),
    r"cudaMem(cpy|set)(2D|ToSymbol|FromSymbol)?(Async)?": (3, _transfer),
    r"memcpy|memset": (3, _copy_in_a_kernel),
    r"atomic[A-Z]\w+": (1, _atomic),
    r"__ld(g|c[agsv])": (1, lambda machine, event: machine.read(_slot(machine, event))),
    r"__syncthreads\w*|__syncwarp|sync": (0, _barrier),
    forms.LANE: (2, _lane),
    r"(f|u|ll|ull)?(min|max|abs)f?|(ceil|floor|l?l?round|sqrt|log2|pow)f?": (1, _arithmetic),
    r"__u?mul24": (
        2,
        lambda machine, event: apply("*", *_numbers(machine, event), span=event.span),
    ),
    r"make_\w+[1-4]": (1, _vector),
    r"move|forward|raw_pointer_cast|device_pointer_cast": (1, lambda _, e: e.arguments[0].value),
    r"printf|fprintf|assert": (0, lambda _, event: _status(event)),
}


def container_method(
    machine: Functions, container: Record, name: str, arguments: Given, span: Span
) -> Value | Place:
    data, size = machine.pointer(container), machine.number(container.cells["size"].value)
    if name in ("data", "begin", "cbegin"):
        return data
    if name in ("end", "cend"):
        return machine.advanced(data, size)
    if name == "size":
        return apply("cast", size, span=span, width=SIZE)
    if name in ("resize", "assign") and arguments and isinstance(arguments[0].value, Term):
        machine.resize(container, as_written(arguments[0].value, arguments[0].span), span)
    elif name not in ("empty", "at", "front", "back", "reserve", "capacity"):
        length = given("unknown", SIZE, span, "size")
        machine.set(container.cells["size"], length)
        data.region.size = None
        if name in ("push_back", "emplace_back") and arguments:
            machine.write(Slot(machine.advanced(data, length), span), arguments[0].value)
    return given("unknown", span=span)
