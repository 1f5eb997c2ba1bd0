"""Moves only as much of the last vector as its buffer holds."""

from collections.abc import Iterator
from typing import NamedTuple

from sanitize_runner.fixes import accesses
from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.written import grouped
from sanitize_runner.replay.built_in_types import built_in
from sanitize_runner.replay.events import Access
from sanitize_runner.replay.footprint import Footprint
from sanitize_runner.replay.matching import size_of
from sanitize_runner.replay.memory import Record, Type
from sanitize_runner.replay.terms import Term
from sanitize_runner.sources import forms

#: Within these, a load may not be made at all, or only after something has changed.
_UNSAFE_TO_MOVE = forms.Choice | forms.Assign | forms.Unknown


class _Tail(NamedTuple):
    """As code: the wide access, the test that all of it fits, and the bytes that fit otherwise."""

    access: Access
    fits: str
    rest: str

    def load(self, name: str) -> list[str]:
        wide = self.access.span.text
        return [
            f"if ({self.fits}) {name} = {wide};",
            f"else memcpy(&{name}, {_at(wide)}, {self.rest});",
        ]

    def store(self, name: str) -> list[str]:
        wide = self.access.span.text
        return [
            f"if ({self.fits}) {wide} = {name};",
            f"else memcpy({_at(wide)}, &{name}, {self.rest});",
        ]


def shorten(mending: Mending) -> Iterator[Fix]:
    """At every access of the kernel that straddles an end, as they come in sets."""
    run, tails = mending.overrun.run, dict[forms.Statement, list[_Tail]]()
    for access in run.accesses:
        footprint = Footprint(access, run, mending.values)
        size = size_of(access.pointer.region, run, mending.values)
        if size and 0 < (footprint.end or 0) - size < footprint.width:
            if not (tail := _tail_of(mending, footprint, size)):
                return
            tails.setdefault(access.context.path[-1].statement, []).append(tail)
    names = mending.unused_names("value", mending.overrun.match.access.span)
    edits = [_rewritten(mending, node, own, names) for node, own in tails.items()]
    is_padded = any(each.access.kind == "read" for own in tails.values() for each in own)
    follows = not is_padded or _is_padding_harmless(mending)
    yield Fix("Move only the elements of the last vector that are there.", edits, follows)


def _tail_of(mending: Mending, footprint: Footprint, size: int) -> _Tail | None:
    access, element = footprint.access, _element_of(footprint.access)
    if not (element and element.size and built_in(access.pointer.target.name)):
        return None
    first = _first_element(mending, footprint, element.size)
    limits = [t for bound in footprint.bounds for t in bound.limit.walk() if t.span]
    length = next(mending.spellings(size // element.size, access.span, limits), None)
    fits = f"{first} + {footprint.width // element.size} <= {length}"
    rest = f"({length} - {first}) * sizeof({element.name})"
    return _Tail(access, fits, rest) if first and length else None


def _rewritten(
    mending: Mending, node: forms.Statement, tails: list[_Tail], names: Iterator[str]
) -> Edit | None:
    """Its loads go into variables before it, and what it stores comes from one."""
    statement, value = mending.statement(node.span), accesses.value_of(node)
    assign = node.expression if isinstance(node, forms.Evaluate) else None
    around = (n for n in forms.walk(value) if any(n.span.covers_all(t.access.span) for t in tails))
    is_plain = not any(isinstance(each, _UNSAFE_TO_MOVE) for each in around)
    if not (statement and value and is_plain) or (
        isinstance(assign, forms.Assign) and assign.operator
    ):
        return None
    lines, code = list[str](), value.span.text
    lead, _, end = statement.span.text.rpartition(code)
    if end != ";" or (isinstance(node, forms.Variable) and "," in lead):
        return None
    for tail in (each for each in tails if each.access.kind == "read"):
        is_all = isinstance(node, forms.Variable) and value.span == tail.access.span
        name = node.name if is_all and isinstance(node, forms.Variable) else next(names)
        lines += [f"{tail.access.pointer.target.name} {name} = {{}};", *tail.load(name)]
        if is_all:
            return statement.replaced_by_lines(lines)
        code = code.replace(tail.access.span.text, name)
    store = next((each for each in tails if each.access.kind == "write"), None)
    if store and not code.isidentifier():
        lines.append(f"const {store.access.pointer.target.name} {(name := next(names))} = {code};")
        code = name
    return statement.replaced_by_lines(lines + (store.store(code) if store else [f"{lead}{code};"]))


def _at(place: str) -> str:
    return place[1:] if place.startswith("*") else f"&{place}"


def _element_of(access: Access) -> Type | None:
    """As the buffer has it, or else as the vector does."""
    own, parts = access.pointer.region.element, access.pointer.target.fields.values()
    return own if own.kind == "number" else next((each.type for each in parts), None)


def _first_element(mending: Mending, footprint: Footprint, element: int) -> str | None:
    """The index at which the vector begins."""
    offset, names = footprint.access.pointer.offset, mending.names(footprint.access.span)
    for term in (each for each in offset.walk() if each.span and each.varies):
        for step in (element, footprint.width):
            if footprint.sums(term) * step == footprint.sums(offset) and (code := names.of(term)):
                return grouped(code) + f" * {step // element}" * (step > element)
    return None


def _is_padding_harmless(mending: Mending) -> bool:
    """Each part of a vector that is stored comes from that part alone, and all else is a sum."""
    run, sums = mending.overrun.run, mending.overrun.footprint.sums
    stores = [a for a in run.accesses if a.kind != "read" and a.pointer.region.space != "local"]
    vectors = [each for each in stores if isinstance(each.value, Record)]
    place = sums(mending.overrun.match.access.pointer.offset)
    is_element_wise = all(sums(a.pointer.offset) == place and _keeps_its_parts(a) for a in vectors)
    return is_element_wise and (vectors == stores or accesses.is_only_summed(mending))


def _keeps_its_parts(store: Access) -> bool:
    cells = store.value.cells if isinstance(store.value, Record) else {}
    return not any(
        load.name.endswith(tuple(f".{other}" for other in cells if other != part))
        for part, cell in cells.items()
        if isinstance(cell.value, Term)
        for load in cell.value.loads
    )
