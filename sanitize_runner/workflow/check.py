"""Sources or a command -> a report: finds the tools, builds, and has the passes made."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sanitize_runner.errors import InputError, reason
from sanitize_runner.knowledge.gaps import gap
from sanitize_runner.model.report import Report, Run, errors_reported_by
from sanitize_runner.model.settings import Settings
from sanitize_runner.model.vocabulary import GapReason
from sanitize_runner.runner.build import Compiler
from sanitize_runner.runner.replay import Replay
from sanitize_runner.runner.stop import Stop
from sanitize_runner.toolchain.gpu import find_driver, has_driver_library
from sanitize_runner.toolchain.nvcc import find_nvcc
from sanitize_runner.toolchain.sanitizer import find_sanitizer
from sanitize_runner.workflow import environment
from sanitize_runner.workflow.conclude import conclude, load_baseline
from sanitize_runner.workflow.flags import users_flags
from sanitize_runner.workflow.investigate import investigate
from sanitize_runner.workflow.parse import source_tree
from sanitize_runner.workflow.passes import PassRunner
from sanitize_runner.workflow.plan import chosen_tools
from sanitize_runner.workflow.progress import Progress
from sanitize_runner.workflow.subject import Subject
from sanitize_runner.workflow.target import Target, rank


def check(
    target: Target, settings: Settings, progress: Progress, stop: Stop, command: list[str]
) -> Report:
    """`command` is what the report offers for doing the same again."""
    if settings.compare_builds and not target.sources:
        raise InputError("--compare-builds needs source files to build.")
    report, baseline = Report(command=command), load_baseline(settings)
    with _folder() as scratch:
        logs = _log_folder(settings.log_dir)
        try:
            work = _Check(report, target, settings, progress, stop)
            work.carry_out(scratch, logs)
            report.environment = environment.describe(
                find_driver(), work.nvcc, work.sanitizer, work.variables
            )
            _label(report, target, settings)
            conclude(report, settings, baseline)
        finally:
            if not settings.log_dir:
                _discard_needless_logs(report, logs)
    return report


class _Check:
    def __init__(
        self, report: Report, target: Target, settings: Settings, progress: Progress, stop: Stop
    ) -> None:
        self.report, self.target, self.settings = report, target, settings
        self.progress, self.stop = progress, stop
        self.tree = source_tree(settings, own_log=True)
        self.sanitizer = find_sanitizer(settings.sanitizer)
        self.flags = users_flags(self.sanitizer, settings) if self.sanitizer else []
        self.nvcc = find_nvcc(settings.nvcc) if target.sources else None
        self.variables: dict[str, str] = {}
        if not target.is_plain_cuda:
            self.variables = environment.pool_switches(keep_allocator=settings.keep_allocator)

    def carry_out(self, scratch: Path, logs: Path) -> None:
        report, settings = self.report, self.settings
        report.gaps = [gap(missing) for missing in self._what_is_missing()]
        compiler = self._compiler(scratch)
        if compiler:
            for each in report.gaps:  # the compiler's verdict is still worth having
                self.progress.say(each.message)
            self.progress.say("compiling")
            report.builds = [compiler.build("optimised", self.tree, self.stop)]
            if not report.builds[0].succeeded:
                report.gaps.insert(0, gap(self.stop.reason or "build-failed"))
        if report.gaps or not self.sanitizer:
            return
        tools = chosen_tools(self.target, settings, self.flags)
        is_one_pass = not (compiler or settings.thorough) and len(tools) == settings.repeat == 1
        runner = PassRunner(
            self.sanitizer,
            logs,
            self.stop,
            self.progress,
            self.tree,
            self.flags,
            self.variables,
            expected_exits=tuple(settings.expect_exit) or (0,),
            allows_no_cuda=settings.allow_no_cuda,
            stdin=None if is_one_pass else Replay(scratch / "stdin"),
        )
        subject = Subject(self.target, runner, compiler, settings.jobs)
        subject.builds.update(("optimised", build) for build in report.builds)
        if self.variables:
            self.progress.say("turning memory pools off (--keep-allocator leaves them on)")
        investigate(report, subject, tools, settings)
        report.builds = list(subject.builds.values())
        report.reported_errors = errors_reported_by(report.runs)
        self._explain_the_circumstances()

    def _what_is_missing(self) -> Iterator[GapReason]:
        if self.target.sources and not self.nvcc:
            yield "no-compiler"
        # A sanitizer that the user names may be a wrapper that runs on another machine.
        if not has_driver_library() and not self.settings.sanitizer:
            yield "no-gpu"
        if not self.sanitizer:
            yield "no-sanitizer"

    def _compiler(self, scratch: Path) -> Compiler | None:
        if not self.nvcc:
            return None
        settings = self.settings
        flags = [*([f"-arch={settings.arch}"] if settings.arch else []), *settings.nvcc_flag]
        return Compiler(self.nvcc, self.target.sources, flags, find_driver(), scratch)

    def _explain_the_circumstances(self) -> None:
        report = self.report
        reasons = {each.reason for each in report.gaps}
        # With no driver the target dies before `main`, and the sanitizer blames the target.
        has_died = report.not_applicable and "failing-exit" in reasons
        if not find_driver() and (has_died or reasons & {"no-cuda-call", "blind-sanitizer"}):
            report.gaps.insert(0, gap("no-gpu"))
        if self.settings.compare_builds and not all(build.succeeded for build in report.builds):
            report.gaps.append(gap("build-failed", message="A build to compare with failed."))
        if self.variables:
            environment.set_capture_errors_aside(report)
        if not self.target.is_plain_cuda and not report.not_applicable and not report.findings:
            report.notes += environment.pool_notes(self.variables)


def _label(report: Report, target: Target, settings: Settings) -> None:
    """Name the rank and the test, for when this report is merged with others."""
    if not report.runs:
        report.runs = [Run(purpose="check", label="nothing ran")]
    for each in report.gaps:
        each.run = each.run or report.runs[0].id
    for run in report.runs:
        run.job, run.rank, run.test = target.digest, rank(), settings.test_name
    for finding in [*report.findings, *(entry.finding for entry in report.set_aside)]:
        finding.ranks = [run.rank for run in report.runs[:1] if run.rank is not None]
        finding.tests = sorted({*finding.tests, *filter(None, [settings.test_name])})


@contextmanager
def _folder() -> Iterator[Path]:
    folder = _log_folder(None)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _log_folder(chosen: Path | None) -> Path:
    try:
        if not chosen:
            return Path(tempfile.mkdtemp(prefix="sanitize-runner-"))
        chosen.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=chosen).close()
    except OSError as error:
        where = chosen or "the temporary folder (set TMPDIR)"
        raise InputError(f"Cannot write to {where}: {reason(error)}.") from error
    return chosen.absolute()


def _discard_needless_logs(report: Report, logs: Path) -> None:
    if report.verdict == "clean" or (report.not_applicable and report.gate == "pass"):
        shutil.rmtree(logs, ignore_errors=True)
        for run in report.runs:
            run.log = None
    with suppress(OSError):
        logs.rmdir()  # only if it is empty
