"""Works out expressions."""

import re
from abc import abstractmethod
from dataclasses import replace

from sanitize_runner.replay.built_in_types import built_in
from sanitize_runner.replay.events import Argument, Departure
from sanitize_runner.replay.memory import (
    OPAQUE,
    Cell,
    Closure,
    Handover,
    Place,
    Pointer,
    Record,
    Region,
    Slot,
    Space,
    Type,
    Value,
)
from sanitize_runner.replay.objects import Given, Objects, array_of
from sanitize_runner.replay.state import UNREAD, ZERO
from sanitize_runner.replay.terms import COMPARISONS, INT, LONG, Term, apply, constant, given
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Expression, Span

_WARP_SIZE = 32


class Expressions(Objects):
    @abstractmethod
    def call(self, call: forms.Call) -> Value | Place: ...

    @abstractmethod
    def call_method(
        self, record: Record, name: str, arguments: Given, span: Span
    ) -> Value | Place | None: ...

    @abstractmethod
    def declare(self, variable: forms.Variable) -> None: ...

    def value(self, expression: Expression) -> Value:
        return self.held(self._evaluate(expression), expression.span)

    def held(self, found: Value | Place, span: Span) -> Value:
        if isinstance(found, Slot):
            return self.read(found._replace(span=span))
        return found.value if isinstance(found, Cell) else found

    def place(self, expression: Expression) -> Place:
        found = self._evaluate(expression)
        return found if isinstance(found, Cell | Slot) else Cell(found)

    def test(self, expression: Expression) -> Term:
        return self.number(self.value(expression))

    def _evaluate(self, expression: Expression) -> Value | Place:
        self.count_step()
        span = expression.span
        match expression:
            case forms.Number():
                return constant(expression.value, (built_in(expression.type) or OPAQUE).width, span)
            case forms.Name():
                return self._named(expression)
            case forms.Member():
                return self.member(self.place(expression.owner), expression.name, span)
            case forms.Index():
                return self._element(expression)
            case forms.Unary():
                return self._unary(expression)
            case forms.Binary():
                return self._binary(expression)
            case forms.Assign():
                return self._assign(expression)
            case forms.Choice():
                return self._choice(expression)
            case forms.Call():
                return self.call(expression)
        return self._made(expression)

    def _made(self, expression: Expression) -> Value:
        span = expression.span
        match expression:
            case forms.Cast():
                value = self.value(expression.operand)
                return self.converted(value, self.resolve(expression.type), span)
            case forms.SizeOf():
                return self._size(expression.operand, span)
            case forms.Construct():
                arguments = self.arguments(expression.arguments)
                return self.construct(self.resolve(expression.type), arguments, span)
            case forms.New(value=made, length=length):
                count = self.test(length) if length else constant(1)
                items = [] if length else [Argument(self.value(made), span)]
                space: Space = "unknown" if self.on_device else "host"
                pointer = self.array(array_of(self.resolve(made.type), count), space, span)
                pointer.region.cells.update((0, Cell(each.value, pointer.target)) for each in items)
                return pointer
            case forms.Lambda():
                return Closure(expression.function, self.scope)
        return self._unread(span)

    def _unread(self, span: Span) -> Term:
        """Such as inline assembly, which may set any variable that it names, or end the thread."""
        unread = given("unknown", span=span, name=UNREAD)
        for word in re.findall(r"\w+", span.text) if self.is_wary else ():
            if isinstance(cell := self.scope.find(word), Cell):
                self.forget(cell, span)
            elif word == "exit":
                self.note(Departure(span, self.context(), self.path[0].statement))
        return unread

    def _named(self, name: forms.Name) -> Place:
        if name.scope and name.scope.name in self.program.structs:
            scope = self.resolve(name.scope).scope
            if scope and isinstance(found := scope.names.get(name.name), Cell):
                return found
        return self.lookup(name.name, name.span)

    def lookup(self, name: str, span: Span) -> Place:
        if self.scope.find(name) is None:
            fallback = constant(_WARP_SIZE, INT) if name == "warpSize" else None
            self.globals.names[name] = Cell(fallback or given("unknown", span=span, name=name))
            if variable := self.program.variables.get(name):
                self._declare_global(variable)
        found = self.scope.find(name)
        return found if isinstance(found, Cell | Slot) else Cell(given("unknown", span=span))

    def _declare_global(self, variable: forms.Variable) -> None:
        """At its first use, but as if before all else."""
        with self.inside(self.globals):
            self.declare(variable)
        cell = self.globals.names[variable.name]
        # Code that we did not run may have changed it.
        if isinstance(cell, Cell) and isinstance(cell.value, Term) and not variable.is_const:
            cell.value = self.unknown(cell.type, variable.span, variable.name)

    def member(self, owner: Place, name: str, span: Span) -> Place:
        if isinstance(owner, Slot):
            pointer = owner.pointer
            if cell := self.cell_at(pointer, create=not self.on_device):
                self.access("read", owner._replace(span=span), cell.value)
                return self.member(cell, name, span)
            part = pointer.target.fields.get(name)
            offset = constant(part.offset) if part and part.offset is not None else given("unknown")
            inner = replace(pointer.moved(offset), target=part.type if part else OPAQUE)
            return Slot(inner, span, owner.array)
        record = self.record(owner.value)
        if name not in record.cells:
            constants = record.type.scope.names if record.type.scope else {}
            if isinstance(shared := constants.get(name), Cell):
                return shared
            sources = (owner.value,) if isinstance(owner.value, Term) else ()
            record.cells[name] = Cell(given("unknown", LONG, span, span.text, sources=sources))
        return record.cells[name]

    def _element(self, element: forms.Index) -> Value | Place:
        array, span = self.value(element.array), element.span
        index = self.arguments([element.index]) if element.index else []
        if isinstance(array, Record) and index:
            result = self.call_method(array, "operator[]", index, span)
            if result is not None:
                return result
        pointer = self.pointer(array)
        moved = self.advanced(pointer, self.number(index[0].value)) if index else pointer
        root = element.array
        while isinstance(root, forms.Index):
            root = root.array
        return Slot(moved, span, root.span.text)

    def address(self, place: Place) -> Pointer:
        if isinstance(place, Slot):
            return place.pointer
        space: Space = "local" if self.on_device else "host"
        size = self.size_of(place.type)
        region = Region(space, None, place.name, size, place.type, {0: place})
        return Pointer(region, ZERO, place.type)

    def _unary(self, unary: forms.Unary) -> Value:
        if unary.operator == "&":
            return self.address(self.place(unary.operand))
        operand, span = self.test(unary.operand), unary.span
        if unary.operator == "!":
            return apply("!", operand, span=span)
        if unary.operator == "+":
            return operand
        return apply("-", constant(-1 if unary.operator == "~" else 0, INT), operand, span=span)

    def _binary(self, binary: forms.Binary) -> Value:
        sign, left = binary.operator, self.value(binary.left)
        if sign == ",":
            return self.value(binary.right)
        if sign in ("&&", "||"):
            first = self.number(left)
            goes_on = first if sign == "&&" else apply("!", first)
            if goes_on.value == 0 and self.is_settled(goes_on) and self.scouted is None:
                return apply("!=", first, ZERO)
            second = self.number(self._guarded(goes_on, binary.right))
            return apply(sign, first, second, span=binary.span)
        is_stream = isinstance(left, Record) or (isinstance(left, Term) and left.name == "cin")
        if sign == ">>" and is_stream:
            if isinstance(target := self.place(binary.right), Cell):
                self.forget(target, binary.span)
            return left
        return self.combined(sign, left, self.value(binary.right), binary.span)

    def combined(self, sign: str, left: Value, right: Value, span: Span) -> Value:
        if sign == "+" and isinstance(right, Pointer):
            left, right = right, left
        if isinstance(left, Pointer) and isinstance(right, Pointer):
            if sign == "-":
                return self.difference(left, right)
            if sign in COMPARISONS and left.region is right.region:
                return apply(sign, left.offset, right.offset, span=span)
        elif isinstance(left, Pointer) and sign in ("+", "-"):
            index = self.number(right)
            return self.advanced(
                left, index if sign == "+" else apply("-", ZERO, index, width=LONG)
            )
        return apply(sign, self.number(left), self.number(right), span=span)

    def _guarded(self, condition: Term, expression: Expression) -> Value:
        before = self.guards
        self.guards += (condition,)
        value = self.value(expression)
        self.guards = before
        return value

    def _choice(self, choice: forms.Choice) -> Value:
        test = self.test(choice.condition)
        if self.is_settled(test) and self.scouted is None:
            return self.value(choice.then if test.value else choice.otherwise)
        then = self._guarded(test, choice.then)
        otherwise = self._guarded(apply("!", test), choice.otherwise)
        return self.either(test, then, otherwise, choice.span)

    def _assign(self, assign: forms.Assign) -> Value:
        target, span = assign.target, assign.span
        value = self.value(assign.value)
        if span.source.is_python and isinstance(target, forms.Name):
            self.scope.names.setdefault(target.name, self.scope.find(target.name) or Cell(value))
        place = self.place(target)
        type = place.type if isinstance(place, Cell) else place.pointer.target
        before = self.held(place, target.span) if assign.operator else value
        if assign.operator:
            value = self.combined(assign.operator, before, value, span)
        if type.kind == "struct":
            value = self.construct(type, [Argument(value, span)], span)
        value = self.converted(value, type, assign.value.span)
        if isinstance(place, Cell):
            self.set(place, self.labelled(value, Handover("variable", target.span.text, span)))
        else:
            self.write(place._replace(span=target.span), value)
        return before if assign.is_postfix else value

    def _size(self, operand: forms.TypeForm | Expression, span: Span) -> Term:
        if isinstance(operand, forms.Name) and self.names_a_type(operand.name):
            operand = forms.NamedType(operand.name, operand.template)
        if not isinstance(operand, Expression):
            return self.size_of(self.resolve(operand), span)
        seen = len(self.events)
        place = self.place(operand)
        del self.events[seen:]
        type: Type = place.type if isinstance(place, Cell) else place.pointer.target
        if type is OPAQUE and isinstance(operand, forms.Name):
            type = Type(operand.name)
        return self.size_of(type, span)
