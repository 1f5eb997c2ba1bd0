"""Where a file's code and functions lie, as finding ids see them.

Frozen: an id is made from these answers, wrong ones included, so any change here changes ids.
All other questions about the code go to `program.py`.
"""

import re
from bisect import bisect_right
from functools import cached_property, lru_cache
from typing import NamedTuple

from sanitize_runner.sources.source_file import SourceFile

_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_C_PROSE = re.compile(rf"//[^\n]*|/\*.*?(?:\*/|\Z)|{_STRING}", re.DOTALL)
_PYTHON_PROSE = re.compile(rf"#[^\n]*|\"\"\".*?\"\"\"|'''.*?'''|{_STRING}", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_DISABLED = re.compile(r"^[ \t]*#[ \t]*if[ \t]+0\b[^#]*", re.MULTILINE)
_BRACKET = re.compile(r"[()\[\]{}]")
_CALLABLE = re.compile(r"(operator\s*(?:\(\)|[^\s\w(]+)|\w+)\s*\(")
_ATTRIBUTES = {"__launch_bounds__", "__attribute__", "__declspec", "__cluster_dims__", "__align__"}
_MAX_STATEMENT_LINES = 8


class Extent(NamedTuple):
    """Of a function. The offsets are of its declaration, its opening brace and its end."""

    name: str
    is_kernel: bool
    start: int
    body: int
    end: int


class Outline:
    def __init__(self, source: SourceFile) -> None:
        self._source = source

    @cached_property
    def _uncommented(self) -> str:
        return (_PYTHON_PROSE if self._source.is_python else _C_PROSE).sub(
            _blanked, self._source.text
        )

    @cached_property
    def code(self) -> str:
        """The text with comments, strings and directives blanked, and all else in its place."""
        return _DIRECTIVE.sub(_blanked, _DISABLED.sub(_blanked, self._uncommented))

    def uncommented_line(self, line: int) -> str:
        return self._uncommented[slice(*self._source.span(line))]

    def code_line(self, line: int) -> str:
        source = self._source
        return self.code[slice(*source.span(line))].strip() if 0 < line <= len(source.lines) else ""

    def statement(self, line: int) -> str:
        """The line, with the other lines of a statement that runs over several."""
        first = last = line
        while line - first < _MAX_STATEMENT_LINES and self._runs_on(first - 1):
            first -= 1
        while last - line < _MAX_STATEMENT_LINES and self._runs_on(last):
            last += 1
        return " ".join(" ".join(map(self.code_line, range(first, last + 1))).split())

    def _runs_on(self, line: int) -> bool:
        code = self.code_line(line)
        if self._source.is_python:
            return code.endswith((",", "(", "\\"))
        return bool(code) and not code.endswith((";", "{", "}", ")", "else"))

    @cached_property
    def functions(self) -> list[Extent]:
        functions, start = [], 0
        code, punctuation = self.code, re.compile(r"[;{}]")
        while found := punctuation.search(code, start):
            header, end = code[start : found.start()], found.end()
            calls = (c for c in _CALLABLE.finditer(header) if c[1] not in _ATTRIBUTES)
            if found[0] == "{" and (call := next(calls, None)):
                end = _closing(code, found.start()) + 1
                start += len(header) - len(header.lstrip())
                functions.append(Extent(call[1], "__global__" in header, start, found.start(), end))
            start = end
        return functions

    @cached_property
    def functions_by_name(self) -> dict[str, list[Extent]]:
        by_name: dict[str, list[Extent]] = {}
        for function in self.functions:
            by_name.setdefault(function.name, []).append(function)
        return by_name

    def function_at(self, line: int) -> Extent | None:
        start, end = self._source.span(line)
        first = bisect_right(self.functions, start, key=lambda each: each.end)
        return next((each for each in self.functions[first : first + 1] if each.start <= end), None)


outline_of = lru_cache(maxsize=256)(Outline)


def _blanked(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[0])


def _closing(text: str, opening: int) -> int:
    depth = 0
    for found in _BRACKET.finditer(text, opening):
        depth += 1 if found[0] in "([{" else -1
        if not depth:
            return found.start()
    return len(text)
