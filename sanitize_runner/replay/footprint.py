"""How far an access reaches over all threads and turns, and what carries it there."""

from dataclasses import dataclass, replace
from functools import cached_property

from sanitize_runner.replay.bounds import Bound, bounds_in
from sanitize_runner.replay.curves import Curve
from sanitize_runner.replay.events import Access
from sanitize_runner.replay.kernel import KernelRun
from sanitize_runner.replay.linear import Atom, Sum, Sums
from sanitize_runner.replay.terms import COUNTERS, Term, Valuation, apply

_MAX_BRANCHES = 3
#: The tests of the `?:`s around a value, and which way each goes.
Branches = tuple[tuple[Term, bool], ...]


@dataclass(frozen=True)
class Axis:
    """One dimension of an index, such as the row."""

    subject: Sum
    #: In bytes.
    stride: int
    highest: int | None
    bound: Bound | None = None
    #: Where only the launch limits it: by how many a block, or a tile, can overshoot the data.
    spare: int | None = None
    #: How many blocks or tiles there are, if the launch gives that.
    blocks: Term | None = None
    #: Whether the launch ends before the guard's limit, so that the guard stops no thread.
    is_idle: bool = False

    @property
    def count(self) -> int | None:
        return None if self.highest is None else self.highest + 1

    @property
    def is_open(self) -> bool:
        return self.spare is not None

    @property
    def counters(self) -> set[Term]:
        inputs = (each for atom, _ in self.subject.parts for each in atom.term.inputs)
        return {each for each in inputs if each.operator in COUNTERS}

    @property
    def kinds(self) -> set[str]:
        return {each.operator for each in self.counters}


class Footprint:
    """An offset as `constant + stride * axis + ...`, with the finest axis first."""

    def __init__(self, access: Access, run: KernelRun, values: Valuation) -> None:
        self.access, self._run, self.values = access, run, values
        # A launch that is one wide has no index to speak of there.
        counters = (*run.thread, *run.block)
        fixed = values.pinning({c: 0 for c in counters if values(run.extent_of(c)) == 1})
        self.sums = Sums(fixed.pinning(_decided_choices(access)))
        self.bounds = bounds_in(access.context.guards, self.sums)
        self._split: dict[tuple[Term, Branches], tuple[list[Axis], int | None]] = {}
        self.axes, self.constant = self._axes_of(access.pointer.offset)
        self.width = values(access.width) or 1

    @cached_property
    def end(self) -> int | None:
        """The offset just past the furthest byte."""
        highest = _highest(self.axes, self.constant)
        return None if highest is None else highest + self.width

    def highest(self, term: Term) -> int | None:
        """Of a part of the index, over all threads and turns."""
        return _highest(*self._axes_of(term))

    @property
    def spare_bytes(self) -> int:
        return sum(axis.stride * (axis.spare or 0) for axis in self.axes)

    @property
    def is_understood(self) -> bool:
        """Every axis has a guard or the launch for a limit, even if its value is not known."""
        return all(axis.count or axis.bound or axis.is_open for axis in self.axes)

    @property
    def is_one_tile(self) -> bool:
        """One block's threads side by side, from part of the way into the buffer."""
        return bool(self.constant) and [axis.kinds for axis in self.axes] == [{"thread"}]

    @property
    def item(self) -> int:
        """The bytes of one element, or of the small group that the finest axis steps over."""
        finest = self.axes[0].stride if self.axes else 0
        return finest if self.width <= finest <= 16 * self.width else self.width

    def fills(self, size: int | None, less: int = 0) -> bool:
        """Whether it ends in the last item of a buffer, once shortened by `less`."""
        if size is None or self.end is None:
            return False
        return size - self.item < self.end - less <= size

    def _axes_of(self, term: Term, within: Branches = ()) -> tuple[list[Axis], int | None]:
        if (term, within) in self._split:
            return self._split[term, within]
        whole = self.sums(term)
        rest, axes = whole.varying, []
        tests = tuple(test if holds else apply("!", test) for test, holds in within)
        for bound in sorted([*self.bounds, *bounds_in(tests, self.sums)], key=_specificity):
            stride = _multiple(bound.subject, rest)
            axis = self._guarded(bound, stride) if stride else None
            # A test of `threadIdx` alone that every thread passes is as good as none.
            is_grid_wide = any(each.operator in ("block", "turn") for each in bound.test.inputs)
            if axis and (is_grid_wide or not axis.is_idle):
                axes.append(axis)
                rest -= bound.subject * axis.stride
        for atom, factor in rest.parts:
            is_at_least_0 = atom.term.operator in (*COUNTERS, "%", "/", "&", ">>")
            if factor > 0 or not is_at_least_0:
                axis = self._unguarded(atom, abs(factor), within)
                axes.append(axis if factor > 0 else replace(axis, highest=None))
        axes.sort(key=lambda axis: (axis.stride, axis.highest or 0, "thread" not in axis.kinds))
        self._split[term, within] = _joined(axes), (whole - whole.varying).number
        return self._split[term, within]

    def _guarded(self, bound: Bound, stride: int) -> Axis:
        axis = Axis(bound.subject, stride, bound.highest, bound)
        extents = [(self.values(self._run.extent_of(a.term)), f) for a, f in bound.subject.parts]
        if bound.highest is None or not all(count and factor > 0 for count, factor in extents):
            return axis
        launched = sum(((count or 1) - 1) * factor for count, factor in extents)
        return replace(axis, highest=launched, is_idle=True) if launched < bound.highest else axis

    def _held_below_another(self, atom: Atom) -> Bound | None:
        """As `t` is by `t <= row`."""
        pairs = ((bound, bound.subject.factors) for bound in self.bounds)
        return next((b for b, by in pairs if by.get(atom, 0) > 0 and min(by.values()) < 0), None)

    def _as_far_as_the_other(self, axis: Axis, bound: Bound, within: Branches) -> Axis:
        limit = self.sums(bound.limit)
        is_plain = bound.subject == axis.subject - limit.varying
        if bound.highest is None or not is_plain or any(t is bound.test for t, _ in within):
            return axis
        # The test joins the branches, so that two which hold each other down make no ring.
        top = _highest(*self._axes_of(bound.limit, (*within, (bound.test, True))))
        return axis if top is None else replace(axis, highest=top - limit.constant + bound.highest)

    def _unguarded(self, atom: Atom, stride: int, within: Branches) -> Axis:
        term = atom.term
        axis = Axis(Sum(0, frozenset({(atom, 1)})), stride, None)
        if bound := self._held_below_another(atom):
            return self._as_far_as_the_other(axis, bound, within)
        if extent := self._run.extent_of(term):
            count = self.values(extent)
            highest = count - 1 if count else None
            if term.operator == "block":
                return replace(axis, highest=highest, blocks=extent)
            return replace(axis, highest=highest, spare=highest or 0)
        is_reduced = (
            term.operator in ("/", ">>", "%", "&", "min", "max") and len(term.operands) == 2
        )
        if is_reduced:
            axis = self._reduced(axis, term, within)
        if axis.highest is None and (curve := Curve.of(term, self.sums)):
            last = _highest(*self._axes_of(curve.uses[0], within))
            axis = replace(axis, highest=None if last is None else curve.highest(last))
        if axis.highest is None and term.operator == "?" and len(within) < _MAX_BRANCHES:
            test, *arms = term.operands
            ways = zip(arms, (True, False), strict=True)
            tops = [_highest(*self._axes_of(arm, (*within, (test, way)))) for arm, way in ways]
            return axis if None in tops else replace(axis, highest=max(each or 0 for each in tops))
        return axis

    def _reduced(self, axis: Axis, term: Term, within: Branches) -> Axis:
        """A value that is divided, masked or clamped by a number."""
        first, second = term.operands
        if not first.varies and term.operator in ("&", "min", "max"):
            first, second = second, first
        inner, constant = self._axes_of(first, within)
        top, number = _highest(inner, constant), self.sums.values(second)
        if number is None or (number <= 0 and term.operator != "max"):
            return axis
        if term.operator in ("/", ">>"):
            divisor = number if term.operator == "/" else 1 << min(number, 63)
            coarsest = (
                replace(inner[-1], subject=axis.subject, stride=axis.stride) if inner else axis
            )
            spare = None if coarsest.spare is None else -(-coarsest.spare // divisor)
            return replace(coarsest, highest=None if top is None else top // divisor, spare=spare)
        if term.operator == "max":
            return replace(axis, highest=None if top is None else max(top, number))
        cap = number - (term.operator == "%")
        if [each.kinds for each in inner] == [{"thread"}] and term.operator != "min":
            # A thread's place within its group is as open as `threadIdx` itself.
            axis = replace(axis, spare=cap if (top or 0) >= cap else None)
        return replace(axis, highest=cap if top is None else min(top, cap))


def _decided_choices(access: Access) -> dict[Term, int]:
    """The tests of the index's `?:`s that the way to the access has settled already."""
    tests = {each.operands[0] for each in access.pointer.offset.walk() if each.operator == "?"}
    outcomes = ((g.operands[0], 0) if g.operator == "!" else (g, 1) for g in access.context.guards)
    return {test: outcome for test, outcome in outcomes if test in tests}


def _specificity(bound: Bound) -> tuple[int, bool, int]:
    """`tile + x < n` says more than the loop's own `tile < n`."""
    return -len(bound.subject.parts), bound.highest is None, bound.highest or 0


def _multiple(subject: Sum, whole: Sum) -> int | None:
    factors = whole.factors
    ratios = {divmod(factors.get(atom, 0), factor) for atom, factor in subject.parts}
    stride, rest = ratios.pop()
    return stride if stride > 0 and not rest and not ratios else None


def _joined(axes: list[Axis]) -> list[Axis]:
    """`blockIdx.x * blockDim.x + threadIdx.x` is one axis, as is `tile * TILE + threadIdx.x`."""
    for fine in axes:
        for coarse in axes if fine.is_open and fine.count and fine.count > 1 else ():
            is_tiling = coarse.kinds == {"block"} or (coarse.bound and coarse.bound.is_rounded)
            is_tiling = is_tiling or (coarse.kinds == {"turn"} and _is_quotient(coarse.bound))
            if is_tiling and fine.count and coarse.stride == fine.stride * fine.count:
                both = replace(
                    fine,
                    subject=fine.subject + coarse.subject * fine.count,
                    highest=coarse.count and coarse.count * fine.count - 1,
                    blocks=coarse.bound.limit if coarse.bound else coarse.blocks,
                )
                return _joined([both if a is fine else a for a in axes if a is not coarse])
    return axes


def _is_quotient(bound: Bound | None) -> bool:
    return bound is not None and any(each.operator == "/" for each in bound.limit.walk())


def _highest(axes: list[Axis], constant: int | None) -> int | None:
    if constant is None or any(axis.highest is None for axis in axes):
        return None
    return constant + sum(axis.stride * (axis.highest or 0) for axis in axes)
