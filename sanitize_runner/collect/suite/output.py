"""What a worker prints. None of it goes to the screen, which is the front's."""

import os
import re
from contextlib import suppress
from pathlib import Path

_MAX_BYTES = 1 << 16
_CRASH = re.compile(r"^(?:terminate called|Fatal Python error)", re.MULTILINE)


class Output:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        #: Where it writes while pytest does not capture, and where its own report goes.
        self.paths = {"output": folder / "output", "screen": folder / "screen"}
        self._uncaptured = os.open(self.paths["output"], os.O_RDONLY | os.O_CREAT)
        self._captured: int | None = None
        self._read = 0

    def hold(self, captured: str | None) -> None:
        """Keeps pytest's file for a test's stderr from going with the process."""
        with suppress(OSError):
            self._captured = os.open(captured, os.O_RDONLY) if captured else None

    def new(self) -> str:
        """With what pytest had captured of a test that never ended."""
        captured = "" if self._captured is None else _text(self._captured, 0)
        start, self._read = self._read, os.fstat(self._uncaptured).st_size
        return captured + _text(self._uncaptured, start)

    @property
    def screen(self) -> str:
        with suppress(FileNotFoundError):
            return self.paths["screen"].read_text("utf-8", "replace")[-_MAX_BYTES:]
        return ""

    def close(self) -> None:
        for descriptor in filter(None, (self._uncaptured, self._captured)):
            os.close(descriptor)


def before_the_crash(output: str) -> str:
    """The stacks of a crash that a finding explains would only bury its diagnosis."""
    return _CRASH.split(output, maxsplit=1)[0]


def _text(descriptor: int, start: int) -> str:
    start = max(start, os.fstat(descriptor).st_size - _MAX_BYTES)
    return os.pread(descriptor, _MAX_BYTES, start).decode(errors="replace")
