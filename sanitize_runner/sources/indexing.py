"""The array accesses of a statement, and the conditions that guard them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sanitize_runner.model.wording import clipped
from sanitize_runner.sources import syntax
from sanitize_runner.sources.scope import LOOP, Scope

_VARYING = re.compile(rf"(?:threadIdx|blockIdx)\.[xyz]|\b{LOOP}\w+")
_SUBSCRIPT = re.compile(r"(?:([A-Za-z_][\w.]*(?:->\w+)*)\)*|\])\s*\[")
_DERIVED = re.compile(
    r"(?P<address>&)?(?P<base>[A-Za-z_][\w.]*)\s*(?(address)\[(?P<indexed>.*)\]|(?P<added>[-+][^>].*)?)"
)
_MAX_HOPS = 6
_CONTROL = re.compile(r"\b(if|for|while)\s*\(")
_LEAVES = re.compile(r"\s*\{?\s*(?:return|continue|break)\b")
_COMPARISON = r"->|<<|>>|<=|>=|==|!=|<|>"
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def varying_in(expanded: str) -> set[str]:
    """The thread indices, block indices and loops that an expression depends on."""
    return set(_VARYING.findall(expanded))


class Subscript(NamedTuple):
    array: str
    written: str
    expanded: str
    is_assigned: bool
    #: Whether the pointer was moved before it is indexed.
    is_offset: bool

    @property
    def text(self) -> str:
        return f"{self.array}[{clipped(self.written, 80)}]"

    @property
    def is_loaded_from_memory(self) -> bool:
        return "[" in self.expanded


class Guard(NamedTuple):
    """Control gets past it where `subject relation bound` holds. Both sides are expanded."""

    subject: str
    relation: str
    bound: str
    written: str
    line: int


def subscripts(scope: Scope) -> list[Subscript]:
    statement, array = scope.statement, ""
    found_all = []
    for found in _SUBSCRIPT.finditer(statement):
        array = found[1] or array
        end = syntax.closing(statement, found.end() - 1)
        index = statement[found.end() : end].strip()
        is_assigned = re.match(r"(?:\[[^=]*\]|\.\w+)*\s*[-+*/|&^]?=(?!=)", statement[end + 1 :])
        if array and index:
            offsets = _offsets_in(array, scope)
            expanded = "+".join([*offsets, f"({scope.expand(index)})"])
            found_all.append(Subscript(array, index, expanded, bool(is_assigned), bool(offsets)))
    return found_all


def _offsets_in(pointer: str, scope: Scope) -> list[str]:
    """After `row = table + y * width`, an index into `row` counts from `y * width`."""
    offsets = []
    for _ in range(_MAX_HOPS):
        bound = scope.binding(pointer) if pointer.isidentifier() else None
        if not bound or not (found := _DERIVED.fullmatch(syntax.unwrapped(bound.expression))):
            break
        if found["base"] == pointer and bound.scope is scope:
            break
        pointer, scope = found["base"], bound.scope
        if offset := found["added"] or found["indexed"]:
            offsets.append(f"({scope.expand('0' + offset if found['added'] else offset)})")
    return offsets


def guards(scope: Scope) -> list[Guard]:
    """The conditions of this function that hold when the statement runs."""
    code = scope.body
    here = len(scope.before.rstrip(" \t\n;}")) - 1
    found_all: list[Guard] = []
    for control in _CONTROL.finditer(code, 0, here):
        end = syntax.closing(code, control.end() - 1)
        condition = code[control.end() : end]
        if control[1] == "for":
            condition = (syntax.split(condition, ";")[1:2] or [""])[0]
        line = scope.source.line_at(scope.start + control.start())
        if _end_of_statement(code, end + 1) >= here:
            found_all += _comparisons(scope, condition, line, negated=False)
        elif control[1] == "if" and _LEAVES.match(code, end + 1):
            found_all += _comparisons(scope, condition, line, negated=True)
    if found := re.search(r"(?<![<>=!])=(?!=)([^?;]*)\?", scope.statement):
        found_all += _comparisons(scope, found[1], scope.line, negated=False)
    return found_all


def may_hide_a_guard(scope: Scope, subscript: Subscript) -> bool:
    """A predicate or a macro is given the index, and we do not look inside those."""
    names = "|".join(re.findall(r"[A-Za-z_]\w*", subscript.written)) or "$^"
    calls = rf"(?:\bif\s*\(\s*!?\s*[\w.:]+|\b[A-Z][A-Z_]{{2,}})\s*\([^;]*\b(?:{names})\b"
    return re.search(calls, scope.before) is not None


def _end_of_statement(code: str, start: int) -> int:
    while control := re.compile(rf"\s*{_CONTROL.pattern}").match(code, start):
        start = syntax.closing(code, control.end() - 1) + 1
    if block := re.compile(r"\s*\{").match(code, start):
        return syntax.closing(code, block.end() - 1)
    end = next(syntax.outermost(code, ";", start), None)
    return end.start() if end else len(code)


def _comparisons(scope: Scope, condition: str, line: int, *, negated: bool) -> Iterator[Guard]:
    both, either = (r"\|\|", "&&") if negated else ("&&", r"\|\|")
    for clause in syntax.split(syntax.unwrapped(condition), both):
        text = syntax.unwrapped(syntax.without_casts(clause))
        if len(syntax.split(text, either)) > 1:
            continue  # neither side has to hold
        if len(syntax.split(text, both)) > 1:
            yield from _comparisons(scope, text, line, negated=negated)
            continue
        if text.isidentifier() and (flag := scope.binding(text)):  # `bool inside = i < n`
            text = flag.expression
        signs = (sign for sign in syntax.outermost(text, _COMPARISON) if sign[0] in _OPPOSITE)
        if not (sign := next(signs, None)):
            continue
        left, right = scope.expand(text[: sign.start()]), scope.expand(text[sign.end() :])
        relation = _OPPOSITE[sign[0]] if negated else sign[0]
        if not varying_in(left):
            left, relation, right = right, _MIRRORED[relation], left
        yield Guard(left, relation, right, syntax.one_line(text), line)
