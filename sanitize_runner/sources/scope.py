"""What the names on one line stand for, followed through the calls that led there.

This reads text; it is no compiler. Where it cannot follow a name, it leaves the name as it is,
and whoever asked must treat the answer as unknown.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sanitize_runner.sources import arithmetic, syntax
from sanitize_runner.sources.source_file import Function, SourceFile

#: Stands for what a loop has added to its variable so far.
LOOP = "loop_"
_MAX_DEPTH = 8
_MAX_EXPANSION = 2000
_NAME = re.compile(r"sizeof\s*\([^()]*\)|(?<![\w.])(?<!->)([A-Za-z_]\w*)(?:\.([xyz])\b)?")


class Binding(NamedTuple):
    expression: str
    scope: "Scope"


@dataclass(frozen=True)
class Scope:
    source: SourceFile
    line: int
    caller: "Scope | None" = None

    @cached_property
    def function(self) -> Function | None:
        return self.source.function_at(self.line)

    @cached_property
    def statement(self) -> str:
        return self.source.statement(self.line)

    @cached_property
    def start(self) -> int:
        return self.function.body if self.function else self.source.statement_span(self.line)[0]

    @cached_property
    def body(self) -> str:
        return self.source.code[self.start : self.function.end] if self.function else self.before

    @cached_property
    def before(self) -> str:
        """The function's body up to the end of this statement."""
        return self.source.code[self.start : self.source.statement_span(self.line)[1]]

    @cached_property
    def _file_level(self) -> str:
        edges = [0, *(edge for f in self.source.functions for edge in (f.start, f.end)), None]
        return "".join(self.source.code[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))

    def parameter(self, name: str) -> tuple[int, str] | None:
        """The position and the declaration of a parameter."""
        for position, text in enumerate(self.function.parameters if self.function else []):
            if re.search(rf"\b{name}\s*(?:\[[^=]*)?(?:=.*)?$", text):
                return position, text
        return None

    def argument(self, name: str) -> Binding | None:
        if not (self.function and self.caller and (parameter := self.parameter(name))):
            return None
        given = syntax.arguments(self.caller.statement, re.escape(self.function.name)) or []
        return Binding(given[parameter[0]], self.caller) if parameter[0] < len(given) else None

    def binding(self, name: str) -> Binding | None:
        if name in self.source.macros:
            return Binding(self.source.macros[name], self)
        if assigned := _last_value(name, self.before):
            return Binding(assigned, self)
        if self.parameter(name):
            return self.argument(name)
        assigned = _last_value(name, self._file_level)
        return Binding(assigned, self) if assigned else None

    def expand(self, expression: str, depth: int = 0) -> str:
        """The expression in terms of literals, CUDA's indices, loops and unknown names."""

        def replace(found: re.Match[str]) -> str:
            name, axis = found.groups()
            bound = self.binding(name) if name and depth < _MAX_DEPTH else None
            if not bound or (
                bound.scope is self and re.search(rf"(?<![\w.]){name}\b", bound.expression)
            ):
                return found[0]
            text = bound.scope.expand(bound.expression, depth + 1)
            if axis:
                return f"({dimensions(text)['xyz'.index(axis)]})" if "dim3" in text else found[0]
            if re.search(
                rf"(?<![\w.]){name}\s*(?:[-+*/]=|<<=|>>=|\+\+|--)|(?:\+\+|--){name}\b", self.body
            ):
                text += f"+{LOOP}{name}"
            return f"({text})" if len(text) < _MAX_EXPANSION else found[0]

        plain = syntax.without_casts(self.source.with_macros_applied(expression))
        return re.sub(r"\B | \B", "", _NAME.sub(replace, plain))

    def value(self, expression: str) -> int | None:
        return arithmetic.value(self.expand(expression))

    def launch_configuration(self) -> list[str]:
        found = re.search(r"<<<(.*)>>>", self.statement)
        return syntax.split(found[1]) if found else []

    def extents(self, expression: str) -> list[int | None]:
        """The three values of a grid or block size."""
        return [arithmetic.value(part) for part in dimensions(self.expand(expression))]


def dimensions(expression: str) -> list[str]:
    parts = syntax.arguments(expression, "dim3") or [expression]
    return [*parts, "1", "1"][:3]


def _last_value(name: str, code: str) -> str | None:
    assignment = rf"(?<![\w.>])({name})\s*=(?!=)|\b(?:dim3\s[^;]*?)\b{name}\s*(?=[({{])"
    if not (assignments := list(re.finditer(assignment, code))):
        return None
    last = assignments[-1]
    if not last[1]:
        return f"dim3({syntax.inside(code, last.end())})"
    if re.search(rf"[(,*]\s*\)?\s*&\s*{name}\b|>>\s*{name}\s*[;>]", code[last.end() :]):
        return None  # something else has written to it since
    end = next(syntax.outermost(code, "[;,]", last.end()), None)
    return syntax.one_line(code[last.end() : end.start()]) if end else None
