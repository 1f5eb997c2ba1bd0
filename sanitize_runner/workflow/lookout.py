"""Called many times a second while a pass runs: shows how it goes, and says when to end it."""

import time

from sanitize_runner.model.vocabulary import GapReason
from sanitize_runner.model.wording import counted
from sanitize_runner.runner.stop import Stop
from sanitize_runner.sources.tree import SourceTree
from sanitize_runner.toolchain.gpu import find_driver
from sanitize_runner.triage.findings import triage
from sanitize_runner.triage.sites import Site
from sanitize_runner.workflow.flags import Pass
from sanitize_runner.workflow.progress import Progress
from sanitize_runner.workflow.watch import Watch

_ENOUGH_RECORDS = 200  # for any diagnosis
# A repro with a thousand bad threads ends sooner by itself than its follow-up passes would.
_ENOUGH_OF_A_REPRO = 1200
_MANY_LAUNCHES = 2000
_SECONDS_BEFORE_EARLY_NEWS = 0.5


class Lookout:
    def __init__(
        self, plan: Pass, watch: Watch, stop: Stop, progress: Progress, tree: SourceTree
    ) -> None:
        self._plan, self._watch, self._intake = plan, watch, watch.intake
        self._stop, self._progress, self._tree = stop, progress, tree
        self._started = time.monotonic()
        self._fault_seen_at: float | None = None
        self._has_prepared = False
        self._said: set[str] = set()
        self.reason: GapReason | None = None
        self.flooded: Site | None = None

    def __call__(self) -> GapReason | None:
        plan, watch = self._plan, self._watch
        if not self._has_prepared:
            self._has_prepared = True
            self._progress.prepare()
            find_driver()  # NVML is slow to load, and its answer is kept
        has_grown = watch.poll()
        elapsed = time.monotonic() - self._started
        errors = counted(self._intake.errors, "error")
        self._progress.status(f"{plan.label}: {elapsed:.0f} s, {errors}")
        if self._stop.reason:
            self.reason = self._stop.reason
        elif plan.time_limit and elapsed > plan.time_limit:
            self.reason = "timeout"
        elif plan.may_end_early and has_grown and self._has_shown_enough():
            self.reason, self.flooded = "stopped-early", self._intake.fault
        elif plan.may_end_early and not plan.time_limit and watch.lingers_after_a_fault:
            self.reason = "stopped-early"
        else:
            self._give_news(elapsed)
        return self.reason

    def _has_shown_enough(self) -> bool:
        enough = _ENOUGH_OF_A_REPRO if self._plan.build else _ENOUGH_RECORDS
        return self._intake.records_of_this_launch >= enough

    def _give_news(self, elapsed: float) -> None:
        plan, say = self._plan, self._progress.say
        if self._intake.launches > _MANY_LAUNCHES and "launches" not in self._said:
            self._said.add("launches")
            say("listing every launch slows this program down; --assume-kernels turns that off")
        if plan.may_end_early or "fault" in self._said or not self._intake.fault:
            return
        self._fault_seen_at = self._fault_seen_at or elapsed
        if elapsed - self._fault_seen_at > _SECONDS_BEFORE_EARLY_NEWS:
            self._said.add("fault")
            for finding in triage(self._intake.sites, self._tree).findings[:3]:
                place = finding.location
                at = f" at {place.file}:{place.line}" if place and place.line else ""
                say(f"found: {finding.title}{at}")
            say("the program runs on; --fail-fast would end it now, and Ctrl-C writes the report")
