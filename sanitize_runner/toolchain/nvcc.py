"""The CUDA compiler."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from sanitize_runner.toolchain import search


class Nvcc(NamedTuple):
    path: Path
    version: str


def find_nvcc(named: Path | None = None) -> Nvcc | None:
    copies = [search.chosen(named, "--nvcc")] if named else search.installed("nvcc")
    for path in copies:
        if os.access(path, os.X_OK):
            found = re.search(r"\bV(\d[\d.]+)", search.ask(path, "--version"))
            return Nvcc(path, found[1] if found else "of unknown version")
    return None
