"""A replayed access beside the size of its buffer, and beside the kernel's other accesses."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from sanitize_runner.diagnosis import tracing, witnesses
from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import likely_if
from sanitize_runner.diagnosis.host_data import HostData
from sanitize_runner.model.vocabulary import Confidence
from sanitize_runner.replay.footprint import Axis, Footprint
from sanitize_runner.replay.kernel import KernelRun
from sanitize_runner.replay.matching import Fit, Match, size_of
from sanitize_runner.replay.state import UNREAD
from sanitize_runner.replay.terms import Term, rewritten, with_operands
from sanitize_runner.sources.forms import Span

_MAX_PEERS = 32


class Peer(NamedTuple):
    """An access of the same kernel to another buffer."""

    footprint: Footprint
    size: int

    @property
    def overruns(self) -> bool:
        return (self.footprint.end or 0) - self.footprint.spare_bytes > self.size


@dataclass
class Overrun:
    case: Case
    run: KernelRun
    match: Match

    @cached_property
    def footprint(self) -> Footprint:
        return Footprint(self.match.access, self.run, self.match.values)

    def supposing(self, pins: Mapping[Term, int]) -> Footprint:
        return Footprint(self.match.access, self.run, self.match.values.pinning(pins))

    def peers_supposing(self, pins: Mapping[Term, int]) -> list[Peer]:
        values = self.match.values.pinning(pins)
        return [Peer(Footprint(each.access, self.run, values), size) for each, size in self.peers]

    def all_supposing(self, pins: Mapping[Term, int]) -> Iterator[Footprint]:
        """Of each access that the kernel makes to the buffer."""
        values, alike = self.match.values.pinning(pins), self.run.accesses_to(self.match.region)
        return (Footprint(each, self.run, values) for each in alike)

    def would_be_filled(self, pins: Mapping[Term, int]) -> bool:
        """This access would fit, and it or another of the kernel's would end in the last item."""
        end, size = self.supposing(pins).end, self.size
        if end is None or size is None or end > size:
            return False
        return any(each.fills(size) for each in islice(self.all_supposing(pins), _MAX_PEERS))

    def rewritten(self, edits: Mapping[Term, Term]) -> Footprint:
        access, changes = self.match.access, dict(edits)
        pointer = replace(access.pointer, offset=rewritten(access.pointer.offset, changes))
        guards = tuple(rewritten(each, changes) for each in access.context.guards)
        access = replace(access, pointer=pointer, context=replace(access.context, guards=guards))
        return Footprint(access, self.run, self.match.values)

    def with_another(self, user: Term, operand: Term, other: Term) -> Footprint:
        """As if one operation were written with `other` for that operand."""
        operands = (other if each is operand else each for each in user.operands)
        return self.rewritten({user: with_operands(user, operands)})

    @property
    def size(self) -> int | None:
        return self.match.size

    @property
    def element(self) -> int:
        """The bytes of one element, as the kernel takes it."""
        offset = self.match.access.pointer.offset
        scales = (
            each.value for each in offset.walk() if each.operator == "sizeof" and not each.span
        )
        return int(next(filter(None, scales), self.footprint.width))

    @property
    def excess(self) -> int | None:
        end = self.footprint.end
        return end - self.size if end is not None and self.size is not None else None

    @property
    def furthest(self) -> int:
        """The offset of the highest logged access."""
        reaches = self.case.fault.evidence.reaches.values()
        return max(each.highest for each in reaches) - self.match.start

    @cached_property
    def skipped_by_the_host(self) -> int:
        """How far into the buffer the pointer was when the kernel got it."""
        parts = set(self.match.access.pointer.offset.walk())
        mine = (p for p in self.run.pointers if p.region is self.match.region and p.offset in parts)
        return max((self.match.values(each.offset) or 0 for each in mine), default=0)

    @property
    def is_dynamic_shared(self) -> bool:
        return self.match.region.space == "dynamic-shared"

    @property
    def size_term(self) -> Term | None:
        """The size as the source computes it, unless that is not what the run had."""
        term = self.run.shared_bytes if self.is_dynamic_shared else self.match.region.size
        term = term.operands[0] if term and term.operator == "passed" else term
        return term if self.match.values(term) in (None, self.size) else None

    @cached_property
    def size_at(self) -> Span | None:
        """Where the buffer's size is decided."""
        host, term = self.case.host, self.size_term
        start = self.match.region.span
        if self.is_dynamic_shared:
            start = host.call.span if host.call else None
        if not term:
            return start
        limits = [axis.bound.limit for axis in self.footprint.axes if axis.bound]
        trusted = [*limits, *self.run.block_size, *tracing.other_sizes(host, self.match.region)]
        if not tracing.sizeofs_in(term):  # it may be a count that is right as a count
            counts = witnesses.counts_of_elements(self.case)
            trusted += (t for t in term.walk() if t.operator == "variable" and t.span in counts)
        return tracing.made_at(term, start, self.case.program, trusted)

    @cached_property
    def host_data(self) -> HostData:
        return HostData(self.case, self.run, self.match)

    @property
    def fills_the_hosts_array(self) -> bool:
        """That is longer than the buffer, and not just by the end of a string."""
        length = self.host_data.longest_array
        return length > (self.size or length) + 1 and self.footprint.fills(length)

    @property
    def has_data(self) -> bool:
        return bool(self.match.access.pointer.offset.loads)

    @cached_property
    def peers(self) -> list[Peer]:
        values, peers = self.match.values, list[Peer]()
        for access in self.run.accesses:
            region = access.pointer.region
            size = size_of(region, self.run, values)
            if size and region is not self.match.region and len(peers) < _MAX_PEERS:
                peers.append(Peer(Footprint(access, self.run, values), size))
        return peers

    @cached_property
    def has_unread_guard(self) -> bool:
        """Over an axis that nothing else limits. A guard that we cannot read is not no guard."""
        counters = {each for axis in self.footprint.axes if axis.is_open for each in axis.counters}
        guards = (g for g in self.match.access.context.guards if self.match.at_fault(g) is None)
        return bool(counters) and any(
            each.name == UNREAD or (not each.loads and not counters.isdisjoint(each.walk()))
            for guard in guards
            for each in guard.inputs
            if each.operator == "unknown"
        )

    @property
    def has_the_right_limit(self) -> bool:
        """Some guard tests against the very length of the buffer."""
        bounded = (each for each in self.footprint.axes if each.kinds != {"turn"})
        bounds = [(each.stride, each.bound) for each in bounded if each.bound]
        counts = [(stride, b.highest + 1) for stride, b in bounds if b.highest is not None]
        counts += [(s, self.match.values(b.limit) or 0) for s, b in bounds if not b.is_inclusive]
        return any(self.skipped_by_the_host + stride * n == self.size for stride, n in counts)

    @property
    def counts(self) -> list[Term]:
        """The arguments that the guards of the index test against, the coarsest axis first."""
        limits = (axis.bound.limit for axis in reversed(self.footprint.axes) if axis.bound)
        return [each for limit in limits for each in self.arguments_in(limit)]

    def is_launched_for(self, argument: Term) -> bool:
        """The side of the grid whose threads are tested against it is worked out from it."""
        tests = (each.test for each in self.footprint.bounds if argument in each.limit.inputs)
        blocks = (t for each in tests for t in each.inputs if t.operator == "block")
        return any(
            side and argument.bare in side.walk() for side in map(self.run.extent_of, blocks)
        )

    def arguments_in(self, term: Term) -> list[Term]:
        return [each for each in self.run.arguments if each in term.inputs]

    def name_of(self, axis: Axis) -> Term | None:
        """The variable that the kernel keeps this dimension in."""
        named = (t for t in self.match.access.pointer.offset.walk() if t.operator == "variable")
        return next((t for t in named if self.footprint.sums(t).varying == axis.subject), None)

    def confidence(self, condition: object = True) -> Confidence:
        """`likely` needs a replay that arrived at the address without choosing a value to suit."""
        is_borne_out = self.match.fit == Fit.IMPLIED and self.match.count > 1
        return likely_if(condition and (self.match.is_exact or is_borne_out))
