"""The buffer as a bar, with the bad accesses placed against it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from sanitize_runner.formats.pictures import LETTER, WIDTH
from sanitize_runner.formats.pictures.axis import Axis
from sanitize_runner.model.findings import Accesses
from sanitize_runner.model.wording import counted

# In pixels.
_MIN_CELL = 5
_MIN_MARK = 2


class Span(NamedTuple):
    x: float
    width: float

    @property
    def end(self) -> float:
        return round(self.x + self.width, 1)


class Label(NamedTuple):
    x: float
    anchor: Literal["start", "middle", "end"]
    text: str


class Picture(NamedTuple):
    buffer: Span
    buffer_label: Label
    #: From the lowest bad access to the highest.
    reach: Span
    reach_label: Label
    marks: list[Span]
    #: Whether the reach holds accesses that have no mark.
    is_sample: bool
    cell_edges: list[float]
    cuts: list[float]
    caption: str


def draw(accesses: Accesses) -> Picture | None:
    size, lowest, highest = accesses.buffer_size, accesses.lowest_offset, accesses.highest_offset
    if size is None or lowest is None or highest is None or highest < lowest:
        return None
    element = max(1, accesses.size or 1)
    axis = Axis(range(size), range(lowest, highest + element), element)
    buffer, reach = _span(axis, 0, size), _span(axis, lowest, highest + element)
    offsets = sorted({lowest, highest, *accesses.offsets})
    is_sample = len(offsets) > max(1, len(accesses.offsets))
    edges = list(_cell_edges(axis, size, element))
    sentences = [
        _position(size, lowest, highest, element),
        _stride(accesses.thread_step, element),
        f"A cell is {counted(element, 'byte')}." if edges else None,
        "The pale stretch holds more accesses." if is_sample else None,
        None if axis.is_to_scale else "Not to scale.",
    ]
    return Picture(
        buffer=buffer,
        buffer_label=_label(buffer, f"buffer of {counted(size, 'byte')}"),
        reach=reach,
        reach_label=_label(reach, _reach_in_words(accesses.access or "access", lowest, highest)),
        marks=_marks(axis, offsets, element),
        is_sample=is_sample,
        cell_edges=edges,
        cuts=[axis.x((each.start + each.end) // 2) for each in axis.stretches if each.is_cut],
        caption=" ".join(filter(None, sentences)),
    )


def _span(axis: Axis, start: int, end: int) -> Span:
    left = min(axis.x(start), WIDTH - _MIN_MARK)
    return Span(left, round(max(_MIN_MARK, axis.x(end) - left), 1))


def _label(span: Span, text: str) -> Label:
    """Near an edge it hangs from that edge, which holds whatever the reader's font."""
    middle, half = round(span.x + span.width / 2, 1), len(text) * LETTER / 2
    if half <= middle <= WIDTH - half:
        return Label(middle, "middle", text)
    return Label(0, "start", text) if middle < WIDTH / 2 else Label(WIDTH, "end", text)


def _marks(axis: Axis, offsets: list[int], element: int) -> list[Span]:
    """Too small for a cell each, neighbours join into a bar; a stride stays a comb."""
    if _span(axis, offsets[0], offsets[0] + element).width >= _MIN_CELL:
        cells = (_span(axis, offset, offset + element) for offset in offsets)
        return [Span(cell.x, round(max(_MIN_MARK, cell.width - 1), 1)) for cell in cells]
    marks: list[Span] = []
    for start, end in _joined(offsets, element):
        if not marks or axis.x(start) - marks[-1].end >= _MIN_MARK:
            marks.append(_span(axis, start, end))
    return marks


def _joined(offsets: list[int], element: int) -> list[tuple[int, int]]:
    """The start and the end of each series of accesses that touch."""
    series: list[tuple[int, int]] = []
    for offset in offsets:
        start = series.pop()[0] if series and offset <= series[-1][1] else offset
        series.append((start, offset + element))
    return series


def _cell_edges(axis: Axis, size: int, element: int) -> Iterator[float]:
    for start, end, _, is_cut in axis.stretches:
        if not is_cut and (axis.x(end) - axis.x(start)) * element / (end - start) >= _MIN_CELL:
            first = max(element, start + -start % element)
            yield from map(axis.x, range(first, min(end + 1, size), element))


def _reach_in_words(access: str, lowest: int, highest: int) -> str:
    if lowest == highest:
        return f"{access.split()[-1]} at offset {lowest:,}"
    both = f"offsets {lowest:,} to {highest:,}"
    return both if len(both) * LETTER <= WIDTH else f"offsets from {lowest:,}"


def _position(size: int, lowest: int, highest: int, element: int) -> str:
    subject = "The access" if lowest == highest else "The lowest access"
    if lowest < 0:
        return f"{subject} begins {counted(-lowest, 'byte')} before the buffer."
    if lowest == size:
        return f"{subject} begins just where the buffer ends."
    if lowest > size:
        return f"{subject} begins {counted(lowest - size, 'byte')} past the end."
    if lowest + element > size:
        return f"{subject} begins inside the buffer and runs over its end."
    if lowest % element:
        return f"{subject} is inside the buffer, but not at a multiple of {element} bytes."
    return f"{subject} is inside the buffer."


def _stride(step: int | None, element: int) -> str | None:
    if not step or abs(step) == element:
        return None
    return f"Neighbouring threads are {counted(abs(step), 'byte')} apart."
