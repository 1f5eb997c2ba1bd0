"""Explanations in which the index wraps round, or is negative."""

import math
from collections.abc import Iterator

from sanitize_runner.diagnosis.explanation import Hypothesis, suppose
from sanitize_runner.diagnosis.overrun import Overrun
from sanitize_runner.replay.terms import Term, Valuation


def wrapped(overrun: Overrun) -> Iterator[Hypothesis]:
    match = overrun.match
    for narrow in filter(None, (match.at_fault, match.dumped)):
        if first := _first_to_wrap(overrun, narrow):
            wide = narrow.unwrapped()
            is_below_0 = not first.width.is_signed and (wide(first) or 0) < 0
            yield suppose(
                "unsigned-wrap" if is_below_0 else "narrow-arithmetic",
                "likely" if narrow is match.dumped else overrun.confidence(),
                first.span,
                term=first,
                meant=wide(first),
                result=narrow(first),
                bits=first.width.bits,
            )
            return


def _first_to_wrap(overrun: Overrun, narrow: Valuation) -> Term | None:
    access, wide = overrun.match.access, narrow.unwrapped()
    meant = wide(access.pointer.offset)
    suspects = [guard for guard in access.context.guards if wide(guard) == 0]
    if meant is not None and meant != narrow(access.pointer.offset):
        suspects += [access.pointer.offset] if meant < (overrun.size or math.inf) else []
    elif (size := overrun.size_term) and wide(size) != narrow(size):
        suspects.append(size)
    differing = [t for each in suspects for t in each.walk() if t.span and wide(t) != narrow(t)]
    return min(differing, key=lambda term: term.depth, default=None)


def negative(overrun: Overrun) -> Iterator[Hypothesis]:
    match = overrun.match
    if match.offset < 0 and not overrun.has_data:
        yield suppose("negative-index", overrun.confidence(), match.access.span)
