"""Passes the device's pointer, and frees each buffer once and after its last use."""

import re
from collections.abc import Iterator

from sanitize_runner.diagnosis import pointer
from sanitize_runner.fixes.calls import checked_like
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.replay.events import Allocate, Free, HostCall, Transfer
from sanitize_runner.replay.memory import Region, pointers_in
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span


def pass_the_devices_copy(mending: Mending) -> Iterator[Fix]:
    access, at, host = pointer.unusable(mending.case), mending.hypothesis.fix_at, mending.case.host
    if not (access and at):
        return
    region = access.pointer.region
    twins = {
        t.destination.region for t in host.all(Transfer) if t.source and t.source.region is region
    }
    node = mending.expression_at(at)
    declared = (n for n in forms.walk(mending.function_of(at)) if isinstance(n, forms.Variable))
    node = next((each.value for each in declared if each.span == at), node)
    node = node.value if isinstance(node, forms.Assign) else node
    if node and len(twins) == 1 and (code := mending.names(node.span).pointer_to(twins.pop())):
        is_whole = re.fullmatch(r"[\w.>:()&\[\]-]+", node.span.text.replace(" ", ""))
        yield Fix(
            f"Pass the device's copy, `{code}`.", [Edit(node.span, code) if is_whole else None]
        )


def free_later(mending: Mending) -> Iterator[Fix]:
    case, access = mending.case, pointer.unusable(mending.case)
    regions = [access.pointer.region] if access else []
    if isinstance(call := case.host.call, Transfer):
        regions = [each.region for each in (call.destination, call.source) if each]
    free = next((each for each in case.host.all(Free) if each.pointer.region in regions), None)
    made = next(
        (a for a in case.host.all(Allocate) if free and a.region is free.pointer.region), None
    )
    if not (free and made and (twin := case.whole_host.twin_of(made))):
        return
    if free.name == "cudaFree" and len(free.context.stack) == 1:
        yield from _moved(mending, free, twin.region)
    else:
        yield from _keep_the_owner(mending, free)


def _moved(mending: Mending, free: Free, region: Region) -> Iterator[Fix]:
    calls = mending.case.whole_host.all(HostCall)
    is_freed_later = sum(isinstance(c, Free) and c.pointer.region is region for c in calls) > 1
    statement, name = mending.statement(free.span), free.arguments[0].span.text
    if not statement:
        return
    if is_freed_later:
        yield Fix(f"Remove the early free of `{name}`.", [statement.removed()])
        return
    users = [
        c
        for c in calls
        if any(p.region is region for a in c.arguments for _, p in pointers_in(a.value))
    ]
    later = (
        c
        for c in calls[calls.index(users[-1]) + 1 :]
        if isinstance(c, Free) and len(c.context.stack) == 1
    )
    place = next((mending.statement(each.span) for each in later), None)
    edit = place and place.preceded_by(statement.span.text)
    edit = edit or _after_the_outermost(users[-1], statement.span, mending)
    yield Fix(f"Free `{name}` after its last use.", [statement.removed(), edit])


def _after_the_outermost(use: HostCall, free: Span, mending: Mending) -> Edit | None:
    """After the statement of the free's own block that holds the use."""
    steps = (
        step.statement for step in use.context.path if not step.statement.span.covers_all(free)
    )
    outermost = next(steps, None)
    return mending.after(outermost, free.text) if outermost else None


def _keep_the_owner(mending: Mending, free: Free) -> Iterator[Fix]:
    """As in `p = make().data()`, where the owner is gone by the end of the statement."""
    for span in (free.span, *free.context.stack[::-1]):
        nodes = (n for n in forms.walk(mending.function_of(span)) if isinstance(n, forms.Member))
        owners = (
            n.owner for n in nodes if span.covers_all(n.span) and isinstance(n.owner, forms.Call)
        )
        if (owner := next(owners, None)) and (statement := mending.statement(owner.span)):
            name = next(
                n
                for n in ("owner", "storage", "kept_owner")
                if not re.search(rf"\b{n}\b", span.source.text) or "_" in n
            )
            edits = [
                statement.preceded_by(f"auto {name} = {owner.span.text};"),
                Edit(owner.span, name),
            ]
            yield Fix("Keep the owner in a variable.", edits)
            return


def free_once(mending: Mending) -> Iterator[Fix]:
    call, host = mending.case.host.call, mending.case.host
    if not isinstance(call, Free) or not (statement := mending.statement(call.span)):
        return
    # In a helper, the same statement also frees the other buffers.
    if sum(each.span == call.span for each in mending.case.whole_host.all(Free)) == 1:
        is_once = not any(isinstance(step.statement, forms.Loop) for step in call.context.path)
        if is_once and any(each.pointer.region is call.pointer.region for each in host.all(Free)):
            yield Fix("Remove the second free.", [statement.removed()])


def free_by_its_own_call(mending: Mending) -> Iterator[Fix]:
    call, space = mending.case.host.call, mending.hypothesis.details.get("space")
    if isinstance(call, Free) and space in ("pinned", "device"):
        name = "cudaFreeHost" if space == "pinned" else "cudaFree"
        yield Fix(
            f"Free it with `{name}`.",
            [Edit(call.span._replace(end=call.span.start + len(call.name)), name)],
        )


def empty_the_source(mending: Mending) -> Iterator[Fix]:
    """In a move constructor."""
    at = mending.hypothesis.fix_at
    constructor = at and mending.function_of(at)
    struct = mending.case.program.structs.get(constructor.name) if constructor else None
    if not (constructor and struct and "&&" in constructor.parameters[0].span.text):
        return
    source, body = constructor.parameters[0].name, constructor.body.span
    pointers = (each.name for each in struct.fields if isinstance(each.type, forms.PointerType))
    code = " ".join(f"{source}.{name} = nullptr;" for name in pointers)
    statements = constructor.body.statements if isinstance(constructor.body, forms.Block) else ()
    last = mending.statement(statements[-1].span) if statements else None
    edit = last.followed_by(code) if last else Edit(body, f"{{ {code} }}")
    yield Fix(f"Leave `{source}` with no pointer after the move.", [edit if code else None])


def add_a_free(mending: Mending) -> Iterator[Fix]:
    """Beside the frees of the function that holds the buffer, or else at the end of its block."""
    call, whole = mending.case.host.call, mending.case.whole_host
    made = (
        whole.twin_of(call) if isinstance(call, Allocate) and call.name.startswith("cuda") else None
    )
    frees = [each for each in whole.all(Free) if each.name.startswith("cuda")]
    if not made or not whole.saw_every_free or any(f.pointer.region is made.region for f in frees):
        return
    function = "cudaFreeHost" if made.region.space == "pinned" else "cudaFree"
    calls = whole.all(HostCall)
    used = max(
        n
        for n, c in enumerate(calls)
        if c is made
        or any(p.region is made.region for a in c.arguments for _, p in pointers_in(a.value))
    )
    loops = [step.statement for step in made.context.path if isinstance(step.statement, forms.Loop)]
    for model in (c for c in calls[:used:-1] if c in frees):
        is_as_often = [
            s.statement for s in model.context.path if isinstance(s.statement, forms.Loop)
        ] == loops
        statement = mending.statement(model.span)
        name = statement and mending.names(statement.span, [model]).pointer_to(made.region)
        if statement and name and is_as_often:
            edit = statement.followed_by(checked_like(mending, model, f"{function}({name})"))
            yield Fix(f"Free `{name}`.", [edit])
            return
    yield from _free_at_the_end(mending, made, function)


def _free_at_the_end(mending: Mending, made: Allocate, function: str) -> Iterator[Fix]:
    blocks = (step.statement for step in reversed(made.context.path))
    for block in (b for b in blocks if isinstance(b, forms.Block) and b.span.text.startswith("{")):
        last = block.statements[-1]
        name = mending.names(block.span.tail, [made]).pointer_to(made.region)
        if not name or (isinstance(last, forms.Jump) and name in last.span.text):
            continue  # the caller gets it
        code, statement = (
            checked_like(mending, made, f"{function}({name})"),
            mending.statement(last.span),
        )
        if isinstance(last, forms.Jump):
            edit = statement.preceded_by(code) if statement else None
        else:
            edit = mending.after(last, code)
        yield Fix(f"Free `{name}`.", [edit])
        return
