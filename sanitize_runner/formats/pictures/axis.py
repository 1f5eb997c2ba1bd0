"""An axis of bytes on which one element stays visible beside a buffer of gigabytes."""

from itertools import pairwise
from typing import NamedTuple

from sanitize_runner.formats.pictures import WIDTH

# All in elements, or in the room that one element takes.
_FITS_WHOLE = 40
_KEPT_AT_A_CUT = 4
_CUT_WIDTH = 5
_MAX_FOCUS_WIDTH = 20


class Stretch(NamedTuple):
    """Bytes that are drawn to one scale, or that are cut out."""

    start: int
    end: int
    weight: float
    is_cut: bool = False


class Axis:
    """To scale where buffer and focus can both be made out; otherwise dull stretches are cut."""

    def __init__(self, buffer: range, focus: range, element: int) -> None:
        ends = sorted({buffer.start, buffer.stop, focus.start, focus.stop})
        extent, in_focus = ends[-1] - ends[0], focus.stop - focus.start
        are_comparable = buffer.stop >= extent / 16 and in_focus >= extent / 5
        if extent <= _FITS_WHOLE * element or are_comparable:
            self.stretches = [Stretch(ends[0], ends[-1], 1)]
        else:
            self.stretches = [
                stretch
                for start, end in pairwise(ends)
                for stretch in _shortened(start, end, element, is_focus=start in focus)
            ]
        self._pixels_per_weight = WIDTH / sum(stretch.weight for stretch in self.stretches)

    @property
    def is_to_scale(self) -> bool:
        return len(self.stretches) == 1

    def x(self, offset: int) -> float:
        passed = sum(
            weight * min(1, (offset - start) / (end - start))
            for start, end, weight, _ in self.stretches
            if offset > start
        )
        return round(passed * self._pixels_per_weight, 1)


def _shortened(start: int, end: int, element: int, *, is_focus: bool) -> list[Stretch]:
    elements = (end - start) / element
    if is_focus or elements <= 2 * _KEPT_AT_A_CUT + _CUT_WIDTH:
        return [Stretch(start, end, min(elements, _MAX_FOCUS_WIDTH))]
    kept = _KEPT_AT_A_CUT * element
    return [
        Stretch(start, start + kept, _KEPT_AT_A_CUT),
        Stretch(start + kept, end - kept, _CUT_WIDTH, is_cut=True),
        Stretch(end - kept, end, _KEPT_AT_A_CUT),
    ]
