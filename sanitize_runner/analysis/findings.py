"""The sites of one observation -> findings."""

from collections.abc import Container, Iterator
from typing import TYPE_CHECKING, NamedTuple

from sanitize_runner.aggregate.sites import Site, Sites
from sanitize_runner.analysis.assemble import finding_of
from sanitize_runner.analysis.identity import finding_ids
from sanitize_runner.analysis.occurrences import occurrences_of
from sanitize_runner.capture import Capture, Observation
from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.leaks import is_forgotten
from sanitize_runner.faults.grouping import Fault, faults_among
from sanitize_runner.faults.own_frames import OwnFrames
from sanitize_runner.model.findings import Finding, SetAside
from sanitize_runner.model.measured import Measured
from sanitize_runner.model.records import Allocation, Stack
from sanitize_runner.sources.tree import SourceTree

if TYPE_CHECKING:  # most logs have no recording, and its types are slow to import
    from sanitize_runner.model.recording import Recording

#: Each fault replays its program from the start. So that many in one long function do not cost
#: their square, all share a reserve of steps, to which each adds a little.
RESERVE_OF_STEPS = 500_000
_STEPS_FOR_A_FAULT = 200


class Found(NamedTuple):
    findings: list[Finding]
    noise: list[SetAside]


def findings_in(
    observation: Observation, capture: Capture, tree: SourceTree, echoes: Container[Site] = ()
) -> Found:
    sites, runs = observation.sites, {run.id: run for run in observation.runs}
    # Ids and excuses go by the log alone, so that they never depend on the recorder.
    logged = stacks = OwnFrames(tree, capture.symbols)
    recordings = {run: observation.recording or capture.recordings.get(run) for run in runs}
    recorded = filter(None, recordings.values())
    if inlinings := {each.frame: each.stack for one in recorded for each in one.inlinings}:
        stacks = OwnFrames(tree, {**capture.symbols, **inlinings})
    faults = faults_among(sites, logged, _forgotten_frees(sites, stacks))
    faults = [each for each in faults if not all(site in echoes for site in each.sites)]
    ids = finding_ids(faults, tree)
    by_site = {site: ids[fault][0] for fault in faults for site in fault.sites}
    found = Found([], [])
    options = next((run.coverage.options for run in capture.runs if run.coverage), {})
    steps_left = RESERVE_OF_STEPS
    for fault in faults:
        measured = _measured(fault.lead, recordings.get(fault.lead.first_run))
        allocators = _allocators(fault, sites)
        case = Case(fault.placed_by(stacks), stacks, allocators, measured, options, steps_left > 0)
        finding = finding_of(case, ids[fault], runs)
        steps_left += _STEPS_FOR_A_FAULT - case.steps
        finding.occurrences = occurrences_of(fault, finding.location, logged, runs)
        if observation.was_flooded:
            finding.count_is_lower_bound = True
        if observation.test:
            finding.tests = [observation.test]
        earlier = fault.lead.failed_before
        if earlier and finding.diagnosis.cause in ("null-pointer", "uninitialized"):
            finding.caused_by = by_site.get(earlier)
        if fault.lead.noise:
            found.noise.append(SetAside(by="noise", reason=fault.lead.noise, finding=finding))
        else:
            found.findings.append(finding)
    return found


def _forgotten_frees(sites: Sites, stacks: OwnFrames) -> Iterator[Site]:
    """A dead context makes a leak of every buffer. These would have been one without it."""
    for leak in (each for site in sites.all() for each in site.leaks()):
        if is_forgotten(Case(Fault((), None, [leak]), stacks, {})):
            yield leak


def _measured(site: Site, recording: "Recording | None") -> Measured:
    if not recording:
        return Measured()
    from sanitize_runner.analysis.measured import measured_at  # slow to import

    return measured_at(site, recording)


def _allocators(fault: Fault, sites: Sites) -> dict[Allocation, Stack]:
    """What the log itself tells: a buffer that was reported as leaked has its stack."""
    return {
        buffer: sites.allocations[run, buffer]
        for buffer in filter(None, fault.evidence.reaches)
        for run in reversed(fault.runs)
        if (run, buffer) in sites.allocations
    }
