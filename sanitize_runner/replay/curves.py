"""A function of one index that is no sum, such as a mirror or a scaling by a float."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from sanitize_runner.replay.linear import Sums
from sanitize_runner.replay.terms import COUNTERS, INPUTS, REAL, Term

#: Such a function rises or falls all the way, but for this many values at either end.
_EDGE = 48


@dataclass(frozen=True)
class Curve:
    term: Term
    #: Its uses of the index, which differ by constants at most.
    uses: tuple[Term, ...]
    sums: Sums

    @classmethod
    def of(cls, term: Term, sums: Sums) -> "Curve | None":
        uses = tuple(_indices_in(term, sums))
        indices = {sums(each).varying for each in uses}
        is_periodic = any(each.operator in ("%", "&", "^") and each.varies for each in term.walk())
        is_one = len(indices) == 1 and term not in uses and not is_periodic
        return cls(term, uses, sums) if is_one else None

    def highest(self, last: int) -> int | None:
        """While the first use goes up to `last`."""
        index = self.sums(self.uses[0])
        steps = range(0, last - index.constant + 1, math.gcd(*index.varying.factors.values()))
        pins = (
            {use: self.sums(use).constant + step for use in self.uses}
            for step in {*steps[:_EDGE], *steps[-_EDGE:]}
        )
        values = [self.sums.values.pinning(each)(self.term) for each in pins]
        return None if None in values else max(filter(None, values), default=0)


def _indices_in(term: Term, sums: Sums) -> Iterator[Term]:
    """The outermost parts that add counters up."""
    seen, pending = {term}, [term]
    for each in pending:
        rising = [atom.term.operator in COUNTERS and by > 0 for atom, by in sums(each).parts]
        if rising and all(rising) and each.width != REAL:
            yield each
        elif rising and each.operator not in INPUTS:
            pending += [operand for operand in each.operands if operand not in seen]
            seen.update(each.operands)
