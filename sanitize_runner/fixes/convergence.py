"""Whether all threads get to a place, and whether code needs them all. In doubt, they do not."""

import re

from sanitize_runner.fixes.mending import Mending
from sanitize_runner.replay.events import Barrier, Departure, Step
from sanitize_runner.replay.kernel import MAX_BLOCK, KernelRun
from sanitize_runner.replay.library import TICKET
from sanitize_runner.replay.terms import Term
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span
from sanitize_runner.sources.program import Program

_WARP = 32
_TEAMWORK = re.compile(r"shfl|sync|ballot|^(any|all|reduce|Sum|Reduce|Load|Store)$|Scan|Sum$|_scan")


def is_teamwork(span: Span, program: Program) -> bool:
    """Whether threads wait for each other in this code, or in anything that it calls."""
    function = program.function_at(span.source, span.line)
    pending = [each for each in forms.walk(function) if span.covers_all(each.span)]
    seen: set[str] = set()
    while pending:
        node = pending.pop()
        callee = node.callee if isinstance(node, forms.Call) else None
        name = callee.name if isinstance(callee, forms.Name | forms.Member) else ""
        if isinstance(node, forms.Unread) or _TEAMWORK.search(name):
            return True
        if name not in seen:
            seen.add(name)
            pending += forms.walk(tuple(program.functions.get(name, ())))
    return False


def convergence_for(mending: Mending) -> "Convergence | None":
    """For the barrier that the explanation asks for."""
    case, is_for_a_warp = mending.case, "warp" in str(mending.hypothesis.details["barrier"])
    run = case.replay_kernel(is_wary=True)
    return Convergence(run, case.program, is_for_a_warp=is_for_a_warp) if run else None


class Convergence:
    """Of a wary replay."""

    def __init__(self, run: KernelRun, program: Program, *, is_for_a_warp: bool) -> None:
        self._run, self._program, self._is_for_a_warp = run, program, is_for_a_warp

    def all_reach(self, statement: forms.Statement) -> bool:
        """Its start, on every way that leads there."""
        paths = {event.context.path for event in self._run.events}
        ways = {
            p[: n + 1] for p in paths for n, step in enumerate(p) if step.statement is statement
        }
        function = self._program.function_at(statement.span.source, statement.span.line)
        is_seen = function is self._run.function or len(ways) >= self._calls_of(function)
        return (
            self._run.function.is_kernel
            and bool(ways)
            and is_seen
            and all(map(self._is_for_all, ways))
        )

    def all_pass(self, statement: forms.Statement) -> bool:
        """And none jumps out of it."""
        jumps = (each for each in self._run.events if isinstance(each, Departure))
        for jump in jumps:
            way = [step.statement for step in jump.context.path]
            if statement in way and jump.leaves in way[: way.index(statement) + 1]:
                return False
        return self.all_reach(statement)

    def _calls_of(self, function: forms.Function | None) -> int:
        """Another kernel may call the same helper from within a branch."""
        functions = tuple(each for named in self._program.functions.values() for each in named)
        names = (n.callee for n in forms.walk(functions) if isinstance(n, forms.Call))
        return sum(getattr(each, "name", None) == getattr(function, "name", "") for each in names)

    def _is_for_all(self, way: tuple[Step, ...]) -> bool:
        statements = [step.statement for step in way]
        loops = [each.span for each in statements if isinstance(each, forms.Loop)]
        guards = [*way[-1].guards, *(g for each in self._departures(way) for g in each)]
        return all(self._is_harmless(guard, loops) for guard in guards)

    def _departures(self, way: tuple[Step, ...]) -> list[tuple[Term, ...]]:
        """The guards of each jump that can take a thread past here, in this turn or a later."""
        statements = {step.statement for step in way}
        found = []
        for jump in (each for each in self._run.events if isinstance(each, Departure)):
            is_repeated = any(each in statements for each in jump.context.loops)
            if jump.leaves in statements and (is_repeated or self._precedes(jump, way)):
                found.append(jump.context.guards)
        return found

    @staticmethod
    def _precedes(jump: Departure, way: tuple[Step, ...]) -> bool:
        pairs = zip(jump.context.path, way, strict=False)
        parting = next(((a, b) for a, b in pairs if a.statement is not b.statement), None)
        return bool(parting and parting[0].statement.span.start < parting[1].statement.span.start)

    def _is_harmless(self, guard: Term, loops: list[Span]) -> bool:
        """Under the conditions of a barrier that is there already, a new one is as safe as that."""
        barriers = (e for e in self._run.events if isinstance(e, Barrier) and e.is_block_wide)
        is_proven = any(guard in each.context.guards for each in barriers)
        is_by_warps = self._is_for_a_warp and self._parts_no_warp(guard)
        return is_proven or is_by_warps or self._is_uniform(guard, loops)

    def _is_uniform(self, guard: Term, loops: list[Span]) -> bool:
        passed = (each for each in guard.walk() if each.operator == "passed")
        from_the_host = {term for each in passed for term in each.walk()}
        arrays = tuple(f"{each.name}[" for each in self._run.function.parameters)
        return not any(
            term.operator in ("thread", "lane")
            or term.name == TICKET
            # Of a loop that has ended, each thread may have made another number of turns.
            or (term.operator == "turn" and term.span not in loops)
            or (term.operator == "unknown" and not term.name.startswith(arrays))
            for term in guard.walk()
            if term not in from_the_host
        )

    def _parts_no_warp(self, guard: Term) -> bool:
        """As with `threadIdx.x < 32`."""
        run, x = self._run, self._run.thread[0]
        is_by_x = all(each is x or not each.varies for each in guard.inputs)
        if not is_by_x or (run.values(run.block_size[0]) or 1) % _WARP:
            return False
        values = [run.values.pinning({x: thread})(guard) for thread in range(MAX_BLOCK)]
        return None not in values and all(v == values[n - n % _WARP] for n, v in enumerate(values))
