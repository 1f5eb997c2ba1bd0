"""Decides which folders make up the project of a command."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from sanitize_runner.collect.copies.inputs import named_path, paths_in
from sanitize_runner.collect.copies.listing import Limits, Listing, is_an_environment, listing
from sanitize_runner.collect.copies.mirror import Obstacle
from sanitize_runner.collect.places import holds_more_than_a_project, real_path, shown
from sanitize_runner.collect.target import Target
from sanitize_runner.sources.tree import repository_of

PROJECT_LIMITS = Limits(files=50_000, megabytes=2048)
CMAKE_CACHE = "CMakeCache.txt"

_BUILD_FILES = (
    *("CMakeLists.txt", CMAKE_CACHE, "Makefile", "makefile", "GNUmakefile", "build.ninja"),
    *("meson.build", "setup.py", "pyproject.toml"),
)
_SOURCE_FOLDER = re.compile(rb"^CMAKE_HOME_DIRECTORY:INTERNAL=(.+)$", re.MULTILINE)


def extent_of(target: Target, build: str, patched: Sequence[Path]) -> tuple[list[Path], Listing]:
    """The top folders and all below them: the widest choice that fits the limits."""
    for path in patched:
        if holds_more_than_a_project(path.parent):
            raise Obstacle(f"{shown(path)} lies in {path.parent}, which is no project's own folder")
    known = [*(path.parent for path in patched), Path.cwd(), *_named_folders(target, build)]
    known += [source for folder in known for source in _cmake_sources(folder)]
    ranges = [_tops_above(folder) for folder in known if not holds_more_than_a_project(folder)]
    choices = dict.fromkeys(_outermost(tops) for tops in zip(*ranges, strict=True))
    for tops in choices:
        if (found := listing(tops, PROJECT_LIMITS, _is_left_out)).is_whole:
            return list(tops), found
    names = " and ".join(map(str, list(choices)[-1]))
    raise Obstacle(f"the project in {names} has over {PROJECT_LIMITS}, too much to copy")


def is_the_users(target: Target) -> bool:
    """Whether the build may make the command's program, as it does not an interpreter."""
    program = Path(target.words[0]).absolute()
    is_installed = shutil.which(program.name) == str(program) or any(
        map(is_an_environment, program.parents)
    )
    return target.is_plain_cuda or not (is_installed or program.parts[1] in ("usr", "bin", "opt"))


def _named_folders(target: Target, build: str) -> Iterator[Path]:
    if is_the_users(target):
        yield real_path(Path(target.words[0])).parent
    for word in (build, *target.words[1:]):
        for _, text in paths_in(word):
            if _has_a_build_file(path := named_path(text)):
                yield path


def _cmake_sources(folder: Path) -> Iterator[Path]:
    """A build tree may lie anywhere."""
    for cache in (each / CMAKE_CACHE for each in (folder, *folder.parents)):
        if os.access(cache, os.R_OK) and (found := _SOURCE_FOLDER.search(cache.read_bytes())):
            yield real_path(Path(os.fsdecode(found[1])))


def _tops_above(folder: Path) -> tuple[Path, Path, Path]:
    """Its repository, and the outermost and the nearest folder in that with a build file."""
    above = [each for each in (folder, *folder.parents) if not holds_more_than_a_project(each)]
    repository = repository_of(folder)
    if repository in above:
        above = above[: above.index(repository) + 1]
    built = [each for each in above if _has_a_build_file(each)] or [folder]
    return above[-1] if repository in above else built[-1], built[-1], built[0]


def _outermost(folders: tuple[Path, ...]) -> tuple[Path, ...]:
    return tuple(sorted({each for each in folders if set(each.parents).isdisjoint(folders)}))


def _has_a_build_file(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in _BUILD_FILES)  # noqa: PTH113 (never raises)


def _is_left_out(folder: Path) -> bool:
    return folder.name == ".git" or is_an_environment(folder)
