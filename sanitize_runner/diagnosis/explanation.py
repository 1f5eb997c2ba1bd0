"""What a diagnosis comes to, as data. `wording.py` makes the sentences."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import tomli

from sanitize_runner.model.findings import Diagnosis
from sanitize_runner.model.measured import MeasuredBuffer
from sanitize_runner.model.records import Allocation, Stack
from sanitize_runner.model.vocabulary import Cause, Confidence
from sanitize_runner.replay.memory import Space
from sanitize_runner.replay.terms import Term
from sanitize_runner.sources.forms import Span


class Code(str):
    """A piece of the user's code that has no span of its own."""


Detail = int | str | Span | Term | None


@dataclass(frozen=True)
class Reason:
    """A row of `reasons.toml`. Its sentences are templates over a hypothesis's details."""

    cause: Cause
    #: Among hypotheses of one confidence, the highest rank wins.
    rank: int
    summary: str
    fix: str
    #: One whose details are not all known is left out.
    evidence: tuple[str, ...] = ()
    #: Where `fix` is of use only in C++.
    fix_in_python: str | None = None


@cache
def reasons() -> dict[str, Reason]:
    files = sorted(Path(__file__).with_name("reasons").iterdir())
    tables = (tomli.loads(each.read_text("utf-8")) for each in files)
    return {name: Reason(**row) for table in tables for name, row in table.items()}


@dataclass(frozen=True)
class Hypothesis:
    """One explanation that fits the facts."""

    reason: str
    confidence: Confidence
    #: The code to edit.
    fix_at: Span | None = None
    details: Mapping[str, Detail] = field(default_factory=dict)
    #: Added to the reason's rank, where other facts speak for it.
    support: int = 0

    @property
    def cause(self) -> Cause:
        return reasons()[self.reason].cause

    @property
    def rank(self) -> int:
        return reasons()[self.reason].rank + self.support

    def term(self, name: str) -> Term | None:
        return detail if isinstance(detail := self.details.get(name), Term) else None

    def span(self, name: str) -> Span | None:
        return detail if isinstance(detail := self.details.get(name), Span) else None

    def number(self, name: str) -> int | None:
        return detail if isinstance(detail := self.details.get(name), int) else None

    def backed_by(self, support: int) -> "Hypothesis":
        return replace(self, support=support)


def suppose(
    reason: str, confidence: Confidence, at: Span | None = None, /, **details: Detail
) -> Hypothesis:
    return Hypothesis(reason, confidence, at, details)


def likely_if(condition: object) -> Confidence:
    return "likely" if condition else "possible"


@dataclass(frozen=True)
class Culprit:
    """The buffer that the code meant: the one that its pointer began in."""

    #: As the kernel, or the failed call, names it; and as the host's outermost function does.
    name: str | None = None
    host_name: str | None = None
    space: Space = "unknown"
    element_type: str | None = None
    element_size: int | None = None
    #: In bytes.
    size: int | None = None
    measured: MeasuredBuffer | None = None
    #: Its start and size, where the log or the recorder states them.
    allocation: Allocation | None = None
    allocated_by: Stack = ()
    #: By the source.
    freed_at: Span | None = None


@dataclass(frozen=True)
class Landing:
    """Where the bad accesses fell, as addresses."""

    lowest: int
    highest: int
    sample: tuple[int, ...]
    #: The buffer to measure them against: the culprit, or else one that they plainly border on.
    allocation: Allocation | None = None


@dataclass(frozen=True)
class Explanation:
    diagnosis: Diagnosis
    #: The chosen one, then its rivals.
    hypotheses: tuple[Hypothesis, ...]
    culprit: Culprit | None = None
    #: Equal for findings that one edit mends.
    root: Hashable | None = None
    landing: Landing | None = None
