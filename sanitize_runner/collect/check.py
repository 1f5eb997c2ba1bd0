"""Sources or a command -> a Capture: finds the tools, builds, and has the passes made."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from sanitize_runner.capture import Capture, Pools
from sanitize_runner.collect import bounds, environment
from sanitize_runner.collect.compiler import Compiler, Variant
from sanitize_runner.collect.follow_up import follow_up
from sanitize_runner.collect.host_crash import locate_host_crash
from sanitize_runner.collect.pass_queue import PassQueue
from sanitize_runner.collect.pass_result import PassResult
from sanitize_runner.collect.pass_runner import PassRunner
from sanitize_runner.collect.passes import Passes
from sanitize_runner.collect.plan import (
    Pass,
    chosen_tools,
    first_passes,
    is_one_memcheck,
    likely_builds,
)
from sanitize_runner.collect.pools import pool_switches, pools_in_use
from sanitize_runner.collect.preview import Preview
from sanitize_runner.collect.program import Program
from sanitize_runner.collect.progress import Progress
from sanitize_runner.collect.python_guest import Guest
from sanitize_runner.collect.recorder_session import RecorderSession
from sanitize_runner.collect.remedies import described
from sanitize_runner.collect.schedule import make_checks
from sanitize_runner.collect.suite.command import words_that_start_pytest
from sanitize_runner.collect.target import Target
from sanitize_runner.collect.users_flags import notes_on, users_flags
from sanitize_runner.collect.workspace import Workspace
from sanitize_runner.errors import InputError
from sanitize_runner.knowledge.gaps import ALL_HIDDEN, gap
from sanitize_runner.model.coverage import Job
from sanitize_runner.model.options import CheckOptions
from sanitize_runner.model.report import Gap, Report
from sanitize_runner.model.vocabulary import GapReason
from sanitize_runner.process.stdin_spool import StdinSpool, spool_at
from sanitize_runner.process.stop import Stop
from sanitize_runner.sources.tree import SourceTree
from sanitize_runner.toolchain.gpu import find_driver, has_driver_library
from sanitize_runner.toolchain.nvcc import find_nvcc
from sanitize_runner.toolchain.sanitizer import Sanitizer, find_sanitizer


@dataclass(frozen=True)
class Rerun:
    """How the check of a copy differs from the first."""

    folder: Path
    variables: Mapping[str, str]
    stdin: StdinSpool | None
    seconds_for_a_pass: float
    jobs: int = 1


class Check:
    def __init__(
        self,
        target: Target,
        options: CheckOptions,
        tree: SourceTree,
        progress: Progress,
        stop: Stop,
    ) -> None:
        if options.schedule.compare_builds and not target.sources:
            raise InputError("--compare-builds needs source files to build.")
        if options.build and target.sources:
            raise InputError("--build is for a command: we build source files ourselves.")
        self._target, self._options, self._tree = target, options, tree
        self._progress, self._stop = progress, stop
        self._nvcc = find_nvcc(options.tools.nvcc) if target.sources else None
        self._sanitizer = sanitizer = find_sanitizer(options.tools.sanitizer)
        self._flags = users_flags(sanitizer, options.tools.sanitizer_flags) if sanitizer else []
        self._tools = chosen_tools(target, options.schedule, self._flags)
        self._keeps_pools = options.program.keep_allocator or target.is_plain_cuda
        self._switches = pool_switches(keep_allocator=self._keeps_pools)

    def compiler(self, folder: Path) -> Compiler | None:
        sources, flags = self._target.sources, self._options.tools.nvcc_flags
        if not self._nvcc:
            return None
        compiler = Compiler(self._nvcc, sources, flags, find_driver(), folder, self._tree)
        can_check = bounds.can_check(self._nvcc, self._sanitizer, compiler.users_flags)
        return replace(compiler, checks_bounds=can_check and self._is_one_memcheck)

    def carry_out(self, folders: Workspace, judge: Callable[[Capture], Report]) -> Capture:
        compiler, preview = self.compiler(folders.scratch), Preview(judge, self._job, self._tree)
        with closing(Program(self._target.words, compiler, self._progress, self._stop)) as program:
            return self._check(program, folders, preview)

    def _check(self, program: Program, folders: Workspace, preview: Preview) -> Capture:
        obstacles = self._obstacles(program, likely_builds(self._tools[0], self._options.schedule))
        if obstacles or not self._sanitizer:
            return self._capture(program, Passes(gaps=obstacles))
        spool = None if self._runs_once else folders.scratch / "stdin"
        stdin = spool_at(spool) if spool else None
        runner = replace(self._runner(self._sanitizer, folders), preview=preview, stdin=stdin)
        queue = PassQueue(program, runner, self._options.schedule.jobs)
        plans = self._first_passes(runner)
        if not self._target.sources and words_that_start_pytest(self._target.words):
            passes = self._check_suite(queue, plans, folders, preview)
        else:
            passes = self._make_checks(queue, plans)
            if self._may_run_again and self._is_one_memcheck:
                passes = self._with_follow_ups(queue, passes, preview)
        if self._options.log_dir:
            passes.save_recordings(with_values=self._options.keeps_values)
        return replace(self._capture(program, passes, runner), stdin=spool)

    def try_out(self, program: Program, folders: Workspace, rerun: Rerun) -> Capture:
        """Checks another build of the same job, with no follow-up passes."""
        if not program.is_built:
            return self._capture(program, Passes(gaps=[gap(program.stop.reason or "build-failed")]))
        obstacles = self._obstacles(program)
        if obstacles or not self._sanitizer:
            return self._capture(program, Passes(gaps=obstacles))
        runner = self._runner(self._sanitizer, folders)
        runner = replace(
            runner,
            folder=rerun.folder,
            variables=rerun.variables,
            stdin=rerun.stdin or runner.stdin,
        )
        plans = [
            replace(plan, time_limit=rerun.seconds_for_a_pass)
            for plan in self._first_passes(runner)
        ]
        passes = self._make_checks(PassQueue(program, runner, rerun.jobs), plans)
        counted = [each for each in passes.results if not each.is_discarded]
        return self._capture(program, replace(passes, results=counted), runner)

    def _obstacles(self, program: Program, likely_next: Sequence[Variant] = ()) -> list[Gap]:
        gaps = [gap(reason) for reason in self._what_is_missing()]
        if program.compiler:
            for each in gaps:  # the compiler's verdict is still worth having
                self._progress.say(each.message)
            program.build_with_remedies(() if gaps else likely_next)
            if not program.command("optimised"):
                gaps.insert(0, gap(self._stop.reason or "build-failed"))
        return gaps

    def _what_is_missing(self) -> Iterator[GapReason]:
        if self._target.sources and not self._nvcc:
            yield "no-compiler"
        # A sanitizer that the user names may be a wrapper that runs on another machine.
        if not has_driver_library() and not self._options.tools.sanitizer:
            yield "no-gpu"
        if not self._sanitizer:
            yield "no-sanitizer"

    @property
    def _is_one_memcheck(self) -> bool:
        return is_one_memcheck(self._tools[0], self._options.schedule)

    @property
    def _may_run_again(self) -> bool:
        """A command may have side effects."""
        return bool(self._target.sources) or self._options.schedule.thorough

    @property
    def _runs_once(self) -> bool:
        passes = len(self._tools) * self._options.schedule.repeat
        may_be_tried = self._options.build and self._options.verifies
        return passes == 1 and not (self._may_run_again or may_be_tried)

    def _runner(self, sanitizer: Sanitizer, folders: Workspace) -> PassRunner:
        return PassRunner(
            sanitizer=sanitizer,
            log_folder=folders.logs,
            stop=self._stop,
            progress=self._progress,
            users_flags=[flag for flag in self._flags if flag[0] != "tool"],
            pool_switches=self._switches,
            program=self._options.program,
            recorder=RecorderSession(folders.scratch, self._tree)
            if self._options.records
            else None,
            guest=None
            if self._target.is_plain_cuda
            else Guest(folders.scratch, keeps_pools=self._keeps_pools),
        )

    def _first_passes(self, runner: PassRunner) -> list[Pass]:
        recorder, schedule = runner.recorder, self._options.schedule
        is_recorded = recorder is not None and recorder.is_available and has_driver_library()
        may_list = not is_recorded and "dump-kernel-launches" in runner.sanitizer.options
        return first_passes(self._target, self._tools[0], schedule, may_list_launches=may_list)

    def _make_checks(self, queue: PassQueue, plans: list[Pass]) -> Passes:
        return self._as_passes(make_checks(queue, plans, self._tools[1:]), queue, plans)

    def _check_suite(
        self, queue: PassQueue, plans: list[Pass], folders: Workspace, preview: Preview
    ) -> Passes:
        from sanitize_runner.collect.suite.session import Suite

        suite = Suite(queue, self._tools, folders.scratch, preview)
        return self._as_passes(suite.check(plans), queue, plans)

    def _as_passes(self, checks: list[PassResult], queue: PassQueue, plans: list[Pass]) -> Passes:
        planned = len(plans) * len(self._tools) + queue.program.checks_bounds
        counted = [each for each in checks if not each.is_discarded]
        return Passes(checks, list(self._circumstances(counted, planned, queue.program)))

    def _with_follow_ups(self, queue: PassQueue, passes: Passes, preview: Preview) -> Passes:
        if not passes.results:
            return passes
        host_check = locate_host_crash(queue, passes.results[0])
        later = follow_up(
            queue, passes.results[0], preview, reads_values=self._options.keeps_values
        )
        return Passes([*passes.results, *later], passes.gaps, host_check)

    def _circumstances(
        self, checks: list[PassResult], planned: int, program: Program
    ) -> Iterator[Gap]:
        reasons = {each.reason for check in checks for each in check.gaps}
        # With no driver the target dies before `main`, and the sanitizer blames the target.
        has_died = "failing-exit" in reasons and all(check.used_no_cuda for check in checks)
        if has_died or reasons & {"no-cuda-call", "blind-sanitizer"}:
            if not (driver := find_driver()):
                yield gap("no-gpu")
            elif driver.are_all_hidden:
                yield gap("no-gpu").model_copy(update=ALL_HIDDEN)
        if self._stop.reason and not reasons and len(checks) < planned:
            yield gap(self._stop.reason)
        if not program.is_built:
            yield gap("build-failed", message="A build to compare with failed.")

    @property
    def _job(self) -> Job:
        return self._target.job(self._options.tools.nvcc_flags, self._options.program.test_name)

    def _pools(self, runner: PassRunner | None, checks: list[PassResult]) -> Pools:
        if not (runner and runner.guest):
            return Pools()
        processes = [each for one in checks if one.recording for each in one.recording.processes]
        links_torch = self._target.links_torch
        return pools_in_use(runner.guest, self._switches, processes, links_torch=links_torch)

    def _capture(
        self, program: Program, passes: Passes, runner: PassRunner | None = None
    ) -> Capture:
        target, recorder = self._target, runner and runner.recorder
        used = {each.plan.tool for each in passes.checks}
        return replace(
            passes.captured(self._job, target.digest, self._tree),
            notes=(
                *(f"To build it, we added {described(each)}." for each in program.remedies),
                *(recorder.notes if recorder else ()),
                *(bounds.notes_on(passes.results) if program.checks_bounds else ()),
                *(notes_on(self._flags, self._sanitizer, used) if self._sanitizer else ()),
            ),
            remedies=tuple(program.remedies),
            command=target.invocation,
            tools=self._tools,
            builds=program.builds,
            environment=environment.describe(self._nvcc, self._sanitizer, self._switches),
            pools=self._pools(runner, passes.checks),
        )
