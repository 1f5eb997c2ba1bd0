"""What one pass or log checked, how strictly and how far. Part of the JSON contract."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from pydantic import ConfigDict

from sanitize_runner.model.base import Model, Open
from sanitize_runner.model.vocabulary import Tool


class Job(Model):
    """One program with one set of arguments, or one saved log. Null where it was not stored."""

    model_config = ConfigDict(frozen=True)

    program: str | None = None
    #: Digests, since arguments may be secret. `place` is of the folders and the compiler's flags.
    arguments: str | None = None
    place: str | None = None
    build: str | None = None
    test: str | None = None
    rank: int | None = None

    @property
    def is_log(self) -> bool:
        return self.arguments == ""

    @property
    def name(self) -> str:
        return " ".join(filter(None, [self.program, self.arguments, self.place]))


class Coverage(Model):
    """`options` holds all that bears on what the tool can find."""

    model_config = ConfigDict(frozen=True)

    job: Job
    tool: Open[Tool] | None = None
    options: dict[str, str] = {}
    complete: bool = False


def digest(words: Iterable[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join(words))).hexdigest()[:8]


def log_jobs(logs: Sequence[PurePath], folders: Sequence[PurePath] = ()) -> list[Job]:
    """A log's name is its path below the folder that holds all that was named with it."""
    paths = [os.path.abspath(log).removesuffix(".gz") for log in logs]  # noqa: PTH100 (no links)
    homes = [*map(os.path.abspath, folders), *map(os.path.dirname, paths)]
    top = os.path.commonpath(homes)
    return [
        Job(program=os.path.relpath(path, top), arguments="", place=digest([os.path.relpath(path)]))
        for path in paths
    ]
