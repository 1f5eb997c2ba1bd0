"""Joins the findings of several passes, repeats or shards, and puts the worst first."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

from sanitize_runner.model.consequences import merged_consequences
from sanitize_runner.model.findings import Finding, SetAside
from sanitize_runner.model.occurrences import are_namesakes, distinct
from sanitize_runner.model.vocabulary import Kind

_BY_HARM: tuple[Kind, ...] = (
    "invalid-access",
    "heap-misuse",
    "use-after-free",
    "hardware-exception",
    "device-assert",
    "target-failure",
    "race",
    "barrier-error",
    "uninitialized-read",
    "api-error",
    "leak",
    "unused-memory",
)


def by_harm(finding: Finding) -> tuple[object, ...]:
    is_read = finding.accesses is not None and finding.accesses.access == "read"
    place = finding.location
    return (
        finding.severity == "warning",
        finding.after_earlier_fault,  # it may be no more than an echo of that fault
        _BY_HARM.index(finding.kind) if finding.kind in _BY_HARM else len(_BY_HARM),
        is_read,
        (place.file or "", place.line or 0) if place else ("", 0),
        finding.id,
    )


def merged(findings: Iterable[Finding]) -> list[Finding]:
    families: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        family = families[finding.ids[-1]]
        same = (n for n, member in enumerate(family) if _is_same_fault(member, finding))
        if (position := next(same, None)) is None:
            family.append(finding)
        else:
            family[position] = _joined(family[position], finding)
    return sorted((each for f in families.values() for each in _told_apart(f)), key=by_harm)


def merged_set_aside(entries: list[SetAside]) -> list[SetAside]:
    by_id = {name: entry for entry in entries for name in entry.finding.ids}
    findings = merged(entry.finding for entry in entries)
    return [by_id[each.ids[-1]].model_copy(update={"finding": each}) for each in findings]


def _is_same_fault(first: Finding, second: Finding) -> bool:
    """Which of two namesakes gets the usual id depends on whether the other is in its shard."""
    files = [{each.file for each in finding.occurrences} - {None} for finding in (first, second)]
    is_same_file = not files[0].isdisjoint(files[1]) and first.runs != second.runs
    return (first.id == second.id or is_same_file) and not are_namesakes(first, second)


def _told_apart(family: list[Finding]) -> Iterator[Finding]:
    """Namesakes from different shards come with one id."""

    def home(finding: Finding) -> str:
        return min((each.program or each.file or "" for each in finding.occurrences), default="")

    taken = set()
    for finding in sorted(family, key=home):
        if finding.id in taken:
            own = hashlib.sha256(f"{finding.id} {home(finding)}".encode()).hexdigest()[:12]
            yield finding.model_copy(update={"id": own, "aliases": finding.ids[-1:]})
        else:
            yield finding
        taken.add(finding.id)


def _joined(first: Finding, second: Finding) -> Finding:
    both = first, second
    fuller = max(both, key=lambda f: (f.severity == "error", f.allocated_at is not None))
    other = second if fuller is first else first
    patched = other if _proof(other, fuller) > _proof(fuller, other) else fuller
    explained = fuller if fuller.diagnosis.cause == patched.diagnosis.cause else patched
    return fuller.model_copy(
        update={
            "diagnosis": explained.diagnosis,
            "patch": patched.patch,
            "alternatives": patched.alternatives,
            "count": first.count + second.count,
            "count_is_lower_bound": any(f.count_is_lower_bound for f in both),
            "after_earlier_fault": all(f.after_earlier_fault for f in both),
            "status": first.status if first.status == second.status else "new",
            "consequences": merged_consequences(first.consequences + second.consequences),
            "occurrences": distinct(first.occurrences + second.occurrences),
            "runs": sorted({*first.runs, *second.runs}),
            "ranks": sorted({*first.ranks, *second.ranks}),
            "tests": sorted({*first.tests, *second.tests}),
        }
    )


def _proof(finding: Finding, other: Finding) -> tuple[bool, ...]:
    """How much its patches are worth. A trial outranks a guess, also one that rejected it."""
    patch = finding.patch
    rejected = [each.diff for each in other.alternatives if each.status == "rejected"]
    return (
        patch is not None and patch.status == "verified",
        any(each.status == "verified" for each in finding.alternatives),
        patch is not None and patch.diff not in rejected,
        patch is None and bool(finding.alternatives),
    )
