"""Shows how a running pass goes, and what it has found so far."""

import time
from collections.abc import Callable

from sanitize_runner.aggregate.aggregator import Aggregator
from sanitize_runner.collect.plan import Pass
from sanitize_runner.collect.progress import Progress
from sanitize_runner.model.wording import counted

_MANY_LAUNCHES = 2000
_SECONDS_BEFORE_PREVIEW = 0.5


class LiveStatus:
    def __init__(
        self, plan: Pass, aggregator: Aggregator, progress: Progress, preview: Callable[[], None]
    ) -> None:
        self._plan, self._aggregator = plan, aggregator
        self._progress, self._preview = progress, preview
        self._started = time.monotonic()
        self._fault_seen_at: float | None = None
        self._has_previewed = False
        self._has_warned_of_listing = False

    def update(self) -> None:
        aggregator, elapsed = self._aggregator, time.monotonic() - self._started
        errors = counted(aggregator.errors, "error")
        self._progress.status(f"{self._plan.label}: {elapsed:.0f} s, {errors}")
        if aggregator.checked_launches > _MANY_LAUNCHES and not self._has_warned_of_listing:
            self._has_warned_of_listing = True
            self._progress.say(
                "listing every launch slows this program down; --assume-kernels turns that off"
            )
        if aggregator.fault and not (self._plan.may_end_early or self._has_previewed):
            self._fault_seen_at = self._fault_seen_at or elapsed
            if elapsed - self._fault_seen_at > _SECONDS_BEFORE_PREVIEW:
                self._has_previewed = True
                self._preview()
                self._progress.say(
                    "the program runs on; --fail-fast would end it now, "
                    "and Ctrl-C writes the report"
                )
