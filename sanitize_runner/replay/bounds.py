"""The guards of an access as upper bounds, however they are spelled."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from sanitize_runner.replay.linear import Sum, Sums
from sanitize_runner.replay.terms import COMPARISONS, Term

_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_MAX_BOUNDS = 64


@dataclass(frozen=True)
class Bound:
    """`subject <= highest`. A lower bound is an upper one on the negated subject."""

    subject: Sum
    highest: int | None
    #: The comparison, and its side that is the limit.
    test: Term
    limit: Term
    is_inclusive: bool
    #: Whether a loop's last turn starts within the limit, but its step ends beyond.
    is_rounded: bool


def bounds_in(guards: tuple[Term, ...], sums: Sums) -> list[Bound]:
    bounds: list[Bound] = []
    for test, holds in (each for guard in guards for each in _conjuncts(guard, True, sums)):
        if test.operator not in COMPARISONS or len(bounds) > _MAX_BOUNDS:
            continue
        relation = test.operator if holds else _NEGATED[test.operator]
        left, right = test.operands
        counts_up = relation == "!=" and any(each.operator == "turn" for each in left.inputs)
        if relation in ("<", "<=", "==") or counts_up:
            bounds += _below(left, right, test, relation, sums)
        if relation in (">", ">=", "=="):
            bounds += _below(right, left, test, relation, sums)
    return bounds


def _conjuncts(term: Term, holds: bool, sums: Sums, depth: int = 0) -> Iterator[tuple[Term, bool]]:
    """The simple conditions that must each be true, or each be false, for the term to be."""
    term = term.bare
    sign, operands = term.operator, term.operands
    known = [sums.values(each) for each in operands]
    parts: list[tuple[Term, bool]] = []
    if sign == "!":
        parts = [(operands[0], not holds)]
    elif sign == ("&&" if holds else "||") or (sign == ("&" if holds else "|") and _is_test(term)):
        parts = [(each, holds) for each in operands]
    elif sign in ("&&", "||"):
        is_idle = [value is not None and bool(value) != holds for value in known]
        parts = [(each, holds) for each, idle in zip(operands[::-1], is_idle, strict=True) if idle]
    elif sign in ("!=", "==") and known[1] == 0 and _is_test(operands[0].bare):
        parts = [(operands[0], holds == (sign == "!="))]
    elif sign == "?" and known[1] is not None and bool(known[1]) != holds:
        parts = [(operands[0], False), (operands[2], holds)]
    elif sign == "?" and known[2] is not None and bool(known[2]) != holds:
        parts = [(operands[0], True), (operands[1], holds)]
    else:
        yield term, holds
    for part in dict.fromkeys(parts) if depth < 12 else ():
        yield from _conjuncts(*part, sums, depth + 1)


def _is_test(term: Term) -> bool:
    if term.operator in ("&", "|"):
        return _is_test(term.operands[0].bare)
    return term.operator in COMPARISONS or term.operator in ("!", "&&", "||", "?")


def _minimum_of(term: Term, sums: Sums) -> tuple[Term, ...]:
    """The two values of `min(a, b)`, also where that is spelled `a < b ? a : b`."""
    if term.operator != "?":
        return term.operands if term.operator == "min" else ()
    test, arms = term.operands[0].bare, term.operands[1:]
    order = {"<": 1, "<=": 1, ">": -1, ">=": -1}.get(test.operator)
    return (
        arms if order and list(map(sums, test.operands[::order])) == list(map(sums, arms)) else ()
    )


def _below(lesser: Term, limit: Term, test: Term, relation: str, sums: Sums) -> Iterator[Bound]:
    if limit.varies and (lowest_of := _minimum_of(limit.bare, sums)):
        for each in lowest_of:
            yield from _below(lesser, each, test, relation, sums)
        return
    difference = sums(lesser) - sums(limit)
    subject = difference.varying
    if not subject.parts:
        return
    step = math.gcd(*subject.factors.values())
    room = (subject - difference).number
    room = None if room is None else room - (not relation.endswith("=") or relation == "!=")
    yield Bound(
        Sum(0, frozenset((atom, factor // step) for atom, factor in subject.parts)),
        None if room is None else room // step,
        test,
        limit,
        is_inclusive=relation in ("<=", ">="),
        is_rounded=room is not None and (room + 1) % step != 0,
    )
