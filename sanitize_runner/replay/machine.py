"""Decides what a call is: the user's function, a launch, or one of CUDA's or C++'s own."""

import re
from collections.abc import Sequence

from sanitize_runner.replay import library
from sanitize_runner.replay.built_in_types import built_in
from sanitize_runner.replay.events import Argument, HostCall, Launch
from sanitize_runner.replay.functions import Callee, Functions, Operand, operands_of
from sanitize_runner.replay.memory import (
    OPAQUE,
    Cell,
    Place,
    Pointer,
    Record,
    Slot,
    Value,
    pointers_in,
)
from sanitize_runner.replay.state import ZERO, as_written
from sanitize_runner.replay.terms import Term
from sanitize_runner.sources import forms

#: A call like this that we have no definition for is a macro, and may hide a `return`.
_MACRO = re.compile(r"[A-Z][A-Z0-9_]{2,}")


class Machine(Functions):
    def call(self, call: forms.Call) -> Value | Place:
        callee = call.callee
        if call.launch:
            return self._launch(call)
        if isinstance(callee, forms.Member):
            return self._method(callee, call)
        if isinstance(callee, forms.Name):
            if self.names_a_type(callee.name):
                type = self.resolve(forms.NamedType(callee.name, callee.template))
                return self.construct(type, self.arguments(call.arguments), call.span)
            if not isinstance(self.scope.find(callee.name), Cell):
                return self._function(callee, call)
        target, operands = self.closure_of(self.value(callee)), self._operands(call)
        if target:
            return self.enter(target, operands, call.span)
        return self.unknown_result(operands, call.span)

    def _operands(self, call: forms.Call) -> list[Operand]:
        return [Operand(self.place(each), each.span) for each in call.arguments]

    def _function(self, name: forms.Name, call: forms.Call) -> Value | Place:
        operands, this = self._operands(call), self.scope.find("this")
        template = self.template_arguments(name.template)
        if isinstance(this, Cell) and (cell := self.cell_at(self.pointer(this.value))):
            record = self.record(cell.value)
            if method := self.overload(self.methods(record.type, name.name), operands):
                return self.enter(
                    Callee(method, self.members(record), template), operands, call.span
                )
        scope = name.scope.name if name.scope else None
        free = [
            each
            for each in self.program.functions.get(name.name, ())
            if scope not in ("std", "thrust")
            and (each.owner == scope or each.owner not in self.program.structs)
        ]
        if function := self.overload(free, operands):
            return self.enter(Callee(function, self.globals, template), operands, call.span)
        if name.name == "swap" and len(operands) == 2:
            (first, at), (second, _) = operands
            values = self.held(first, at), self.held(second, at)
            self.write(first, values[1])
            self.write(second, values[0])
            return ZERO
        return self._foreign(name.name, operands, call)

    def _foreign(self, name: str, operands: Sequence[Operand], call: forms.Call) -> Value:
        arguments = tuple(Argument(self.held(place, span), span) for place, span in operands)
        event = HostCall(call.span, self.context(), name, arguments)
        if (result := library.call(self, event)) is not None:
            return result
        if not self.on_device and (
            "Launch" in name or any(map(self._is_for_the_device, arguments))
        ):
            self.note(event)
        is_a_statement = bool(self.path) and self.path[-1].statement.span.start == call.span.start
        if self.on_device and is_a_statement and _MACRO.fullmatch(name):
            self.doubt(call.span)
        if any(span.text == "argv" for _, span in operands):  # options, parsed into references
            for place, span in operands:
                if isinstance(place, Cell):
                    self.forget(place, span)
        # What is in memory was read above, and is not read a second time.
        pairs = zip(operands, operands_of(arguments), strict=True)
        held = [own if isinstance(own.place, Cell) else copy for own, copy in pairs]
        return self.unknown_result(held, call.span)

    def _is_for_the_device(self, argument: Argument) -> bool:
        spaces = {pointer.region.space for _, pointer in pointers_in(argument.value)}
        return "device" in spaces or self.closure_of(argument.value) is not None

    def _method(self, member: forms.Member, call: forms.Call) -> Value | Place:
        place, operands = self.place(member.owner), self._operands(call)
        if isinstance(place, Slot) and self.on_device and not self.cell_at(place.pointer):
            methods = self.methods(place.pointer.target, member.name)
            if method := self.overload(methods, operands):
                template = self.template_arguments(member.template)
                return self.enter(Callee(method, self.fields(place), template), operands, call.span)
        return self._method_of_a_value(self.held(place, member.owner.span), member, operands, call)

    def _method_of_a_value(
        self, owner: Value, member: forms.Member, operands: list[Operand], call: forms.Call
    ) -> Value | Place:
        if isinstance(owner, Pointer):  # a smart pointer, or one of Thrust's
            if member.name in ("get", "data", "release"):
                return owner
            if member.name == "reset" and isinstance(place := self.place(member.owner), Cell):
                self.set(place, self.held(*operands[0]) if operands else ZERO)
        record = self.record(owner)
        if record.type.kind == "container":
            given = [Argument(self.held(place, span), span) for place, span in operands]
            result: Value | Place = library.container_method(
                self, record, member.name, given, call.span
            )
        elif method := self.overload(self.methods(record.type, member.name), operands):
            template = self.template_arguments(member.template)
            result = self.enter(Callee(method, self.members(record), template), operands, call.span)
        elif member.name == "sync" and _is_part_of_a_block(owner):
            result = self._foreign("__syncwarp", operands, call)
        elif operands or member.name == "sync":
            result = self._foreign(member.name, operands, call)
        else:  # `a.size()` is the same number each time
            result = self.member(Cell(owner), f"{member.name}()", call.span)
        is_temporary = isinstance(member.owner, forms.Call) and self._gives_a_new_object(
            member.owner
        )
        if is_temporary and isinstance(result, Pointer):
            self.destroy(record, call.span)
        return result

    def _gives_a_new_object(self, call: forms.Call) -> bool:
        if not isinstance(call.callee, forms.Name):
            return False
        functions = self.program.functions.get(call.callee.name, ())
        by_value = bool(functions) and not any(each.returns_reference for each in functions)
        return by_value or self.names_a_type(call.callee.name)

    def _launch(self, call: forms.Call) -> Value:
        callee = call.callee if isinstance(call.callee, forms.Name) else forms.Name(call.span, "")
        given = self.arguments(call.launch)
        grid, block = (self._extents(each) for each in [*given, *given][:2])
        self.note(
            Launch(
                call.span,
                self.context(),
                callee.name,
                tuple(self.arguments(call.arguments)),
                self.template_arguments(callee.template),
                grid,
                block,
                as_written(self.number(given[2].value), given[2].span) if len(given) > 2 else ZERO,
                tuple(each.span for each in given),
            )
        )
        return ZERO

    def _extents(self, written: Argument) -> tuple[Term, ...]:
        dim3 = self.construct(built_in("dim3") or OPAQUE, [written], written.span)
        return tuple(self.number(cell.value) for cell in self.record(dim3).cells.values())


def _is_part_of_a_block(group: Value) -> bool:
    """By the call that made the cooperative group, or by its type."""
    names = [t.name for t in group.walk()] if isinstance(group, Term) else []
    names += [group.type.name] if isinstance(group, Record) else []
    return any(re.search("tile|coalesced", name) for name in names)
