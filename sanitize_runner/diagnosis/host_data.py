"""What the host's copies, after the fault too, take an overrun buffer's size to be."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from sanitize_runner.diagnosis.case import Case
from sanitize_runner.replay.events import Launch, Transfer
from sanitize_runner.replay.kernel import KernelRun
from sanitize_runner.replay.matching import Match
from sanitize_runner.replay.memory import Region
from sanitize_runner.replay.terms import Term, Valuation
from sanitize_runner.sources.forms import Span


@dataclass
class HostData:
    case: Case
    run: KernelRun
    match: Match

    @cached_property
    def _twin(self) -> Region | None:
        made = self.case.whole_twin_of(self.match.region)
        return made.region if made else None

    @cached_property
    def _copies(self) -> list[Transfer]:
        transfers = self.case.whole_host.all(Transfer) if self._twin else []
        return [each for each in transfers if each.source and self._twin in each.regions]

    @property
    def is_scratch(self) -> bool:
        """It only goes from one kernel to the next, so no data bears its size out."""
        twin, launches = self._twin, self.case.whole_host.all(Launch)
        return bool(twin and not self._copies and sum(each.is_given(twin) for each in launches) > 1)

    @cached_property
    def is_as_long(self) -> bool:
        """The host copies the buffer to or from an array of its own that is just as long."""
        arrays = (r for each in self._copies for r in each.regions if r.space == "host")
        return any(self._is_its_size(each.size) for each in arrays)

    @property
    def is_copied_as_it_is(self) -> bool:
        return any(self._is_its_size(each.size) for each in self._copies)

    @cached_property
    def longest_copy(self) -> int:
        return self._largest(each.size for each in self._copies)

    def copies_of(self, size: int) -> list[Transfer]:
        return [each for each in self._copies if self._largest([each.size]) == size]

    @property
    def is_copied_beyond(self) -> bool:
        return self.match.size is not None and self.longest_copy > self.match.size

    @cached_property
    def longest_array(self) -> int:
        """Of the host's arrays that serve this buffer alone, and not a part at a time."""
        others = (each for each in self.case.whole_host.all(Transfer) if each not in self._copies)
        shared = {region for each in others for region in each.regions}
        ends = [end for each in self._copies for end in (each.source, each.destination) if end]
        shared |= {each.region for each in ends if each.offset.value != 0}
        arrays = {each.region for each in ends if each.region.space != "device"} - shared
        return self._largest(each.size for each in arrays)

    @cached_property
    def fills_it(self) -> bool:
        """Before the launch, with one copy."""
        region, size = self.match.region, self.match.size
        if region.measured and region.measured.writes is not None:
            return any(w.by == "copy" and w.end - w.start == size for w in region.measured.writes)
        copies = (each for each in self.case.host.all(Transfer) if each.source)
        return size in (self.match.values(c.size) for c in copies if c.destination.region is region)

    def _is_its_size(self, size: Term | None) -> bool:
        own, sums = self._twin and self._twin.size, self.case.whole_host.machine.sums
        return bool(own and size and sums(size) == sums(own))

    @cached_property
    def _known(self) -> dict[tuple[Span | None, str], int | None]:
        """The whole run has terms of its own, but both runs make a variable at the same place."""
        seen = _variables((*self.run.arguments, *self.run.grid_size, self.match.region.size))
        return {(each.span, each.name): self.match.values(each) for each in seen}

    def _largest(self, sizes: Iterable[Term | None]) -> int:
        sizes, known = list(sizes), self._known
        pins = {t: n for t in _variables(sizes) if (n := known.get((t.span, t.name))) is not None}
        return max((Valuation(pins)(each) or 0 for each in sizes), default=0)


def _variables(terms: Iterable[Term | None]) -> list[Term]:
    parts = (part for term in terms if term for part in term.walk())
    return [t for t in parts if t.operator in ("variable", "unknown") and t.span and t.name]
