"""Copies the project of a command, and builds it there with the user's own command."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from sanitize_runner.collect.compiler_messages import diagnostics_in
from sanitize_runner.collect.copies.extent import CMAKE_CACHE, extent_of, is_the_users
from sanitize_runner.collect.copies.inputs import Inputs, named_path, paths_in, pointed_into
from sanitize_runner.collect.copies.loader_log import LoaderLog
from sanitize_runner.collect.copies.marks import Marks
from sanitize_runner.collect.copies.mirror import Mirror, Obstacle
from sanitize_runner.collect.copies.relocation import Relocation
from sanitize_runner.collect.places import is_a_device, real_path, shown
from sanitize_runner.collect.program import Program
from sanitize_runner.collect.progress import Progress
from sanitize_runner.collect.target import Target
from sanitize_runner.model.report import Build
from sanitize_runner.process.stop import Stop
from sanitize_runner.process.supervise import supervise
from sanitize_runner.process.transcript import Transcript
from sanitize_runner.sources.tree import C_SUFFIXES, SourceTree

_INSTALLS = re.compile(r"(?<!\S)(?:--)?(?:install|develop)(?![^\s;&|])")
_BEFORE_AN_OUTPUT = re.compile(r"""(?:>|\s-o|\stee(?: -a)?)[\s'"]*$""")
_CMAKE_FOLDERS = re.compile(r"^CMAKE_(?:HOME_DIRECTORY|CACHEFILE_DIR):INTERNAL=(.+)$", re.MULTILINE)
# A binary file that holds the original's paths. Ninja makes it again.
_NOT_COPIED = ".ninja_deps"
_COARSEST_FILE_TIME = 2


class Project:
    def __init__(
        self, target: Target, build: str, patched: Sequence[Path], others: Sequence[str]
    ) -> None:
        """`others` are further words that may name files which a run needs."""
        if _INSTALLS.search(build):
            raise Obstacle("the build command installs, which may write outside a copy")
        program = real_path(Path(target.words[0]).parent) / Path(target.words[0]).name
        self._words, self._build = [str(program), *target.words[1:]], build
        tops, found = extent_of(target, build, patched)
        self._paths = [path for path in found.paths if path.name != _NOT_COPIED]
        if any(path.name == "meson-private" for path in self._paths):
            raise Obstacle("a Meson build folder cannot be moved into a copy")
        self._environments = [path for path in found.skipped if path.name != ".git"]
        relative = [text for _, text in paths_in(build) if not text.startswith("/")]
        self._inputs = Inputs(
            [*target.words[1:], *others, *relative],
            with_current_folder=_lies_outside(Path.cwd(), tops),
        )
        links = (real_path(path) for path in self._paths if path.is_symlink())
        places = [
            *tops,
            *(path for path in links if _lies_outside(path, tops)),
            *_outputs_of(build),
        ]
        # A script may lie elsewhere, and still lead back into the project.
        named = (
            named_path(text)
            for word in (build, *self._words)
            for _, text in paths_in(word, with_programs=True)
        )
        strays = list(filter(Relocation(places, self._spellings()).bears_on, named))
        strays += [real_path(program)] if is_the_users(target) else []
        self._paths += strays
        self._relocation = Relocation([*places, *strays], self._spellings())
        files = {real_path(path) for path in (*self._paths, *self._inputs.paths)}
        own = (file for file in files if _lies_outside(file, self._environments))
        self._texts = list(filter(self._relocation.bears_on, own))

    @property
    def fits(self) -> bool:
        return self._inputs.is_whole

    def copy_to(self, mirror: Mirror, stop: Stop) -> "_Copy":
        if not re.fullmatch(r"[\w/.+-]+", str(mirror.root)):
            raise Obstacle("a build cannot bear the odd characters in TMPDIR")
        for environment in self._environments:
            (mirror.reach(environment.parent) / environment.name).symlink_to(environment)
        self._relocation.prepare(mirror)
        mirror.copy([*self._paths, *self._inputs.paths], stop)
        copy = _Copy(mirror, self._relocation, self._words, self._build)
        for original in () if stop.reason else self._texts:
            facts = original.stat()
            copy.write(original, original.read_bytes())
            # Or the build would take its own files for edited.
            os.utime(mirror.of(original), ns=(facts.st_atime_ns, facts.st_mtime_ns))
        return copy

    def _spellings(self) -> Iterator[str]:
        yield os.environ.get("PWD", "")
        yield from (text for word in (self._build, *self._words) for _, text in paths_in(word))
        for cache in (path for path in self._paths if path.name == CMAKE_CACHE):
            yield from _CMAKE_FOLDERS.findall(os.fsdecode(cache.read_bytes()))


class _Copy:
    def __init__(
        self, mirror: Mirror, relocation: Relocation, words: Sequence[str], build: str
    ) -> None:
        self._mirror, self._relocation = mirror, relocation
        self._build = relocation.of(build, mirror)
        program, *arguments = (relocation.of(word, mirror) for word in words)
        self._words = [program, *(pointed_into(mirror, word) for word in arguments)]
        moved = {name: relocation.of(value, mirror) for name, value in os.environ.items()}
        self._environment = {name: new for name, new in moved.items() if new != os.environ[name]}
        self._loader_log = LoaderLog(mirror.root.with_name("loader"))
        self._made_at = time.time() - _COARSEST_FILE_TIME
        self._binaries: dict[Path, set[Path]] = {}

    @property
    def variables(self) -> Mapping[str, str]:
        return self._environment | self._loader_log.variables

    def write(self, original: Path, content: bytes) -> None:
        self._mirror.write(original, self._relocation.of_bytes(content, self._mirror))

    def build(self, tree: SourceTree, stop: Stop) -> Program:
        """All of it: for the line info, and since a Makefile may not know who needs a header."""
        now = time.time()
        for file in self._files():
            if file.suffix.lower() in C_SUFFIXES:
                os.utime(file, (now, now))
        command, transcript = ["/bin/sh", "-c", self._build], Transcript(keep=1 << 20)
        flags = {**os.environ, **self._environment}.get("NVCC_APPEND_FLAGS", "")
        variables = {"NVCC_APPEND_FLAGS": f"{flags} -lineinfo".lstrip(), "LC_MESSAGES": "C"}
        ended = supervise(
            command,
            variables=self._environment | variables,
            transcript=transcript,
            stop=stop,
            folder=self._mirror.working_folder,
        )
        succeeded = ended.code == 0 and not ended.reason
        build = Build(
            name="project",
            command=command,
            succeeded=succeeded,
            seconds=ended.seconds,
            diagnostics=diagnostics_in(
                transcript.tail, tree, failed=not (succeeded or stop.reason)
            ),
        )
        return Program(self._words, None, Progress(), stop, built_by=build)

    def compiled(self, marks: Marks) -> set[Path]:
        new = (file for file in self._files() if file.stat().st_mtime >= self._made_at)
        self._binaries = {file: held for file in new if (held := marks.found_in(file))}
        self._binaries |= {self._mirror.of(script): {script} for script in marks.scripts}
        return set().union(*self._binaries.values())

    def proofs(self) -> tuple[str, ...]:
        mirror, binaries = self._mirror, self._binaries
        search_path = {**os.environ, **self._environment}.get("PATH", "")
        started = self._loader_log.started(mirror.working_folder, search_path, binaries)
        started.add(real_path(mirror.working_folder / self._words[0]))  # it may be static
        for original in sorted(path for path in started if mirror.of(path) in binaries):
            raise Obstacle(f"the original's {shown(original)} ran in place of the copy's")
        ran = sorted(started.intersection(binaries))
        patched = sorted(set().union(*binaries.values()))
        for path in patched:
            if not any(path in binaries[binary] for binary in ran):
                raise Obstacle(f"nothing that holds the patched {shown(path)} ran")
        compiled = (path for path in patched if mirror.of(path) not in binaries)
        return (
            *(f"{shown(path)} was compiled in a copy" for path in compiled),
            *(f"the copy's {shown(mirror.original_of(binary))} ran" for binary in ran),
        )

    def _files(self) -> Iterator[Path]:
        for folder, _, names in os.walk(self._mirror.root):
            paths = (Path(folder, name) for name in names)
            yield from (path for path in paths if not path.is_symlink() and path.is_file())


def _outputs_of(build: str) -> Iterator[Path]:
    """What the command would write by its full path, wherever that is."""
    for offset, text in paths_in(build, with_programs=True):
        path = Path(text)
        is_new = not os.path.lexists(path) and os.path.isdir(path.parent)  # noqa: PTH112
        if path.is_absolute() and (is_new or _BEFORE_AN_OUTPUT.search(build[:offset])):
            yield real_path(path)


def _lies_outside(path: Path, tops: Iterable[Path]) -> bool:
    return not is_a_device(path) and not any(map(path.is_relative_to, tops))
