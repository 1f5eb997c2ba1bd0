"""Source lines for a terminal, with carets under the faulting access. No line is ever cut."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.text import Text

from sanitize_runner.formats.phrases import Culprit, printable
from sanitize_runner.model.location import Location

_MARGIN = 9
_MIN_ROOM = 20
_ACCESS = "not dim"  # marks the access without changing its look, so that it outlasts folding


def excerpt(
    location: Location | None,
    edge: int | None,
    culprit: Culprit | None = None,
    lines_before: int = 1,
) -> Iterator[Text]:
    """Lines fold at the screen's `edge`. A pipe has none, and gets them whole."""
    if not (location and location.source and location.line):
        return
    ends = [location.line - lines_before, location.line, *([culprit.line] if culprit else [])]
    for number, line in enumerate(location.source.lines, location.source.first_line):
        if min(ends) <= number <= max(ends):
            own = culprit if culprit and culprit.line == number else None
            yield from _line(number, line, edge, own, is_faulty=number == location.line)


def _line(
    number: int, line: str, edge: int | None, culprit: Culprit | None, *, is_faulty: bool
) -> Iterator[Text]:
    code = Text(printable(line).expandtabs(4).rstrip(), "bold" if is_faulty else "dim")
    if culprit:
        before, through = culprit.before, culprit.before + culprit.access
        code.stylize(_ACCESS, len(before.expandtabs(4)), len(through.expandtabs(4)))
    margin = f"{'▶ ' if is_faulty else ''}{number} │ ".rjust(_MARGIN)
    blank = "│ ".rjust(len(margin))
    room = edge and max(_MIN_ROOM, edge - len(margin))
    pieces = _folded(code, room)
    last_marked = next((piece for piece in reversed(pieces) if piece.spans), None)
    for piece in pieces:
        lead = margin if piece is pieces[0] else blank
        yield Text.assemble((lead, "red" if is_faulty else "dim"), piece)
        note = culprit.note if culprit and piece is last_marked else ""
        for marks in _marks(piece, note, room):
            yield Text.assemble((blank, "dim"), (marks, "bold red"))


def _folded(code: Text, room: int | None) -> list[Text]:
    if not room or code.cell_len <= room:
        return [code]
    from rich.console import Console

    return list(code.wrap(Console(), room))


def _marks(piece: Text, note: str, room: int | None) -> Iterator[str]:
    for start, end, _ in piece.spans:
        carets = " " * cell_len(piece.plain[:start]) + "^" * cell_len(piece.plain[start:end])
        if room and note and len(carets) + len(note) >= room:
            yield from (carets, note.rjust(len(carets)))
        else:
            yield f"{carets} {note}".rstrip()
