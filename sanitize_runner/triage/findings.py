"""The sites of finished logs -> findings."""

from collections.abc import Mapping
from typing import NamedTuple

from sanitize_runner.model.findings import Finding, SetAside
from sanitize_runner.model.records import Allocation, Stack
from sanitize_runner.sources.tree import SourceTree
from sanitize_runner.triage.assemble import finding_of
from sanitize_runner.triage.blame import Blame
from sanitize_runner.triage.diagnose.case import Case
from sanitize_runner.triage.grouping import Fault, faults_among
from sanitize_runner.triage.identity import finding_id
from sanitize_runner.triage.sites import Sites

#: Buffers land at the same place within the driver's 2 MB pages from one run to the next.
_PAGE = 1 << 21


class Triaged(NamedTuple):
    findings: list[Finding]
    noise: list[SetAside]


def triage(sites: Sites, tree: SourceTree, census: Sites | None = None) -> Triaged:
    """`census` holds another run of the same program, which listed all its allocations."""
    listed = {buffer: stack for (_, buffer), stack in census.allocations.items()} if census else {}
    blame = Blame(tree, [*_stacks(sites), *sites.allocations.values(), *listed.values()])
    faults = faults_among(sites, blame)
    ids = _ids(faults, tree)
    by_site = {site: ids[fault] for fault in faults for site in fault.sites}
    triaged = Triaged([], [])
    for fault in faults:
        finding = finding_of(Case(fault, blame, _allocators(fault, sites, listed)), ids[fault])
        earlier = fault.lead.failed_before
        if earlier and finding.diagnosis.cause in ("null-pointer", "uninitialized"):
            finding.caused_by = by_site.get(earlier)
        if fault.lead.noise:
            triaged.noise.append(SetAside(by="noise", reason=fault.lead.noise, finding=finding))
        else:
            triaged.findings.append(finding)
    return triaged


def _stacks(sites: Sites) -> set[Stack]:
    stacks: set[Stack] = set()
    for site in sites.all():
        for message in (site.message, *(each.message for each in site.followers.values())):
            race = tuple(side.frame for side in message.race)
            stacks |= {message.device_stack, message.host_stack, message.other_stack, race}
    return stacks


def _ids(faults: list[Fault], tree: SourceTree) -> dict[Fault, str]:
    """Two faults share all that an id is made of only in odd cases, such as files of one name."""
    ids: dict[Fault, str] = {}
    taken: dict[str, int] = {}
    for fault in sorted(faults, key=lambda fault: repr(fault.where)):
        usual = finding_id(fault.what, fault.where, tree)
        taken[usual] = twins = taken.get(usual, -1) + 1
        ids[fault] = finding_id((*fault.what, twins), fault.where, tree) if twins else usual
    return ids


def _allocators(
    fault: Fault, sites: Sites, listed: Mapping[Allocation, Stack]
) -> dict[Allocation, Stack]:
    allocators = {}
    for buffer in filter(None, fault.evidence.reaches):
        own = (sites.allocations.get((run, buffer)) for run in fault.runs)
        if stack := next(filter(None, own), None) or _likeliest(buffer, listed):
            allocators[buffer] = stack
    return allocators


def _likeliest(buffer: Allocation, listed: Mapping[Allocation, Stack]) -> Stack | None:
    same_size = {other: stack for other, stack in listed.items() if other.size == buffer.size}
    same_place = [s for other, s in same_size.items() if (other.base - buffer.base) % _PAGE == 0]
    stacks = set(same_place or same_size.values())
    return stacks.pop() if len(stacks) == 1 else None
