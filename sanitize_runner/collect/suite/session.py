"""Runs the user's pytest, with a desk for each of its processes."""

import os
import random
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from sanitize_runner.collect.pass_queue import PassQueue
from sanitize_runner.collect.pass_result import Part, PassResult
from sanitize_runner.collect.pass_runner import PassRunner
from sanitize_runner.collect.plan import Pass
from sanitize_runner.collect.preview import Preview, Seen
from sanitize_runner.collect.progress import Progress
from sanitize_runner.collect.schedule import self_tested
from sanitize_runner.collect.suite.command import TESTS_FAILED, with_plugin
from sanitize_runner.collect.suite.desk import Desk
from sanitize_runner.collect.suite.listener import Listener
from sanitize_runner.collect.suite.tally import Front, Tally
from sanitize_runner.collect.suite.worker import Setup
from sanitize_runner.knowledge.strictness import options_of
from sanitize_runner.model.options import ProgramOptions
from sanitize_runner.model.report import Report
from sanitize_runner.model.vocabulary import Tool
from sanitize_runner.process.transcript import Transcript

_MAX_FRONTS = 1024


@dataclass(frozen=True)
class Suite:
    queue: PassQueue
    tools: Sequence[Tool]
    scratch: Path
    preview: Preview

    def check(self, plans: Sequence[Pass]) -> list[PassResult]:
        """`plans` are the repeats of the first tool. Only the first shows pytest's output."""
        results: list[PassResult] = []
        for plan in plans:
            if not self.queue.runner.stop.reason:
                tallies = [Tally(plan), *(Tally(plan.with_tool(tool)) for tool in self.tools[1:])]
                self.queue.runner.progress.say(", ".join(each.plan.label for each in tallies))
                front = self._run_pytest(tallies, echo=not results)
                results += (each.result(front, self.queue.runner.program) for each in tallies)
        results.sort(key=lambda each: self.tools.index(each.plan.tool))
        return self_tested(self.queue, results)

    def _run_pytest(self, tallies: list[Tally], *, echo: bool) -> Front:
        # Tests that are made from a set must get the same ids in every process.
        seed = os.environ.get("PYTHONHASHSEED", "")
        seed = seed if seed.isdecimal() else str(random.randrange(1, 1 << 32))
        runner = replace(self.queue.runner, variables={"PYTHONHASHSEED": seed})
        words = self.queue.program.command(None) or []
        set_up = partial(Setup, _for_workers(runner, echo=echo), words, self.scratch)
        desks: list[Desk] = []
        served: list[Future[None]] = []
        is_over = threading.Event()
        command = with_plugin(words, "pytest_front")
        transcript = Transcript(before_echo=runner.progress.make_way_for)
        with Listener(self.scratch) as listener, ThreadPoolExecutor(1 + _MAX_FRONTS) as threads:

            def answer_calls() -> None:
                while channel := listener.accept(is_over.is_set):
                    desks.append(Desk(channel, self._report_on))
                    served.append(threads.submit(desks[-1].serve, set_up, tallies))

            served.append(threads.submit(answer_calls))
            try:
                ended = runner.supervise(
                    command, transcript, lambda: None, echo=echo, variables=listener.variables
                )
            finally:
                is_over.set()
        for each in served:
            each.result()  # raises what its thread raised
        tests = list(dict.fromkeys(test for desk in desks for test in desk.collected))
        is_ours = ended.code == TESTS_FAILED and any(desk.is_all_ours for desk in desks)
        return Front(words, ended, transcript.tail, tests, has_failed_for_us=is_ours)

    def _report_on(self, parts: Sequence[tuple[Tally, Part]]) -> Report:
        pools_off = options_of([], {**os.environ, **self.queue.runner.pool_switches})
        return self.preview.of([Seen(t.id, t.plan, part) for t, part in parts], pools_off)


def _for_workers(runner: PassRunner, *, echo: bool) -> PassRunner:
    """The screen is pytest's. Only what a test prints under `-s` goes to it."""
    silent = Progress()
    if echo:
        silent.stdout, silent.stderr = runner.progress.stdout, runner.progress.stderr
    return replace(runner, progress=silent, preview=None, program=ProgramOptions())
