"""Resolves types, and makes and converts values of them."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import replace

from sanitize_runner.replay.built_in_types import built_in
from sanitize_runner.replay.events import Allocate, Argument, Transfer
from sanitize_runner.replay.memory import (
    OPAQUE,
    Cell,
    Field,
    Handover,
    Place,
    Pointer,
    Record,
    Region,
    Scope,
    Space,
    Type,
    Value,
)
from sanitize_runner.replay.state import ZERO, State, as_written
from sanitize_runner.replay.terms import INT, SIZE, UNSIGNED, Term, apply, constant, given
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span
from sanitize_runner.sources.program import Program

_CONTAINERS: dict[str, Space] = {
    "vector": "host",
    "array": "host",
    "host_vector": "host",
    "device_vector": "device",
    "universal_vector": "device",
}
_SMART_POINTERS = {"unique_ptr", "shared_ptr", "device_ptr"}
_MAX_TYPES = 2000
Given = Sequence[Argument]


class Objects(State, ABC):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._structs: dict[Hashable, Type] = {}
        self._resolving: set[str] = set()

    @abstractmethod
    def value(self, expression: forms.Expression) -> Value: ...

    @abstractmethod
    def lookup(self, name: str, span: Span) -> Place: ...

    @abstractmethod
    def run_constructor(self, record: Record, arguments: Given, span: Span) -> bool:
        """False where none of its constructors takes these arguments."""

    # Types

    def names_a_type(self, name: str) -> bool:
        if (found := self.scope.find(name)) is not None:
            return isinstance(found, Type)
        tables = self.program.structs, self.program.aliases, _CONTAINERS, _SMART_POINTERS
        return any(name in table for table in tables) or built_in(name) is not None

    def resolve(self, form: forms.TypeForm) -> Type:
        if isinstance(form, forms.PointerType):
            return pointer_to(self.resolve(form.target))
        if isinstance(form, forms.ArrayType):
            written = form.length
            length = as_written(self.number(self.value(written)), written.span) if written else None
            return array_of(self.resolve(form.element), length)
        if isinstance(bound := self.scope.find(form.name), Type):
            return bound
        arguments = self.template_arguments(form.arguments)
        if struct := self.program.structs.get(form.name):
            return self._struct(struct, arguments)
        if form.name in self.program.aliases and form.name not in self._resolving:
            self._resolving.add(form.name)
            aliased = self.resolve(self.program.aliases[form.name])
            self._resolving.remove(form.name)
            return aliased
        return built_in(form.name) or _from_a_library(form.name, arguments)

    def template_arguments(
        self, written: Sequence[forms.TypeForm | forms.Expression]
    ) -> tuple[Type | Term, ...]:
        return tuple(map(self._template_argument, written))

    def _template_argument(self, form: forms.TypeForm | forms.Expression) -> Type | Term:
        if isinstance(form, forms.Expression):
            return self.number(self.value(form))
        span = self.calls[-1].span
        if isinstance(form, forms.NamedType) and span and not self.names_a_type(form.name):
            is_variable = self.scope.find(form.name) or form.name in self.program.variables
            if is_variable:
                return self.number(self.read(self.lookup(form.name, span)))
        return self.resolve(form)

    def bind_template(
        self, scope: Scope, parameters: Sequence[forms.Variable], arguments: Sequence[Type | Term]
    ) -> None:
        for parameter, argument in zip(parameters, arguments, strict=False):
            if isinstance(argument, Term):
                label = Handover("parameter", parameter.name, argument.span)
                scope.names[parameter.name] = Cell(self.labelled(argument, label))
            else:
                scope.names[parameter.name] = argument
        for parameter in parameters[len(arguments) :]:
            if parameter.value:
                scope.names[parameter.name] = Cell(self.value(parameter.value))

    def _struct(self, struct: forms.Struct, arguments: tuple[Type | Term, ...]) -> Type:
        key = struct, *(a.name if isinstance(a, Type) else a.value for a in arguments)
        if key in self._structs or len(self._structs) > _MAX_TYPES:
            return self._structs.get(key, OPAQUE)
        scope = Scope(self.globals)
        made = self._structs[key] = Type(struct.name, "struct", scope=scope, arguments=arguments)
        made.has_destructor = f"~{struct.name}" in self.program.functions
        scope.names[struct.name] = made
        self.bind_template(scope, struct.template, arguments)
        with self.inside(scope):
            for name, aliased in struct.aliases.items():
                scope.names[name] = self.resolve(aliased)
            made.bases = tuple(map(self.resolve, struct.bases))
            members = {name: part for base in made.bases for name, part in base.fields.items()}
            for each in struct.fields:
                if each.storage == "automatic":
                    members[each.name] = Field(self.resolve(each.type), None, each.value)
                elif each.value:
                    label = Handover("variable", each.name, each.span)
                    scope.names[each.name] = Cell(self.labelled(self.value(each.value), label))
        _lay_out(made, members, is_plain=struct.is_plain)
        return made

    # Values

    def converted(self, value: Value, type: Type, span: Span | None = None) -> Value:
        """As an assignment converts it. An object is copied."""
        if type.kind == "number":
            term = self.number(value)
            if type.name == "bool":
                return apply("!=", term, ZERO, span=term.span)
            is_same = term.width == type.width
            return (
                term if is_same else apply("cast", term, span=span or term.span, width=type.width)
            )
        if type.kind == "pointer":
            pointer, target = self.pointer(value), type.element or OPAQUE
            is_undeduced = target.kind == "opaque" and target.size is None and pointer.target.size
            is_undeduced = is_undeduced and pointer.target.name != "void"
            return pointer if is_undeduced else replace(pointer, target=target)
        if type.name == "dim3" and isinstance(value, Term) and (at := span or value.span):
            return self.construct(type, [Argument(value, at)], at)
        is_another_container = isinstance(value, Record) and value.type.name != type.name
        if type.kind == "container" and is_another_container and span:
            return self._container(type, [Argument(value, span)], span)
        if isinstance(value, Record):
            cells = value.cells.items()
            copies = {n: replace(c, value=self.converted(c.value, OPAQUE)) for n, c in cells}
            return Record(value.type, copies)
        return self.unknown(type, span) if type.kind == "struct" else value

    def initialised(self, type: Type, written: forms.Expression | None, span: Span) -> Value:
        """The value of `T name = written`."""
        if isinstance(written, forms.Construct) and written.type is forms.AUTO:
            return self.construct(type, self.arguments(written.arguments), written.span)
        if written:
            return self.converted(self.value(written), type, written.span)
        if type.kind in ("number", "pointer", "opaque"):
            return self.unknown(type, span)
        return self.construct(type, [], span)

    def arguments(self, written: Sequence[forms.Expression]) -> list[Argument]:
        return [Argument(self.value(each), each.span) for each in written]

    def construct(self, type: Type, arguments: Given, span: Span) -> Value:
        self.count_step()
        first = arguments[0].value if arguments else None
        whole = first if len(arguments) == 1 and isinstance(first, Record) else None
        if whole and whole.type.name == "list" and _is_made_of_parts(type):
            arguments = [Argument(cell.value, span) for cell in whole.cells.values()]
        if type.kind == "array":
            return self.array(type, "local" if self.on_device else "host", span, arguments)
        if type.kind == "container":
            return self._container(type, arguments, span)
        if type.kind == "struct":
            if whole and whole.type.name == type.name:
                return self.converted(whole, type)
            return self._object(type, arguments, span)
        if type is OPAQUE and len(arguments) != 1:
            cells = {str(position): Cell(each.value) for position, each in enumerate(arguments)}
            return Record(Type("list"), cells)
        if type.kind == "opaque" and type is not OPAQUE and not isinstance(first, Term):
            return Record(type)
        return self.converted(first or constant(0, INT, span), type, span)

    def _object(self, type: Type, arguments: Given, span: Span) -> Record:
        record = Record(type)
        with self.inside(type.scope or self.globals):
            for name, (inner, _, default) in type.fields.items():
                is_constructed_later = inner.kind == "struct" and not default and arguments
                if inner is type or is_constructed_later:
                    value = self.unknown(inner, span, name)
                else:
                    value = self.initialised(inner, default, span)
                label = Handover("variable", name, default.span if default else span)
                record.cells[name] = Cell(self.labelled(value, label), inner, name)
        if type.name == "dim3":
            arguments = [*arguments, *[Argument(constant(1, UNSIGNED), span)] * 3]
        if not self.run_constructor(record, arguments, span):
            for cell, (value, at) in zip(record.cells.values(), arguments, strict=False):
                if cell.type.kind in ("struct", "array"):
                    value = self.construct(cell.type, [Argument(value, at)], at)
                name = "" if type.name == "dim3" else cell.name
                converted = self.converted(value, cell.type, at)
                cell.value = self.labelled(converted, Handover("variable", name, at))
        return record

    def array(self, type: Type, space: Space, span: Span, items: Given = ()) -> Pointer:
        element = type.element or OPAQUE
        if type.length is None and items:
            type = array_of(element, constant(len(items)))
        size = None
        if type.length:
            size = apply("*", type.length, self.size_of(element), width=SIZE, span=span)
        innermost = element
        while innermost.kind == "array" and innermost.element:
            innermost = innermost.element
        region = Region(space, span, size=size, element=innermost)
        if element.size and element.kind != "array":
            for position, item in enumerate(items):
                value = self.converted(item.value, element)
                region.cells[position * element.size] = Cell(value, element)
        return Pointer(region, ZERO, element)

    def _container(self, type: Type, arguments: Given, span: Span) -> Record:
        first = arguments[0].value if arguments else ZERO
        is_listed = span.text.endswith("}") and isinstance(first, Term)
        length: Term = given("unknown", SIZE, span, "size")
        if type.length or is_listed:
            length = type.length or constant(len(arguments))
        elif isinstance(first, Term):
            length = as_written(first, arguments[0].span) if arguments else first
        elif isinstance(first, Record) and "size" in first.cells:
            length = self.number(first.cells["size"].value)
        elif isinstance(first, Pointer) and len(arguments) == 2:
            length = self.difference(self.pointer(arguments[1].value), first)
        record = Record(type, {"data": Cell(ZERO), "size": Cell(ZERO)})
        self.resize(record, length, span)
        data = self.pointer(record)
        if data.region.space == "device" and not isinstance(first, Term):
            copy = data, self.pointer(first), data.region.size
            self.note(Transfer(span, self.context(), type.name, (), *copy))
        return record

    def resize(self, container: Record, length: Term, span: Span) -> None:
        space = _CONTAINERS[container.type.name]
        storage = self.array(array_of(container.type.element or OPAQUE, length), space, span)
        self.set(container.cells["data"], storage)
        self.set(container.cells["size"], apply("cast", length, width=SIZE))
        if space == "device":
            self.note(Allocate(span, self.context(), container.type.name, (), storage.region))

    def difference(self, end: Pointer, start: Pointer) -> Term:
        if end.region is not start.region:
            return given("unknown")
        return apply("/", apply("-", end.offset, start.offset), self.size_of(start.target))


def _is_made_of_parts(type: Type) -> bool:
    """Then an inner pair of braces holds all of them, and not the first of several objects."""
    items = type.element.kind if type.kind == "array" and type.element else None
    return type.kind == "struct" or items in ("number", "pointer")


def pointer_to(target: Type) -> Type:
    return Type(f"{target.name}*", "pointer", 8, 8, element=target)


def array_of(element: Type, length: Term | None) -> Type:
    count = length.value if length else None
    size = int(count) * element.size if count is not None and element.size else None
    return Type(
        f"{element.name}[]", "array", size, element.alignment, element=element, length=length
    )


def _from_a_library(name: str, arguments: tuple[Type | Term, ...]) -> Type:
    element = next((each for each in arguments if isinstance(each, Type)), OPAQUE)
    if name in _SMART_POINTERS:
        target = element.element or OPAQUE if element.kind == "array" else element
        return replace(pointer_to(target), has_destructor=True)
    if name in _CONTAINERS:
        length = next((each for each in arguments if isinstance(each, Term)), None)
        return Type(name, "container", element=element, length=length, arguments=(element,))
    return OPAQUE if name == "auto" else Type(name)


def _lay_out(struct: Type, members: dict[str, Field], *, is_plain: bool) -> None:
    end: int | None = 0 if is_plain else None
    for name, member in members.items():
        alignment, size = member.type.alignment, member.type.size
        offset = None if end is None else end + -end % alignment
        struct.fields[name] = member._replace(offset=offset)
        struct.alignment = max(struct.alignment, alignment)
        end = None if offset is None or size is None else offset + size
    struct.size = end + -end % struct.alignment if end else None
