"""The buffers in the order of their addresses, and where among them the bad accesses fell."""

from typing import Literal, NamedTuple

from sanitize_runner.formats.pictures import LETTER, WIDTH
from sanitize_runner.model.circumstances import Neighbour
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.wording import clipped, counted

# In pixels.
_LONGEST_BAR = 110
_SHORTEST_BAR = 6
_GAP = 8
_MAX_NAME = 12


class Row(NamedTuple):
    role: Literal["meant", "other", "accesses"]
    label: str
    bar: float
    remark: str
    is_freed: bool = False
    is_hit: bool = False


class Picture(NamedTuple):
    rows: list[Row]
    #: Where the bars begin.
    left: int
    caption: str


def draw(finding: Finding) -> Picture | None:
    buffer, accesses = finding.buffer, finding.accesses
    if not (buffer and buffer.size and buffer.neighbours and accesses):
        return None
    ends = (accesses.lowest_offset, accesses.highest_offset)
    offsets = {offset for offset in (*ends, *accesses.offsets) if offset is not None}
    meant = Neighbour(name=buffer.name, offset=0, size=buffer.size, is_freed=buffer.is_freed)
    buffers = sorted([meant, *buffer.neighbours], key=lambda each: each.offset)
    largest, rows = max(each.size for each in buffers), []
    for each in buffers:
        before = {offset for offset in offsets if offset < each.offset}
        inside = {offset for offset in offsets - before if offset < each.offset + each.size}
        offsets -= before | inside
        rows += _accesses(before, buffer.size, accesses.access)
        rows.append(
            Row(
                role="meant" if each is meant else "other",
                label=clipped(each.name or "", _MAX_NAME),
                bar=each.size / largest,
                remark=_amount(each.size) + (", freed" if each.is_freed else ""),
                is_freed=each.is_freed,
                is_hit=bool(inside),
            )
        )
    rows += _accesses(offsets, buffer.size, accesses.access)
    return _laid_out(rows)


def _laid_out(rows: list[Row]) -> Picture:
    """The bars come as shares of the longest, and get the room that the words leave."""
    left = max(len(row.label) for row in rows) * LETTER + _GAP
    fitting = ((WIDTH - left - _GAP - len(r.remark) * LETTER) / r.bar for r in rows if r.bar)
    longest = min(_LONGEST_BAR, *fitting)
    rows = [row._replace(bar=round(max(_SHORTEST_BAR, longest * row.bar), 1)) for row in rows]
    return Picture(rows, left, "In the order of their addresses. The code meant the one in colour.")


def _amount(size: int) -> str:
    for unit, power in ("TiB", 40), ("GiB", 30), ("MiB", 20):
        if size >> power:
            return f"{size / (1 << power):,.1f} {unit}"
    return counted(size, "byte")


def _accesses(offsets: set[int], size: int, access: str | None) -> list[Row]:
    """One row for all that fell into one gap between buffers."""
    if not offsets:
        return []
    if max(offsets) < 0:
        remark = f"{_amount(-max(offsets))} before its start"
    elif min(offsets) == size:
        remark = "right after its end"
    else:
        remark = f"{_amount(min(offsets) - size)} past its end"
    return [Row("accesses", f"bad {(access or 'access').split()[-1]}", 0, remark)]
