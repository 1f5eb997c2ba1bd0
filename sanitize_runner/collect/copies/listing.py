"""Which files below some folders fit into a copy."""

import os
import stat
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sanitize_runner.collect.places import is_a_device, real_path
from sanitize_runner.collect.workspace import is_ours


class Limits(NamedTuple):
    files: int
    megabytes: int

    def __str__(self) -> str:
        return f"{self.files:,} files or {self.megabytes:,} MB"


@dataclass
class Listing:
    #: Files, folders and links.
    paths: list[Path] = field(default_factory=list)
    #: The folders that were passed over on purpose.
    skipped: list[Path] = field(default_factory=list)
    is_whole: bool = True


def listing(tops: Iterable[Path], limits: Limits, skips: Callable[[Path], bool]) -> Listing:
    """Nearest first, and on past a file that is too large. Links are followed."""
    found, room = Listing(), limits.megabytes << 20
    starts = dict.fromkeys(tops)
    waiting, opened = deque(starts), set()
    while waiting and len(found.paths) < limits.files:
        path = waiting.popleft()
        mode, size = _mode_and_size(path)
        if stat.S_ISREG(mode) and size > room:
            found.is_whole = False
        elif stat.S_ISDIR(mode) and path not in starts and skips(path):
            found.skipped.append(path)
        elif stat.S_ISREG(mode) or stat.S_ISDIR(mode) or stat.S_ISLNK(mode):
            found.paths.append(path)
            room -= size
        else:
            continue
        if stat.S_ISDIR(mode) and found.paths[-1:] == [path] and real_path(path) not in opened:
            opened.add(real_path(path))
            waiting += _children(real_path(path), 2 * limits.files - len(waiting))
    found.is_whole &= not waiting
    return found


def is_an_environment(folder: Path) -> bool:
    """Installed packages: large, and tied to their own path."""
    signs = (folder / "pyvenv.cfg", folder / "conda-meta")
    return folder.name == "node_modules" or any(map(os.path.exists, signs))


def _mode_and_size(path: Path) -> tuple[int, int]:
    """A link that leads to no file of the user's counts as a mere link."""
    with suppress(OSError):
        is_mere_link = path.is_symlink() and (not path.exists() or is_a_device(real_path(path)))
        facts = path.lstat() if is_mere_link else path.stat()
        return facts.st_mode, facts.st_size if stat.S_ISREG(facts.st_mode) else 0
    return 0, 0


def _children(folder: Path, most: int) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        paths = (Path(entry.path) for entry in islice(entries, max(most, 0)))
        return sorted(path for path in paths if not is_ours(path))
    return []
