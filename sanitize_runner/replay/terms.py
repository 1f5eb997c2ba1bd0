"""Numbers that remember how they were computed, with C's widths and wrap-around."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sanitize_runner.sources.forms import Span

MAX_DEPTH = 80


class Width(NamedTuple):
    bits: int
    is_signed: bool = True

    def wrap(self, number: float) -> float:
        if self == REAL:
            return float(number)
        low = -(1 << self.bits - 1) if self.is_signed else 0
        return (int(number) - low) % (1 << self.bits) + low


REAL, INT, UNSIGNED, LONG, SIZE = Width(0), Width(32), Width(32, False), Width(64), Width(64, False)

#: Stands in for no wrap-around at all, so that a chain of products cannot grow without end.
_AMPLE = Width(160)

#: These differ between the threads of a launch, or between the turns of a kernel's loop.
COUNTERS = frozenset({"thread", "block", "turn", "lane"})
#: Terms whose value comes from outside: measured, solved for, or never known.
INPUTS = COUNTERS | {"load", "unknown", "passed", "sizeof"}
#: Terms that only give their operand a name.
LABELS = frozenset({"variable", "parameter", "passed"})
ORDERINGS = frozenset({"<", "<=", ">", ">="})
COMPARISONS = ORDERINGS | {"==", "!="}


def _quotient(a: float, b: float) -> float:
    if isinstance(a, float) or isinstance(b, float):
        return a / b
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _on_bits(function: Callable[[int, int], int]) -> Callable[[float, float], float]:
    return lambda a, b: function(int(a), int(b))


FUNCTIONS: dict[str, Callable[..., float]] = {
    "min": min,
    "max": max,
    "abs": abs,
    "ceil": lambda a: float(math.ceil(a)),
    "floor": lambda a: float(math.floor(a)),
    "round": lambda a: float(math.floor(a + 0.5)),
    "sqrt": math.sqrt,
    "log2": math.log2,
    "pow": math.pow,
}
_OPERATIONS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda a, b: a - b * _quotient(a, b),
    "<<": _on_bits(lambda a, b: a << min(b, 64)),
    ">>": _on_bits(operator.rshift),
    "&": _on_bits(operator.and_),
    "|": _on_bits(operator.or_),
    "^": _on_bits(operator.xor),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "!": operator.not_,
    "power": _on_bits(lambda a, b: int(a ** min(b, 64))),
    **dict.fromkeys(("cast", *LABELS), operator.pos),
    **FUNCTIONS,
}


@dataclass(eq=False, slots=True, repr=False)
class Term:
    operator: str
    operands: tuple["Term", ...]
    width: Width
    span: Span | None
    name: str
    #: Where it is the same for every thread, and known.
    value: float | None
    inputs: frozenset["Term"]
    varies: bool
    depth: int

    def __repr__(self) -> str:
        return self.name or str(self.value if self.value is not None else self.operator)

    def walk(self) -> Iterator["Term"]:
        """Itself and all that went into it, once each, outermost first."""
        seen, pending = {self}, [self]
        for term in pending:
            yield term
            fresh = [each for each in dict.fromkeys(term.operands) if each not in seen]
            seen.update(fresh)
            pending += fresh

    @property
    def bare(self) -> "Term":
        """Without the names and casts around it."""
        term = self
        while term.operands and (term.operator in LABELS or term.operator == "cast"):
            term = term.operands[0]
        return term

    @property
    def text(self) -> str:
        """As the source spells it."""
        if self.operator in LABELS or (self.operator == "unknown" and self.name):
            return self.name
        if self.operands and (self.operator == "cast" or not self.span):
            return self.operands[0].text
        return self.span.text if self.span else self.name or str(self.value)

    @property
    def loads(self) -> list["Term"]:
        return [each for each in self.walk() if each.operator == "load"]


def constant(value: float, width: Width = LONG, span: Span | None = None) -> Term:
    return Term("constant", (), width, span, "", value, frozenset(), False, 0)


def given(
    kind: str,
    width: Width = LONG,
    span: Span | None = None,
    name: str = "",
    value: float | None = None,
    sources: tuple[Term, ...] = (),
) -> Term:
    """An input. `sources` went into it in a way that we cannot follow."""
    varies = kind in COUNTERS or kind == "load" or any(each.varies for each in sources)
    term = Term(kind, sources, width, span, name, value, frozenset(), varies, 0)
    term.inputs = frozenset({term})
    if kind == "passed" and sources:
        term.inputs |= sources[0].inputs
        term.depth = sources[0].depth + 1
    return term


def apply(
    sign: str, *operands: Term, span: Span | None = None, width: Width | None = None, name: str = ""
) -> Term:
    width = width or _width_of(sign, operands)
    depth = 1 + max(each.depth for each in operands)
    if depth > MAX_DEPTH:
        return given("unknown", width, span, name, sources=operands)
    inputs = frozenset().union(*(each.inputs for each in operands))
    varies = any(each.varies for each in operands)
    term = Term(sign, operands, width, span, name, None, inputs, varies, depth)
    term.value = _result(term, [each.value for each in operands], wraps=True)
    term.varies &= term.value is None
    return term


def with_operands(term: Term, operands: Iterable[Term], sign: str = "") -> Term:
    return apply(sign or term.operator, *operands, span=term.span, width=term.width, name=term.name)


def rewritten(term: Term, edits: dict[Term, Term]) -> Term:
    """As it would be after edits of the code. All that they change is added to `edits`."""
    if term not in edits and term.operator not in INPUTS:
        operands = tuple(rewritten(each, edits) for each in term.operands)
        edits[term] = term if operands == term.operands else with_operands(term, operands)
    return edits.get(term, term)


def _width_of(sign: str, operands: tuple[Term, ...]) -> Width:
    if sign in LABELS:
        return operands[0].width
    if sign in COMPARISONS or sign in ("!", "&&", "||"):
        return INT
    if sign in FUNCTIONS and sign not in ("min", "max", "abs"):
        return REAL
    return _common(operands[1:] if sign == "?" else operands[:1] if sign in "<<>>" else operands)


def _common(operands: tuple[Term, ...]) -> Width:
    """C's usual arithmetic conversions."""
    widths = [each.width for each in operands]
    return REAL if REAL in widths else max([INT, *widths], key=lambda w: (w.bits, not w.is_signed))


def _result(term: Term, values: list[float | None], *, wraps: bool) -> float | None:
    sign, known = term.operator, [each for each in values if each is not None]
    if sign == "?":
        test, then, otherwise = values
        chosen = (then if then == otherwise else None) if test is None else values[1 + (not test)]
        known, sign = [] if chosen is None else [chosen], "cast"
        values = [chosen]
    elif sign in ("&&", "||"):
        decides = sign == "||"
        if any(bool(each) == decides for each in known):
            return int(decides)
        return int(not decides) if len(known) == len(values) else None
    if len(known) < len(values):
        return None
    try:
        if wraps and (sign in COMPARISONS or sign in ("/", "%", "min", "max")):
            known = list(map(_common(term.operands).wrap, known))
        result = _OPERATIONS[sign](*known)
        is_exact = (
            not wraps and term.width != REAL and (term.width.is_signed or term.width >= UNSIGNED)
        )
        return (_AMPLE if is_exact else term.width).wrap(result)
    except (ArithmeticError, ValueError, TypeError, KeyError):
        return None


class Valuation:
    """Works terms out, with some inputs pinned. With `wraps` off, no integer overflows."""

    def __init__(self, pins: Mapping[Term, int] | None = None, *, wraps: bool = True) -> None:
        self.pins = dict(pins or {})
        self._wraps = wraps
        self._known: dict[Term, float | None] = {}

    def pinning(self, more: Mapping[Term, int]) -> "Valuation":
        return Valuation({**self.pins, **more}, wraps=self._wraps)

    def unwrapped(self) -> "Valuation":
        return Valuation(self.pins, wraps=False)

    def __call__(self, term: Term | None) -> int | None:
        value = None if term is None else self._value(term)
        return None if value is None or not math.isfinite(value) else int(value)

    def _value(self, term: Term) -> float | None:
        if term in self.pins:
            return self.pins[term]
        if term.operator == "constant" or term.operator in INPUTS:
            is_traced = term.value is None and term.operator == "passed" and term.operands
            return self._value(term.operands[0]) if is_traced else term.value
        if term.value is not None and self._wraps and term.inputs.isdisjoint(self.pins):
            return term.value
        if term not in self._known:
            values = [self._value(each) for each in term.operands]
            self._known[term] = _result(term, values, wraps=self._wraps)
        return self._known[term]
