"""Proves patches by running them: each is applied to a copy, which is built and checked again."""

from collections.abc import Callable

from sanitize_runner.collect.progress import Progress
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.patches import Patch
from sanitize_runner.model.report import Report
from sanitize_runner.model.wording import counted
from sanitize_runner.verify.attempts import Attempt, Bench
from sanitize_runner.verify.search import candidates_of, search
from sanitize_runner.verify.self_check import any_would_do, notices_wrong_results

__all__ = ["Bench", "has_candidates", "verified"]

_NOTICES = "the program's own check can fail, and passes"


def has_candidates(report: Report) -> bool:
    return any(map(candidates_of, report.findings))


def verified(bench: Bench, progress: Progress) -> Report:
    """The report with what the trials showed of its patches."""

    def announce(count: int) -> None:
        progress.say(f"trying {counted(count, 'patch')} on a copy")

    report, attempts = bench.report, search(bench, announce)
    best, proofs = _best(attempts, lambda attempt: notices_wrong_results(bench, attempt))
    findings = [_judged(each, best, proofs, attempts) for each in report.findings]
    return report.model_copy(update={"findings": findings})


def _best(
    attempts: list[Attempt], is_checked: Callable[[Attempt], bool]
) -> tuple[Attempt | None, list[str]]:
    """The attempt that mends most, of those that rest on more than a clean re-run."""
    proven = [each for each in attempts if each.is_verified]
    has_no_check = False
    for attempt in sorted(proven, key=lambda each: (len(each.left), not each.follows)):
        if attempt.follows:
            return attempt, []
        is_open = any(map(attempt.is_rivalled_by, proven)) or any_would_do(attempt, attempts)
        if not (has_no_check or is_open):
            if is_checked(attempt):
                return attempt, [_NOTICES]
            has_no_check = True
    return None, []


def _judged(
    finding: Finding,
    best: Attempt | None,
    proofs: list[str],
    attempts: list[Attempt],
    *,
    is_a_member: bool = False,
) -> Finding:
    tried = _furthest_for(finding, attempts, best)
    members = [_judged(each, best, proofs, attempts, is_a_member=True) for each in finding.members]
    finding = finding.model_copy(update={"members": members})
    if best and best.mends(finding) and (is_a_member or best.bears_on(finding)):
        update = {"patch": best.patch(proofs), "alternatives": [each.patch() for each in tried]}
        return _explained_by(finding, best.step_for(finding)).model_copy(update=update)
    if not tried:
        return finding
    offered = next((a for a in tried if a.follows and a.status == "untested"), None)
    others = [each.patch() for each in tried if each is not offered]
    summaries = {step.patch.summary for each in tried for step in each.steps}
    others += (each for each in finding.alternatives if each.summary not in summaries)
    update = {"patch": offered and offered.patch(), "alternatives": others}
    if all(each.has_failed_to_mend(finding) for each in tried):
        finding = _in_doubt(finding)
    return finding.model_copy(update=update)


def _furthest_for(finding: Finding, attempts: list[Attempt], best: Attempt | None) -> list[Attempt]:
    """For each of its candidates, the attempt that tells most of it."""
    by_candidate: dict[str, list[Attempt]] = {}
    for attempt in attempts:
        if step := attempt.step_for(finding):
            by_candidate.setdefault(step.summary, []).append(attempt)
    groups = (each for each in by_candidate.values() if best not in each)
    return [max(group, key=lambda a: (a.is_verified, len(a.steps))) for group in groups]


def _explained_by(finding: Finding, step: Patch | None) -> Finding:
    """A rival whose patch works takes the first place, but is no surer for that."""
    diagnosis = finding.diagnosis
    is_another = step is not None and step.cause != diagnosis.cause
    rival = next(
        (r for r in diagnosis.rivals if step and is_another and r.cause == step.cause), None
    )
    if not rival:
        return finding
    revised = diagnosis.model_copy(update={**dict(rival), "rivals": []})
    return finding.model_copy(update={"diagnosis": revised})


def _in_doubt(finding: Finding) -> Finding:
    if finding.diagnosis.confidence != "likely":
        return finding
    doubted = finding.diagnosis.model_copy(update={"confidence": "possible"})
    return finding.model_copy(update={"diagnosis": doubted})
