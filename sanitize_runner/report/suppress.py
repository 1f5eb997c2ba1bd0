"""Sets aside the findings whose every occurrence the user has excused."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from fnmatch import fnmatchcase
from typing import NamedTuple

from sanitize_runner.model.findings import Finding, Occurrence, SetAside
from sanitize_runner.model.names import base_name, qualified_name, simple_name
from sanitize_runner.model.settings import Suppression


class Suppressed(NamedTuple):
    findings: list[Finding]
    set_aside: list[SetAside]
    #: Sentences on the suppressions that have expired or matched nothing.
    stale: list[str]


def suppress(
    findings: list[Finding], set_aside: list[SetAside], rules: Sequence[Suppression], today: date
) -> Suppressed:
    if not rules:
        return Suppressed(findings, set_aside, [])
    expired = [rule for rule in rules if rule.expires and rule.expires < today]
    matcher = _Matcher(rule for rule in rules if not (rule.expires and rule.expires < today))
    for entry in set_aside:  # a rule that matches noise is not stale
        matcher.excuses(entry.finding)
    counting, excused = [], []
    for finding in findings:
        excuses = matcher.excuses(finding)
        occurrences = [
            each.model_copy(update={"is_suppressed": rule is not None})
            for each, rule in zip(finding.occurrences, excuses, strict=True)
        ]
        marked = finding.model_copy(update={"occurrences": occurrences})
        if excuses and all(excuses):
            reason = "; ".join(dict.fromkeys(rule.reason for rule in excuses if rule))
            excused.append(SetAside(by="suppression", reason=reason, finding=marked))
        else:
            counting.append(marked)
    stale = [f"The suppression for {rule.terms} expired on {rule.expires}." for rule in expired]
    stale += (f"The suppression for {rule.terms} matched nothing." for rule in matcher.unused())
    return Suppressed(counting, set_aside + excused, list(dict.fromkeys(stale)))


class _Matcher:
    def __init__(self, rules: Iterable[Suppression]) -> None:
        self._rules = [(rule, rule.patterns) for rule in rules]
        self._used: set[int] = set()
        self._index = _Index([patterns for _, patterns in self._rules])

    def excuses(self, finding: Finding) -> list[Suppression | None]:
        """For each occurrence, the first rule that names it."""
        return [self._excuse(_facts(finding, each)) for each in finding.occurrences]

    def unused(self) -> list[Suppression]:
        return [rule for n, (rule, _) in enumerate(self._rules) if n not in self._used]

    def _excuse(self, facts: dict[str, list[str]]) -> Suppression | None:
        candidates = sorted(set(self._index.candidates(facts)))
        matching = [n for n in candidates if _matches(self._rules[n][1], facts)]
        self._used.update(matching)
        return self._rules[matching[0]][0] if matching else None


class _Index:
    """Files each rule under the plain start and end of its rarest pattern, so few are tried.

    Those such as `*name*` are all filed together, and are told apart by a search for the name.
    """

    def __init__(self, rules: list[dict[str, str]]) -> None:
        keys = [[(field, *_plain_ends(text)) for field, text in rule.items()] for rule in rules]
        uses = Counter(key for each in keys for key in each)
        self._filed: dict[tuple[str, str, str], list[tuple[int, str]]] = defaultdict(list)
        for position, each in enumerate(keys):
            field, _, _ = key = min(each, key=uses.__getitem__)
            self._filed[key].append((position, _longest_plain_part(rules[position][field])))
        self._lengths = {(field, len(start), len(end)) for field, start, end in self._filed}

    def candidates(self, facts: dict[str, list[str]]) -> Iterator[int]:
        for field, start, end in self._lengths:
            text = " ".join(facts[field])
            for key in {(field, fact[:start], fact[len(fact) - end :]) for fact in facts[field]}:
                yield from [position for position, part in self._filed.get(key, ()) if part in text]


def _plain_ends(pattern: str) -> tuple[str, str]:
    pieces = re.split(r"[][*?]", pattern)
    return pieces[0], pieces[-1]


def _longest_plain_part(pattern: str) -> str:
    return max(re.split(r"[*?]", pattern.partition("[")[0]), key=len)


def _matches(patterns: dict[str, str], facts: dict[str, list[str]]) -> bool:
    return all(
        any(fnmatchcase(fact, pattern) for fact in facts[field])
        for field, pattern in patterns.items()
    )


def _facts(finding: Finding, occurrence: Occurrence) -> dict[str, list[str]]:
    """A field that the finding lacks has no fact, so that no wildcard can match it."""
    place = finding.location
    functions = filter(None, [place.function if place else None, occurrence.kernel])
    is_at_place = place and occurrence.file in (place.file, place.repository_path)
    paths = filter(None, [occurrence.file, place.file if place and is_at_place else None])
    facts: dict[str, Sequence[str | None]] = {
        "id": [finding.id],
        "kind": [finding.kind],
        "function": [form for f in functions for form in (f, qualified_name(f), simple_name(f))],
        "file": [form for path in paths for form in (path, base_name(path))],
        "api": [finding.api],
        "error": [finding.error, None if finding.code is None else str(finding.code)],
        "library": occurrence.libraries,
    }
    return {field: list(filter(None, values)) for field, values in facts.items()}
