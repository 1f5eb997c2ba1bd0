"""What we show while we work, and how text reaches a terminal."""

import io
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, TextIO

from sanitize_runner.collect.progress import Progress
from sanitize_runner.formats.ci_commands import defused, in_text

if TYPE_CHECKING:
    from rich.text import Text

    from sanitize_runner.model.report import Report

_MAX_WIDTH = 100
_MAX_FOUND = 3
_SECONDS_BETWEEN_STATUSES = 0.5
_SECONDS_BETWEEN_STATUSES_IN_A_LOG = 30.0
_PLAIN_SIGNS = str.maketrans({"▶": ">", "│": "|", "…": "~"})
#: A package comes before those that import from within it, or two threads could deadlock.
_NEEDED_AT_THE_END = (
    "sanitize_runner.analysis.findings",
    "sanitize_runner.fixes",
    "sanitize_runner.verify",
    "sanitize_runner.collect.trials",
    "sanitize_runner.formats.terminal",
    "rich.console",
)


def safe(text: str) -> str:
    from sanitize_runner.formats.phrases import printable

    return printable(text)


def _write(stream: TextIO | None, text: str) -> None:
    """Unbuffered, and deaf to a reader that has gone: the files and the exit code still count."""
    if stream is None:
        return
    text = defused(text, in_text)
    encoding = stream.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.translate(_PLAIN_SIGNS)
    with suppress(OSError), open(stream.fileno(), "wb", closefd=False) as raw:
        raw.write(text.encode(encoding, "replace"))


def complain(message: str) -> None:
    _write(sys.stderr, f"Error: {safe(message)}\n")


def _edge_of(stream: TextIO | None) -> int | None:
    """The columns of its screen. A pipe or a file has none."""
    if not (stream and stream.isatty()):
        return None
    from rich.console import Console

    return Console(file=stream).width


def show(render: Callable[[int], "Text"], *, to_stderr: bool = False) -> None:
    """`render` is given the width to fill."""
    stream = sys.stderr if to_stderr else sys.stdout
    edge = _edge_of(stream)
    text = render(min(edge or shutil.get_terminal_size().columns, _MAX_WIDTH))
    if not edge and not os.environ.get("FORCE_COLOR"):
        _write(stream, text.plain + "\n")
        return
    from rich.console import Console
    from rich.segment import Segments

    screen, page = Console(file=stream), io.StringIO()
    has_colour = screen.color_system and not os.environ.get("NO_COLOR")
    painter = Console(file=page, color_system="standard" if has_colour else None)
    # As segments, since rich would turn the tabs of a diff into spaces.
    painter.print(Segments(text.render(painter, end="\n")), soft_wrap=True)
    _write(stream, page.getvalue())


class ConsoleProgress(Progress):
    """Speaks on stderr: one line that updates on a terminal, plain lines elsewhere."""

    def __init__(self, *, stdout_is_taken: bool = False) -> None:
        self.stdout, self.stderr = 2 if stdout_is_taken else 1, 2
        self._stdout_is_taken = stdout_is_taken
        self._found: set[str] = set()
        self._diagnosed: Report | None = None
        self._is_terminal = os.isatty(2) and os.environ.get("TERM") != "dumb"
        self._lock = threading.Lock()
        self._shown_at = time.monotonic()
        self._is_showing = False
        self._is_mid_line = False

    def say(self, line: str) -> None:
        with self._lock:
            self._clear()
            _write(sys.stderr, f"{self._end_line()}sanitize-runner: {safe(line)}\n")

    def status(self, line: str) -> None:
        pause = (
            _SECONDS_BETWEEN_STATUSES if self._is_terminal else _SECONDS_BETWEEN_STATUSES_IN_A_LOG
        )
        is_due = time.monotonic() - self._shown_at > pause
        if line and is_due and not self._is_terminal:
            self._shown_at = time.monotonic()
            self.say(line)
            return
        with self._lock:
            if not line:
                self._clear()
            elif is_due and not self._is_mid_line:  # never over the program's own prompt
                self._shown_at, self._is_showing = time.monotonic(), True
                _write(sys.stderr, f"\r\x1b[K{safe(line)[: shutil.get_terminal_size()[0] - 1]}")

    def prepare(self) -> None:
        for module in _NEEDED_AT_THE_END:
            import_module(module)

    def make_way_for(self, output: bytes) -> None:
        with self._lock:
            self._clear()
            self._is_mid_line = not output.endswith(b"\n")
            self._shown_at = time.monotonic() if self._is_terminal else self._shown_at

    def found(self, report: "Report") -> None:
        from sanitize_runner.formats import terminal

        news = [f for f in report.findings if f.status != "known" and f.id not in self._found]
        for finding in news[: _MAX_FOUND - len(self._found)]:
            self._found.add(finding.id)
            with self._lock:
                self._clear()
                _write(sys.stderr, self._end_line())
                show(partial(terminal.render_first_look, finding), to_stderr=True)

    def diagnosed(self, report: "Report") -> None:
        from sanitize_runner.formats import terminal

        self._show(report, lambda width: terminal.render_diagnosis(report, width, self._edge))
        self._diagnosed = report

    def conclude(self, report: "Report") -> None:
        """Shows as much of the final report as is not yet on the screen."""
        from sanitize_runner.formats import terminal

        if not (shown := self._diagnosed):
            self._show(report, lambda width: terminal.render(report, width, self._edge))
        elif terminal.render_rest(report, shown):
            self._show(report, lambda width: terminal.render_rest(report, shown, width))

    @property
    def _edge(self) -> int | None:
        return _edge_of(sys.stderr if self._stdout_is_taken else sys.stdout)

    def _show(self, report: "Report", render: Callable[[int], "Text"]) -> None:
        from rich.text import Text

        with self._lock:
            self._clear()
            follows_output = self._diagnosed or any(run.command for run in report.runs)
            gap = self._end_line() + ("\n" if follows_output else "")
            show(lambda width: Text(gap) + render(width), to_stderr=self._stdout_is_taken)

    def _end_line(self) -> str:
        """What it takes to start on a fresh line after the program's output."""
        was_mid_line, self._is_mid_line = self._is_mid_line, False
        return "\n" if was_mid_line else ""

    def _clear(self) -> None:
        if self._is_showing:
            _write(sys.stderr, "\r\x1b[K")
            self._is_showing = False
