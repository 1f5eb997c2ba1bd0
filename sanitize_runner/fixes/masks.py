"""Gives a Triton access the mask that it lacks."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.replay.footprint import Axis, Footprint
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span

#: What a masked load gives for the lanes that it skips would count in these.
_ACROSS_LANES = re.compile(r"\b(?:sum|max|min|argm\w+|dot|reduce|\w*scan|cum\w+|sort|softmax)\(")


def add(mending: Mending) -> Iterator[Fix]:
    """Only a test that the kernel makes of the same lanes elsewhere, or the buffer's own length."""
    overrun = mending.overrun
    access, axis = (
        overrun.match.access,
        next(a for a in overrun.footprint.axes if "lane" in a.kinds),
    )
    masked = next((each for each in _masked_accesses(mending) if each.span == access.span), None)
    is_summed = access.kind == "read" and _ACROSS_LANES.search(overrun.run.function.span.text)
    for mask in [*_masks_of_others(mending)][:1] or _by_the_length(mending, axis):
        if masked:
            old = masked.condition.span
            edit = Edit(old, f"{_grouped(old.text)} & {_grouped(mask)}")
        else:
            last = access.span._replace(end=access.span.start + len(access.span.text[:-1].rstrip()))
            edit = Edit.after(last, f"{' ' if last.text.endswith(',') else ', '}mask={mask}")
        yield Fix(f"Mask the {access.kind} with `{mask}`.", [edit], follows=not is_summed)


def _masked_accesses(mending: Mending) -> Iterator[forms.Choice]:
    nodes = forms.walk(mending.overrun.run.function)
    return (each for each in nodes if isinstance(each, forms.Choice))


def _masks_of_others(mending: Mending) -> Iterator[str]:
    """Those under which this access would stay inside its buffer."""
    overrun = mending.overrun
    ours, written = overrun.match.access, {each.span: each for each in _masked_accesses(mending)}
    for other in overrun.run.accesses:
        if other.span in written and other.span != ours.span:
            guards = (*ours.context.guards, *other.context.guards[-1:])
            with_it = replace(ours, context=replace(ours.context, guards=guards))
            mask = written[other.span].condition.span
            fits = Footprint(with_it, overrun.run, overrun.match.values).fills(overrun.size)
            if fits and _means_the_same(mending, mask, ours.span):
                yield mask.text


def _by_the_length(mending: Mending, axis: Axis) -> Iterator[str]:
    overrun = mending.overrun
    variable, at = overrun.name_of(axis), overrun.match.access.span
    if variable and overrun.size and len(overrun.footprint.axes) == 1:
        lengths = mending.spellings(overrun.size // axis.stride, at, [])
        yield from [f"{variable.name} < {length}" for length in lengths][:1]


def _means_the_same(mending: Mending, code: Span, at: Span) -> bool:
    """Each of its variables is set before both places, and not between them."""
    first, last = sorted((code.start, at.start))
    nodes = forms.walk(mending.overrun.run.function)
    targets = (each.target.span for each in nodes if isinstance(each, forms.Assign))
    between = {each.text for each in targets if first < each.start < last}
    return between.isdisjoint(re.findall(r"\w+", code.text))


def _grouped(code: str) -> str:
    return code if re.fullmatch(r"\w+(?:\[[^\]]*\])?", code) else f"({code})"
