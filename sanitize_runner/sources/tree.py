"""Finds the file that a log's path means, and only inside the source roots."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from itertools import islice, takewhile
from pathlib import Path

from sanitize_runner.errors import InputError
from sanitize_runner.model.location import Excerpt, Location
from sanitize_runner.model.names import base_name, path_parts
from sanitize_runner.model.options import SourceOptions
from sanitize_runner.model.wording import clipped
from sanitize_runner.sources import embedded
from sanitize_runner.sources.source_file import SourceFile

#: Of the files that pass through the C preprocessor.
C_SUFFIXES = frozenset(
    {".cu", ".cuh", ".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".inl", ".inc"}
    | {".ipp", ".tpp"}
)
SOURCE_SUFFIXES = C_SUFFIXES | {".ptx", ".py", ".pyx", ".jl", ".rs", ".cuf", ".f", ".f90", ".f95"}
MAX_FOLDERS = 20_000
MAX_SOURCE_BYTES = 8 << 20
_NOT_THE_USERS = {"node_modules", "site-packages", "dist-packages", "__pycache__"}
_CONTEXT_LINES = 3


class SourceTree:
    """`own_log` is for a log that we have just made: its full paths are this machine's."""

    def __init__(
        self,
        roots: Iterable[Path] = (),
        mappings: Mapping[str, str] | None = None,
        *,
        own_log: bool = False,
    ) -> None:
        self._mappings = sorted((mappings or {}).items(), key=lambda pair: -len(pair[0]))
        targets = [Path(target) for _, target in self._mappings]
        self._roots = list(dict.fromkeys(root.resolve() for root in [*roots, *targets]))
        self._own_log = own_log
        #: What was passed over so far: files for their size, and roots for their folders.
        self.too_large: set[Path] = set()
        self.searched_in_part: list[Path] = []
        self.candidates = cache(self._candidates)
        self._files: dict[Path, SourceFile | None] = {}
        self._patches: Mapping[Path, bytes] = {}
        self._mirror: Path | None = None

    @classmethod
    def of(cls, options: SourceOptions, *, own_log: bool = False) -> "SourceTree":
        for root in options.roots:
            if not root.is_dir():
                raise InputError(f"--source-root {root} is not a folder.")
        return cls(options.roots or [Path.cwd()], options.path_map, own_log=own_log)

    def patched(self, patches: Mapping[Path, bytes], mirror: Path | None = None) -> "SourceTree":
        """With other bytes in these files. A source below `mirror` is the one below `/`."""
        tree = SourceTree(self._roots, dict(self._mappings), own_log=self._own_log)
        tree._patches, tree._mirror = dict(patches), mirror
        return tree

    def find(self, printed: str | None, line: int | None = None) -> SourceFile | None:
        """Nothing, where the name fits several files or the file is too short to be the one."""
        if not printed or not _names_a_source(printed):
            return None
        paths = self.candidates(printed)
        source = self._read(paths[0]) if len(paths) == 1 else None
        is_long_enough = source and (line or 0) <= len(source.lines)
        return embedded.at_line(source, line) if source and is_long_enough else None

    def location(self, file: str | None, line: int | None, function: str | None = None) -> Location:
        source = self.find(file, line)
        if not source:
            return Location(file=file and self._original(file), line=line, function=function)
        return self.location_in(source, line, function)

    @staticmethod
    def location_in(source: SourceFile, line: int | None, function: str | None = None) -> Location:
        excerpt = None
        if line:
            first = max(1, line - _CONTEXT_LINES)
            lines = source.lines[first - 1 : line + _CONTEXT_LINES]
            excerpt = Excerpt(first_line=first, lines=[clipped(text, 300) for text in lines])
        return Location(
            file=_shortest(source.path),
            line=line,
            function=function,
            repository_path=_in_repository(source.path),
            source=excerpt,
        )

    def namesakes(self, name: str) -> list[Path]:
        """The files of this base name below the roots."""
        return self._allowed(Path(folder, name) for folder in self._folders_by_name.get(name, []))

    def _read(self, path: Path) -> SourceFile | None:
        """Files are told apart by identity, so threads that read one at once must agree on it."""
        if path not in self._files:
            self._files.setdefault(path, self._read_once(path))
        return self._files[path]

    def _read_once(self, path: Path) -> SourceFile | None:
        if path in self._patches:
            return SourceFile(path, self._patches[path])
        with suppress(OSError):
            if path.stat().st_size > MAX_SOURCE_BYTES:
                self.too_large.add(path)
            elif path.suffix.lower() in SOURCE_SUFFIXES:
                return SourceFile(path, path.read_bytes())
        return None

    def _original(self, printed: str) -> str:
        """A copy's binary is not the original's, and so keeps its path."""
        if self._mirror and _names_a_source(printed) and printed.startswith(f"{self._mirror}/"):
            return printed.removeprefix(str(self._mirror))
        return printed

    def _candidates(self, printed: str) -> list[Path]:
        printed = self._original(printed)
        for start, target in self._mappings:
            if printed.startswith(start):
                printed = str(Path(target, *path_parts(printed[len(start) :])))
                break
        parts = path_parts(printed)
        if len(parts) > 1:
            # A base name in the top folder is no likelier than its namesake further down.
            direct = [Path(printed), *(root / printed for root in self._roots)]
            if found := self._allowed(direct):
                return found[:1]
        namesakes = self.namesakes(parts[-1]) if parts else []
        overlaps = [_shared_ending(parts, path) for path in namesakes]
        return [path for path, n in zip(namesakes, overlaps, strict=True) if n == max(overlaps)]

    def _allowed(self, paths: Iterable[Path]) -> list[Path]:
        allowed: dict[Path, None] = {}
        for path in paths:
            with suppress(OSError, ValueError, RuntimeError):  # a log's path can be anything
                real = Path(self._original(str(path.resolve())))
                is_inside = any(real.is_relative_to(root) for root in self._roots)
                if (is_inside or self._own_log) and real.is_file():
                    allowed[real] = None
        return list(allowed)

    @cached_property
    def _folders_by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for root in self._roots:
            folders = _walk(root)
            for folder, names in islice(folders, MAX_FOLDERS):
                for name in names:
                    by_name[name].append(folder)
            if next(folders, None):
                self.searched_in_part.append(root)
        return by_name


@lru_cache(maxsize=4096)
def _names_a_source(printed: str) -> bool:
    return Path(base_name(printed)).suffix.lower() in SOURCE_SUFFIXES


def _walk(root: Path) -> Iterator[tuple[str, list[str]]]:
    for folder, children, names in os.walk(root):
        children[:] = sorted(c for c in children if c[0] != "." and c not in _NOT_THE_USERS)
        yield folder, names


def _shared_ending(parts: list[str], path: Path) -> int:
    pairs = zip(reversed(parts), reversed(path.parts), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _shortest(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def _in_repository(path: Path) -> str | None:
    top = repository_of(path.parent)
    return path.relative_to(top).as_posix() if top else None


def repository_of(folder: Path) -> Path | None:
    return next((top for top in (folder, *folder.parents) if (top / ".git").exists()), None)
