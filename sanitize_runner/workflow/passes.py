"""Carries out one pass, and says truthfully how it ended."""

import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from sanitize_runner import runner
from sanitize_runner.knowledge.gaps import gap
from sanitize_runner.logs.program_output import OutputScanner
from sanitize_runner.logs.reader import UNMARKED
from sanitize_runner.model.records import Batch
from sanitize_runner.model.report import Gap, Run
from sanitize_runner.model.vocabulary import GapReason
from sanitize_runner.runner.process import Exit, Streams, supervise
from sanitize_runner.runner.replay import Replay
from sanitize_runner.runner.stop import Stop
from sanitize_runner.runner.transcript import Transcript
from sanitize_runner.sources.tree import SourceTree
from sanitize_runner.toolchain.sanitizer import Flag, Sanitizer
from sanitize_runner.triage.intake import Intake
from sanitize_runner.triage.sites import Site, Sites
from sanitize_runner.workflow.flags import Pass, narrows_the_check, our_flags
from sanitize_runner.workflow.lookout import Lookout
from sanitize_runner.workflow.progress import Progress
from sanitize_runner.workflow.watch import Watch

# For a target that dies of a signal, the sanitizer exits with the signal's number.
_SENT_FROM_OUTSIDE = {signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGPIPE, signal.SIGTERM}
_ASSERTION = "Assertion `"


def script(name: str) -> list[str]:
    """The command for one of the small programs that we run under the sanitizer."""
    return [sys.executable, "-I", "-S", str(Path(runner.__file__).with_name(name))]


@dataclass
class Outcome:
    plan: Pass
    run: Run
    sites: Sites = field(default_factory=Sites)
    gaps: list[Gap] = field(default_factory=list)
    flooded: Site | None = None
    used_no_cuda: bool = False


@dataclass
class PassRunner:
    sanitizer: Sanitizer
    log_folder: Path
    stop: Stop
    progress: Progress = field(default_factory=Progress)
    tree: SourceTree = field(default_factory=SourceTree)
    users_flags: list[Flag] = field(default_factory=list)
    variables: Mapping[str, str] = field(default_factory=dict)
    expected_exits: tuple[int, ...] = (0,)
    allows_no_cuda: bool = False
    #: Ours as it is, the same for each pass, or none.
    stdin: Replay | int | None = subprocess.DEVNULL

    def run(self, plan: Pass, program: list[str], *, echo: bool = False) -> Outcome:
        users = [flag for flag in self.users_flags if flag[0] != "tool"]
        run = Run(
            purpose=plan.purpose,
            label=plan.label,
            tool=plan.tool,
            build=plan.build,
            repeat=plan.repeat,
            filtered=any(map(narrows_the_check, users)),
        )
        log = self.log_folder / f"{plan.tool}-{run.id}.log"
        exit_file = log.with_suffix(".exit")
        if self.allows_no_cuda and not self.sanitizer.is_legacy:
            program = [*script("exit_recorder.py"), str(exit_file), *program]
        command = self.sanitizer.command(our_flags(plan, log), users, program)
        run.command, run.log = command, str(log)
        outcome = Outcome(plan, run)
        intake = Intake(outcome.sites, outcome.run)
        watch = Watch(log, intake)
        transcript = Transcript(
            watch_for=_ASSERTION.encode(), before_echo=self.progress.make_way_for
        )
        lookout = Lookout(plan, watch, self.stop, self.progress, self.tree)
        ended = self.supervise(command, transcript, lookout, echo=echo)
        watch.finish()
        outcome.flooded = lookout.flooded
        # The tail repeats the last assertions, and may begin in the middle of one.
        others = (line for line in transcript.tail.splitlines() if _ASSERTION not in line)
        output = [*transcript.watched.splitlines(), *others]
        intake.add(Batch(UNMARKED, OutputScanner().scan(output)))
        if exit_file.exists():
            ended = ended._replace(code=abs(int(exit_file.read_text() or 1)))
            exit_file.unlink()
        outcome.run.output_tail = transcript.tail
        self._settle(outcome, intake, ended, lookout.reason if ended.was_ended else None)
        return outcome

    def supervise(
        self,
        command: list[str],
        transcript: Transcript,
        should_end: Callable[[], object],
        *,
        echo: bool = False,
        variables: Mapping[str, str] | None = None,
    ) -> Exit:
        source = self.stdin
        sinks = (self.progress.stdout, self.progress.stderr) if echo else (None, None)
        with (
            source.from_the_start() if isinstance(source, Replay) else nullcontext(source) as stdin
        ):
            ended = supervise(
                command,
                variables={**self.variables, **(variables or {})},
                transcript=transcript,
                should_end=should_end,
                streams=Streams(stdin, *sinks),
            )
        self.progress.status("")
        return ended

    def _settle(
        self, outcome: Outcome, intake: Intake, ended: Exit, cut_short: GapReason | None
    ) -> None:
        run = outcome.run
        run.exit_code, run.seconds = ended.code, ended.seconds
        was_killed = ended.code < 0 or (
            intake.has_crashed and ended.code in _SENT_FROM_OUTSIDE and not self.sanitizer.is_legacy
        )
        if was_killed and not cut_short:
            cut_short = "interrupted" if self.stop.reason == "interrupted" else "killed"
        gaps = {each.reason: each for each in intake.finish(crash_is_the_programs=not cut_short)}
        gaps.pop("unproven", None)  # the planted fault decides that
        if run.reported_errors is not None:
            run.reported_errors = max(0, run.reported_errors - intake.listed_launches)
        if cut_short:
            explained = {"failing-exit", "cut-log", "no-cuda-call", "no-sanitizer-output"}
            kept = [each for reason, each in gaps.items() if reason not in explained]
            outcome.gaps = [gap(cut_short, run=run.id), *kept]
        else:
            outcome.gaps = self._gaps_of_a_natural_end(outcome, gaps)
        run.complete = not outcome.gaps and not outcome.used_no_cuda

    def _gaps_of_a_natural_end(self, outcome: Outcome, gaps: dict[GapReason, Gap]) -> list[Gap]:
        run = outcome.run
        if gaps.pop("no-sanitizer-output", None):
            detail = run.output_tail.strip()[-500:] or None
            message = f"The sanitizer wrote no log, and ended with exit code {run.exit_code}."
            return [gap("tool-error", message=message, detail=detail, run=run.id)]
        if "no-cuda-call" in gaps and self.allows_no_cuda:
            outcome.used_no_cuda = bool(gaps.pop("no-cuda-call"))
        gaps.pop("failing-exit", None)
        is_explained = gaps.keys() & {"no-cuda-call", "crashed", "context-ended"}
        if run.exit_code not in self.expected_exits and not is_explained:
            message = (
                f"The program ended with exit code {run.exit_code}, so it may have stopped short."
            )
            gaps["failing-exit"] = gap("failing-exit", message=message, run=run.id)
        if outcome.plan.lists_launches and not run.launches:
            run.launches = 0
            if not gaps:
                gaps["no-kernel"] = gap("no-kernel", run=run.id)
        return list(gaps.values())
