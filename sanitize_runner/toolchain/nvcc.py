"""The CUDA compiler."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from sanitize_runner.toolchain import search

_FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")


class Nvcc(NamedTuple):
    path: Path
    version: str
    #: 90 for sm_90. Empty where it does not tell.
    architectures: frozenset[int] = frozenset()

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.version)))

    def can_target(self, architecture: int) -> bool:
        return architecture in self.architectures or not self.architectures


def inherited_flags() -> list[str]:
    """Those that nvcc adds to any command by itself."""
    return [word for name in _FLAG_VARIABLES for word in os.environ.get(name, "").split()]


def find_nvcc(named: Path | None = None) -> Nvcc | None:
    copies = [search.chosen(named, "--nvcc")] if named else search.installed("nvcc")
    for path in copies:
        if os.access(path, os.X_OK):
            found = re.search(r"\bV(\d[\d.]+)", search.ask(path, "--version"))
            targets = re.findall(r"^sm_(\d+)$", search.ask(path, "--list-gpu-code"), re.MULTILINE)
            version = found[1] if found else "of unknown version"
            return Nvcc(path, version, frozenset(map(int, targets)))
    return None
