"""Has the dynamic loader and Python tell which programs, libraries and scripts have run."""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from sanitize_runner.collect.places import real_path
from sanitize_runner.guest import loaded_files

_STARTED = re.compile(
    rb"^(?: *\d+:\t(?:calling init|initialize program): |%s)(.+)$" % loaded_files.PREFIX,
    re.MULTILINE,
)


class LoaderLog:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir()

    @property
    def variables(self) -> dict[str, str]:
        return {
            "LD_DEBUG": "files",
            "LD_DEBUG_OUTPUT": str(self._folder / "process"),
            loaded_files.VARIABLE: str(self._folder),
        }

    def started(self, folder: Path, search_path: str, likely: Collection[Path]) -> set[Path]:
        """The run began in `folder`. If it moved on, a relative path may mean one of `likely`."""
        logs = (log.read_bytes() for log in self._folder.iterdir())
        names = {os.fsdecode(name) for log in logs for name in _STARTED.findall(log)}
        return {
            real_path(path) for name in names for path in _meant(name, folder, search_path, likely)
        }


def _meant(name: str, folder: Path, search_path: str, likely: Collection[Path]) -> Iterator[Path]:
    found = name if "/" in name else shutil.which(name, path=search_path) or name
    if os.path.isabs(found) or os.path.exists(folder / found):  # noqa: PTH110, PTH117
        yield folder / found
    else:
        ending = tuple(part for part in Path(found).parts if part != "..")
        yield from (path for path in likely if path.parts[-len(ending) :] == ending)
