"""Says when a running pass has shown enough, or has had its time."""

import time

from sanitize_runner.collect.live_log import LiveLog
from sanitize_runner.collect.plan import Pass
from sanitize_runner.model.vocabulary import GapReason

_ENOUGH_RECORDS = 200  # for any diagnosis
# Each takes a millisecond to print, but a repro that ends by itself has its exact counts.
_ENOUGH_OF_A_REPRO = 500
_QUIET_SECONDS = 2.0


class StopPolicy:
    def __init__(self, plan: Pass, log: LiveLog) -> None:
        self._plan, self._log = plan, log
        self._started = time.monotonic()

    def reason_to_end(self) -> GapReason | None:
        plan = self._plan
        if plan.time_limit and time.monotonic() - self._started > plan.time_limit:
            return "timeout"
        if plan.may_end_early and (self.is_flooded or self._lingers_after_a_fault()):
            return "stopped-early"
        return None

    @property
    def is_flooded(self) -> bool:
        enough = _ENOUGH_OF_A_REPRO if self._plan.build else _ENOUGH_RECORDS
        return self._log.aggregator.records_of_this_launch >= enough

    def _lingers_after_a_fault(self) -> bool:
        """A follow-up pass is left to its time limit."""
        is_quiet = self._log.quiet_seconds > _QUIET_SECONDS
        is_a_check = self._plan.purpose == "check"
        return is_quiet and is_a_check and self._log.aggregator.fault is not None
