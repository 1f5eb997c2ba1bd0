"""Tries a finding's candidates side by side, and goes on from each that gets somewhere."""

from collections.abc import Callable, Iterator
from itertools import islice

from sanitize_runner import diffs
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.patches import Patch
from sanitize_runner.verify.attempts import Attempt, Bench, Step

MAX_TRIALS = 20
_MAX_AT_ONCE = 6
_MAX_EDITS = 3


def candidates_of(finding: Finding) -> list[Patch]:
    """None for a finding that the baseline knows: its trial would be paid for on every run."""
    if finding.status == "known":
        return []
    return [*filter(None, [finding.patch]), *finding.alternatives]


def search(bench: Bench, announce: Callable[[int], None]) -> list[Attempt]:
    """Depth first. The attempts of one round go on together, and a dead end falls back a round."""
    attempts: list[Attempt] = []
    rounds = [{bench.start: _continuations(bench.start)}]
    while rounds and len(attempts) < MAX_TRIALS:
        tried = [each.files for each in attempts]
        ways = [(start, steps) for start, rest in rounds[-1].items() for steps in next(rest, ())]
        series = (start.followed_by(steps) for start, steps in ways)
        batch = list(islice((each for each in series if each[1] not in tried), _MAX_AT_ONCE))
        if not ways:
            rounds.pop()
        elif batch:
            announce(len(batch))
            attempts += (done := bench.run(batch))
            if all(each.trial.obstacle for each in done):
                break  # it would stand in the way of the next trial too
            if proven := [each for each in done if each.is_verified]:
                rounds, done = [], proven
            rounds.append({each: _continuations(each) for each in done if each.is_built})
    return attempts


def _continuations(attempt: Attempt) -> Iterator[list[list[Step]]]:
    """A round for each finding's patch, and one for its alternatives."""
    findings = [each for each in attempt.report.findings if candidates_of(each)]
    if missed := {step.mends for step in attempt.steps} & attempt.left.keys():
        findings = [each for each in findings if attempt.identity(each) in missed]
    first_check = attempt.bench.start.left
    for finding in findings:
        key = attempt.identity(finding)
        if key in first_check and first_check[key].status == "known":
            continue
        steps = [Step(key, finding, each, each is finding.patch) for each in candidates_of(finding)]
        apt = [each for each in steps if _is_apt(each, attempt)]
        yield from ([[each, *_companions(each, findings, attempt)]] for each in apt if each.follows)
        if others := _in_the_same_manner([each for each in apt if not each.follows], attempt):
            yield [[each] for each in others]


def _in_the_same_manner(steps: list[Step], attempt: Attempt) -> list[Step]:
    """A kernel that clamps at one edge clamps at the other."""
    verbs = {step.patch.summary.split()[0] for step in attempt.steps if not step.follows}
    return [each for each in steps if each.patch.summary.split()[0] in verbs] or steps


def _is_apt(step: Step, attempt: Attempt) -> bool:
    """A finding may take a further edit, such as a second barrier, but no second guess."""
    earlier = [each.patch for each in attempt.steps if each.mends == step.mends]
    is_new = step.mends.kind == "race" or step.patch.summary not in (p.summary for p in earlier)
    is_alike = all(each.cause == step.patch.cause for each in earlier)
    return not earlier or (len(earlier) < _MAX_EDITS and step.follows and is_new and is_alike)


def _companions(step: Step, findings: list[Finding], attempt: Attempt) -> Iterator[Step]:
    """Findings of one cause, such as several leaks, share a trial where their edits lie apart."""
    taken = _lines_of(step.patch)
    for finding in findings:
        patch, key = finding.patch, attempt.identity(finding)
        is_alike = patch and patch.cause == step.patch.cause and key != step.mends
        # One barrier often ends several races, so each waits for the trial of the one before.
        if patch and is_alike and finding.kind != "race" and taken.isdisjoint(_lines_of(patch)):
            taken |= _lines_of(patch)
            yield Step(key, finding, patch, follows=True)


def _lines_of(patch: Patch) -> set[tuple[str, int, bytes]]:
    """Two different lines can be added at one place."""
    return {
        (file, line + offset, b"" if removed else b"".join(added))
        for file, line, removed, added in diffs.replacements_in(patch.content)
        for offset in range(len(removed) or 1)
    }
