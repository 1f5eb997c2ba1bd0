"""Gets `sanitize_runner.guest` into every Python that the program starts, and hears from it."""

import os
from collections.abc import Mapping
from pathlib import Path

from sanitize_runner import guest
from sanitize_runner.guest.signs import KEEP_POOLS

#: The package's name there. The program's environment may hold another release of ours.
NAME = "_sanitize_runner"


class Guest:
    def __init__(self, scratch: Path, *, keeps_pools: bool) -> None:
        self._folder = scratch / "python"
        self._signs = self._folder / "signs"
        self._signs.mkdir(parents=True)
        package = Path(guest.__file__).parent
        (self._folder / NAME).symlink_to(package)
        (self._folder / "sitecustomize.py").symlink_to(package / "sitecustomize.py")
        if keeps_pools:
            (self._signs / KEEP_POOLS).touch()

    def added_to(self, variables: Mapping[str, str]) -> dict[str, str]:
        usual = {**os.environ, **variables}.get("PYTHONPATH")
        paths = filter(None, [str(self._folder), usual])
        return {**variables, "PYTHONPATH": os.pathsep.join(paths)}

    def subjects_of(self, sign: str) -> set[str]:
        return {path.name.partition(".")[2] for path in self._signs.glob(f"{sign}.*")}
