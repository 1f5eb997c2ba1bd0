"""Serves one front: has each of its tests run under each tool, and says how that went."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sanitize_runner.collect.pass_result import Part
from sanitize_runner.collect.suite.tally import Tally
from sanitize_runner.collect.suite.verdict import Verdict
from sanitize_runner.collect.suite.worker import Setup, Turn, Worker
from sanitize_runner.guest.channel import Channel

JudgeParts = Callable[[Sequence[tuple[Tally, Part]]], Verdict]


class _Lane:
    """One tool's worker, and a fresh one whenever that has ended."""

    def __init__(self, setup: Setup, tally: Tally) -> None:
        self._setup, self.tally = setup, tally
        self._worker: Worker | None = None
        #: Why no worker can start. The next would fare no better.
        self._obstacle: str | None = None

    def run(self, test: str, following: str | None, *, is_wanted: bool) -> Turn | str:
        """Or why the test did not run."""
        if is_wanted and not (self._worker or self._obstacle):
            self._start()
        if not (worker := self._worker):
            return self._obstacle or ""
        turn = worker.run(test, following, is_wanted=is_wanted)
        self._keep(turn.part)
        if not (turn.reports or turn.has_died or turn.exit):
            return "the process under the sanitizer collected no test of this id."
        if is_wanted and not turn.exit:
            self.tally.tests.add(test)
        return turn

    def end(self) -> None:
        if self._worker:
            self._keep(self._worker.end())

    def _start(self) -> None:
        plan = replace(self.tally.plan, needs_a_kernel=False)  # another worker may launch one
        self._worker = worker = Worker(self._setup, plan, self.tally.id)
        turn = worker.collect()
        result, recorder = worker.result, self._setup.runner.recorder
        program = self._setup.words[0]
        if result and recorder and recorder.has_kept_from_starting(program, result.output_tail):
            self._start()
            return
        self._keep(turn.part)
        if result:
            said = [each.message for each in result.gaps] + [turn.output or result.output_tail]
            self._obstacle = "pytest did not get past collecting under the sanitizer.\n"
            self._obstacle += "\n".join(said).strip()

    def _keep(self, part: Part) -> None:
        if part.sites.all():
            self.tally.parts.append(part)
        if self._worker and self._worker.result:
            self.tally.workers.append((self._worker.result, part.test))
            self._worker = None


class Desk:
    def __init__(self, channel: Channel, judge: JudgeParts) -> None:
        self._channel, self._judge = channel, judge
        self.collected: list[str] = []
        self.failed_by_us: set[str] = set()
        self.failed_by_itself: set[str] = set()

    def serve(self, set_up: Callable[[dict[str, Any]], Setup], tallies: Sequence[Tally]) -> None:
        lanes: list[_Lane] = []
        try:
            if not (front := self._channel.receive()):  # xdist's controller collects nothing
                return
            self.collected = front["tests"]
            setup = set_up(front)
            lanes += (_Lane(setup, tally) for tally in tallies)
            while (order := self._channel.receive()) and not setup.runner.stop.reason:
                answer = self._answer(lanes, **order)
                if not order["following"]:  # plugins read the workers' files after the last test
                    _end(lanes)
                self._channel.send(**answer)
        finally:
            _end(lanes)
            self._channel.close()

    def _answer(self, lanes: list[_Lane], test: str, following: str | None) -> dict[str, object]:
        first = lanes[0].run(test, following, is_wanted=True)
        # After a fault that stops a kernel, the other tools would only tell of it again.
        is_wanted = isinstance(first, Turn) and not (first.has_died or _is_cut(first, lanes[0]))
        outcomes = [first, *(e.run(test, following, is_wanted=is_wanted) for e in lanes[1:])]
        turns = [(e, t) for e, t in zip(lanes, outcomes, strict=True) if isinstance(t, Turn)]
        parts = [(lane.tally, turn.part) for lane, turn in turns if turn.part.sites.all()]
        verdict = self._judge(parts) if parts else Verdict()
        failure = verdict.failure or next(filter(None, map(_mishap, outcomes)), "")
        if verdict.failure:
            self.failed_by_us.add(test)
        elif failure or any(map(_has_failed, (turn for _, turn in turns))):
            self.failed_by_itself.add(test)
        shown = first if isinstance(first, Turn) else None
        return {
            "reports": shown.reports if shown else [],
            "warnings": shown.warnings if shown else [],
            "output": shown.output if shown else "",
            "exit": shown.exit if shown else None,
            "failure": failure,
            "is_tolerated": bool(verdict.failure) and not verdict.fails_the_gate,
        }


def _end(lanes: list[_Lane]) -> None:
    for lane in lanes:
        lane.end()


def _is_cut(turn: Turn, lane: _Lane) -> bool:
    is_fatal = any(site.message.is_fatal for site in turn.part.sites.all())
    return is_fatal and not lane.tally.plan.keep_going


def _has_failed(turn: Turn) -> bool:
    return any(report["outcome"] == "failed" for report in turn.reports)


def _mishap(outcome: Turn | str) -> str:
    if isinstance(outcome, str):
        return outcome and f"This test did not run: {outcome}"
    return "The process ended in the middle of this test." if outcome.has_died else ""
