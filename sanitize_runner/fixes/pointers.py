"""Gives a kernel the pointer that it should have had."""

import re
from collections.abc import Iterator

from sanitize_runner.diagnosis import pointer
from sanitize_runner.fixes.calls import calls_with
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.replay.events import Access, Allocate, Free, Transfer
from sanitize_runner.replay.memory import Region
from sanitize_runner.sources import forms


def _on_the_device(mending: Mending, data: Region) -> Region | None:
    """The one buffer that the host's array is copied to, or else is later copied from."""
    host = mending.case.host
    uploads = (t for t in host.all(Transfer) if t.source and t.source.region is data)
    twins = {each.destination.region for each in uploads}
    if not twins:
        downloads = mending.case.whole_host.all(Transfer)
        sources = [
            t.source.region for t in downloads if t.source and _is_same(t.destination.region, data)
        ]
        made = (each.region for each in host.all(Allocate))
        twins = {each for each in made if any(_is_same(each, source) for source in sources)}
    return twins.pop() if len(twins) == 1 else None


def _is_same(first: Region, second: Region) -> bool:
    """In two runs of the host's code."""
    return first.span == second.span and first.name == second.name


def pass_the_devices_copy(mending: Mending) -> Iterator[Fix]:
    access, given = pointer.unusable(mending.case), mending.given_at(mending.hypothesis.fix_at)
    twin = _on_the_device(mending, access.pointer.region) if access else None
    code = mending.names(given).pointer_to(twin) if given and twin else None
    # With an offset, or among other values, there is more to it than one name for another.
    if access and twin and given and code and not re.search(r"[+,]", given.text):
        follows = _is_kept_alike(mending, access.pointer.region, twin)
        yield Fix(f"Pass the device's copy, `{code}`.", [Edit(given, code)], follows)


def _is_kept_alike(mending: Mending, data: Region, twin: Region) -> bool:
    """The host's last change went up, and what the kernel writes is used from there."""
    case = mending.case
    uploads = [each for each in case.host.all(Transfer) if each.destination.region is twin]
    since = case.host.events[case.host.events.index(uploads[-1]) :] if uploads else []
    is_stale = any(isinstance(each, Access) and each.pointer.region is data for each in since)
    kinds = {each.kind for each in case.kernel.accesses_to(data)} if case.kernel else set()
    whole = case.whole_twin_of(twin)
    uses = calls_with(mending, whole.region) if whole else []
    is_taken_up = any(
        whole and each.source and each.source.region is whole.region
        if isinstance(each, Transfer)
        else not isinstance(each, Allocate | Free)
        for each in uses
    )
    return not is_stale and (kinds <= {"read"} or is_taken_up)


def replace_the_field_too(mending: Mending) -> Iterator[Fix]:
    """By the device's copy if there is one, or else as the field beside it is."""
    access, at = pointer.unusable(mending.case), mending.hypothesis.fix_at
    model, statement = mending.expression_at(at), mending.statement(at)
    if not (access and statement and isinstance(model, forms.Assign)):
        return
    field, data = str(mending.hypothesis.details["field"]), access.pointer.region
    names, twin = mending.names(statement.span.tail), _on_the_device(mending, data)
    code = names.pointer_to(twin) if twin else None
    if not code and isinstance(call := model.value, forms.Call) and len(call.arguments) == 1:
        argument, name = call.arguments[0].span.text, mending.case.host.name_of(data)
        code = (
            call.span.text.replace(f"({argument})", f"({name})")
            if argument.isidentifier()
            else None
        )
    if code:
        target = re.sub(r"\w+$", field, model.target.span.text)
        yield Fix(
            f"Point `{target}` to the device too.", [statement.followed_by(f"{target} = {code};")]
        )


def take_the_pointer_again(mending: Mending) -> Iterator[Fix]:
    """Where it is used; or, for a field that was set by itself, just before that."""
    access, at = pointer.unusable(mending.case), mending.hypothesis.fix_at
    trail, path = access.pointer.trail if access else (), str(mending.hypothesis.details["pointer"])
    name, _, field = path.partition(".")
    holders = {name, *(each.name for each in trail if each.kind == "variable")}
    handed = (each.span for each in trail if each.kind != "variable")
    use = next((each for each in handed if each and each.text in holders), None)
    settings = (each.span for each in trail if field and each.name in (path, field))
    setting = next((each for each in settings if each and at and at.covers_all(each)), None)
    taken, statement = mending.given_at(setting or at), mending.statement(use)
    if taken and setting and statement:
        edit = statement.preceded_by(f"{path} = {taken.text};")
        yield Fix(f"Set `{path}` again before it is used.", [edit])
    elif taken and use:
        yield Fix(f"Pass `{taken.text}`, not the old `{use.text}`.", [Edit(use, taken.text)])
