"""Just enough C syntax to pick an expression apart. All of it expects text without comments."""

import re
from collections.abc import Iterator

_BRACKET = re.compile(r"[()\[\]{}]")
_INTEGER = r"(?:(?:const|unsigned|signed|long|short|int|char|(?:std::)?size_t|u?int\d+_t)\s*)+"
_CAST = re.compile(
    r"\w+_cast\s*<[^<>]*>"
    rf"|(?<!sizeof)(?<!sizeof )\(\s*(?:{_INTEGER}|[\w\s:]+\*[\s*]*)\)"
    r"|\b(?:std::)?size_t\b(?=\s*[({])"
)


def closing(text: str, opening: int) -> int:
    """The position of the bracket that closes the one at `opening`, or the text's end."""
    depth = 0
    for found in _BRACKET.finditer(text, opening):
        depth += 1 if found[0] in "([{" else -1
        if not depth:
            return found.start()
    return len(text)


def inside(text: str, opening: int) -> str:
    return text[opening + 1 : closing(text, opening)]


def outermost(text: str, pattern: str, start: int = 0) -> Iterator[re.Match[str]]:
    """Matches of the pattern outside any bracket, until the enclosing bracket closes."""
    depth = 0
    for found in re.compile(rf"{pattern}|{_BRACKET.pattern}").finditer(text, start):
        if found[0] in ("(", "[", "{"):
            depth += 1
        elif found[0] in (")", "]", "}"):
            depth -= 1
            if depth < 0:
                return
        elif not depth:
            yield found


def split(text: str, separator: str = ",") -> list[str]:
    pieces, start = [], 0
    for found in outermost(text, separator):
        pieces.append(text[start : found.start()].strip())
        start = found.end()
    return [*pieces, text[start:].strip()] if text.strip() else []


def unwrapped(expression: str) -> str:
    """`((a + b))` -> `a + b`."""
    text = expression.strip()
    while text.startswith("(") and closing(text, 0) == len(text) - 1:
        text = text[1:-1].strip()
    return text


def without_casts(expression: str) -> str:
    return _CAST.sub("", expression).strip()


def one_line(text: str) -> str:
    return " ".join(text.split())


def arguments(text: str, callee: str) -> list[str] | None:
    """The arguments of the first call or launch of `callee`, which is a pattern."""
    call = re.search(rf"\b(?:{callee})\s*(?:<[^<>;]*>\s*)?(?:<<<.*?>>>\s*)?\(", text, re.DOTALL)
    return split(inside(text, call.end() - 1)) if call else None
