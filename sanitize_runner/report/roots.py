"""One root, one finding. This comes last, so that each member has been excused on its own."""

from sanitize_runner.model.findings import Finding
from sanitize_runner.model.report import Gap, Run


def folded(findings: list[Finding], gaps: list[Gap], runs: list[Run]) -> list[Finding]:
    """`findings` are worst first. A new one is never folded under a known one."""
    exited_early = {gap.run for gap in gaps if gap.reason == "failing-exit"}
    jobs = {run.id: run.job for run in runs if run.job}
    leads: dict[object, Finding] = {}
    members: dict[str, list[Finding]] = {}
    for finding in findings:
        buffer = _overrun_buffer(finding)
        lead = leads.get((buffer, finding.kind)) or leads.setdefault(
            (finding.root or finding.id, finding.status), finding
        )
        if buffer and finding.diagnosis.cause == "undersized-allocation":
            # A copy that fails on the same buffer bears out what is merely possible.
            leads.setdefault((buffer, "api-error"), lead)
            if finding.root and finding.diagnosis.confidence != "possible":
                leads.setdefault((buffer, "invalid-access"), lead)
        if _may_follow_an_exit(finding) and exited_early.issuperset(finding.runs):
            lead = next((each for each in leads.values() if _may_exit(each, finding, jobs)), lead)
        members.setdefault(lead.id, [])
        if lead is not finding:
            members[lead.id].append(finding)
    return [f.model_copy(update={"members": members[f.id]}) for f in findings if f.id in members]


def _overrun_buffer(finding: Finding) -> object:
    """Whatever else runs over the end of a buffer that is too small is mended with it."""
    buffer, at, accesses = finding.buffer, finding.allocated_at, finding.accesses
    is_before = accesses is not None and (accesses.lowest_offset or 0) < 0
    is_overrun = finding.kind == "invalid-access" or finding.diagnosis.cause == "bad-copy"
    if not (buffer and buffer.life and at and is_overrun) or is_before or buffer.is_freed:
        return None
    return buffer.name, buffer.size, at.file, at.line, finding.status


def _may_follow_an_exit(finding: Finding) -> bool:
    """One that the source accounts for has a root, and one that recurs would with any exit."""
    return (
        finding.kind == "leak"
        and not finding.root
        and 0 < finding.count <= len(finding.occurrences)
    )


def _may_exit(lead: Finding, leak: Finding, jobs: dict[str, str]) -> bool:
    """The passes of one program share a job; a log is one by itself."""
    ours, theirs = ({jobs.get(run, run) for run in each.runs} for each in (lead, leak))
    is_same_job = (lead.tests, lead.ranks, lead.status) == (leak.tests, leak.ranks, leak.status)
    return lead.severity == "error" and is_same_job and not ours.isdisjoint(theirs)
