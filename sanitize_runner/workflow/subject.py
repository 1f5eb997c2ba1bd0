"""The built program or the command, ready to be put through any number of passes."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from sanitize_runner.model.report import Build, Run
from sanitize_runner.runner.build import Compiler, Variant
from sanitize_runner.workflow.flags import Pass
from sanitize_runner.workflow.passes import Outcome, PassRunner
from sanitize_runner.workflow.target import Target

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class Subject:
    target: Target
    runner: PassRunner
    compiler: Compiler | None
    jobs: int
    builds: dict[Variant, Build] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)

    def program(self, variant: Variant | None) -> list[str] | None:
        """The command for a variant, which is built at first need. None where that fails."""
        if not self.compiler or not variant:
            return self.target.words
        if variant not in self.builds:
            self.runner.progress.say(f"compiling the {variant} build")
            self.builds[variant] = self.compiler.build(variant, self.runner.tree, self.runner.stop)
        is_built = self.builds[variant].succeeded
        return [str(self.compiler.program(variant)), *self.target.words] if is_built else None

    def run(self, plans: Iterable[Pass]) -> list[Outcome]:
        """Only the very first pass shows the program's output: the others would repeat it."""
        stop = self.runner.stop
        ready = [(p, words) for p in plans if not stop.reason and (words := self.program(p.build))]
        first = ready[0][0] if ready and not self.runs else None

        def carry_out(job: tuple[Pass, list[str]]) -> Outcome | None:
            if stop.reason:
                return None
            self.runner.progress.say(job[0].label)
            return self.runner.run(*job, echo=job[0] is first)

        outcomes = [outcome for outcome in self.side_by_side(carry_out, ready) if outcome]
        self.runs += (outcome.run for outcome in outcomes)
        return outcomes

    def side_by_side(self, work: Callable[[Item], Result], items: list[Item]) -> list[Result]:
        if self.jobs == 1 or len(items) < 2:
            return [work(item) for item in items]
        with ThreadPoolExecutor(self.jobs) as pool:
            return list(pool.map(work, items))
