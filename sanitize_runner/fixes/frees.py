"""Frees each buffer by its own pointer, once, and after its last use."""

import re
from collections.abc import Iterator

from sanitize_runner.diagnosis import pointer
from sanitize_runner.fixes.calls import call_that_frees, calls_with
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.statements import Statement
from sanitize_runner.replay.events import Free, Transfer
from sanitize_runner.replay.memory import Region
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span


def free_later(mending: Mending) -> Iterator[Fix]:
    case, access = mending.case, pointer.unusable(mending.case)
    regions = [access.pointer.region] if access else []
    if isinstance(call := case.host.call, Transfer):
        regions = call.regions
    stacks = (each.measured.freed_by or () for each in regions if each.measured)
    for owner in filter(None, (pointer.destructor_of(frame) for each in stacks for frame in each)):
        yield from _by_reference(pointer.taken_by_value(case, owner))
    free = next((each for each in case.host.all(Free) if each.pointer.region in regions), None)
    twin = case.whole_twin_of(free.pointer.region) if free else None
    if not (free and twin):
        return
    yield from _keep_the_owner(mending, free)
    if statement := _own_statement(mending, free):
        yield _moved(mending, free, statement, twin.region)


def _own_statement(mending: Mending, free: Free) -> Statement | None:
    """None in a destructor or a helper, where the same statement frees other buffers too."""
    function = mending.function_of(free.span)
    uses = sum(each.span == free.span for each in mending.case.whole_host.all(Free))
    is_shared = uses > 1 or not function or function.name.startswith("~")
    return None if is_shared or not free.name.startswith("cuda") else mending.statement(free.span)


def _moved(mending: Mending, free: Free, statement: Statement, region: Region) -> Fix:
    name, calls = free.arguments[0].span.text, calls_with(mending, region)
    last = calls[-1]
    function = mending.function_of(free.span)
    # Where it outlives the function, a trial shows the leak, and that has a fix of its own.
    is_elsewhere = not any(mending.function_of(each) is function for each in last.context.stack)
    if isinstance(last, Free) or is_elsewhere:
        return Fix(f"Remove the early free of `{name}`.", [statement.removed()])
    steps = (each.statement for each in last.context.path)
    use = next(
        (
            each
            for each in steps
            if function
            and function.span.covers_all(each.span)
            and not each.span.covers_all(free.span)
        ),
        None,
    )
    edit = mending.after(use, statement.span.text) if use else None
    return Fix(f"Free `{name}` after its last use.", [statement.removed(), edit])


def _keep_the_owner(mending: Mending, free: Free) -> Iterator[Fix]:
    """As in `p = make().data()`, where the owner is gone by the end of the statement."""
    for span in (free.span, *reversed(free.context.stack)):
        nodes = (
            each for each in forms.walk(mending.function_of(span)) if span.covers_all(each.span)
        )
        owners = (each.owner for each in nodes if isinstance(each, forms.Member))
        owner = next((each.span for each in owners if isinstance(each, forms.Call)), None)
        if owner and (statement := mending.statement(owner)):
            name = next(mending.unused_names("owner", span))
            edits = [statement.preceded_by(f"auto {name} = {owner.text};"), Edit(owner, name)]
            yield Fix("Keep the owner in a variable.", edits)
            return


def _failed_free(mending: Mending) -> Free | None:
    return call if isinstance(call := mending.case.host.call, Free) else None


def free_once(mending: Mending) -> Iterator[Fix]:
    free = _failed_free(mending)
    statement = _own_statement(mending, free) if free and not free.context.loops else None
    earlier = (each.pointer.region for each in mending.case.host.all(Free))
    if free and statement and free.pointer.region in earlier:
        yield Fix("Remove the second free.", [statement.removed()])


def free_by_its_start(mending: Mending) -> Iterator[Fix]:
    if not (free := _failed_free(mending)):
        return
    given, twin = free.arguments[0].span, mending.case.whole_twin_of(free.pointer.region)
    frees = (each for each in mending.case.whole_host.all(Free) if each.span != free.span)
    if twin and any(f.pointer.region is twin.region and f.pointer.offset.value == 0 for f in frees):
        statement = _own_statement(mending, free)
        summary = f"Leave `{given.text}` to the free of the whole buffer."
        yield Fix(summary, [statement.removed() if statement else None])
        return
    starts = mending.names(given).pointers_to(free.pointer.region)
    if start := next((each for each in starts if each != given.text), None):
        yield Fix(f"Free `{start}`, not `{given.text}`.", [Edit(given, start)])


def free_by_its_own_call(mending: Mending) -> Iterator[Fix]:
    free, space = _failed_free(mending), mending.hypothesis.details.get("space")
    if free and space in ("pinned", "device") and free.span.text.startswith(free.name):
        name = call_that_frees(str(space))
        callee = free.span._replace(end=free.span.start + len(free.name))
        yield Fix(f"Free it with `{name}`.", [Edit(callee, name)])


def empty_the_source(mending: Mending) -> Iterator[Fix]:
    """In a move constructor or a move assignment, after the last use of the source."""
    at = mending.hypothesis.fix_at
    method = mending.function_of(at) if at else None
    struct = mending.case.program.structs.get(method.owner or "") if method else None
    if not (method and struct and any("&&" in each.span.text for each in method.parameters)):
        return
    source, body = method.parameters[0].name, method.body
    fields = [each.name for each in struct.fields if isinstance(each.type, forms.PointerType)]
    code = " ".join(f"{source}.{name} = nullptr;" for name in fields)
    statements = [each for each in forms.walk(body) if isinstance(each, forms.Evaluate)]
    taking = [s for s in statements if any(f"{source}.{name}" in s.span.text for name in fields)]
    last = (taking or statements)[-1:]
    edit = mending.after(last[0], code) if last else Edit(body.span, f"{{ {code} }}")
    yield Fix(f"Leave `{source}` with no pointer after the move.", [edit if code else None])


def forget_after_the_free(mending: Mending) -> Iterator[Fix]:
    at = mending.hypothesis.fix_at
    calls = (
        (n for n in forms.walk(mending.function_of(at)) if isinstance(n, forms.Call)) if at else ()
    )
    frees = (
        c for c in calls if at and at.covers_all(c.span) and c.span.text.startswith("cudaFree")
    )
    free = next(frees, None)
    if free and free.arguments and (statement := mending.statement(free.span)):
        name, text = free.arguments[0].span.text, statement.span.text
        edit = statement.followed_by(f"{name} = nullptr;")
        braced = statement.replaced_by(f"{text} {name} = nullptr;")
        yield Fix(f"Set `{name}` to null after its free.", [edit or braced])


def take_by_reference(mending: Mending) -> Iterator[Fix]:
    yield from _by_reference(mending.hypothesis.span("parameter"))


def _by_reference(parameter: Span | None) -> Iterator[Fix]:
    """Constant, so that the build fails if the function had changed its copy."""
    if parameter and (found := re.fullmatch(r"(?:const )?(.*?) (\w+)", parameter.text)):
        code = f"const {found[1]}& {found[2]}"
        yield Fix(f"Take `{found[2]}` by reference.", [Edit(parameter, code)])
