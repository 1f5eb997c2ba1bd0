"""Finds the turns of the loops, and the data, with which one thread makes a logged access."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain

from sanitize_runner.replay.events import Access
from sanitize_runner.replay.terms import COUNTERS, INPUTS, LABELS, Term, Valuation

#: How many assignments are tried for one thread and one address.
MAX_TRIALS = 400
_MAX_OPEN_TERMS = 6
_FIRST_TURNS = range(40)
_TRANSPARENT = {"+", "-", "*", "<<", "cast", *LABELS}


def open_terms(term: Term, values: Valuation) -> list[Term]:
    """What must still be chosen for `term` to have a value. Data is chosen as a whole."""
    found: dict[Term, None] = {}
    seen, pending = {term}, [term]
    for each in pending:
        if values(each) is not None:
            continue
        is_data = any(i.varies and i.operator not in COUNTERS for i in each.inputs)
        is_input = each.operator in INPUTS and not (each.operator == "passed" and each.operands)
        if is_input or (is_data and each.operator not in _TRANSPARENT):
            found[each] = None
        else:
            pending += [operand for operand in each.operands if operand not in seen]
            seen.update(each.operands)
    return list(found)


def is_allowed(access: Access, values: Valuation) -> bool:
    """No guard is known to keep the thread from it."""
    return all(values(guard) != 0 for guard in access.context.guards)


class Solver:
    def __init__(self, access: Access, thread: Valuation) -> None:
        self._access, self._offset, self._thread = access, access.pointer.offset, thread
        self.open = open_terms(self._offset, thread)
        self._trials = 0

    def reaching(self, wanted: int, width: int, element: int) -> Valuation | None:
        """The compiler may split an access, so the logged one may start anywhere within it."""
        if len(self.open) > _MAX_OPEN_TERMS:
            return None
        # One piece of data can account for any address, and then the loops cannot be told.
        data = [each for each in self.open if each.varies and each.operator not in COUNTERS]
        start = {each: 0 if each.varies else 1 for each in self.open}
        by_slope = sorted(self.open, key=lambda each: -abs(self._slope(each, start)))
        order = sorted(by_slope, key=lambda each: each not in data)
        for unwrapped in (wanted, wanted - (element << 32), wanted + (element << 32)):
            self._trials = 0 if unwrapped == wanted else MAX_TRIALS - 20
            for pins in self._choices(order, start, unwrapped):
                values = self._thread.pinning(pins)
                offset = values(self._offset)
                is_hit = offset is not None and 0 <= wanted - offset < width
                if is_hit and is_allowed(self._access, values) and self._gets_that_far(pins):
                    return values
        return None

    def _gets_that_far(self, pins: dict[Term, int]) -> bool:
        """A counter that has wrapped round passes its loop's test again, but too late."""
        wide = self._thread.pinning(pins).unwrapped()
        halved = {each: n // 2 if each.operator == "turn" else n for each, n in pins.items()}
        half_way = self._thread.pinning(halved)
        turns = {each for each in pins if pins[each] != halved[each]}
        return not any(
            wide(guard) == 0 and half_way(guard) == 0
            for guard in self._access.context.guards
            if not turns.isdisjoint(guard.inputs)
        )

    def first_turns(self) -> Iterator[Valuation]:
        """The thread's earliest accesses, if they follow from the loops alone."""
        if all(each.operator in COUNTERS for each in self.open):
            start = dict.fromkeys(self.open, 0)
            later = ({**start, each: turn} for turn in _FIRST_TURNS[1:] for each in self.open)
            for pins in chain([start], later):
                if is_allowed(self._access, values := self._thread.pinning(pins)):
                    yield values

    def _last_turn(self, turn: Term, at_most: int) -> int:
        def has_ended(number: int) -> bool:
            return not is_allowed(self._access, self._thread.pinning({turn: number}))

        return bisect_left(range(min(at_most, 1 << 31)), True, key=has_ended) - 1

    def _unwrapped(self, pins: dict[Term, int]) -> int:
        return Valuation({**self._thread.pins, **pins}, wraps=False)(self._offset) or 0

    def _slope(self, term: Term, pins: dict[Term, int]) -> int:
        return self._unwrapped({**pins, term: pins[term] + 1}) - self._unwrapped(pins)

    def _choices(
        self, order: list[Term], pins: dict[Term, int], wanted: int
    ) -> Iterator[dict[Term, int]]:
        if not order:
            self._trials += 1
            yield pins
            return
        term, *rest = order
        slope, guesses = self._slope(term, pins), []
        if slope:
            best = pins[term] + (wanted - self._unwrapped(pins)) // slope
            guesses = [best, best + 1, *range(best - 1, best - (8 if rest else 2), -1)]
        if term.operator == "load" and 0 < term.width.bits < 32:  # no more than its type can hold
            guesses = [int(term.width.wrap(each)) for each in guesses]
        is_counter = term.operator in COUNTERS
        if is_counter and rest and guesses:  # an inner loop may have to make up the rest
            guesses.append(self._last_turn(term, guesses[0]))
        for guess in dict.fromkeys([*guesses, *(_FIRST_TURNS if is_counter else [pins[term]])]):
            if self._trials >= MAX_TRIALS:
                return
            if guess >= 0 or (term.varies and not is_counter):
                yield from self._choices(rest, {**pins, term: guess}, wanted)
