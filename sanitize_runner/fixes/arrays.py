"""Gives a shared or local array the lengths that the kernel takes it to have."""

from collections.abc import Iterator

from sanitize_runner.fixes.edits import Edit, Fix
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.needs import needs_more_room
from sanitize_runner.fixes.stretching import footprints_of, stretched
from sanitize_runner.fixes.written import Written
from sanitize_runner.replay.footprint import Footprint
from sanitize_runner.replay.kernel import MAX_BLOCK
from sanitize_runner.replay.memory import Type
from sanitize_runner.replay.terms import Term
from sanitize_runner.sources.macros import tokens_in


def enlarge(mending: Mending) -> Iterator[Fix]:
    """Each dimension on its own, or the rows of a tile would overlap."""
    access, footprints = mending.overrun.match.access, footprints_of(mending)
    name = access.pointer.region.name
    cell = mending.names(access.context.stack[0]).cells.get(name)
    dimensions = list(_dimensions(cell.type)) if cell else []
    edits, follows = [], needs_more_room(mending)
    for term, step in dimensions:
        if not (length := mending.written(term)):
            return
        tops = (each.highest(index) or 0 for each in footprints for index in _indices(each, step))
        needed = max(tops, default=0) + 1
        if needed <= (length.value(mending.values) or needed):
            continue
        edit = stretched(mending, length, {needed}, is_constant=True)
        is_named = edit is not None and edit.text.isidentifier()
        if len(dimensions) == 1 and not is_named and _is_the_open_block(mending, needed):
            edit, needed = None, MAX_BLOCK  # another launch may have more threads
        edits.append(edit or length.replaced_by(str(needed)))
        follows &= not _steers_the_kernel(mending, length, edit)
    yield Fix(f"Make `{name}` as large as the kernel takes it to be.", edits, follows)


def _dimensions(type: Type) -> Iterator[tuple[Term | None, int | None]]:
    """Each length, with the bytes of one step along it."""
    while type.kind == "array" and type.element:
        yield type.length, type.element.size
        type = type.element


def _is_the_open_block(mending: Mending, count: int) -> bool:
    """It is the size of the block, which the source leaves to the run."""
    threads = mending.overrun.run.block_size[0]
    return count == threads.value != threads.operands[0].value


def _indices(footprint: Footprint, step: int | None) -> list[Term]:
    products = (t for t in footprint.access.pointer.offset.walk() if t.operator == "*")
    scaled = (t.operands for t in products if not t.span and t.operands[1].operator == "sizeof")
    return [index for index, size in scaled if size.value == step]


def _steers_the_kernel(mending: Mending, length: Written, edit: Edit | None) -> bool:
    """Code that goes by the old length would still do so, unless only a halo is added to it."""
    run = mending.overrun.run
    functions = {run.function, *(mending.function_of(each.span) for each in run.events)}
    tokens = ((f.span.source, token) for f in functions if f for token in tokens_in(f.span))
    is_used = any(t.text == length.text and s.text[t.start - 1] != "[" for s, t in tokens)
    old = edit.span.text if edit else ""
    is_a_halo = edit is not None and edit.text.count(old) == 1 and "+" in edit.text
    return is_used and not is_a_halo
