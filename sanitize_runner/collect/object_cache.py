"""Keeps compiled sources from one run to the next.

A stale object would have us check a program that is not the user's. So an entry is named for the
command and for the bytes of every file that it reads, and the compiler lists those anew each time:
a new header may have come to shadow an old one.
"""

import hashlib
import os
import re
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from sanitize_runner.toolchain.nvcc import Nvcc

MAX_BYTES = 512 << 20
_BEARS_ON_A_COMPILE = re.compile(r"PATH|NVCC_\w+|\w+_FLAGS|GCC_\w+|COMPILER_PATH")
#: File systems take the time from a coarse clock.
_CLOCK_TICK_NS = 20_000_000


class CachedObject:
    """Of one source under one command. Whatever goes wrong with the cache only costs time."""

    def __init__(self, nvcc: Nvcc, words: Sequence[str], source: Path) -> None:
        self._folder = user_cache_path("sanitize-runner") / "objects"
        variables = sorted(v for v in os.environ.items() if _BEARS_ON_A_COMPILE.fullmatch(v[0]))
        setup = ascii((nvcc.version, words, Path.cwd(), variables))
        self._stem = _digest([setup.encode(), _content(source) or b""])

    def restore(self, target: Path, list_inputs: Callable[[], list[Path]]) -> str | None:
        """What the compiler said when it made the object. None if there is none to be had."""
        with suppress(OSError, zipfile.BadZipFile, KeyError):
            may_be_there = any(self._folder.glob(f"{self._stem}-*"))  # listing takes a while
            if may_be_there and (entry := self._entry(list_inputs())):
                with zipfile.ZipFile(entry) as stored:
                    target.write_bytes(stored.read("object"))
                    said = stored.read("said").decode()
                entry.touch()
                return said
        return None

    def keep(self, made: Path, said: str, inputs: list[Path], started_ns: int) -> None:
        with suppress(OSError):
            entry = self._entry(inputs)
            # Of a file that was saved meanwhile, the compiler may have read either state.
            settled = started_ns - _CLOCK_TICK_NS
            if not entry or any(file.stat().st_ctime_ns >= settled for file in inputs):
                return
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder) as draft:
                with zipfile.ZipFile(draft, "w") as stored:
                    stored.writestr("object", made.read_bytes())
                    stored.writestr("said", said.encode(errors="replace"))
                draft.flush()
                entry.unlink(missing_ok=True)  # it may be a damaged one
                entry.hardlink_to(draft.name)
            self._drop_the_least_used()

    def _entry(self, inputs: list[Path]) -> Path | None:
        parts: list[bytes] = []
        for file in inputs:
            content = _content(file)
            if content is None or b".incbin" in content:  # which reads a file that nobody lists
                return None
            parts += os.fsencode(file), content
        return self._folder / f"{self._stem}-{_digest(parts)}.zip" if parts else None

    def _drop_the_least_used(self) -> None:
        entries = [(file.stat(), file) for file in self._folder.iterdir()]
        total = 0
        for status, file in sorted(entries, key=lambda each: -each[0].st_mtime):
            total += status.st_size
            if total > MAX_BYTES:
                file.unlink(missing_ok=True)


def _content(file: Path) -> bytes | None:
    with suppress(OSError):
        return file.read_bytes()
    return None


def _digest(parts: Sequence[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(p).digest() for p in parts)).hexdigest()[:32]
