"""Finds the access, among those of a kernel, that gives the logged addresses."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import accumulate
from typing import NamedTuple

from sanitize_runner.model.records import Allocation
from sanitize_runner.model.values import FaultingThread
from sanitize_runner.model.vocabulary import Index3
from sanitize_runner.replay.events import Access
from sanitize_runner.replay.kernel import KernelRun
from sanitize_runner.replay.linear import solved
from sanitize_runner.replay.memory import Region
from sanitize_runner.replay.solving import Solver
from sanitize_runner.replay.terms import COUNTERS, INPUTS, Term, Valuation

ALLOCATION_ALIGNMENT = 256
#: From Ampere on, the system keeps the first kilobyte of a block's shared memory.
_SHARED_STARTS = (1024, 0)
_ADJACENT = 128
ON_CHIP = ("shared", "dynamic-shared", "local")


class Fit(IntEnum):
    #: Nothing states where the buffer starts, but the threads agree on a place.
    IMPLIED = 1
    #: The address follows once a value that we could not know is chosen to suit.
    SOLVED = 2
    EXACT = 3


class Logged(NamedTuple):
    block: Index3
    thread: Index3
    address: int


class _Placement(NamedTuple):
    start: int
    size: int | None
    values: Valuation
    allocation: Allocation | None = None
    is_stated: bool = True
    #: Whether only its place speaks for the allocation being this region.
    is_merely_near: bool = False


@dataclass(frozen=True)
class Match:
    access: Access
    fit: Fit
    logged: Logged
    #: How many of the logged accesses it accounts for.
    count: int
    start: int
    size: int | None
    allocation: Allocation | None
    #: What holds for the whole launch; and with that, the logged thread and its turn.
    values: Valuation
    at_fault: Valuation
    #: The same for the thread of a core dump, with its data; that need not be a logged thread.
    dumped: Valuation | None = None

    @property
    def region(self) -> Region:
        return self.access.pointer.region

    @property
    def is_exact(self) -> bool:
        return self.fit == Fit.EXACT

    @property
    def offset(self) -> int:
        return self.logged.address - self.start

    @property
    def distance(self) -> int:
        return max(0, -self.offset, self.offset - (self.size or 0))


def size_of(region: Region, run: KernelRun, values: Valuation) -> int | None:
    if region.measured:
        return region.measured.size
    return values(run.shared_bytes if region.space == "dynamic-shared" else region.size)


@dataclass
class Matcher:
    run: KernelRun
    logged: list[Logged]
    #: Of each logged access, in bytes.
    width: int
    #: Those that the log names, each with the regions that it is known to be one of.
    allocations: Mapping[Allocation, tuple[Region, ...]]
    dump: FaultingThread | None
    #: False for faults that lie within the buffer, such as a read of what nothing wrote.
    is_out_of_bounds: bool

    def best(self, access: Access) -> Match | None:
        sizes = (
            t for t in access.pointer.offset.inputs | access.width.inputs if t.operator == "sizeof"
        )
        values = self.run.values.pinning({t: self.width for t in sizes if t.value is None})
        matches = (self._match(access, each) for each in self._placements(access, values))
        return max(filter(None, matches), key=strength, default=None)

    def _placements(self, access: Access, values: Valuation) -> Iterator[_Placement]:
        region = access.pointer.region
        size = size_of(region, self.run, values)
        if region.address is not None:
            yield _Placement(region.address, size, values)
            return
        if region.space in ("shared", "dynamic-shared"):
            yield from (_Placement(start, size, values) for start in self._shared_starts(region))
        elif region.space in ("device", "pinned", "unknown"):
            for allocation, known in self.allocations.items():
                fitted = solved(region.size, allocation.size, values) if region.size else values
                can_be = not known or region in known or region.space == "unknown"
                if can_be and fitted(region.size) in (None, allocation.size):
                    is_merely_near = size is None and region not in known
                    yield _Placement(*allocation, fitted, allocation, True, is_merely_near)
        if start := self._implied_start(access, values, size):
            yield _Placement(start, size, values, is_stated=False)

    def _shared_starts(self, region: Region) -> list[int]:
        """The compiler chooses the order of the arrays; the dynamic one comes last."""
        others = dict.fromkeys(each.pointer.region for each in self.run.accesses)
        sizes = [
            self.run.values(each.size) or 0
            for each in others
            if each.space == "shared" and each is not region
        ]
        before = {0, *accumulate(sizes), *accumulate(reversed(sizes))}
        before = {sum(sizes), sum(sizes) + -sum(sizes) % 16} if region.size is None else before
        return [start + each for start in _SHARED_STARTS for each in sorted(before)]

    def _implied_start(self, access: Access, values: Valuation, size: int | None) -> int | None:
        first, space = self.logged[0], access.pointer.region.space
        alignment = 1 if space in (*ON_CHIP, "host") else ALLOCATION_ALIGNMENT
        for turn in Solver(access, self._as(first, values)).first_turns():
            offset = turn(access.pointer.offset)
            if offset is not None and self._is_faulty(offset, size):
                start = first.address - offset
                start -= start % alignment if start % alignment < (turn(access.width) or 1) else 0
                if not start % alignment and all(start != each.base for each in self.allocations):
                    return start
        return None

    def _is_faulty(self, offset: int, size: int | None) -> bool:
        return size is None or self.is_out_of_bounds != (0 <= offset <= size - self.width)

    def _as(self, logged: Logged, values: Valuation) -> Valuation:
        return values.pinning(self.run.pins_for(logged.block, logged.thread))

    def _match(self, access: Access, placement: _Placement) -> Match | None:
        start, size, values, allocation, is_stated, is_merely_near = placement
        region, found = access.pointer.region, []
        is_freed = bool(region.measured and region.measured.freed_by is not None)
        for logged in self.logged:
            offset = logged.address - start
            if not (is_freed or self._is_faulty(offset, size)):
                continue
            if at_fault := self._solve(access, logged, offset, values):
                uniform = {term: value for term, value in at_fault.pins.items() if not term.varies}
                is_guess = any(
                    term.operator not in COUNTERS and term not in values.pins
                    for term, _ in at_fault.pins.items() - self._dumped(access, logged).items()
                )
                found.append((logged, at_fault, is_guess))
                values = Valuation(uniform)
        if not found:
            return None
        if region.size and size is not None:  # with the row's length known, it gives the rows
            inputs = {term: value for term, value in values.pins.items() if term.operator in INPUTS}
            values = values.pinning(solved(region.size, size, Valuation(inputs)).pins)
        fit = Fit.SOLVED if all(is_guess for *_, is_guess in found) else Fit.EXACT
        # A size that was chosen to suit one thread is borne out only by threads of another row.
        if found[0][2] and len({(each.block, each.thread[1:]) for each, *_ in found}) < 2:
            fit = Fit.SOLVED
        logged, at_fault, _ = min(found, key=lambda each: abs(each[0].address - start))
        fit = fit if is_stated else Fit.IMPLIED
        match = Match(access, fit, logged, len(found), start, size, allocation, values, at_fault)
        if (dump := self.dump) and dump.block and dump.thread:
            thread = Logged(dump.block, dump.thread, 0)
            match = replace(
                match, dumped=self._as(thread, values).pinning(self._dumped(access, thread))
            )
        is_a_bystander = is_merely_near and fit == Fit.SOLVED and match.distance >= _ADJACENT
        return None if is_a_bystander else match

    def _solve(
        self, access: Access, logged: Logged, offset: int, values: Valuation
    ) -> Valuation | None:
        thread = self._as(logged, values)
        width = max(1, (values(access.width) or 1) - self.width + 1)
        element = access.pointer.target.size or self.width
        dumped = self._dumped(access, logged)
        known = dumped and Solver(access, thread.pinning(dumped)).reaching(offset, width, element)
        return known or Solver(access, thread).reaching(offset, width, element)

    def _dumped(self, access: Access, logged: Logged) -> dict[Term, int]:
        """The data in the index and its guards, where a core dump has that very thread's."""
        if not self.dump or (self.dump.block, self.dump.thread) != (logged.block, logged.thread):
            return {}
        held = {
            value.name: value.number
            for frame in reversed(self.dump.frames)
            for value in (*frame.arguments, *frame.locals)
            if value.number is not None and not value.is_pointer
        }
        return {
            term.bare: held[term.name]
            for each in (access.pointer.offset, *access.context.guards)
            for term in each.walk()
            if term.name in held and term.bare.operator == "load"
        }


def strength(match: Match) -> tuple[int, int, int]:
    """Data can account for any address, so among such matches the nearest buffer wins."""
    is_far = match.fit == Fit.SOLVED and match.distance > max(1 << 16, match.size or 0)
    count = match.count if match.fit != Fit.SOLVED else 0
    return 0 if is_far else match.fit, count, -match.distance
