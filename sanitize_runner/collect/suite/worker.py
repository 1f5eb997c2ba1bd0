"""One pytest under the sanitizer, and the part of its log that each test caused."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from sanitize_runner.aggregate.aggregator import Aggregator
from sanitize_runner.aggregate.sites import Sites
from sanitize_runner.collect.live_log import LiveLog
from sanitize_runner.collect.pass_result import Part, PassResult
from sanitize_runner.collect.pass_runner import PassRunner
from sanitize_runner.collect.plan import Pass
from sanitize_runner.collect.sanitizer_flags import PRINT_LIMIT
from sanitize_runner.collect.side_by_side import in_background
from sanitize_runner.collect.suite.command import TESTS_FAILED, with_plugin
from sanitize_runner.collect.suite.listener import Listener
from sanitize_runner.collect.suite.output import Output
from sanitize_runner.logs.program_output import LiveOutput
from sanitize_runner.logs.reader import UNMARKED
from sanitize_runner.model.records import Batch
from sanitize_runner.model.report import Gap, new_id

#: The log is written by another process. It counts as whole once the GPU is idle and the log has
#: stood still for this long.
_QUIET_SECONDS = 0.03
_MAX_DETAIL = 600


@dataclass(frozen=True)
class Setup:
    """What all the workers of one front share."""

    runner: PassRunner
    words: list[str]
    scratch: Path
    #: What the front told of itself.
    front: Mapping[str, Any]


@dataclass(frozen=True)
class Turn:
    """What a worker did with one test."""

    part: Part
    #: pytest's own, still serialised. There are none if the test did not come to its end.
    reports: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[object] = field(default_factory=list)
    #: What the test gave to `pytest.exit`.
    exit: object = None
    #: What was printed, and is in no report.
    output: str = ""
    has_died: bool = False


def is_a_failure(report: Mapping[str, Any]) -> bool:
    return bool(report["outcome"] == "failed")


class Worker:
    """`check` is the id of the run that its findings belong to."""

    def __init__(self, setup: Setup, plan: Pass, check: str) -> None:
        self._runner, self._plan, self._check = setup.runner, plan, check
        self._id = new_id()
        self._log = LiveLog(self._runner.log_of(plan, self._id), Aggregator(Sites(), check))
        self._faults = 0
        self._output = Output(setup.scratch / f"worker-{self._id}")
        self._has_failed_a_test = False
        #: Why it could not collect some of the tests.
        self.errors: list[str] = []
        #: Set once it has ended.
        self.result: PassResult | None = None
        with Listener(setup.scratch) as listener:
            variables = {**self._runner.variables, **setup.front["variables"], **listener.variables}
            runner = replace(self._runner, variables=variables)
            words = with_plugin(setup.words, "pytest_worker")
            self._pass = in_background(partial(runner.run, plan, words, echo=True, run=self._id))
            self._channel = listener.accept(self._pass.done)
        self._setup = {name: setup.front[name] for name in ("workerinput", "basetemp")}

    def collect(self, tests: list[str]) -> Turn:
        """Importing the tests may launch kernels too."""
        return self._ask(None, tests=tests, **self._output.paths, **self._setup)

    def run(self, test: str, following: str | None, *, is_wanted: bool) -> Turn:
        return self._ask(test, test=test, following=following, is_wanted=is_wanted)

    def end(self) -> Part:
        self._wait_for_its_end()
        return self._turn(None, {}).part

    def _ask(self, name: str | None, **order: object) -> Turn:
        answer = None
        if self._channel:
            self._channel.send(**order)
            answer = self._channel.receive()
        if answer:
            if "captured" in answer:
                self._output.hold(answer["captured"])
                self.errors = answer["errors"]
            self._has_failed_a_test |= any(map(is_a_failure, answer.get("reports", ())))
            self._read_until_quiet()
            self._faults += self._log.aggregator.errors
        if not (answer and answer["is_usable"] and self._can_check_more):
            self._wait_for_its_end()
        return self._turn(name, answer)

    def _turn(self, test: str | None, answer: Mapping[str, Any] | None) -> Turn:
        output, told = self._output.new(), answer or {}
        if self.result:
            self._output.close()
        reports = told.get("reports", [])
        captured = (text for report in reports[-1:] for _, text in report["sections"])
        part = self._part(test, "\n".join([output, *captured]))
        return Turn(part, reports, told.get("warnings", []), told.get("exit"), output, not answer)

    def _read_until_quiet(self) -> None:
        self._log.poll()
        time.sleep(_QUIET_SECONDS)
        while self._log.poll():
            time.sleep(_QUIET_SECONDS)

    @property
    def _can_check_more(self) -> bool:
        """Past its limit the sanitizer prints nothing, and every test would seem to pass."""
        is_alive = self._plan.keep_going or not self._log.aggregator.fault
        return is_alive and self._faults < PRINT_LIMIT

    def _wait_for_its_end(self) -> None:
        if self._channel:
            self._channel.hang_up()
        result = self._pass.result()
        self.result = replace(result, gaps=tuple(self._gaps_in(result)))
        if self._channel:
            self._channel.close()
        self._log.finish()

    def _gaps_in(self, result: PassResult) -> Iterator[Gap]:
        """The front answers for failed tests. Why else pytest failed, only this one has printed."""
        is_for_a_test = self._has_failed_a_test and result.ended.code == TESTS_FAILED
        for gap in result.gaps:
            if gap.reason != "failing-exit":
                yield gap
            elif not is_for_a_test:
                said = self._output.screen.strip()[-_MAX_DETAIL:]
                yield gap.model_copy(update={"detail": said or None})

    def _part(self, test: str | None, output: str) -> Part:
        """All that the log has gained since the last one."""
        aggregator, self._log.aggregator = self._log.aggregator, Aggregator(Sites(), self._check)
        result, recorder, said = self.result, self._runner.recorder, LiveOutput()
        said.feed(f"{output}\n{result.output_tail if result else ''}".encode(errors="replace"))
        aggregator.add(Batch(UNMARKED, said.events))
        has_crashed = result is not None and any(gap.reason == "crashed" for gap in result.gaps)
        aggregator.finish(crash_is_the_programs=has_crashed)
        recording = result.recording if result else None
        if recorder and not result and aggregator.sites.all():
            recording = recorder.peek(self._id, aggregator.sites)
        return Part(test, aggregator.sites, recording)
