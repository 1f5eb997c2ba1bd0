"""Which threads of which blocks were reported, in rows of 32."""

from typing import NamedTuple

from sanitize_runner.model.findings import BlockHits
from sanitize_runner.model.wording import coordinates, counted

LANES = 32
_MAX_ROWS = 10


class Streak(NamedTuple):
    """Neighbouring threads of one row."""

    first: int
    length: int


class Row(NamedTuple):
    #: The thread at the row's left end.
    label: str
    streaks: list[Streak]


class Block(NamedTuple):
    label: str
    rows: list[Row]


class Picture(NamedTuple):
    blocks: list[Block]
    is_sample: bool
    caption: str


def draw(hits: list[BlockHits], *, is_sample: bool) -> Picture | None:
    """None for a single thread, which words tell faster."""
    threads = sum(len(each.threads) for each in hits)
    if threads < 2:
        return None
    blocks, room = [], _MAX_ROWS
    for each in hits:
        if room > 0:
            blocks.append(Block(f"block {coordinates(each.block)}", _rows(each)[:room]))
            room -= len(blocks[-1].rows) + 1
    drawn = sum(streak.length for block in blocks for row in block.rows for streak in row.streaks)
    sentences = [
        f"{counted(threads, 'thread')} in {counted(len(hits), 'block')}",
        f", of which {drawn:,} are drawn" if drawn < threads else "",
        f". A row is {LANES} threads along x.",
        " Others may have done the same." if is_sample else "",
    ]
    return Picture(blocks, is_sample, "".join(sentences))


def _rows(hits: BlockHits) -> list[Row]:
    rows: dict[tuple[int, int, int], list[Streak]] = {}
    for z, y, x in sorted(thread[::-1] for thread in hits.threads):
        lane = x % LANES
        streaks = rows.setdefault((x - lane, y, z), [])
        if streaks and streaks[-1].first + streaks[-1].length == lane:
            streaks[-1] = Streak(streaks[-1].first, streaks[-1].length + 1)
        else:
            streaks.append(Streak(lane, 1))
    is_flat = all(start[1:] == (0, 0) for start in rows)
    return [
        Row(str(start[0]) if is_flat else "{},{},{}".format(*start), streaks)
        for start, streaks in rows.items()
    ]
