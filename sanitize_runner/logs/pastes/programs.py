"""The command that ran, from the little that a paste says of it."""

import re
from collections.abc import Iterator

from sanitize_runner.model.records import Invocation

PYTHON = Invocation(("python",))
_PYTHONS_THREADS = re.compile(r"i?python|pytest|pt_")
#: Linux cuts the name of a thread here.
_LONGEST_NAME = 15


def named(thread: str) -> Iterator[Invocation]:
    """From the name of the main thread."""
    if _PYTHONS_THREADS.match(thread):
        yield PYTHON
    elif len(thread) < _LONGEST_NAME:
        yield Invocation((f"./{thread}",))
