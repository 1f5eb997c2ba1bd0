"""What a replay holds: types, variables, objects, and pointers into regions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from sanitize_runner.model.measured import MeasuredBuffer
from sanitize_runner.replay.terms import LONG, Term, Width, apply
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span

#: What wrappers call the pointer that they own. Any other name says what the buffer is for.
_NAMELESS = re.compile(r"(?i)(?:[._]|\bm)(?:[dp]|p?(?:ptr|pointer|data|raw|buf|buffer|mem|dev))_?$")


class Field(NamedTuple):
    type: "Type"
    offset: int | None
    default: forms.Expression | None = None


@dataclass(eq=False)
class Type:
    name: str
    kind: Literal["number", "pointer", "array", "struct", "container", "opaque"] = "opaque"
    size: int | None = None
    alignment: int = 1
    width: Width = LONG
    #: Of a pointer, an array or a container.
    element: "Type | None" = None
    length: Term | None = None
    fields: dict[str, Field] = field(default_factory=dict)
    #: A struct's template arguments, constants and aliases.
    scope: "Scope | None" = None
    arguments: "tuple[Type | Term, ...]" = ()
    bases: "tuple[Type, ...]" = ()
    has_destructor: bool = False


OPAQUE = Type("auto")
Space = Literal["device", "pinned", "host", "shared", "dynamic-shared", "local", "null", "unknown"]


@dataclass(eq=False)
class Region:
    """One allocation, array or variable whose address is taken."""

    space: Space
    span: Span | None = None
    name: str = ""
    #: In bytes.
    size: Term | None = None
    #: As its owner declares it; a kernel may cast it to another.
    element: Type = OPAQUE
    #: Its contents, where they were written at known offsets.
    cells: dict[int, "Cell"] = field(default_factory=dict)
    measured: MeasuredBuffer | None = None
    #: Where it starts, if that was measured.
    address: int | None = None
    #: Where it stands for one of two others: the test, and the pointer for each outcome.
    choice: "tuple[Term, Pointer, Pointer] | None" = None


class Handover(NamedTuple):
    """A pointer being stored under a name. The span is that of what was stored."""

    kind: Literal["variable", "parameter", "passed"]
    name: str
    span: Span | None


@dataclass(frozen=True, eq=False)
class Pointer:
    region: Region
    #: In bytes.
    offset: Term
    target: Type = OPAQUE
    trail: tuple[Handover, ...] = ()

    def moved(self, by: Term) -> "Pointer":
        return replace(self, offset=apply("+", self.offset, by, width=LONG))


@dataclass(eq=False)
class Record:
    type: Type
    cells: dict[str, "Cell"] = field(default_factory=dict)


@dataclass(eq=False)
class Closure:
    function: forms.Function
    scope: "Scope"


Value = Term | Pointer | Record | Closure


@dataclass(eq=False)
class Cell:
    """A variable or a field."""

    value: Value
    type: Type = OPAQUE
    name: str = ""


class Slot(NamedTuple):
    """A place in memory, and the expression that names it."""

    pointer: Pointer
    span: Span
    #: The `v` of `v[i]`.
    array: str = ""


Place = Cell | Slot


@dataclass(eq=False)
class Scope:
    parent: "Scope | None" = None
    names: dict[str, Place | Type] = field(default_factory=dict)

    def chain(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def find(self, name: str) -> Place | Type | None:
        return next((each.names[name] for each in self.chain() if name in each.names), None)

    def cells(self) -> dict[str, Cell]:
        """All that are in sight, the outermost first."""
        named = (each for scope in reversed(list(self.chain())) for each in scope.names.items())
        return {name: place for name, place in named if isinstance(place, Cell)}


def pointers_in(value: Value, name: str = "", depth: int = 3) -> list[tuple[str, Pointer]]:
    """With their names. A wrapper of one pointer stands for it: `weights`, not `weights.ptr_`."""
    if isinstance(value, Pointer):
        held = value.region.cells.get(0) if depth else None
        inner = pointers_in(held.value, name, depth - 1) if held else []
        return [(name, value), *inner]
    if not (isinstance(value, Record) and depth):
        return []
    found = [
        each
        for part, cell in value.cells.items()
        for each in pointers_in(cell.value, f"{name}.{part}", depth - 1)
    ]
    is_a_wrapper = value.type.has_destructor and all(_NAMELESS.search(path) for path, _ in found)
    is_owner = len(found) == 1 and (is_a_wrapper or value.type.kind == "container")
    return [(name, found[0][1])] if is_owner else found


def moved_to(space: Space, cell: Cell) -> Cell:
    """As a copy of it there. An array within an object goes along; what it points to stays."""
    value = cell.value
    if isinstance(value, Record):
        parts = {name: moved_to(space, part) for name, part in value.cells.items()}
        value = Record(value.type, parts)
    elif isinstance(value, Pointer) and _is_the_array_itself(cell, value):
        items = {at: moved_to(space, item) for at, item in value.region.cells.items()}
        value = replace(value, region=replace(value.region, space=space, cells=items))
    return replace(cell, value=value)


def _is_the_array_itself(cell: Cell, pointer: Pointer) -> bool:
    """A parameter that is written as an array is a pointer."""
    is_decayed = any(each.kind == "parameter" for each in pointer.trail)
    return cell.type.kind == "array" and pointer.region.space == "host" and not is_decayed
