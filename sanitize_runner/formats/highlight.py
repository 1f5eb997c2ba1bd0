"""Source excerpts as numbered lines of coloured tokens. The templates do the escaping."""

from functools import cache, lru_cache
from textwrap import dedent
from typing import NamedTuple

from pygments.lexers.c_like import CudaLexer
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, String

from sanitize_runner.formats.phrases import Culprit, printable
from sanitize_runner.model.location import Location

# The first that fits. Few colours, so that the faulty line stays the loudest thing in view.
_STYLES = (
    (Comment.Preproc, "keyword"),
    (Comment.PreprocFile, "literal"),
    (Comment, "comment"),
    (Keyword, "keyword"),
    (Name.Builtin, "builtin"),
    (String, "literal"),
    (Number, "literal"),
)


class Token(NamedTuple):
    style: str | None
    text: str


#: The tokens before the faulting access, of it and after it.
Pieces = tuple[list[Token], list[Token], list[Token]]


class Line(NamedTuple):
    number: int
    tokens: list[Token]
    is_marked: bool
    pieces: Pieces | None


def source_lines(
    location: Location | None, reach: int | None = None, culprit: Culprit | None = None
) -> list[Line]:
    """The excerpt, or only the lines within `reach` of the location's own."""
    if not location or not location.source:
        return []
    shown = {
        number: printable(text).replace("\n", " ").expandtabs(4).rstrip()
        for number, text in enumerate(location.source.lines, location.source.first_line)
        if reach is None or abs(number - (location.line or 0)) <= reach
    }
    lines = _tokens(dedent("\n".join(shown.values())), (location.file or "").endswith(".py"))
    return [
        Line(
            number,
            tokens,
            number == location.line,
            _pieces(tokens, shown[number], culprit) if culprit and culprit.line == number else None,
        )
        for number, tokens in zip(shown, lines, strict=False)
    ]


def _pieces(tokens: list[Token], line: str, culprit: Culprit) -> Pieces:
    signs = [Token(style, char) for style, text in tokens for char in text]
    dedented = len(line) - len(signs)
    start, end = (
        max(0, len(code.expandtabs(4)) - dedented)
        for code in (culprit.before, culprit.before + culprit.access)
    )
    pieces: Pieces = [], [], []
    for position, sign in enumerate(signs):
        _append(pieces[(position >= start) + (position >= end)], sign)
    return pieces


@lru_cache(maxsize=256)
def _tokens(source: str, is_python: bool) -> list[list[Token]]:
    lexer = PythonLexer if is_python else CudaLexer
    lines: list[list[Token]] = [[]]
    for kind, text in lexer(stripnl=False).get_tokens(source + "\n"):
        style = _style(kind)
        first, *others = text.split("\n")
        _append(lines[-1], Token(style, first))
        lines += ([Token(style, piece)] if piece else [] for piece in others)
    return lines


@cache
def _style(kind: tuple[str, ...]) -> str | None:
    return next((style for family, style in _STYLES if kind[: len(family)] == family), None)


def _append(line: list[Token], token: Token) -> None:
    if line and line[-1].style == token.style:
        line[-1] = Token(token.style, line[-1].text + token.text)
    elif token.text:
        line.append(token)
