"""Adds what only Python knows to the recording. Each note is dated by the recorder's clock."""

from __future__ import annotations

import json
import mmap
import os
from contextlib import suppress
from functools import lru_cache
from io import FileIO

#: Ends the name of a file of notes, which begins with a process id.
SUFFIX = ".notes"
_RECORDING = "SANITIZE_RUNNER_RECORDING"
_NOTES_IN_A_FILE = 50_000


class Notebook:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._written = 0
        with open(f"{folder}/run", "rb") as file:
            self.clock = memoryview(mmap.mmap(file.fileno(), 8, prot=mmap.PROT_READ)).cast("Q")

    def write(self, *note: object) -> None:
        """The first file stays, as it names what lives long. Two more take turns for the rest."""
        filled, line = divmod(self._written, _NOTES_IN_A_FILE)
        self._written += 1
        name = f"{self._folder}/{os.getpid()}.{filled and 1 + filled % 2}{SUFFIX}"
        with suppress(OSError), FileIO(name, "a" if line else "w") as file:  # tests mock `open`
            file.write(f"{json.dumps(note)}\n".encode())


@lru_cache(maxsize=None)
def notebook() -> Notebook | None:
    """None where this process is not recorded."""
    return Notebook(os.environ[_RECORDING]) if _RECORDING in os.environ else None
