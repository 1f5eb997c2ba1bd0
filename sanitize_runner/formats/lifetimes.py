"""Follows each finding through a history: when it came, whether it went, whether it came back."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from sanitize_runner.model.history import HistoryEntry, SeenFinding

State = Literal["open", "unconfirmed", "gone"]
_ORDER: tuple[State, ...] = ("open", "unconfirmed", "gone")


@dataclass
class Lifetime:
    #: As it was last seen: lines move.
    finding: SeenFinding
    #: The positions in the history of the runs that showed it.
    seen_in: list[int] = field(default_factory=list)
    #: How often it showed again after a complete run of the same branch without it.
    returns: int = 0
    #: On the branch where it was last seen. "unconfirmed": missing, but from incomplete runs only.
    state: State = "open"


def lifetimes(entries: list[HistoryEntry]) -> list[Lifetime]:
    """Open ones first. Branches are followed apart: what one lacks, another has not lost."""
    by_id: dict[str, Lifetime] = {}
    complete_runs: Counter[str | None] = Counter()
    complete_runs_when_seen: dict[tuple[str, str | None], int] = {}
    for position, entry in enumerate(entries):
        before = complete_runs[entry.branch]
        complete_runs[entry.branch] += entry.complete
        for finding in entry.findings:
            if finding.id not in by_id:
                by_id[finding.id] = Lifetime(finding)
            life, key = by_id[finding.id], (finding.id, entry.branch)
            life.finding = finding
            life.seen_in.append(position)
            life.returns += complete_runs_when_seen.get(key, before) < before
            complete_runs_when_seen[key] = complete_runs[entry.branch]

    latest = {entry.branch: position for position, entry in enumerate(entries)}
    for life in by_id.values():
        branch = entries[life.seen_in[-1]].branch
        if complete_runs_when_seen[life.finding.id, branch] < complete_runs[branch]:
            life.state = "gone"
        elif life.seen_in[-1] < latest[branch]:
            life.state = "unconfirmed"
    return sorted(by_id.values(), key=_by_urgency)


def _by_urgency(life: Lifetime) -> tuple[int, int, bool]:
    return _ORDER.index(life.state), -life.seen_in[-1], life.finding.severity != "error"
