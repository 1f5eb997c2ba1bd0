"""Runs statements. Both sides of an open condition are run, and a loop's body just once.

That one pass stands for every turn: a counter becomes `start + step * turn`, and whatever else
the loop changes becomes unknown. So a replay's cost follows the code's size, not the data's.
"""

from bisect import bisect_left
from dataclasses import replace

from sanitize_runner.replay.events import Departure, Step
from sanitize_runner.replay.expressions import Expressions
from sanitize_runner.replay.memory import (
    Cell,
    Handover,
    Pointer,
    Record,
    Scope,
    Slot,
    Space,
    Value,
)
from sanitize_runner.replay.objects import array_of
from sanitize_runner.replay.state import UNREAD, all_of
from sanitize_runner.replay.terms import (
    INT,
    ORDERINGS,
    REAL,
    Term,
    Valuation,
    apply,
    constant,
    given,
)
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span, Statement

_SPACES: dict[forms.Storage, Space] = {
    "shared": "shared",
    "dynamic-shared": "dynamic-shared",
    "device": "device",
}
_MAX_TURNS = 1 << 31
_LEAVES_FOR_GOOD = {"exit", "_Exit", "_exit", "abort", "__trap"}


class Statements(Expressions):
    #: Whether a `break` was met since the innermost breakable block began.
    _has_broken = False

    def run(self, statement: Statement) -> bool:
        """Whether control can reach the statement's end."""
        outer = self.path
        self.path += (Step(statement, guards=self.guards),)
        self.calls[-1].span = statement.span
        self.last_scopes[self.calls[-1].function] = self.scope
        goes_on = self._run(statement)
        self.path = outer
        return goes_on

    def _run(self, statement: Statement) -> bool:
        match statement:
            case forms.Block():
                return self._block(statement)
            case forms.If():
                return self._if(statement)
            case forms.Jump():
                self._jump(statement)
                return False
            case forms.Loop():
                self._loop(statement)
            case forms.Variable():
                self.declare(statement)
            case forms.Alias():
                self.scope.names[statement.name] = self.resolve(statement.type)
            case forms.Evaluate(expression=expression):
                self.place(expression)
                callee = expression.callee if isinstance(expression, forms.Call) else None
                return not (isinstance(callee, forms.Name) and callee.name in _LEAVES_FOR_GOOD)
            case _:
                self.doubt(statement.span)
        return True

    def doubt(self, span: Span) -> None:
        self.guards += (given("unknown", INT, span, UNREAD),)

    def _block(self, block: forms.Block) -> bool:
        before, had_broken = self.guards, self._has_broken
        self._has_broken &= not block.is_breakable
        scope = self.scope if block.span.source.is_python else Scope(self.scope)
        with self.inside(scope), self.open_to_jumps(block):
            goes_on = all(map(self.run, block.statements))
        if block.is_breakable:
            if self._has_broken:
                goes_on, self.guards = True, before
            self._has_broken = had_broken
        return goes_on

    def declare(self, variable: forms.Variable) -> None:
        name, span, written = variable.name, variable.span, variable.value
        if variable.is_reference and written:
            self.scope.names[name] = self.place(written)
            return
        type = self.resolve(variable.type)
        if space := _SPACES.get(variable.storage):
            is_array = type.kind == "array"
            pointer = self.array(type if is_array else array_of(type, constant(1)), space, span)
            pointer.region.name = name
            # A helper that is called twice has the same array both times.
            pointer = self.statics.setdefault((span, type.name, type.size), pointer)
            self.scope.names[name] = (
                Cell(pointer, type, name) if is_array else Slot(pointer, span, name)
            )
            return
        value = self.initialised(type, written, span)
        if isinstance(value, Pointer):
            value.region.name = value.region.name or name
        elif isinstance(value, Record) and variable.storage == "automatic":
            self.calls[-1].owned.append(value)
        label = Handover("variable", name, span)
        self.scope.names[name] = Cell(self.labelled(value, label), type, name)

    def _jump(self, jump: forms.Jump) -> None:
        self._has_broken |= jump.kind == "break"
        call = self.calls[-1]
        if self.on_device:
            self.note(Departure(jump.span, self.context(), self._left_by(jump)))
        if jump.value and call.function:
            if call.function.returns_reference:
                call.results.append((self.guards, self.place(jump.value)))
            else:
                value = self.initialised(self.resolve(call.function.returns), jump.value, jump.span)
                call.results.append((self.guards, value))

    def _left_by(self, jump: forms.Jump) -> Statement | None:
        if jump.kind not in ("break", "continue"):
            function = self.calls[-1].function
            return function.body if function else None
        for each in (step.statement for step in reversed(self.path)):
            is_a_switch = isinstance(each, forms.Block) and each.is_breakable
            if isinstance(each, forms.Loop) or (is_a_switch and jump.kind == "break"):
                return each
        return None

    def _condition(self, condition: forms.Expression) -> Term:
        self.calls[-1].span = condition.span
        test = self.test(condition)
        self.path = (*self.path[:-1], self.path[-1]._replace(diverges=differs_by_thread(test)))
        return test

    def _if(self, statement: forms.If) -> bool:
        test, before = self._condition(statement.condition), self.guards
        if self.is_settled(test) and self.scouted is None:
            taken = statement.then if test.value else statement.otherwise
            return self.run(taken) if taken else True
        ends = []
        for holds, branch in ((test, statement.then), (apply("!", test), statement.otherwise)):
            self.guards = (*before, holds)
            with self.undone() as left:
                if branch is None or self.run(branch):
                    ends.append((self.guards[len(before) :], left))
        self.guards = before
        if len(ends) == 1:
            self.guards += ends[0][0]
        elif any(len(guards) > 1 for guards, _ in ends):
            self.guards += (apply("||", *(all_of(guards) for guards, _ in ends)),)
        for cell in {cell: None for _, left in ends for cell in left}:
            values = [left.get(cell, cell.value) for _, left in ends]
            self.set(cell, self.either(test, values[0], values[-1], statement.span))
        return bool(ends)

    def _loop(self, loop: forms.Loop) -> None:
        before, had_broken = self.guards, self._has_broken
        if self.scouted is not None:
            with self.undone() as changes:
                self._turn(loop)
            # What an inner loop changes is no counter of the outer one.
            for cell in changes:
                self.set(cell, self._in_any_turn(cell, loop.span))
        else:
            turn = given("turn" if self.on_device else "unknown", span=loop.span, name="turn")
            changes = self._scout(loop)
            starts = {cell: cell.value for cell in changes}
            for cell, after in changes.items():
                counter = _counter(cell.value, after, turn, starts)
                self.set(cell, counter or self._in_any_turn(cell, loop.span))
            during = {cell: cell.value for cell in changes}
            self._has_broken = False
            self._turn(loop)
            turns = self._turns_of(loop, turn, before)
            for cell, value in during.items():
                if isinstance(value, Term):
                    last = turns and _counter(starts[cell], changes[cell], turns, starts)
                    self.set(cell, last or value)
        self.guards, self._has_broken = before, had_broken

    def _turns_of(self, loop: forms.Loop, turn: Term, before: tuple[Term, ...]) -> Term | None:
        """How many it makes, where its test alone ends it, and alike for all threads."""
        is_plain = self.on_device and loop.condition and loop.tests_first and not self._has_broken
        test = self.guards[len(before)] if is_plain else None
        if not test or turn not in test.inputs or Valuation({turn: 0})(test) is None:
            return None
        is_real = any(each.width == REAL for each in test.walk())
        if is_real or test.bare.operator not in ORDERINGS:
            return None
        turns = bisect_left(
            range(_MAX_TURNS), True, key=lambda n: not Valuation({turn: n}, wraps=False)(test)
        )
        return constant(turns) if turns < _MAX_TURNS else None

    def _turn(self, loop: forms.Loop) -> None:
        if loop.condition and loop.tests_first:
            self.guards += (self._condition(loop.condition),)
        elif loop.condition:
            self.doubt(loop.condition.span)
        self.run(loop.body)
        if loop.step:
            self.value(loop.step)
        if loop.condition and not loop.tests_first:
            self._condition(loop.condition)

    def _scout(self, loop: forms.Loop) -> dict[Cell, Value]:
        """Tries one turn, and gives what it leaves in each cell that it may write."""
        call, guards, seen = self.calls[-1], self.guards, len(self.events)
        returned, written = len(call.results), dict[Cell, Value]()
        self.scouted = written
        with self.undone() as left:
            self._turn(loop)
        self.scouted, self.guards = None, guards
        del self.events[seen:], call.results[returned:]
        return {cell: left.get(cell, cell.value) for cell in written}

    def _in_any_turn(self, cell: Cell, span: Span) -> Value:
        value = cell.value
        if isinstance(value, Term):
            sources = (value, *([given("turn", span=span)] if self.on_device else []))
            return given("unknown", value.width, span, value.name or cell.name, sources=sources)
        if isinstance(value, Record):
            cells = {
                n: replace(c, value=self._in_any_turn(c, span)) for n, c in value.cells.items()
            }
            return Record(value.type, cells)
        # Buffers that take turns, as in a time step, are as a rule alike: the first stands for all.
        return value


def differs_by_thread(term: Term) -> bool:
    return any(each.operator in ("thread", "lane") for each in term.walk())


def _counter(start: Value, after: Value, turn: Term, starts: dict[Cell, Value]) -> Value | None:
    """The value in any turn, where each turn adds, multiplies or divides by the same amount."""
    if isinstance(start, Pointer) and isinstance(after, Pointer) and start.region is after.region:
        offset = _counter(start.offset, after.offset, turn, starts)
        return replace(start, offset=offset if isinstance(offset, Term) else given("unknown"))
    if not (isinstance(start, Term) and isinstance(after, Term)):
        return None
    update = after
    while update is not start and update.operator in ("variable", "cast"):
        update = update.operands[0]
    if update.operator == "?":
        return _counter_in_a_branch(start, update, turn, starts)
    if len(update.operands) != 2 or start not in update.operands:
        return None
    sign, (first, step) = update.operator, update.operands
    if first is not start:
        step = first if sign in ("+", "*") else start
    if not _is_alike_in_each_turn(step, starts) or sign not in ("+", "-", "<<", ">>", "*", "/"):
        return None
    amount = apply("power" if sign in ("*", "/") else "*", step, turn)
    counter = apply(sign, start, amount, span=update.span, width=start.width)
    return apply("variable", counter, span=start.span, name=start.name)


def _counter_in_a_branch(
    start: Term, update: Term, turn: Term, starts: dict[Cell, Value]
) -> Term | None:
    """A thread steps it in every turn, or in none."""
    test, *arms = update.operands
    ways = [start if arm is start else _counter(start, arm, turn, starts) for arm in arms]
    known = [each for each in ways if isinstance(each, Term)]
    is_followed = known == ways and _is_alike_in_each_turn(test, starts)
    return apply("?", test, *known) if is_followed else None


def _is_alike_in_each_turn(term: Term, starts: dict[Cell, Value]) -> bool:
    changed = set(starts.values())
    return not any(each in changed or each.operator == "load" for each in term.walk())
