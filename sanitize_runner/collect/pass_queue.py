"""Runs passes of one program, side by side where the user allows that."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TypeVar

from sanitize_runner.collect.pass_result import PassResult
from sanitize_runner.collect.pass_runner import PassRunner
from sanitize_runner.collect.plan import Pass
from sanitize_runner.collect.program import Program
from sanitize_runner.collect.users_flags import flags_for

Item = TypeVar("Item")
Result = TypeVar("Result")


class PassQueue:
    def __init__(self, program: Program, runner: PassRunner, jobs: int) -> None:
        self.program, self.runner, self.jobs = program, runner, jobs
        self._shown: Pass | None = None

    def run(self, plans: Iterable[Pass]) -> list[PassResult]:
        """Only the very first pass shows the program's output: the others would repeat it."""
        stop = self.runner.stop
        ready = {
            plan: command
            for plan in plans
            if not stop.reason and (command := self.program.command(plan.build))
        }
        self._shown = self._shown or next(iter(ready), None)

        def carry_out(plan: Pass) -> PassResult | None:
            if stop.reason:
                return None
            self.runner.progress.say(plan.label)
            flags = flags_for(plan.tool, self.runner.sanitizer, self.runner.users_flags)
            runner = replace(self.runner, users_flags=flags)
            run = partial(runner.run, plan, ready[plan], echo=plan is self._shown)
            result, recorder = run(), self.runner.recorder
            if recorder and recorder.has_kept_from_starting(ready[plan][0], result.output_tail):
                return run()
            return result

        return [result for result in side_by_side(carry_out, list(ready), self.jobs) if result]


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> list[Result]:
    if jobs == 1 or len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(work, items))
