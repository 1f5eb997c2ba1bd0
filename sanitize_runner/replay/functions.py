"""Calls of the user's own functions, methods, constructors and lambdas."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sanitize_runner.replay.events import Argument, Free
from sanitize_runner.replay.memory import (
    OPAQUE,
    Cell,
    Closure,
    Handover,
    Place,
    Pointer,
    Record,
    Scope,
    Slot,
    Type,
    Value,
    pointers_in,
)
from sanitize_runner.replay.objects import Given, pointer_to
from sanitize_runner.replay.state import MAX_STEPS, Activation, all_of
from sanitize_runner.replay.statements import Statements
from sanitize_runner.replay.terms import REAL, Term
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span

MAX_CALL_DEPTH = 16
#: Any other function that we do not enter may take a reference.
_BY_VALUE = re.compile(r"(std::)?(__\w+|(r?sqrt|exp2?|log|sin|cos|tanh?|erf|fma|fmod)f?) ?\(")


class Operand(NamedTuple):
    """An argument that is still a place, in case the parameter is a reference."""

    place: Place
    span: Span


class Callee(NamedTuple):
    function: forms.Function
    #: What its body sees besides its parameters: an object's members, or a lambda's captures.
    scope: Scope
    template: Sequence[Type | Term] = ()


def operands_of(arguments: Given) -> list[Operand]:
    return [Operand(Cell(value), span) for value, span in arguments]


class Functions(Statements):
    #: Once half of the steps are spent, only these are still entered.
    wanted: frozenset[forms.Function] = frozenset()

    def overload(
        self, candidates: Sequence[forms.Function], operands: Sequence[Operand]
    ) -> forms.Function | None:
        def misfits(function: forms.Function) -> tuple[int, bool]:
            pairs = zip(function.parameters, operands, strict=False)
            return sum(self._misfit(p, o.place) for p, o in pairs), function not in self.wanted

        fitting = [
            each
            for each in candidates
            if sum(not p.value for p in each.parameters) <= len(operands) <= len(each.parameters)
        ]
        return min(fitting, key=misfits) if len(fitting) > 1 else next(iter(fitting), None)

    def _misfit(self, parameter: forms.Variable, place: Place) -> int:
        wanted, actual = self.resolve(parameter.type), _type_of(place)
        if "opaque" in (wanted.kind, actual.kind):
            return 1
        if wanted.kind != actual.kind:
            return 9
        if wanted.kind == "number":
            return 2 * ((wanted.width == REAL) != (actual.width == REAL))
        return 2 * (wanted.name != actual.name)

    def members(self, record: Record) -> Scope:
        this = Cell(self.address(Cell(record, record.type)))
        return Scope(record.type.scope or self.globals, {**record.cells, "this": this})

    def fields(self, element: Slot) -> Scope:
        """The members of an object that lies in memory, so that each use of one is an access."""
        type = element.pointer.target
        parts = {name: self.member(element, name, element.span) for name in type.fields}
        return Scope(type.scope or self.globals, {**parts, "this": Cell(element.pointer)})

    def methods(self, type: Type, name: str) -> list[forms.Function]:
        own = self.program.methods(type.name, name)
        return own or [
            each for base in type.bases for each in self.program.methods(base.name, name)
        ]

    def call_method(
        self, record: Record, name: str, arguments: Given, span: Span
    ) -> Value | Place | None:
        operands = operands_of(arguments)
        method = self.overload(self.methods(record.type, name), operands)
        return self.enter(Callee(method, self.members(record)), operands, span) if method else None

    def run_constructor(self, record: Record, arguments: Given, span: Span) -> bool:
        return self.call_method(record, record.type.name, arguments, span) is not None

    def enter(self, callee: Callee, operands: Sequence[Operand], span: Span) -> Value | Place:
        function = callee.function
        is_affordable = self.steps < MAX_STEPS // 2 or function in self.wanted
        is_recursive = any(each.function is function for each in self.calls)
        if is_recursive or not is_affordable or len(self.calls) > MAX_CALL_DEPTH:
            return self.unknown_result(operands, span)
        scope = self.bound(callee, operands)
        call, guards = Activation(function, scope), self.guards
        self.calls.append(call)
        for name, written in function.initializers:
            self._initialise(name, written)
        self.run(function.body)
        if any(isinstance(result, Pointer) for _, result in call.results):
            # Other results may have taken a local's buffer over, but a bare pointer has not.
            call.span, self.guards = function.span.tail, guards
            for record in call.owned:
                self.destroy(record, call.span)
        self.calls.pop()
        self.guards = guards
        if not call.results:
            return self.unknown(OPAQUE, span)
        result = call.results[-1][1]
        for held, other in reversed(call.results[:-1]):
            test = all_of(held[len(guards) :])
            result = self.either(test, self.held(other, span), self.held(result, span), span)
        return result

    def bound(self, callee: Callee, operands: Sequence[Operand]) -> Scope:
        function, scope = callee.function, Scope(callee.scope)
        self.bind_template(scope, function.template, callee.template)
        free = {each.name for each in function.template}
        for parameter, operand in zip(function.parameters, operands, strict=False):
            _deduce(parameter.type, _type_of(operand.place), free, scope)
        for position, parameter in enumerate(function.parameters):
            place, span = operands[position] if position < len(operands) else (None, parameter.span)
            is_plain = isinstance(place, Cell) and isinstance(place.value, Term) and not place.name
            is_plain |= _type_of(place).name == "list" if place else False
            if parameter.is_reference and place and not is_plain:
                scope.names[parameter.name] = place
                continue
            value = self.held(place, span) if place else None
            with self.inside(scope):
                type = self.resolve(parameter.type)
                if value is None:
                    value = self.initialised(type, parameter.value, span)
                elif type.kind == "struct" and isinstance(value, Record):
                    value = self.construct(type, [Argument(value, span)], span)
                value = self.converted(value, type, span)
            label = Handover("parameter", parameter.name, span)
            scope.names[parameter.name] = Cell(self.labelled(value, label), type, parameter.name)
        return scope

    def _initialise(self, name: str, written: forms.Construct) -> None:
        """A member, or by a delegating or base constructor the object itself."""
        self.calls[-1].span = span = written.span
        this = self.record(
            self.read(Slot(self.pointer(self.read(self.lookup("this", span))), span))
        )
        if cell := this.cells.get(name):
            value = self.initialised(cell.type, written, span)
            self.set(cell, self.labelled(value, Handover("variable", name, span)))
            return
        operands = operands_of(self.arguments(written.arguments))
        if constructor := self.overload(self.program.methods(name, name), operands):
            self.enter(Callee(constructor, self.members(this)), operands, span)

    def destroy(self, record: Record, span: Span) -> None:
        if record.type.kind == "container":
            pointer = self.pointer(record)
            if pointer.region.space == "device":
                self.note(Free(span, self.context(), record.type.name, (), pointer))
        else:
            self.call_method(record, f"~{record.type.name}", [], span)

    def unknown_result(self, operands: Sequence[Operand], span: Span) -> Value:
        """Of a function that we do not enter. It may write through any address that it gets."""
        values = [self.held(place, at) for place, at in operands]
        for value in values:
            for cell in value.region.cells.values() if isinstance(value, Pointer) else ():
                self.forget(cell, span)
        for place, _ in operands if self.is_wary and not _BY_VALUE.match(span.text) else ():
            if isinstance(place, Cell) and place.name:
                self.forget(place, span)
        sources = [each for each in values if isinstance(each, Term)]
        sources += [each.offset for value in values for _, each in pointers_in(value)]
        return self.unknown(OPAQUE, span, span.text, sources=tuple(sources))

    def closure_of(self, value: Value) -> Callee | None:
        if isinstance(value, Closure):
            return Callee(value.function, value.scope)
        if isinstance(value, Record) and (found := self.methods(value.type, "operator()")):
            return Callee(found[0], self.members(value))
        return None


def _type_of(place: Place) -> Type:
    if isinstance(place, Slot):
        return place.pointer.target
    if isinstance(place.value, Pointer):
        return pointer_to(place.value.target)
    if isinstance(place.value, Record):
        return place.value.type
    if isinstance(place.value, Term) and place.type.kind != "number":
        width = place.value.width
        if place.value.bare.operator != "unknown":
            return Type("number", "number", width.bits // 8 or None, width=width)
    return place.type


def _deduce(form: forms.TypeForm, actual: Type, free: set[str], scope: Scope) -> None:
    if isinstance(form, forms.PointerType) and actual.element:
        _deduce(form.target, actual.element, free, scope)
    elif isinstance(form, forms.NamedType):
        if form.name in free and actual.kind != "opaque":
            scope.names.setdefault(form.name, actual)
        for inner, argument in zip(form.arguments, actual.arguments, strict=False):
            if isinstance(inner, forms.NamedType) and isinstance(argument, Type):
                _deduce(inner, argument, free, scope)
