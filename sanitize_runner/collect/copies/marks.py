"""Marks a patched file, so that a binary shows whether that very file went into it."""

import mmap
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sanitize_runner.sources.tree import C_SUFFIXES


class Marks:
    """`#ident` may stand between any two statements, and the linker and `strip` both keep it."""

    def __init__(self, originals: Iterable[Path]) -> None:
        self._marks = {path: f"patched-{os.urandom(8).hex()}".encode() for path in originals}

    @property
    def scripts(self) -> list[Path]:
        """These go into no binary: each is its own."""
        return [path for path in self._marks if path.suffix == ".py"]

    def put_on(self, original: Path, content: bytes) -> bytes:
        """At the end, where it moves no line."""
        if original.suffix.lower() not in C_SUFFIXES:
            return content
        return b'%s\n\n#ident "%s"\n' % (content, self._marks[original])

    def found_in(self, binary: Path) -> set[Path]:
        """The originals whose patched copies were compiled into this file."""
        with suppress(OSError, ValueError), binary.open("rb") as file:
            if file.read(4) == b"\x7fELF":
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
                    return {path for path, mark in self._marks.items() if image.rfind(mark) >= 0}
        return set()
