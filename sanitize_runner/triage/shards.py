"""Several reports -> one, the same in whatever order they come."""

import hashlib
from collections.abc import Iterable
from typing import get_args

from sanitize_runner.errors import InputError
from sanitize_runner.knowledge.gaps import gap
from sanitize_runner.model.findings import Consequence
from sanitize_runner.model.report import Environment, Report, errors_reported_by
from sanitize_runner.model.vocabulary import FATAL_KINDS, FailOn
from sanitize_runner.model.wording import counted
from sanitize_runner.triage.merge import merged, merged_consequences, merged_set_aside


def merge_reports(reports: Iterable[Report], expected: int | None = None) -> Report:
    shards = _distinct(reports)
    report = shards[0].model_copy(deep=True) if len(shards) == 1 else _joined(shards)
    if expected is not None:
        report.gaps = [each for each in report.gaps if each.reason != "missing-report"]
        if (arrived := _jobs_in(report)) < expected:
            message = f"Only {arrived:,} of {counted(expected, 'report')} arrived."
            report.gaps.append(gap("missing-report", message=message))
    return report


def _members(report: Report) -> set[str]:
    return set(report.merged_from or [report.id])


def _distinct(reports: Iterable[Report]) -> list[Report]:
    """A shard counts once, be it named twice or also part of a merged report."""
    kept: list[Report] = []
    seen: set[str] = set()
    # Two files with one id differ where one was rendered again, with a baseline or redacted.
    for report in sorted(reports, key=lambda r: (-len(_members(r)), r.id, r.model_dump_json())):
        if _members(report) <= seen:
            continue
        if _members(report) & seen:
            raise InputError("Two merged reports share some shards. Give the shards themselves.")
        kept.append(report)
        seen |= _members(report)
    return sorted(kept, key=lambda r: ([(run.test or "", run.rank or 0) for run in r.runs], r.id))


def _jobs_in(report: Report) -> int:
    """A retry of one rank or test does not stand in for another that is missing."""
    named = [run for run in report.runs if run.rank is not None or run.test]
    retries = len({run.report for run in named}) - len({(r.rank, r.test, r.job) for r in named})
    return len(_members(report)) - max(0, retries)


def _joined(shards: list[Report]) -> Report:
    members = sorted(member for shard in shards for member in _members(shard))
    runs = [run for shard in shards for run in shard.runs]
    stale = set.intersection(*(set(shard.stale_suppressions) for shard in shards))
    report = Report(
        id=hashlib.sha256(" ".join(members).encode()).hexdigest()[:12],
        created=max(shard.created for shard in shards),
        fail_on=min((shard.fail_on for shard in shards), key=get_args(FailOn).index),
        not_applicable=all(shard.not_applicable for shard in shards),
        redacted=any(shard.redacted for shard in shards),
        command=shards[0].command if all(s.command == shards[0].command for s in shards) else [],
        reported_errors=errors_reported_by(runs),
        findings=merged(finding for shard in shards for finding in shard.findings),
        set_aside=merged_set_aside([entry for shard in shards for entry in shard.set_aside]),
        gaps=[each for shard in shards for each in shard.gaps],
        notes=list(dict.fromkeys(note for shard in shards for note in shard.notes)),
        stale_suppressions=sorted(stale),
        runs=runs,
        builds=[build for shard in shards for build in shard.builds],
        environment=_environment([shard.environment for shard in shards]),
        merged_from=members,
    )
    present = {f.id for f in report.findings} | {entry.finding.id for entry in report.set_aside}
    gone = sorted((each for s in shards for each in s.gone), key=lambda each: (each.id, each.fixed))
    report.gone = list({each.id: each for each in gone if each.id not in present}.values())
    _blame_faults_for_killed_peers(report)
    return report


def _environment(environments: list[Environment]) -> Environment:
    def spread(values: Iterable[str | None]) -> str | None:
        return ", ".join(sorted(set(filter(None, values)))) or None

    names = sorted({name for each in environments for name in each.variables})
    return Environment(
        gpus=sorted({gpu for each in environments for gpu in each.gpus}),
        driver=spread(each.driver for each in environments),
        toolkit=spread(each.toolkit for each in environments),
        sanitizer=spread(each.sanitizer for each in environments),
        variables={n: spread(each.variables.get(n) for each in environments) or "" for n in names},
    )


def _blame_faults_for_killed_peers(report: Report) -> None:
    """A launcher ends the other ranks when one fails. They stay unchecked, but are no mystery."""
    runs = {run.id: run for run in report.runs if run.rank is not None}
    faults = [finding for finding in report.findings if finding.kind in FATAL_KINDS]
    for each in report.gaps:
        if each.reason not in ("killed", "interrupted") or not (run := runs.get(each.run or "")):
            continue
        for fault in faults:
            peers = [runs[name] for name in fault.runs if name in runs]
            title = f"End of rank {run.rank}"
            if run.rank not in fault.ranks and any(peer.test == run.test for peer in peers):
                ended = Consequence(kind="target-failure", title=title)
                others = [other for other in fault.consequences if other.title != title]
                fault.consequences = merged_consequences([*others, ended])
                each.message = "This rank was ended after another rank's fault."
                each.remedy = "Fix that fault and run again."
                break
