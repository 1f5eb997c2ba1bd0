"""Sites -> faults: the sites that one edit of the source would mend."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from sanitize_runner.aggregate.evidence import Evidence
from sanitize_runner.aggregate.sites import Site, Sites, error_of
from sanitize_runner.faults.own_frames import OwnFrames
from sanitize_runner.knowledge.libraries import is_generated_by_torch, is_library
from sanitize_runner.model.names import base_name, simple_name
from sanitize_runner.model.records import Assertion, Flaw, Frame, Message
from sanitize_runner.sources.outline import outline_of

#: As ids spell them.
_HEAP_FLAWS: dict[Flaw | None, str] = {
    "double-free": "double",
    "invalid-free": "invalid pointer",
    "heap-corruption": "corruption",
}


@dataclass(eq=False)
class Fault:
    #: What went wrong, and where. Together they tell one fault from another.
    what: tuple[object, ...]
    where: Frame | None
    sites: list[Site]
    assertion: Assertion | None = None

    @cached_property
    def lead(self) -> Site:
        """The site that speaks for all: a write before a read, an error before a warning."""

        def weakness(site: Site) -> tuple[bool, ...]:
            message = site.message
            return message.is_headless, message.access == "read", message.severity != "error"

        return min(self.sites, key=weakness)

    @property
    def message(self) -> Message:
        return self.lead.message

    @cached_property
    def evidence(self) -> Evidence:
        """Of the sites that make the same kind of access as the lead."""
        evidence, lead = Evidence(), self.message
        for site in self.sites:
            is_alike = (site.message.access, site.message.size) == (lead.access, lead.size)
            if is_alike or lead.kind != "invalid-access":
                evidence.merge(site.evidence)
        return evidence

    def placed_by(self, stacks: OwnFrames) -> "Fault":
        """With the place that fuller host stacks give."""
        if self.message.device_stack:
            return self
        return replace(self, where=_place(self.message, self.assertion, stacks))

    @property
    def count(self) -> int:
        return sum(site.evidence.count for site in self.sites)

    @property
    def runs(self) -> list[str]:
        return sorted({reporter.run for site in self.sites for reporter in site.reporters})


def faults_among(sites: Sites, stacks: OwnFrames, more: Iterable[Site] = ()) -> list[Fault]:
    faults: dict[Hashable, Fault] = {}
    race_places = _race_places(sites.all(), stacks)
    for site in (*_worth_telling(sites.all()), *more):
        for assertion in _assertions_of(site, sites, stacks) or [None]:
            where = race_places.get(site) or _place(site.message, assertion, stacks)
            what = _what(site, where, assertion, stacks)
            key = what, _place_key(site, where, stacks)
            faults.setdefault(key, Fault(what, where, [], assertion)).sites.append(site)
    for fault in faults.values():
        if fault.where and not fault.where.line and fault.message.kind != "race":
            places = filter(None, (_place(s.message, fault.assertion, stacks) for s in fault.sites))
            fault.where = min(places, key=lambda frame: frame.pc or 0)
    return list(faults.values())


def _worth_telling(sites: list[Site]) -> list[Site]:
    """The tail of a record, with no place, is as a rule one more of the whole ones after it."""
    whole = {site.message.kind for site in sites if not site.message.is_headless}

    def is_a_tail(message: Message) -> bool:
        return message.is_headless and not message.device_stack and message.kind in whole

    return [site for site in sites if not is_a_tail(site.message)]


def _what(
    site: Site, where: Frame | None, assertion: Assertion | None, stacks: OwnFrames
) -> tuple[object, ...]:
    """Only facts that every version of the sanitizer gives in the same words."""
    message, problem = site.message, site.message.problem.lower()
    details: tuple[object, ...] = ()
    if message.kind == "invalid-access":
        details = message.space, message.flaw == "misaligned"
    elif message.kind == "api-error":
        error = error_of(message)
        details = message.api, error.name if error else message.code or problem, bool(site.noise)
    elif message.kind == "heap-misuse":
        details = (_HEAP_FLAWS.get(message.flaw, problem),)
    elif message.kind in ("hardware-exception", "use-after-free"):
        details = (problem,)
    elif message.kind == "leak" and not where:
        details = problem, message.size
    if message.device_stack and not stacks.own(message.device_stack):
        # One line of the user's can launch several of a library's kernels.
        is_library_assertion = assertion and is_library(assertion.frame)
        condition = assertion.condition if assertion and is_library_assertion else None
        if message.kind != "device-assert" or is_library_assertion:
            details += (condition or simple_name(stacks.kernel(message) or ""),)
    return message.kind, *details


def _place(message: Message, assertion: Assertion | None, stacks: OwnFrames) -> Frame | None:
    device = stacks.own(message.device_stack)
    if assertion and not is_library(assertion.frame):
        device = (assertion.frame,)
    if device:
        return next((frame for frame in device if frame.line), device[0])
    if message.kind == "device-assert" and (stub := stacks.stub(message)):
        return _only_assert_in(stub, stacks) or stub
    if callers := stacks.own_callers(message):
        if message.kind == "device-assert" and any(map(is_generated_by_torch, message.host_stack)):
            from sanitize_runner.faults.compiled_lines import line_that_indexes  # slow to import

            return line_that_indexes(callers[0], stacks.tree)
        return callers[0]
    # No frame has a name, but one in the user's own binary still tells two calls apart.
    unnamed = [frame for frame in stacks.named(message.host_stack) if not is_library(frame)]
    return None if message.device_stack or not unnamed else unnamed[0]


def _place_key(site: Site, where: Frame | None, stacks: OwnFrames) -> Hashable:
    message = site.message
    if where and where.line:
        source = stacks.tree.find(where.file, where.line)
        return source.path if source else where.file, where.line
    if where and where.function and site.evidence.reaches and message.kind == "invalid-access":
        # With no lines, unrolled copies are known by doing the same thing to the same buffer.
        buffer = next(iter(site.evidence.reaches))
        if buffer:
            is_before = site.evidence.reaches[buffer].lowest < buffer.base
            return simple_name(where.function), message.access, message.size, buffer, is_before
    if message.kind == "race" and where:
        return where
    if message.device_stack:
        return message.device_stack[0].pc, simple_name((where and where.function) or "")
    return tuple(frame.pc for frame in message.host_stack if not is_library(frame))


def _race_places(sites: Iterable[Site], stacks: OwnFrames) -> dict[Site, Frame]:
    """Reports that share an access are one race. Its place is its first write."""
    places: dict[Site, Frame] = {}
    for group in _sharing_an_access(list(sites)):
        sides = [side for site in group for side in site.message.race if stacks.own((side.frame,))]
        if sides:
            first = min(sides, key=lambda s: (s.access != "write", s.frame.line or s.frame.pc or 0))
            places.update(product(group, stacks.named((first.frame,))))
    return places


def _sharing_an_access(sites: list[Site]) -> Iterator[list[Site]]:
    unvisited: dict[Hashable, list[Site]] = {}
    for site in sites:
        for key in _race_keys(site):
            unvisited.setdefault(key, []).append(site)
    grouped: set[Site] = set()
    for site in reversed(sites):
        group, waiting = [], [site]
        while waiting:
            if (member := waiting.pop()) not in grouped:
                grouped.add(member)
                group.append(member)
                waiting += [each for key in _race_keys(member) for each in unvisited.pop(key, [])]
        yield group


def _race_keys(site: Site) -> list[Hashable]:
    frames = [side.frame for side in site.message.race]
    own = [frame for frame in frames if not is_library(frame)] or frames
    return [
        (base_name(f.file), f.line) if f.file else (simple_name(f.function or ""), f.pc)
        for f in own
    ]


def _assertions_of(site: Site, sites: Sites, stacks: OwnFrames) -> list[Assertion | None]:
    """The sanitizer gives an assertion no line, but the program's own output does."""
    if site.message.kind != "device-assert":
        return []
    runs = {reporter.run for reporter in site.reporters}
    told = [assertion for run, assertion in sites.assertions.values() if run in runs]
    if site.message.told_by == "assert":
        own = site.message.device_stack[0], site.message.problem
        return [next((each for each in told if (each.frame, each.condition) == own), None)]
    kernel = simple_name(stacks.kernel(site.message) or "")
    threads = {hit[:2] for hit in site.evidence.hits}
    in_kernel = [e for e in told if e.frame.function and simple_name(e.frame.function) == kernel]
    by_thread = [each for each in told if (each.block, each.thread) in threads]
    return list(in_kernel or by_thread or (told if len(told) == 1 else []))


def _only_assert_in(stub: Frame, stacks: OwnFrames) -> Frame | None:
    source = stacks.tree.find(stub.file, stub.line)
    kernel = outline_of(source).function_at(stub.line) if source and stub.line else None
    if not source or not kernel:
        return None
    lines = range(source.line_at(kernel.body), source.line_at(kernel.end - 1) + 1)
    asserts = [
        n
        for n in lines
        if "assert(" in outline_of(source).code_line(n).replace("static_assert", "")
    ]
    return stub._replace(line=asserts[0]) if len(asserts) == 1 else None
