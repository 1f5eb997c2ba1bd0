"""A scratch folder that stands for `/`, so that relative paths mean there what they mean here."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sanitize_runner.collect.places import is_a_device, real_path, shown
from sanitize_runner.process.stop import Stop


class Obstacle(Exception):  # noqa: N818 (nothing has gone wrong)
    """Why a trial can show nothing about its patch, as a short clause."""


@dataclass(frozen=True)
class Mirror:
    #: With no link in it.
    root: Path

    @property
    def working_folder(self) -> Path:
        return self.of(Path.cwd())

    def of(self, original: Path) -> Path:
        """`original` is absolute, and has no `..`."""
        return self.root / original.relative_to("/")

    def original_of(self, copy: Path) -> Path:
        return Path("/", copy.relative_to(self.root))

    def reach(self, path: Path) -> Path:
        """The copy's path, once the folders and links on the way to it are there."""
        real, spelled = Path("/"), Path("/")
        for part in path.absolute().parts[1:]:
            spelled = real.parent if part == ".." else real / part
            real = real_path(spelled)
            copy = self.of(spelled)
            if real != spelled and not copy.is_symlink():
                self.of(real).parent.mkdir(parents=True, exist_ok=True)
                copy.symlink_to(real if is_a_device(real) else self.of(real))
            if os.path.isdir(real):  # noqa: PTH112 (never raises)
                self.of(real).mkdir(parents=True, exist_ok=True)
        return self.of(spelled)

    def copy(self, paths: Iterable[Path], stop: Stop) -> None:
        """Of a folder, only the folder itself."""
        for path in paths:
            if stop.reason:
                return
            copy = real_path(self.reach(path))
            if copy.is_relative_to(self.root) and not copy.exists():
                # What we cannot read, the program cannot either.
                with suppress(PermissionError, FileNotFoundError):
                    shutil.copy2(path, copy)

    def write(self, original: Path, content: bytes) -> None:
        copy = self.reach(real_path(original))
        if not real_path(copy.parent).is_relative_to(self.root):
            raise Obstacle(f"{shown(original)} is installed, and has no copy")
        copy.unlink(missing_ok=True)  # it may be read-only
        copy.write_bytes(content)
        with suppress(FileNotFoundError):
            shutil.copymode(original, copy)
