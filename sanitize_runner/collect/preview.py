"""The report on a part of a check, while the rest is still to come."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from sanitize_runner.capture import Capture
from sanitize_runner.collect.pass_result import Part
from sanitize_runner.collect.plan import Pass
from sanitize_runner.model.coverage import Coverage, Job
from sanitize_runner.model.report import Report, Run
from sanitize_runner.sources import symbols
from sanitize_runner.sources.tree import SourceTree


class Seen(NamedTuple):
    """What a run has shown so far, or during one test."""

    run: str
    plan: Pass
    part: Part


class Preview:
    def __init__(self, judge: Callable[[Capture], Report], job: Job, tree: SourceTree) -> None:
        self._judge, self._job, self._tree = judge, job, tree
        self._one_at_a_time = threading.Lock()  # the sources' caches are not made for threads

    def of(self, seen: Sequence[Seen], options: Mapping[str, str] | None = None) -> Report:
        """`options` are those of the runs' coverage."""
        runs = tuple(
            Run.covering(
                Coverage(job=self._job, tool=each.plan.tool, options=dict(options or {})),
                id=each.run,
                purpose="check",
                label=each.plan.label,
            )
            for each in seen
        )
        observed = tuple(each.part.observed_as(run) for each, run in zip(seen, runs, strict=True))
        frames = (frame for each in observed for frame in each.sites.frames())
        with self._one_at_a_time:
            return self._judge(Capture(observed, runs, (), symbols.resolve(frames, self._tree)))
