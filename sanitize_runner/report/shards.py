"""Several reports -> one, the same in whatever order they come."""

import hashlib
from collections.abc import Iterable

from sanitize_runner.errors import InputError
from sanitize_runner.knowledge.gaps import gap
from sanitize_runner.model.report import Environment, Results, errors_reported_by
from sanitize_runner.model.vocabulary import FailOn
from sanitize_runner.model.wording import counted
from sanitize_runner.report.ended_ranks import blame_faults_for_ended_peers


def join_shards(reports: Iterable[Results], expected: int | None = None) -> Results:
    shards = _distinct(reports)
    results = shards[0] if len(shards) == 1 else _joined(shards)
    if expected is None:
        return results
    gaps = [each for each in results.gaps if each.reason != "missing-report"]
    if (arrived := _jobs_in(results)) < expected:
        message = f"Only {arrived:,} of {counted(expected, 'report')} arrived."
        gaps.append(gap("missing-report", message=message))
    return results.model_copy(update={"gaps": gaps})


def _members(report: Results) -> set[str]:
    return set(report.merged_from or [report.id])


def _distinct(reports: Iterable[Results]) -> list[Results]:
    """A shard counts once, be it named twice or also part of a merged report."""
    kept: list[Results] = []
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


def _jobs_in(report: Results) -> int:
    """A retry of one rank or test does not stand in for another that is missing."""
    named = [run for run in report.runs if run.rank is not None or run.test]
    retries = len({run.report for run in named}) - len({(r.rank, r.test, r.job) for r in named})
    return len(_members(report)) - max(0, retries)


def _joined(shards: list[Results]) -> Results:
    members = sorted(member for shard in shards for member in _members(shard))
    runs = [run for shard in shards for run in shard.runs]
    stale = set.intersection(*(set(shard.stale_suppressions) for shard in shards))
    findings, gaps = blame_faults_for_ended_peers(
        [finding for shard in shards for finding in shard.unfolded],
        [each for shard in shards for each in shard.gaps],
        runs,
    )
    gone = sorted((each for s in shards for each in s.gone), key=lambda each: (each.id, each.fixed))
    return Results(
        id=hashlib.sha256(" ".join(members).encode()).hexdigest()[:12],
        created=max(shard.created for shard in shards),
        fail_on=min((shard.fail_on for shard in shards), key=_leniency),
        not_applicable=all(shard.not_applicable for shard in shards),
        redacted=any(shard.redacted for shard in shards),
        command=shards[0].command if all(s.command == shards[0].command for s in shards) else [],
        reported_errors=errors_reported_by(runs),
        findings=findings,
        set_aside=[entry for shard in shards for entry in shard.set_aside],
        gone=list({each.id: each for each in gone}.values()),
        gaps=gaps,
        notes=list(dict.fromkeys(note for shard in shards for note in shard.notes)),
        stale_suppressions=sorted(stale),
        runs=runs,
        builds=[build for shard in shards for build in shard.builds],
        environment=_environment([shard.environment for shard in shards]),
        merged_from=members,
        tools_left=list(dict.fromkeys(tool for shard in shards for tool in shard.tools_left)),
        pools_left_on=sorted({pool for shard in shards for pool in shard.pools_left_on}),
    )


def _leniency(fail_on: FailOn) -> int:
    return {"error": 1, "never": 2}.get(fail_on, 0)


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
