"""The folders of one check."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sanitize_runner.errors import InputError, reason
from sanitize_runner.model.report import Report

PREFIX = "sanitize-runner-"


@dataclass(frozen=True)
class Workspace:
    scratch: Path
    logs: Path
    logs_are_temporary: bool

    def without_needless_logs(self, report: Report) -> Report:
        """Temporary logs are kept only where there is something to read in them."""
        is_in_order = report.verdict == "clean" or (report.not_applicable and report.gate == "pass")
        if not (self.logs_are_temporary and is_in_order):
            return report
        shutil.rmtree(self.logs, ignore_errors=True)
        runs = [run.model_copy(update={"log": None}) for run in report.runs]
        return report.model_copy(update={"runs": runs})


def is_ours(path: Path) -> bool:
    """Whether it is a folder of this check or of another."""
    return path.name.startswith(PREFIX) and path.parent == Path(tempfile.gettempdir()).resolve()


@contextmanager
def workspace(log_dir: Path | None) -> Iterator[Workspace]:
    """The scratch folder goes at the end. The logs stay, if there are any."""
    if log_dir:
        _prepare(log_dir)
    with tempfile.TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True) as scratch:
        logs = log_dir.absolute() if log_dir else Path(tempfile.mkdtemp(prefix=PREFIX))
        try:
            yield Workspace(Path(scratch), logs, logs_are_temporary=not log_dir)
        finally:
            if not log_dir:
                with suppress(OSError):
                    logs.rmdir()  # only if it is empty


def _prepare(log_dir: Path) -> None:
    """The sanitizer says nothing at all where it cannot write its log."""
    try:
        log_dir.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=log_dir).close()
    except OSError as error:
        raise InputError(f"Cannot write to {log_dir}: {reason(error)}.") from error
