"""Serves one front: has each of its tests run under each tool, and says how that went."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sanitize_runner.collect.pass_result import Part
from sanitize_runner.collect.suite.output import before_the_crash
from sanitize_runner.collect.suite.tally import Tally
from sanitize_runner.collect.suite.worker import Setup, Turn, Worker, is_a_failure
from sanitize_runner.formats import failed_test
from sanitize_runner.guest.channel import Channel
from sanitize_runner.model.report import Report

JudgeParts = Callable[[Sequence[tuple[Tally, Part]]], Report]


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
            why = "the process under the sanitizer collected no test of this id."
            return "\n".join([why, *worker.errors])
        if is_wanted and not (turn.exit or _was_only_set_up(turn)):
            self.tally.tests.add(test)
        return turn

    def end(self) -> None:
        if self._worker:
            self._keep(self._worker.end())

    def _start(self) -> None:
        plan = replace(self.tally.plan, needs_a_kernel=False)  # another worker may launch one
        self._worker = worker = Worker(self._setup, plan, self.tally.id)
        turn = worker.collect([t for t in self._setup.front["tests"] if t not in self.tally.tests])
        result, recorder = worker.result, self._setup.runner.recorder
        program = self._setup.words[0]
        if result and recorder and recorder.has_kept_from_starting(program, result.output_tail):
            self._start()
            return
        self._keep(turn.part)
        if result:
            said = [text for each in result.gaps for text in (each.message, each.detail or "")]
            said.append(turn.output or result.output_tail)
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
        #: Whether all that failed in the session were tests with a finding.
        self.is_all_ours = False

    def serve(self, set_up: Callable[[dict[str, Any]], Setup], tallies: Sequence[Tally]) -> None:
        lanes: list[_Lane] = []
        try:
            while message := self._channel.receive():
                if "tests" in message:  # xdist's controller collects nothing
                    self.collected, setup = message["tests"], set_up(message)
                    lanes += (_Lane(setup, tally) for tally in tallies)
                elif "is_all_ours" in message:
                    self.is_all_ours = message["is_all_ours"]
                elif setup.runner.stop.reason:
                    break
                else:
                    answer = self._answer(lanes, **message)
                    if not message["following"]:  # plugins read the workers' files after this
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
        report = self._judge(parts) if parts else Report()
        diagnosis = failed_test.render(report)
        failure = diagnosis or next(filter(None, map(_mishap, outcomes)), "")
        # A test may pass under one tool and time out under a slower one.
        failed = ((lane, turn) for lane, turn in turns if any(map(is_a_failure, turn.reports)))
        lane, shown = next(failed, (lanes[0], first if isinstance(first, Turn) else None))
        if not failure and lane is not lanes[0]:
            failure = f"This test fails under {lane.tally.plan.tool}."
        output = shown.output if shown else ""
        if diagnosis and all(each.kind != "target-failure" for each in report.findings):
            output = before_the_crash(output)
        return {
            "reports": shown.reports if shown else [],
            "warnings": shown.warnings if shown else [],
            "output": output,
            "exit": shown.exit if shown else None,
            "failure": failure,
            "has_a_finding": bool(diagnosis),
            "is_tolerated": bool(diagnosis) and report.gate != "fail",
        }


def _end(lanes: list[_Lane]) -> None:
    for lane in lanes:
        lane.end()


def _is_cut(turn: Turn, lane: _Lane) -> bool:
    is_fatal = any(site.message.is_fatal for site in turn.part.sites.all())
    return is_fatal and not lane.tally.plan.keep_going


def _was_only_set_up(turn: Turn) -> bool:
    """As with `--setup-only`."""
    phases = [(report["when"], report["outcome"]) for report in turn.reports]
    return phases == [("setup", "passed"), ("teardown", "passed")]


def _mishap(outcome: Turn | str) -> str:
    if isinstance(outcome, str):
        return outcome and f"This test did not run: {outcome}"
    return "The process ended in the middle of this test." if outcome.has_died else ""
