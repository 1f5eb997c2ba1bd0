"""Runs passes of one program, side by side where the user asks for that or it is safe."""

from collections.abc import Sequence
from functools import partial

from sanitize_runner.collect.pass_result import PassResult
from sanitize_runner.collect.pass_runner import PassRunner
from sanitize_runner.collect.plan import Pass
from sanitize_runner.collect.program import Program
from sanitize_runner.collect.room import keeps_to_itself, runs_that_fit
from sanitize_runner.collect.side_by_side import cores, side_by_side


class PassQueue:
    def __init__(self, program: Program, runner: PassRunner, jobs: int | None) -> None:
        """Without `jobs`, passes take turns until the first has shown what the program needs."""
        self.program, self.runner, self._jobs = program, runner, jobs
        self._shown: Pass | None = None

    @property
    def jobs(self) -> int:
        return self._jobs or 1

    def run(self, plans: Sequence[Pass]) -> list[PassResult]:
        """Only the very first pass shows the program's output: the others would repeat it."""
        stop = self.runner.stop
        for variant in filter(None, dict.fromkeys(plan.build for plan in plans)):
            self.program.build_ahead(variant)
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
            run = partial(self.runner.run, plan, ready[plan], echo=plan is self._shown)
            result, recorder = run(), self.runner.recorder
            if recorder and recorder.has_kept_from_starting(ready[plan][0], result.output_tail):
                return run()
            return result

        results = [result for result in side_by_side(carry_out, list(ready), self.jobs) if result]
        if results and not self._jobs and keeps_to_itself(self.program.compiler):
            self._jobs = min(cores(), runs_that_fit(each.recording for each in results))
        return results
