"""Copies the sources that we compile ourselves, with the user's headers and inputs."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from sanitize_runner.collect.compiler import Compiler
from sanitize_runner.collect.copies.inputs import Inputs, pointed_into
from sanitize_runner.collect.copies.marks import Marks
from sanitize_runner.collect.copies.mirror import Mirror, Obstacle
from sanitize_runner.collect.includes import includes_of
from sanitize_runner.collect.places import real_path
from sanitize_runner.collect.program import Program
from sanitize_runner.collect.progress import Progress
from sanitize_runner.process.stop import Stop
from sanitize_runner.sources.tree import SourceTree

# These would write into the user's folder.
_KEEPS_FILES = {"-keep", "--keep", "-save-temps", "--save-temps"}
_QUOTED_PATH = re.compile(
    rb'(?<=")(?:(?:\./)?\.\./|/(?!usr/|s?bin/|lib|etc/)[^"\\\n/]+/)[^"\\\n]*(?=")'
)
#: Not for a message, so perhaps to find files beside the original.
_KNOWS_ITS_FOLDER = re.compile(rb"__FILE__(?![^;]{0,40}__LINE__)")


class LooseSources:
    def __init__(
        self, compiler: Compiler, arguments: Sequence[str], others: Sequence[str], stop: Stop
    ) -> None:
        """`others` are further words that may name files which a run needs."""
        if not (includes := includes_of(compiler, stop)):
            raise Obstacle("nvcc did not list the headers")
        self._compiler, self._arguments, self._includes = compiler, arguments, includes
        self._contents = {file: file.read_bytes() for file in includes.files}
        paths = (path for content in self._contents.values() for path in _spelled_out(content))
        # Of a pattern for printf, any file in the folder may be meant.
        spelled_out = [re.sub(r"[^/]*%.*", "", path) for path in paths]
        self._inputs = Inputs([*arguments, *others, *spelled_out], with_current_folder=True)

    @property
    def fits(self) -> bool:
        return self._inputs.is_whole

    def copy_to(self, mirror: Mirror, stop: Stop) -> "_Copy":
        includes, compiler = self._includes, self._compiler
        mirror.copy([*compiler.sources, *includes.files, *self._inputs.paths], stop)
        files = set(map(real_path, includes.files))

        def in_the_copy(piece: re.Match[str]) -> str:
            """As after `-include`."""
            path = Path(piece[0])
            return str(mirror.reach(path)) if real_path(path) in files else piece[0]

        # Ahead of the user's own, which thus need not be understood.
        folders = [f'-I"{mirror.reach(folder)}"' for folder in includes.folders]
        kept = (flag for flag in compiler.flags if flag not in _KEEPS_FILES)
        copied = replace(
            compiler,
            sources=[mirror.reach(source) for source in compiler.sources],
            flags=[*folders, *(re.sub(r"[^=,]+", in_the_copy, flag) for flag in kept)],
            folder=mirror.root.parent,
            is_cached=False,  # no later run has this path
        )
        arguments = [pointed_into(mirror, word) for word in self._arguments]
        copy = _Copy(mirror, copied, arguments, self._first_objects(mirror))
        for file, content in self._contents.items():
            copy.write(file, content)
        return copy

    def _first_objects(self, mirror: Mirror) -> dict[Path, "_Object"]:
        """By the copy of each source."""
        return {
            mirror.reach(source): _Object(made, {mirror.reach(f): self._contents[f] for f in files})
            for source, files in self._includes.by_source.items()
            if (made := self._compiler.object("optimised", source)).exists()
            and not any(_KNOWS_ITS_FOLDER.search(self._contents[file]) for file in files)
        }


class _Object(NamedTuple):
    """What the first build made of a source, and what the copies of its files held then."""

    path: Path
    made_from: Mapping[Path, bytes]

    @property
    def is_current(self) -> bool:
        return all(copy.read_bytes() == content for copy, content in self.made_from.items())


@dataclass(frozen=True)
class _Copy:
    mirror: Mirror
    compiler: Compiler
    arguments: list[str]
    objects: Mapping[Path, _Object]

    @property
    def variables(self) -> Mapping[str, str]:
        """A library may be looked for by a path from the current folder."""
        folders = os.environ.get("LD_LIBRARY_PATH")
        if not folders:
            return {}
        return {"LD_LIBRARY_PATH": ":".join(str(Path(f).absolute()) for f in folders.split(":"))}

    def write(self, original: Path, content: bytes) -> None:
        for path in set(_spelled_out(content)):
            pointed = pointed_into(self.mirror, path)
            if path.startswith("/"):
                content = content.replace(os.fsencode(f'"{path}"'), os.fsencode(f'"{pointed}"'))
        self.mirror.write(original, content)

    def build(self, tree: SourceTree, stop: Stop) -> Program:
        # A bounds-checked build would pass over the code of an object from the plain one.
        objects = {} if self.compiler.checks_bounds else self.objects
        reused = {source: each.path for source, each in objects.items() if each.is_current}
        sources = [reused.get(source, source) for source in self.compiler.sources]
        compiler = replace(self.compiler, sources=sources, tree=tree)
        program = Program(self.arguments, compiler, Progress(), stop)
        if compiler.checks_bounds:
            program.build_ahead("bounds-checked")
        program.command("optimised")
        return program

    def compiled(self, marks: Marks) -> set[Path]:
        return marks.found_in(self.compiler.program("optimised"))

    def proofs(self) -> tuple[str, ...]:
        return ()  # we ran what we built


def _spelled_out(content: bytes) -> Iterator[str]:
    """The paths in a source's strings that lead out of the current folder."""
    texts = map(os.fsdecode, _QUOTED_PATH.findall(content))
    return (text for text in texts if os.path.isdir(text.rpartition("/")[0]))  # noqa: PTH112
