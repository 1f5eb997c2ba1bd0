"""Places a barrier, but only where every thread that it waits for is sure to arrive."""

from collections.abc import Iterator

from sanitize_runner.diagnosis import races
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.statements import line_after, styled
from sanitize_runner.replay.events import Access, Barrier, Step
from sanitize_runner.replay.kernel import KernelRun
from sanitize_runner.replay.library import TICKET
from sanitize_runner.replay.terms import Term
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span

_WARP = 32
_MAX_THREADS = 1024


def place(mending: Mending) -> Iterator[Fix]:
    """All that this race needs, such as one after filling a tile and one before the next."""
    run, barrier = mending.case.kernel, str(mending.hypothesis.details["barrier"])
    found = races.places_for(mending.case)
    places = [each for each in found if each.reason in ("barrier-between", "barrier-at-loop-end")]
    if not (run and places):
        return
    is_for_a_warp, edits = "warp" in barrier, list[Edit | None]()
    # The first barrier may order the later pairs too; a trial shows whether it does.
    first = min(places, key=lambda each: (each.reason != "barrier-between", each.at.start))
    if first.before and first.after:
        is_reached = _all_reach(run, first.before.guards, is_for_a_warp)
        edits.append(mending.after(first.after, f"{barrier};") if is_reached else None)
    if first.loop:
        is_reached = _all_end_each_turn(run, first.loop, is_for_a_warp)
        edits += _at_the_end(mending, first.loop, f"{barrier};") if is_reached else [None]
    where = ["between the write and the read"] * bool(first.after)
    where += ["at the end of the loop"] * bool(first.loop)
    yield Fix(f"Put `{barrier}` {' and '.join(where)}.", edits)


def _at_the_end(mending: Mending, step: Step, code: str) -> list[Edit | None]:
    loop = step.statement
    body = loop.body if isinstance(loop, forms.Loop) else None
    if not (isinstance(body, forms.Block) and body.statements):
        return [None]
    edit, span = mending.after(body.statements[-1], code), body.span
    if span.text.startswith("{") or not edit:
        return [edit]
    head = span.source.text[: span.start].rstrip()
    closed = edit._replace(text=edit.text + line_after(loop.span, "}").text)
    return [Edit(Span(span.source, len(head), len(head)), " {"), closed]


def _all_end_each_turn(run: KernelRun, loop: Step, is_for_a_warp: bool) -> bool:
    inside = [event.context.path for event in run.events if loop in event.context.path]
    bodies = [path[path.index(loop) + 1 :] for path in inside]
    guards = [guard for path in bodies for step in path[:2] for guard in step.guards]
    body = loop.statement.body if isinstance(loop.statement, forms.Loop) else None
    seen = {step.statement for path in bodies for step in path[1:2]}
    statements = body.statements if isinstance(body, forms.Block) else ()
    last = max((n for n, each in enumerate(statements) if each in seen), default=0)
    # A jump in or after the last statement that we have guards for leaves no trace in them.
    may_jump = any(_may_jump(each) for each in statements[last:])
    return bool(bodies) and not may_jump and _all_reach(run, tuple(guards), is_for_a_warp)


def _may_jump(statement: forms.Statement) -> bool:
    loops = [each.span for each in forms.walk(statement) if isinstance(each, forms.Loop)]
    return any(
        isinstance(each, forms.Unread)
        or each.kind in ("return", "leave")
        or not any(loop.covers_all(each.span) for loop in loops)
        for each in forms.walk(statement)
        if isinstance(each, forms.Jump | forms.Unread)
    )


def _all_reach(run: KernelRun, guards: tuple[Term, ...], is_for_a_warp: bool) -> bool:
    """Under the conditions of a barrier that is there already, a new one is as safe as that."""
    barriers = (e for e in run.events if isinstance(e, Barrier) and e.is_block_wide)
    proven = {guard for each in barriers for guard in each.context.guards}
    return all(
        guard in proven or _is_uniform(guard) or (is_for_a_warp and _parts_no_warp(run, guard))
        for guard in guards
    )


def _is_uniform(guard: Term) -> bool:
    """The same for all threads of a block. What we cannot follow may not be."""
    from_the_host = {t for each in guard.walk() if each.operator == "passed" for t in each.walk()}
    return not any(
        term.operator in ("thread", "lane")
        or term.name == TICKET
        or (term.operator == "unknown" and not term.name.endswith("]"))
        for term in guard.walk()
        if term not in from_the_host
    )


def _parts_no_warp(run: KernelRun, guard: Term) -> bool:
    """As with `threadIdx.x < 32`."""
    x = run.thread[0]
    if any(each.varies and each is not x for each in guard.inputs):
        return False
    values = [run.values.pinning({x: thread})(guard) for thread in range(_MAX_THREADS)]
    is_by_warps = all(value == values[n - n % _WARP] for n, value in enumerate(values))
    return None not in values and is_by_warps and not (run.values(run.block_size[0]) or 1) % _WARP


def update_atomically(mending: Mending) -> Iterator[Fix]:
    pairs = races.racing_pairs(mending.case)
    write: Access | None = next((a for pair in pairs for a in pair if a.kind == "write"), None)
    statement = write.context.path[-1].statement if write else None
    update = statement.expression if isinstance(statement, forms.Evaluate) else None
    if isinstance(update, forms.Assign) and update.operator == "+":
        amount = "1" if update.value.span == update.span else update.value.span.text
        code = styled(f"atomicAdd(&{update.target.span.text}, {amount})", update.span.source)
        yield Fix("Update it with `atomicAdd`.", [Edit(update.span, code)])
