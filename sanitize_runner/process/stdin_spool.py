"""Gives each pass the same standard input."""

import os
import select
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from sanitize_runner.errors import reason

_STDIN = 0
_READ = 1 << 16
_POLL_SECONDS = 0.05


class StdinSpool:
    """Reads only as far as some pass has room for, so input that never ends costs nothing."""

    def __init__(self, spool: Path) -> None:
        self._spool = spool
        self._spool.touch()
        self._has_ended = False
        #: Why the passes got only a part of it.
        self.failure: str | None = None
        self._lock = threading.Lock()

    @contextmanager
    def from_the_start(self) -> Iterator[int]:
        theirs, ours = os.pipe()
        os.set_blocking(ours, False)
        is_over = threading.Event()
        feeder = threading.Thread(target=self._feed, args=(ours, is_over), daemon=True)
        feeder.start()
        try:
            yield theirs
        finally:
            is_over.set()
            os.close(theirs)

    def _feed(self, sink: int, is_over: threading.Event) -> None:
        with suppress(OSError), self._spool.open("rb", buffering=0) as spool:
            data = b""
            while not is_over.is_set():
                has_ended = self._has_ended
                data = data or spool.read(_READ)
                if data:
                    if select.select([], [sink], [], _POLL_SECONDS)[1]:
                        data = data[os.write(sink, data) :]
                elif has_ended:
                    break
                else:
                    self._spool_more()
        os.close(sink)

    def _spool_more(self) -> None:
        with self._lock:
            try:
                if self._has_ended or not select.select([_STDIN], [], [], _POLL_SECONDS)[0]:
                    return
                data = os.read(_STDIN, _READ)
            except OSError:  # there is no standard input
                data = b""
            try:
                with self._spool.open("ab") as spool:
                    spool.write(data)
            except OSError as error:
                self.failure, data = reason(error), b""
            self._has_ended = not data


@cache
def spool_at(path: Path) -> StdinSpool:
    """One for each file, since only it knows whether the input has ended."""
    return StdinSpool(path)
