"""Records that are alike in all but thread and address, kept together while a log is read."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sanitize_runner.aggregate.evidence import Evidence
from sanitize_runner.aggregate.noise import why_it_is_noise
from sanitize_runner.knowledge import cuda_errors
from sanitize_runner.knowledge.cuda_errors import CudaError
from sanitize_runner.logs.recorder_frames import text_without_recorder
from sanitize_runner.model.records import Allocation, Assertion, Frame, Message, Record, Stack
from sanitize_runner.model.vocabulary import Kind

#: Each kind has its own allowance, so that a crowd of API errors cannot push out a bad write.
MAX_SITES_PER_KIND = 2000
#: Up to this many followers are told apart by their call. The leaks come last.
_MAX_FOLLOWERS: dict[Kind, int] = {"api-error": 12, "leak": 48}
_MAX_SAMPLE = 4000
_MAX_ALLOCATIONS = 10_000
_MAX_ASSERTIONS = 200


class Reporter(NamedTuple):
    """Who wrote a record: a pass or a log, and a rank within that."""

    run: str
    rank: int | None


@dataclass(slots=True)
class Follower:
    message: Message
    count: int = 0


@dataclass(eq=False, slots=True)
class Site:
    message: Message
    sample: str
    noise: str | None = None
    evidence: Evidence = field(default_factory=Evidence)
    bytes_in_all: int = 0
    reporters: set[Reporter] = field(default_factory=set)
    #: The pass or log that `message` is of.
    first_run: str = ""
    followers: dict[Hashable, Follower] = field(default_factory=dict)
    #: The last call that failed before this site first showed in its stream.
    failed_before: "Site | None" = None
    after_earlier_fault: bool = False

    def lead_to(self, message: Message) -> None:
        """Hang a follow-on error under this one."""
        key: Hashable = (message.kind, message.code, message.gap)
        if len(self.followers) < _MAX_FOLLOWERS.get(message.kind, 0):
            key = (key, message.api, message.problem, message.host_stack)
        self.followers.setdefault(key, Follower(message)).count += 1

    def leaks(self) -> Iterator["Site"]:
        """What was left unfreed once this fault had ended the context, as sites of their own."""
        for message, count in ((each.message, each.count) for each in self.followers.values()):
            if message.kind == "leak":
                leak = Site(message, "", reporters=self.reporters, first_run=self.first_run)
                leak.evidence.count, leak.bytes_in_all = count, count * (message.size or 0)
                yield leak


def error_of(message: Message) -> CudaError | None:
    if message.kind != "api-error":
        return None
    return cuda_errors.identify(message.error, message.problem, message.code, message.api)


class Sites:
    """All that we keep of any number of logs. Its size has a bound; theirs need not."""

    def __init__(self) -> None:
        self._sites: dict[Hashable, Site] = {}
        self._sites_of_kind: Counter[Kind] = Counter()
        #: Records for whose site there was no room.
        self.dropped = 0
        self.allocations: dict[tuple[str, Allocation], Stack] = {}
        self.assertions: dict[Hashable, tuple[str, Assertion]] = {}

    def all(self) -> list[Site]:
        return list(self._sites.values())

    def frames(self) -> set[Frame]:
        """Every frame of every stack."""
        stacks = set(self.allocations.values())
        for site in self.all():
            for message in (site.message, *(each.message for each in site.followers.values())):
                race = tuple(side.frame for side in message.race)
                stacks |= {message.device_stack, message.host_stack, message.other_stack, race}
        return {frame for stack in stacks for frame in stack}

    def site_for(self, record: Record) -> Site | None:
        """None once there are too many."""
        message = record.message
        # One line may allocate many sizes, but accesses of two sizes are two instructions.
        size = message.size if message.device_stack else None
        key = (
            (message.kind, message.severity, message.problem, message.space, message.access, size),
            (message.api, message.code, message.device_stack, message.host_stack),
            tuple((side.access, side.frame) for side in message.race),
        )
        site = self._sites.get(key)
        if site is None and self._sites_of_kind[message.kind] < MAX_SITES_PER_KIND:
            self._sites_of_kind[message.kind] += 1
            noise = why_it_is_noise(message, error_of(message))
            site = self._sites[key] = Site(message, _sample(record.text), noise)
        return site

    def note_allocation(self, run: str, record: Record) -> None:
        size, stack = record.message.size, record.message.host_stack
        if record.address and size and stack and len(self.allocations) < _MAX_ALLOCATIONS:
            self.allocations[run, Allocation(record.address, size)] = stack

    def note_assertion(self, run: str, assertion: Assertion) -> None:
        if len(self.assertions) < _MAX_ASSERTIONS:
            self.assertions.setdefault(
                (run, assertion.frame, assertion.condition), (run, assertion)
            )


def _sample(text: str) -> str:
    text = text_without_recorder(text).rstrip("= \n")
    return text if len(text) <= _MAX_SAMPLE else text[:_MAX_SAMPLE] + " […]"
