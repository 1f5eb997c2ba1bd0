"""Saved logs -> a report."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from sanitize_runner.errors import InputError
from sanitize_runner.logs.files import STDIN, is_xml, logs_in, read_log
from sanitize_runner.model.names import base_name
from sanitize_runner.model.records import Batch, Record
from sanitize_runner.model.report import Report, Run, errors_reported_by
from sanitize_runner.model.settings import Settings
from sanitize_runner.model.vocabulary import STATUS_KINDS
from sanitize_runner.sources.tree import SourceTree
from sanitize_runner.triage.findings import triage
from sanitize_runner.triage.intake import Intake
from sanitize_runner.triage.merge import merged
from sanitize_runner.triage.sites import Sites
from sanitize_runner.workflow.conclude import conclude, load_baseline
from sanitize_runner.workflow.progress import Progress

_MAX_SHAPES = 10_000


def source_tree(settings: Settings, *, own_log: bool = False) -> SourceTree:
    for root in settings.source_root:
        if not root.is_dir():
            raise InputError(f"--source-root {root} is not a folder.")
    return SourceTree(settings.source_root or [Path.cwd()], settings.path_map, own_log=own_log)


def parse(
    paths: Iterable[Path],
    settings: Settings,
    progress: Progress,
    on_batch: Callable[[Batch], object] | None = None,
) -> Report:
    logs, tree, baseline = logs_in(paths), source_tree(settings), load_baseline(settings)
    report, sites = Report(), Sites()
    twins = _xml_twins(logs)
    report.notes += (f"{xml} repeats {text}, so it counts once." for xml, text in twins.items())
    for log in (log for log in logs if log not in twins):
        run = Run(purpose="log", label="stdin" if log == STDIN else str(log), log=str(log))
        intake = Intake(sites, run)
        for batch in read_log(log, _meter(log, progress), packs_floods=on_batch is None):
            if on_batch:
                on_batch(batch)
            intake.add(batch)
            if intake.is_full:
                break
        gaps = intake.finish()
        run.complete = not gaps
        report.runs.append(run)
        report.gaps += gaps
    progress.status("")
    findings, report.set_aside = triage(sites, tree)
    report.findings = merged(findings)
    capped = {run.id for run in report.runs if run.unprinted_errors}
    for finding in report.findings:
        finding.count_is_lower_bound = not capped.isdisjoint(finding.runs)
    report.reported_errors = errors_reported_by(report.runs)
    return conclude(report, settings, baseline)


def _meter(log: Path, progress: Progress) -> Callable[[int], None]:
    total = f" of {log.stat().st_size >> 20:,}" if log.is_file() else ""
    done = 0

    def on_read(size: int) -> None:
        nonlocal done
        done += size
        progress.status(f"reading {log.name}: {done >> 20:,}{total} MB")

    return on_read


def _xml_twins(logs: list[Path]) -> dict[Path, Path]:
    """Each XML report that says nothing new beside one of the text logs, with that log."""
    files = [log for log in logs if log.is_file()]  # a pipe cannot be read twice
    xmls = [log for log in files if is_xml(log)] if len(files) > 1 else []
    texts = {log: _shapes(log) for log in files if log not in xmls} if xmls else {}
    twins = {}
    for xml in xmls if texts else ():
        shapes = _shapes(xml)
        for text in sorted(texts, key=lambda text: _stem(text) != _stem(xml)):
            if _stem(text) == _stem(xml):
                is_twin = shapes.keys() <= texts[text].keys()  # either may have been cut
            else:
                is_twin = bool(shapes) and shapes == texts[text]
            if is_twin:
                twins[xml] = text
                del texts[text]
                break
    return twins


def _stem(log: Path) -> Path:
    return Path(str(log).removesuffix(".gz")).with_suffix("")


def _shapes(log: Path) -> Counter[object]:
    shapes: Counter[object] = Counter()
    for batch in read_log(log):
        for message in (event.message for event in batch.events if isinstance(event, Record)):
            if message.kind not in STATUS_KINDS:
                top = [(base_name(f.file or ""), f.line) for f in message.device_stack[:1]]
                shapes[message.kind, message.code, tuple(top)] += 1
        if len(shapes) > _MAX_SHAPES:
            break
    return shapes
