"""A replayed value beside the expression that it came from, so that its parts can be edited."""

import operator
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TypeVar

from sanitize_runner.fixes.edits import Edit
from sanitize_runner.replay.terms import COMPARISONS, Term, Valuation
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span
from sanitize_runner.sources.macros import tokens_in
from sanitize_runner.sources.program import Program

Node = TypeVar("Node", bound=forms.Expression | forms.Statement)
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.floordiv}
_LOOSE = {"+", "min", "max", "?", *COMPARISONS}
_INNERMOST_BRACKETS = re.compile(r"\([^()]*\)|\[[^][]*\]")


def grouped(code: str) -> str:
    """In brackets, unless it binds as tightly as a name does."""
    flat = code.replace("->", ".").replace(" (", "(")
    while (flatter := _INNERMOST_BRACKETS.sub("_", flat)) != flat:
        flat = flatter
    return code if re.fullmatch(r"(?:[\w.]|::)+", flat) else f"({code})"


def nodes_at(span: Span | None, kind: type[Node], program: Program) -> list[Node]:
    """Outermost first. All that a macro expands to has one span, so there can be several."""
    if not span:
        return []
    roots = program.function_at(span.source, span.line) or tuple(program.variables.values())
    return [node for node in _by_span(roots).get(span, ()) if isinstance(node, kind)]


@lru_cache(maxsize=16)
def _by_span(roots: Hashable) -> dict[Span, list[forms.Expression | forms.Statement]]:
    nodes = defaultdict(list)
    for node in _walk(roots):
        nodes[node.span].append(node)
    return nodes


def _walk(roots: object) -> Iterator[forms.Expression | forms.Statement]:
    for node in forms.walk(roots):
        yield node
        form = node.type if isinstance(node, forms.Variable) else None
        while isinstance(form, forms.ArrayType):
            yield from forms.walk(form.length)
            form = form.element
        if isinstance(node, forms.Variable) and isinstance(form, forms.NamedType):
            yield from forms.walk(form.arguments)


@dataclass(eq=False)
class Written:
    term: Term
    expression: forms.Expression
    program: Program
    #: The arithmetic that it is an operand of.
    parent: "Written | None" = None
    #: The variable that it is the value of, or a part of that.
    variable: Term | None = None

    @classmethod
    def of(cls, term: Term | None, program: Program) -> "Written | None":
        """An operation where it is written; for a label, what it is given as its value."""
        if not term:
            return None
        if term.operator in ("variable", "parameter", "passed") and term.operands:
            return cls._behind(term, program)
        alike = nodes_at(term.span, forms.Expression, program)
        fitting = [n for n in alike if getattr(n, "operator", term.operator) == term.operator]
        if len(fitting) > 1:  # within a macro
            fitting = [n for n in fitting if _has_operands(n, term)] or fitting
        return cls(term, fitting[0], program) if fitting else None

    @classmethod
    def _behind(cls, label: Term, program: Program) -> "Written | None":
        declared = nodes_at(label.span, forms.Variable, program)
        node = declared[0].value if declared else None
        node = node or next(iter(nodes_at(label.span, forms.Expression, program)), None)
        if isinstance(node, forms.Assign):
            node = None if node.operator else node.value
        if isinstance(node, forms.Construct) and node.type is forms.AUTO:
            node = node.arguments[0] if len(node.arguments) == 1 else None
        return cls(label.operands[0], node, program) if node else None

    @property
    def span(self) -> Span:
        return self.expression.span

    @property
    def text(self) -> str:
        return self.span.text

    @property
    def is_a_size_of(self) -> bool:
        return isinstance(self.expression, forms.SizeOf)

    @property
    def is_all_of_its_text(self) -> bool:
        """As it is not where it is one operation of several that a macro expands to."""
        return nodes_at(self.span, forms.Expression, self.program)[0] is self.expression

    @cached_property
    def operands(self) -> list["Written"]:
        term, expression = self.term, self.expression
        while term.operator == "cast":
            term = term.operands[0]
        while isinstance(expression, forms.Cast):
            expression = expression.operand
        written: tuple[forms.Expression, ...] = ()
        if isinstance(expression, forms.Binary) and expression.operator == term.operator:
            written = expression.left, expression.right
        elif isinstance(expression, forms.Call) and term.operator in ("min", "max"):
            written = expression.arguments
        elif isinstance(expression, forms.Choice) and term.operator == "?":
            written = expression.condition, expression.then, expression.otherwise
        is_one_macro = all(each.span == self.span for each in written) and "(" not in self.text
        if len(written) != len(term.operands) or is_one_macro:
            return []
        pairs = zip(term.operands, written, strict=True)
        return [Written(part, node, self.program, self, self.variable) for part, node in pairs]

    @cached_property
    def definition(self) -> "Written | None":
        """If it is a variable of the same function: what that is declared with."""
        term, program, span = self.term, self.program, self.span
        while term.operator == "cast":
            term = term.operands[0]
        is_declared = term.operator == "variable" and nodes_at(term.span, forms.Variable, program)
        found = Written.of(term, program) if is_declared else None
        function = program.function_at(span.source, span.line)
        if not (found and function and function.span.covers_all(found.span)):
            return None
        # A loop's counter is declared with only the first of its values.
        made_at = found.term.span if found.term.operands and not found.term.name else None
        is_stepped = made_at is not None and not found.span.covers_all(made_at)
        return None if is_stepped else replace(found, variable=term)

    @property
    def holder(self) -> Term:
        return self.variable or self.term

    @property
    def sign(self) -> str:
        return self.term.bare.operator if self.operands else ""

    def parts(self) -> Iterator["Written"]:
        """The innermost first, and itself last."""
        for each in self.operands:
            yield from each.parts()
        yield self

    def value(self, values: Valuation, part: "Written | None" = None, its: int = 0) -> int | None:
        """What it comes to, if that part of it had another value."""
        if self is part:
            return its
        if not part or part not in self.parts():
            return values(self.term)
        left, right = (each.value(values, part, its) for each in self.operands[:2])
        if self.sign not in _ARITHMETIC or left is None or right is None:
            return None
        return int(_ARITHMETIC[self.sign](left, right)) if right or self.sign != "/" else None

    def less(self, amount: int) -> str:
        """`n - 1`, but `i` for `i + 1`."""
        if self.sign not in ("+", "-") or not self.operands[1].text.isdecimal():
            return f"{self.text if self.sign in ('+', '-', '*') else grouped(self.text)} - {amount}"
        first, added = self.operands[0].text, int(self.sign + self.operands[1].text) - amount
        return f"{first} {'+' if added > 0 else '-'} {abs(added)}" if added else first

    def replaced_by(self, code: str) -> Edit | None:
        span: Span | None = self.span
        if self.parent and self.span.covers_all(self.parent.span):  # it comes out of a macro
            span = self.program.in_a_macro(self.span, _word_of(self.expression))
        if not span:
            return None
        is_tighter = self.parent and ("?" in code or self.parent.sign not in _LOOSE)
        is_one_product = self.parent and self.parent.sign == "*" and not re.search("[-+?/]", code)
        needs_brackets = is_tighter and not is_one_product and not _is_bracketed(span)
        return Edit(span, grouped(code) if needs_brackets else code)

    def with_sign(self, sign: str) -> Edit | None:
        if len(self.operands) != 2:
            return None
        left, right = (each.span for each in self.operands)
        between = tokens_in(Span(left.source, left.end, right.start))
        spans = [left._replace(start=t.start, end=t.end) for t in between if t.text == self.sign]
        span = spans[0] if spans else self.program.in_a_macro(self.span, self.sign)
        return span and Edit(span, sign)


def _word_of(expression: forms.Expression) -> str:
    if isinstance(expression, forms.Name | forms.Member):
        return expression.name
    return str(expression.value) if isinstance(expression, forms.Number) else ""


def _has_operands(node: forms.Expression, term: Term) -> bool:
    names = {each.name.rpartition(".")[2] for each in term.operands} - {""}
    sides = (node.left, node.right) if isinstance(node, forms.Binary) else ()
    return bool(names & {_word_of(each) for each in sides})


def _is_bracketed(span: Span) -> bool:
    text = span.source.text
    return text[: span.start].rstrip().endswith("(") and text[span.end :].lstrip().startswith(")")
