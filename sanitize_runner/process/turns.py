"""Lets one of several processes do a piece of work that serves them all."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from sanitize_runner.process.stop import Stop

_TICK_SECONDS = 0.05


@contextmanager
def first_or_after(lock: Path, stop: Stop) -> Iterator[None]:
    """The first to come goes in alone. The others go in together once it has left, or died.

    So work that the first could not finish is not then done by one after the other.
    """
    with ExitStack() as held:
        with suppress(OSError):  # with no lock to be had, each does the work itself
            lock.parent.mkdir(parents=True, exist_ok=True)
            file = held.enter_context(lock.open("a+"))
            if not _takes(file, fcntl.LOCK_EX):
                while not (stop.reason or _takes(file, fcntl.LOCK_SH)):
                    time.sleep(_TICK_SECONDS)
        yield


def _takes(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
