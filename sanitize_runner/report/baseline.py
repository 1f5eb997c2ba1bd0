"""Compares findings with an earlier report: what is new, what is known, what is gone."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sanitize_runner.absence import Checks
from sanitize_runner.model.findings import Finding, GoneFinding, SetAside
from sanitize_runner.model.history import Seen, SeenFinding
from sanitize_runner.model.occurrences import are_namesakes
from sanitize_runner.model.report import Results
from sanitize_runner.report.known import with_status

_THIN_BASELINE = (
    "The baseline's run stopped at a fault, so old findings behind that fault show as new. "
    "Record the baseline with `sanitize-runner run --keep-going`."
)


class Comparison(NamedTuple):
    findings: list[Finding]
    gone: list[GoneFinding]
    notes: list[str]


class _ById:
    def __init__(self, findings: Iterable[Finding]) -> None:
        self._findings: dict[str, list[Finding]] = defaultdict(list)
        for finding in findings:
            for name in finding.ids:
                self._findings[name].append(finding)

    def sharing_an_id(self, finding: Finding) -> list[Finding]:
        found = (each for name in finding.ids for each in self._findings.get(name, ()))
        return list({each.id: each for each in found}.values())

    def same_fault(self, finding: Finding) -> list[Finding]:
        return [each for each in self.sharing_an_id(finding) if not are_namesakes(finding, each)]


def compare(
    findings: list[Finding], set_aside: list[SetAside], results: Results, baseline: Results
) -> Comparison:
    present = [*findings, *(entry.finding for entry in set_aside)]
    before, now = _ById(baseline.unfolded), _ById(present)
    findings = [with_status(f, before.same_fault(f), now.sharing_an_id(f)) for f in findings]
    excused_before = _ById(entry.finding for entry in baseline.set_aside)
    seen = Seen(results)
    all_seen = [*map(seen.counted, findings), *map(seen.set_aside, set_aside)]
    arrivals = [
        as_seen
        for finding, as_seen in zip(present, all_seen, strict=True)
        if not before.same_fault(finding) and not excused_before.same_fault(finding)
    ]
    missing = [finding for finding in baseline.unfolded if not now.same_fault(finding)]
    was_cut_short = any(g.reason in ("context-ended", "stopped-early") for g in baseline.gaps)
    has_new = any(finding.status == "new" for finding in findings)
    notes = [_THIN_BASELINE] if was_cut_short and has_new else []
    return Comparison(findings, _gone(missing, arrivals, results, baseline), notes)


def _gone(
    missing: list[Finding], arrivals: list[SeenFinding], results: Results, baseline: Results
) -> list[GoneFinding]:
    checks, earlier, seen = Checks(results.coverages), Checks(baseline.coverages), Seen(baseline)
    is_shard_missing = any(gap.reason == "missing-report" for gap in results.gaps)

    def gone(finding: Finding) -> GoneFinding:
        doubt = checks.doubt(seen.counted(finding), earlier, arrivals)
        if is_shard_missing:
            doubt = doubt or "A report is missing."
        return GoneFinding(
            id=finding.id,
            kind=finding.kind,
            title=finding.title,
            location=finding.location and finding.location.model_copy(update={"source": None}),
            fixed=doubt is None,
            doubt=doubt,
        )

    return [gone(finding) for finding in missing]
