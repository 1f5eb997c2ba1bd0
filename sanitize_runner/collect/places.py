"""Small questions about the user's paths."""

import os
import tempfile
from pathlib import Path


def real_path(path: Path) -> Path:
    """Unlike `resolve`, this bears a loop of links."""
    return Path(os.path.realpath(path))


def is_a_device(path: Path) -> bool:
    return path.parts[1:2] in (("dev",), ("proc",), ("sys",)) and path.parts[2:3] != ("shm",)


def holds_more_than_a_project(folder: Path) -> bool:
    """The home folder, the temporary folder, and those above them."""
    shared = (os.path.expanduser("~"), tempfile.gettempdir(), "/tmp")  # noqa: PTH111
    return any(real_path(Path(each)).is_relative_to(folder) for each in shared)


def shown(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
