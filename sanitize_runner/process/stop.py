"""The reasons to end all work early: the time limit and signals."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stop:
    def __init__(self, timeout: float | None = None) -> None:
        self._deadline = time.monotonic() + timeout if timeout else None
        self._is_interrupted = False
        self._outer: Stop | None = None

    def within(self, timeout: float | None = None) -> "Stop":
        """For a part of the work, which has a time limit of its own or is ended by itself."""
        inner = Stop(timeout)
        inner._outer = self
        return inner

    @property
    def reason(self) -> Literal["interrupted", "timeout"] | None:
        if self._is_interrupted:
            return "interrupted"
        if self._outer and self._outer.reason:
            return self._outer.reason
        return "timeout" if self._deadline and time.monotonic() >= self._deadline else None

    def interrupt(self, *_: object) -> None:
        self._is_interrupted = True

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        """While this holds, a signal asks for an orderly end instead of ending the process."""
        is_main = threading.current_thread() is threading.main_thread()
        caught = [n for n in _SIGNALS if is_main and signal.getsignal(n) is not signal.SIG_IGN]
        earlier = {number: signal.signal(number, self.interrupt) for number in caught}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)
