"""Gives a kernel the pointer that it should have had."""

import re
from collections.abc import Iterator

from sanitize_runner.diagnosis import pointer
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.replay.events import Allocate, Transfer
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
    if given and code and not re.search(r"[+,]", given.text):
        yield Fix(f"Pass the device's copy, `{code}`.", [Edit(given, code)])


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
    access, taken = pointer.unusable(mending.case), mending.given_at(mending.hypothesis.fix_at)
    trail = access.pointer.trail if access else ()
    name = mending.hypothesis.details["pointer"]
    use = next((each.span for each in trail if each.span and each.span.text == name), None)
    if taken and use:
        yield Fix(f"Pass `{taken.text}`, not the old `{name}`.", [Edit(use, taken.text)])
