"""A child's output: shown as it comes, with only its end kept."""

import fcntl
import os
import select
import termios
import threading
from collections.abc import Callable
from contextlib import suppress

_READ = 1 << 16
_MAX_WATCHED = 2000
_MAX_WATCHED_LINE = 20_000
_SECONDS_FOR_STRAGGLERS = 1.0


class Transcript:
    """Lines that hold `watch_for` are kept too, wherever in the output they stand."""

    def __init__(
        self,
        keep: int = 4096,
        watch_for: bytes | None = None,
        before_echo: Callable[[bytes], object] = lambda data: None,
    ) -> None:
        self._before_echo = before_echo
        self._keep = keep
        self._watch_for = watch_for
        self._tail = b""
        self._watched: list[bytes] = []
        self._lock = threading.Lock()
        self._pumps: list[threading.Thread] = []
        self._is_over = threading.Event()

    @property
    def tail(self) -> str:
        return self._tail.decode(errors="replace")

    @property
    def watched(self) -> str:
        return b"\n".join(self._watched).decode(errors="replace")

    def open(self, echo: int | None) -> int:
        """A descriptor for the child to write to, which the caller closes."""
        if echo is not None and os.isatty(echo):
            # Through a pipe, the child's C library would hold its lines back.
            ours, theirs = os.openpty()
            modes = termios.tcgetattr(theirs)
            modes[1] &= ~termios.OPOST
            termios.tcsetattr(theirs, termios.TCSANOW, modes)
            with suppress(OSError, termios.error):
                _copy_window_size(echo, theirs)
        else:
            ours, theirs = os.pipe()
        self._pumps.append(threading.Thread(target=self._pump, args=(ours, echo), daemon=True))
        self._pumps[-1].start()
        return theirs

    def finish(self, *, in_a_hurry: bool) -> None:
        """A daemon that the child left may hold the pipe open, and our reader may have stalled."""
        self._is_over.set()
        for pump in self._pumps:
            pump.join(_SECONDS_FOR_STRAGGLERS * (1 if in_a_hurry else 10))

    def _pump(self, source: int, echo: int | None) -> None:
        unfinished = b""
        while data := self._read(source):
            with self._lock:
                self._tail = (self._tail + data)[-self._keep :]
            if self._watch_for:
                unfinished = self._watch(unfinished + data, self._watch_for)
            if echo is not None:
                self._before_echo(data)
            try:
                while echo is not None and data:
                    select.select([], [echo], [])
                    data = data[os.write(echo, data) :]
            except OSError:  # our reader has gone; the child must still be able to write
                echo = None
        os.close(source)

    def _read(self, source: int) -> bytes:
        while not select.select([source], [], [], _SECONDS_FOR_STRAGGLERS)[0]:
            if self._is_over.is_set():
                return b""
        try:
            return os.read(source, _READ)
        except OSError:  # how a terminal says that its other end has closed
            return b""

    def _watch(self, data: bytes, wanted: bytes) -> bytes:
        lines, _, unfinished = data.rpartition(b"\n")
        if wanted in lines and len(self._watched) < _MAX_WATCHED:
            self._watched += (line for line in lines.split(b"\n") if wanted in line)
        return unfinished[-_MAX_WATCHED_LINE:]


def _copy_window_size(source: int, target: int) -> None:
    fcntl.ioctl(target, termios.TIOCSWINSZ, fcntl.ioctl(source, termios.TIOCGWINSZ, bytes(8)))
