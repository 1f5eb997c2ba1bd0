"""Carries out one pass."""

import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from os import environ
from pathlib import Path

from sanitize_runner.aggregate.aggregator import Aggregator
from sanitize_runner.aggregate.sites import Site, Sites
from sanitize_runner.collect import scripts
from sanitize_runner.collect.ending import Ending, may_have_died_unseen, was_killed
from sanitize_runner.collect.kernel_count import checked_launches
from sanitize_runner.collect.live_log import LiveLog
from sanitize_runner.collect.live_status import LiveStatus
from sanitize_runner.collect.pass_result import Part, PassResult
from sanitize_runner.collect.plan import Pass
from sanitize_runner.collect.pools import allocated_during_graph_capture
from sanitize_runner.collect.preview import Preview, Seen
from sanitize_runner.collect.progress import Progress
from sanitize_runner.collect.python_guest import Guest
from sanitize_runner.collect.recorder_session import RecorderSession
from sanitize_runner.collect.sanitizer_flags import further_flags, our_flags
from sanitize_runner.collect.stop_policy import StopPolicy
from sanitize_runner.collect.users_flags import flags_for, narrows_the_check
from sanitize_runner.knowledge.gaps import gap
from sanitize_runner.knowledge.strictness import options_of
from sanitize_runner.logs.program_output import LiveOutput
from sanitize_runner.logs.reader import UNMARKED
from sanitize_runner.model.options import ProgramOptions
from sanitize_runner.model.records import Batch
from sanitize_runner.model.report import new_id
from sanitize_runner.model.vocabulary import GapReason
from sanitize_runner.process.stdin_spool import StdinSpool
from sanitize_runner.process.stop import Stop
from sanitize_runner.process.supervise import Exit, Streams, supervise
from sanitize_runner.process.transcript import Transcript
from sanitize_runner.toolchain.gpu import find_driver
from sanitize_runner.toolchain.sanitizer import Flag, Sanitizer


def script(name: str) -> list[str]:
    """The command for one of the small programs that we run under the sanitizer."""
    return [sys.executable, "-I", "-S", str(Path(scripts.__file__).with_name(name))]


@dataclass(frozen=True)
class PassRunner:
    sanitizer: Sanitizer
    log_folder: Path
    stop: Stop
    progress: Progress = field(default_factory=Progress)
    preview: Preview | None = None
    users_flags: Sequence[Flag] = ()
    pool_switches: Mapping[str, str] = field(default_factory=dict)
    program: ProgramOptions = field(default_factory=ProgramOptions)
    #: Ours as it is, the same for each pass, or none.
    stdin: StdinSpool | int | None = subprocess.DEVNULL
    recorder: RecorderSession | None = None
    guest: Guest | None = None
    #: Where the program runs, if not in the current folder, and what it needs set there.
    folder: Path | None = None
    variables: Mapping[str, str] = field(default_factory=dict)

    def log_of(self, plan: Pass, run: str) -> Path:
        return self.log_folder / f"{plan.tool}-{run}.log"

    def run(
        self, plan: Pass, program: list[str], *, echo: bool = False, run: str = ""
    ) -> PassResult:
        run = run or new_id()
        log = self.log_of(plan, run)
        users_flags = flags_for(plan.tool, self.sanitizer, self.users_flags)
        exit_file = log.with_suffix(".exit")
        if self.program.allow_no_cuda and not self.sanitizer.is_legacy:
            program = [*script("exit_recorder.py"), str(exit_file), *program]
        variables = self.recorder.start(run, log) if self.recorder else {}
        ours = our_flags(plan, log, is_recorded=bool(variables))
        further = further_flags(plan.tool, self.sanitizer, users_flags)
        flags = self.sanitizer.spell([*ours, *further], users_flags)
        command = [str(self.sanitizer.path), *flags, *program]  # before CUDA 12.8, `--` is refused
        aggregator = Aggregator(Sites(), run)
        live_log = LiveLog(log, aggregator)
        preview = partial(self._show_so_far, run, plan, aggregator.sites)
        status = LiveStatus(plan, aggregator, self.progress, preview)
        ended, output_tail, flooded = self._follow(plan, command, variables, live_log, status, echo)
        if exit_file.exists():
            ended = ended._replace(code=abs(int(exit_file.read_text() or 1)))
            exit_file.unlink()
        cut_short = ended.reason or self._death_from_outside(ended, aggregator)
        totals = aggregator.finish(crash_is_the_programs=not cut_short)
        recording = (
            self.recorder.finish(run, aggregator.sites, was_cut_short=bool(cut_short))
            if self.recorder
            else None
        )
        launches: int | None = totals.checked_launches
        if not (plan.lists_launches or launches):
            launches = checked_launches(recording, users_flags)
        is_filtered = any(map(narrows_the_check, users_flags))
        ending = Ending(
            plan, self.program, totals, ended.code, output_tail, cut_short, launches, is_filtered
        )
        gaps = ending.gaps()
        if may_have_died_unseen(aggregator.sites, flags) and not gaps:
            gaps.append(gap("context-ended"))
        if isinstance(self.stdin, StdinSpool) and self.stdin.failure:
            gaps.append(gap("cut-input", detail=self.stdin.failure))
        if self.pool_switches and allocated_during_graph_capture(aggregator.sites):
            gaps.insert(0, gap("allocator-conflict"))
        options = options_of(flags, {**environ, **self.pool_switches})
        return PassResult(
            id=run,
            plan=plan,
            command=command,
            log=str(log),
            options=options | {"runs": str(plan.repeats)},
            is_filtered=is_filtered,
            sites=aggregator.sites,
            totals=totals,
            ended=ended,
            output_tail=output_tail,
            gaps=tuple(each.model_copy(update={"run": run}) for each in gaps),
            used_no_cuda=ending.used_no_cuda,
            flooded=flooded,
            recording=recording,
            launches=launches,
        )

    def _show_so_far(self, run: str, plan: Pass, sites: Sites) -> None:
        if self.preview:
            part = Part(None, sites, self.recorder.peek(run, sites) if self.recorder else None)
            self.progress.found(self.preview.of([Seen(run, plan, part)]))

    def _follow(
        self,
        plan: Pass,
        command: list[str],
        variables: Mapping[str, str],
        log: LiveLog,
        status: LiveStatus,
        echo: bool,
    ) -> tuple[Exit, str, Site | None]:
        """How the command ended, the end of its output, and the fault whose flood we cut short."""
        policy = StopPolicy(plan, log)

        def reason_to_end() -> GapReason | None:
            # Needed at the end, slow the first time, and free while the target runs.
            self.progress.prepare()
            find_driver()
            log.poll()
            if not (reason := policy.reason_to_end()):
                status.update()
            return reason

        output = LiveOutput()
        transcript = Transcript(on_lines=output.feed, before_echo=self.progress.make_way_for)
        ended = self.supervise(command, transcript, reason_to_end, echo=echo, variables=variables)
        is_flooded = ended.reason == "stopped-early" and policy.is_flooded
        # Asked now, because a dying sanitizer may still write the summary that ends its run.
        flooded = log.aggregator.fault if is_flooded else None
        log.finish()
        log.aggregator.add(Batch(UNMARKED, output.events))
        return ended, transcript.tail, flooded

    def supervise(
        self,
        command: list[str],
        transcript: Transcript,
        reason_to_end: Callable[[], GapReason | None],
        *,
        echo: bool = False,
        variables: Mapping[str, str] | None = None,
    ) -> Exit:
        source = self.stdin
        variables = {**self.pool_switches, **self.variables, **(variables or {})}
        if environ.get("CUDA_VISIBLE_DEVICES") == "":
            # The sanitizer drops an empty variable, which would show the program every GPU.
            variables["CUDA_VISIBLE_DEVICES"] = "-1"
        sinks = (self.progress.stdout, self.progress.stderr) if echo else (None, None)
        opened = source.from_the_start() if isinstance(source, StdinSpool) else nullcontext(source)
        with opened as stdin:
            ended = supervise(
                command,
                variables=self.guest.added_to(variables) if self.guest else variables,
                transcript=transcript,
                stop=self.stop,
                reason_to_end=reason_to_end,
                streams=Streams(stdin, *sinks),
                folder=self.folder,
            )
        self.progress.status("")
        return ended

    def _death_from_outside(self, ended: Exit, aggregator: Aggregator) -> GapReason | None:
        exit_is_a_signal = aggregator.has_crashed and not self.sanitizer.is_legacy
        if not was_killed(ended, exit_is_a_signal=exit_is_a_signal):
            return None
        return "interrupted" if self.stop.reason == "interrupted" else "killed"
