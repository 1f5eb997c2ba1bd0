"""The whole flow: collect, analyse, build the report. The commands differ only in their input.

run     a program  -> Capture -> Results -+            and its patches, tried on copies
parse   saved logs -> Capture -> Results -+-> Report
merge   saved reports --------> Results -+
"""

from collections.abc import Iterable
from datetime import date
from pathlib import Path

from sanitize_runner.analysis.analyse import analyse
from sanitize_runner.capture import Capture
from sanitize_runner.collect.progress import Progress
from sanitize_runner.collect.saved_logs import OnBatch, read_logs
from sanitize_runner.collect.target import Target
from sanitize_runner.model.options import CheckOptions, GateOptions, SourceOptions
from sanitize_runner.model.report import Report, Results
from sanitize_runner.model.settings import Settings
from sanitize_runner.process.stop import Stop
from sanitize_runner.report.build import build_report
from sanitize_runner.report.shards import join_shards
from sanitize_runner.sources.tree import SourceTree
from sanitize_runner.storage.reports import load_report


def run(target: Target, settings: Settings, progress: Progress, stop: Stop) -> Report:
    # Only this command needs the toolchain and the processes, which are slow to import.
    from sanitize_runner.collect.check import Check
    from sanitize_runner.collect.workspace import workspace

    gate, options = _Gate(GateOptions.of(settings)), CheckOptions.of(settings)
    sources = SourceOptions.of(settings)
    tree = SourceTree.of(sources, own_log=True)
    check = Check(target, options, tree, progress, stop)

    def judge(capture: Capture) -> Report:
        return gate.judge(analyse(capture, tree))

    with workspace(options.log_dir) as folders:
        capture = check.carry_out(folders, judge)
        report = judge(capture)
        # Not before now, so that the program starts sooner.
        from sanitize_runner import verify
        from sanitize_runner.collect.trials import Trials

        trials = Trials(target, options, sources, capture, folders.scratch, stop)
        if trials.is_possible and verify.has_candidates(report) and not stop.reason:
            progress.diagnosed(report)
            good_exits = options.program.expected_exits
            bench = verify.Bench(report, capture, tree, trials, gate.judge_a_trial, good_exits)
            report = verify.verified(bench, progress)
        return folders.without_needless_logs(report)


def parse(
    logs: Iterable[Path], settings: Settings, progress: Progress, on_batch: OnBatch | None = None
) -> Report:
    gate = _Gate(GateOptions.of(settings))
    tree = SourceTree.of(SourceOptions.of(settings))
    capture = read_logs(logs, tree, progress, on_batch)
    return gate.judge(analyse(capture, tree))


def merge(reports: Iterable[Path], settings: Settings, expected: int | None = None) -> Report:
    gate = _Gate(GateOptions.of(settings))
    return gate.judge(join_shards(map(load_report, reports), expected))


class _Gate:
    """Made before any long work, so that a broken baseline costs no time."""

    def __init__(self, options: GateOptions) -> None:
        self._options = options
        self._baseline = load_report(options.baseline) if options.baseline else None

    def judge(self, results: Results) -> Report:
        return build_report(results, self._options, self._baseline, date.today())

    def judge_a_trial(self, results: Results) -> Report:
        """A patch changes the ids of the lines that it edits, so a baseline would not fit."""
        return build_report(results, self._options, None, date.today())
