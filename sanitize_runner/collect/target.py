"""What the user asked to have checked: sources to build, or a command."""

import mmap
import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from sanitize_runner.checkout import portable
from sanitize_runner.collect.rank import rank
from sanitize_runner.errors import InputError
from sanitize_runner.knowledge.noise import NOISY_LIBRARIES
from sanitize_runner.model.coverage import Job, digest
from sanitize_runner.model.names import COMPILED_SUFFIXES, base_name
from sanitize_runner.toolchain.nvcc import inherited_flags

_LINKER_INPUTS = (".o", ".a")
#: A program names the libraries that it needs in this many of its first bytes.
_HEAD = 1 << 20


@dataclass(frozen=True)
class Target:
    sources: list[Path]
    #: The command; or, where there are sources, the arguments of their program.
    words: list[str]
    #: What the report offers for doing the same again.
    invocation: tuple[str, ...]

    @classmethod
    def of(cls, words: Sequence[str], options: Sequence[str] = ()) -> "Target":
        """`words` are `repro.cu more.cu -- ARGS`, or a command; `options` stood before them."""
        invocation = ("sanitize-runner", "run", *options, *words)
        if not words:
            raise InputError("Name a .cu file or a command to check.")
        if not words[0].endswith(COMPILED_SUFFIXES):
            return cls([], [_runnable(words[0]), *words[1:]], invocation)
        sources = list(takewhile(lambda word: word != "--", words))
        for source in sources:
            if not source.endswith(COMPILED_SUFFIXES + _LINKER_INPUTS):
                raise InputError(f"{source} is not a source file. Put arguments after `--`.")
            if not Path(source).is_file():
                raise InputError(f"Cannot read {source}: no such file.")
        return cls(
            [Path(source) for source in sources], list(words[len(sources) + 1 :]), invocation
        )

    @property
    def name(self) -> str:
        return self.sources[0].stem if self.sources else base_name(self.words[0])

    @cached_property
    def digest(self) -> str:
        """The same for the same job in another checkout."""
        if self.sources:
            programs = [portable(str(source.absolute())) for source in self.sources]
        else:
            is_on_the_path = shutil.which(self.name) == self.words[0]
            programs = [
                self.name if is_on_the_path else portable(str(Path(self.words[0]).absolute()))
            ]
        # An argument may be a path from the current folder.
        folder = portable(f"{Path.cwd()}/") if self._arguments else ""
        return digest([*filter(None, [folder]), *programs, *self._arguments])

    @property
    def _arguments(self) -> list[str]:
        return [portable(word) for word in (self.words if self.sources else self.words[1:])]

    def job(self, nvcc_flags: Sequence[str], test: str | None) -> Job:
        nvcc_flags = [*nvcc_flags, *(inherited_flags() if self.sources else ())]
        return Job(
            program=self.name,
            arguments=digest(self._arguments),
            place=digest([self.digest, *map(portable, nvcc_flags)]),
            test=test,
            rank=rank(),
        )

    @property
    def files(self) -> list[Path]:
        """All that it may read, as far as the words tell."""
        return [*self.sources, *(Path(word) for word in self.words if os.path.isfile(word))]  # noqa: PTH113

    @cached_property
    def is_plain_cuda(self) -> bool:
        """Anything else, a shell script or a launcher too, may turn out to start Python."""
        if self.sources:
            return True
        uses_cuda = self._holds(b".nv_fatbin") or self._holds(b"libcudart.so")
        return uses_cuda and not (self.links_torch or self._holds(b"libpython", _HEAD))

    @property
    def links_torch(self) -> bool:
        return not self.sources and self._holds(b"libc10", _HEAD)

    @property
    def may_give_noise(self) -> bool:
        return any(self._holds(name, _HEAD) for name in NOISY_LIBRARIES)

    def _holds(self, name: bytes, within: int = sys.maxsize) -> bool:
        with (
            suppress(OSError, ValueError),
            Path(self.words[0]).open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image,
        ):
            return image[:4] == b"\x7fELF" and image.rfind(name, 0, within) >= 0
        return False


def _runnable(program: str) -> str:
    if found := shutil.which(program) or shutil.which(f"./{program}"):
        return found
    if program.endswith(".py") and Path(program).is_file():
        raise InputError(
            f"{program} cannot run by itself. Try: sanitize-runner run python {program}"
        )
    if Path(program).is_file():
        hint = "To read a log, use `parse`." if ".log" in program else f"Try `chmod +x {program}`."
        raise InputError(f"{program} is not executable. {hint}")
    raise InputError(f"Cannot find the program {program}. Check its path, or build it first.")
