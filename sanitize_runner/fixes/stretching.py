"""Finds the plainest edit, in the source's own names, that gives a size the value it needs."""

from collections.abc import Iterator
from typing import NamedTuple

from sanitize_runner.diagnosis import tracing
from sanitize_runner.fixes.edits import Edit
from sanitize_runner.fixes.mending import Mending
from sanitize_runner.fixes.written import Written, grouped
from sanitize_runner.replay.footprint import Footprint
from sanitize_runner.replay.terms import REAL, Term

_MAX_HINTS = 24
_MAX_BORDER = 8


class _Way(NamedTuple):
    """To write a part of the size."""

    #: The lowest is the plainest.
    cost: int
    code: str
    value: int


def footprints_of(mending: Mending) -> list[Footprint]:
    """Of all the kernel's accesses to the buffer."""
    overrun = mending.overrun
    region, is_dynamic = overrun.match.region, overrun.is_dynamic_shared
    return [
        Footprint(each, overrun.run, mending.values)
        for each in overrun.run.accesses
        if each.pointer.region is region
        or (is_dynamic and each.pointer.region.space == region.space)
    ]


def stretched(
    mending: Mending,
    size: Written,
    wanted: set[int],
    *,
    element: str | None = None,
    is_constant: bool = False,
) -> Edit | None:
    """With an `element`, whole arrays of that type may be added to it too."""
    values, hints = mending.values, _hints(mending, size, is_constant=is_constant)
    for _, code, count in [each for each in hints if element and not each.cost]:
        hints.append(
            _Way(0, f"{grouped(code)} * sizeof({element})", count * mending.overrun.element)
        )
    fitting = (
        (way, part)
        for part in size.parts()
        if not part.is_a_size_of and (value := part.value(values))
        for way in _ways(part, value, hints)
        if size.value(values, part, way.value) in wanted
    )
    best = min(fitting, key=lambda each: each[0].cost, default=None)
    return best[1].replaced_by(best[0].code) if best else None


def _hints(mending: Mending, size: Written, *, is_constant: bool) -> list[_Way]:
    """The values that carry the accesses so far, as they can be spelled in the size."""
    run, names = mending.overrun.run, mending.names(size.span)
    terms: list[Term] = []
    for each in footprints_of(mending):
        terms += (axis.bound.limit for axis in each.axes if axis.bound)
        counters = (counter for axis in each.axes for counter in axis.counters)
        terms += filter(None, map(run.extent_of, sorted(counters, key=repr)))
        terms += (t for t in each.access.pointer.offset.walk() if t.span and not t.varies)
    terms += [part for term in terms for part in term.walk() if part.operator == "passed"]
    usable = (t for t in dict.fromkeys(terms) if t.width != REAL and t.operator != "sizeof")
    known = ((names.of(t, is_constant=is_constant), mending.values(t) or 0) for t in usable)
    hints = (_Way(int(code.isdecimal()), code, n) for code, n in known if code and n > 0)
    return sorted(dict.fromkeys(hints), key=lambda each: each.cost)[:_MAX_HINTS]


def _ways(part: Written, value: int, hints: list[_Way]) -> Iterator[_Way]:
    text = part.text
    is_in_bytes = not part.parent or any(each.operator == "sizeof" for each in part.term.walk())
    summands = part.parent.operands if part.parent and part.parent.sign == "+" else []
    for cost, code, number in hints:
        # Bytes can come to the number that a count lacks, but only by chance.
        if "sizeof" in code and not is_in_bytes:
            continue
        loses_a_name = code.isdecimal() and not text.isdecimal()
        loses_a_name |= code in (each.text for each in summands)
        yield _Way(1 + 5 * loses_a_name + len(code) // 16, code, number)
        yield _Way(3 + cost, f"{text} + {code}", value + number)
        yield _Way(4 + cost, f"{text} + 2 * {grouped(code)}", value + 2 * number)
        if "sizeof" not in code:
            yield _Way(4 + cost, f"{grouped(text)} * {grouped(code)}", value * number)
    if tracing.rounds_down(part.term) and part.operands:
        yield _Way(2, rounded_up(part), value + 1)
    for more in range(1, _MAX_BORDER + 1):
        yield _Way(2 if more == 1 else 5, f"{text} + {more}", value + more)
    yield _Way(5, f"2 * {grouped(text)}", 2 * value)


def rounded_up(division: Written) -> str:
    dividend, step = division.operands[0], grouped(division.operands[1].text)
    count = dividend.text if dividend.sign == "*" else grouped(dividend.text)
    spare = int(step) - 1 if step.isdecimal() and step[0] != "0" else f"{step} - 1"
    return f"({count} + {spare}) / {step}"
