"""Tells a trial which Python files have run, so that it can tell a copy from its original."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import suppress

#: It names the folder for the lists.
VARIABLE = "SANITIZE_RUNNER_LOADED_FILES"
PREFIX = b"loaded: "


def list_at_exit() -> None:
    if folder := os.environ.get(VARIABLE):
        atexit.register(_write, folder)


def _write(folder: str) -> None:
    with suppress(OSError), open(f"{folder}/python.{os.getpid()}", "wb") as listing:
        listing.writelines(PREFIX + os.fsencode(os.path.abspath(f)) + b"\n" for f in _files())


def _files() -> Iterator[str]:
    for module in list(sys.modules.values()):
        with suppress(AttributeError):
            names = object.__getattribute__(module, "__dict__")  # a lazy module would load itself
            # The main script has lost its `__file__` by now.
            if isinstance(file := names.get("__file__") or names.get("__loader__").path, str):
                yield file
