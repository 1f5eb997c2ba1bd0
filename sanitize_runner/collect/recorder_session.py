"""Has the recorder take part in a pass, and reads what bears on that pass's sites."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sanitize_runner.aggregate.sites import Sites
from sanitize_runner.debuginfo import describe_arguments
from sanitize_runner.errors import InputError
from sanitize_runner.model.recording import Inlining, Launch, NamedArguments, Recording
from sanitize_runner.recorder import library, queries, reader
from sanitize_runner.recorder.library import Unavailable
from sanitize_runner.recorder.python_notes import PythonNotes
from sanitize_runner.sources import symbols
from sanitize_runner.sources.tree import SourceTree
from sanitize_runner.toolchain.gpu import has_driver_library

#: Each costs a look into the program's DWARF.
_MAX_NAMED_LAUNCHES = 20
_NO_ROOM_FOR_TLS = r": error while loading shared libraries: .* in static TLS block\s*"


class RecorderSession:
    """No failure of the recorder's stops a check. The first becomes a note."""

    def __init__(self, scratch: Path, tree: SourceTree) -> None:
        self._scratch, self._tree = scratch, tree
        self._failure: str | None = None
        built = library.build()
        self._library = built if isinstance(built, Path) else None
        if isinstance(built, Unavailable):
            self._give_up(built.reason)

    @property
    def is_available(self) -> bool:
        return self._library is not None

    @property
    def notes(self) -> tuple[str, ...]:
        return (
            (f"Buffers and launches were not recorded: {self._failure}.",) if self._failure else ()
        )

    def start(self, run: str, log: Path) -> dict[str, str]:
        """The variables that have the pass load the recorder."""
        if not self._library:
            return {}
        variables = library.prepare(self._library, self._folder(run), log, os.environ)
        if isinstance(variables, Unavailable):
            self._give_up(variables.reason)
            return {}
        return variables

    def finish(self, run: str, sites: Sites, *, was_cut_short: bool) -> Recording | None:
        if not (folder := self._folder(run)).exists():
            return None
        try:
            if not sites.all() and not was_cut_short:
                return reader.read_counts(folder)
            return self._read_in_detail(folder, sites)
        except InputError as error:
            self._give_up(str(error).rstrip("."))
            return None
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def peek(self, run: str, sites: Sites) -> Recording | None:
        """Of a pass that goes on. None where we catch its program in the middle of a write."""
        with suppress(InputError):
            return self._read_in_detail(self._folder(run), sites)
        return None

    def has_kept_from_starting(self, program: str, output: str) -> bool:
        """If so, none of the program has run, and we stay out of further passes."""
        if not (self._library and re.fullmatch(re.escape(program) + _NO_ROOM_FOR_TLS, output)):
            return False
        self._library = None
        self._give_up("the program needs more thread-local memory than the loader then leaves it")
        return True

    def _folder(self, run: str) -> Path:
        return self._scratch / f"recording-{run}"

    def _give_up(self, reason: str) -> None:
        self._failure = self._failure or reason

    def _read_in_detail(self, folder: Path, sites: Sites) -> Recording:
        messages = [site.message for site in sites.all()]
        recording = reader.read_recording(
            folder,
            moments={each.launch_moment for each in messages if each.launch_moment},
            kernels={
                each.device_stack[-1].function or "" for each in messages if each.device_stack
            },
            addresses={r.lowest for site in sites.all() for r in site.evidence.reaches.values()},
        )
        if not recording.processes:
            if any(each.device_stack for each in messages) and has_driver_library():
                self._give_up("the program's CUDA processes did not load the recorder")
            return recording
        inlined = symbols.inlined(frame for each in messages for frame in each.host_stack)
        notes = [PythonNotes(folder, each.pid) for each in recording.processes]
        return replace(
            recording,
            processes=tuple(map(PythonNotes.added_to, notes, recording.processes)),
            arguments=tuple(self._named_arguments(recording, sites, notes)),
            inlinings=tuple(Inlining(*pair) for pair in inlined.items()),
        )

    def _named_arguments(
        self, recording: Recording, sites: Sites, notes: list[PythonNotes]
    ) -> Iterator[NamedArguments]:
        launches: dict[Launch, str | None] = {}
        for site in sites.all():
            if group := queries.launches_behind(recording, site.message):
                kernel = site.message.device_stack[-1:]
                launches.setdefault(group.first, kernel[0].file if kernel else None)
        for launch, file in list(launches.items())[:_MAX_NAMED_LAUNCHES]:
            if launch.kernel and (noted := notes[launch.process].arguments_of(launch)):
                yield NamedArguments(launch.moment, launch.kernel, noted)
            elif launch.kernel and launch.arguments:
                binary = Path(launch.module) if launch.module else None
                source = self._tree.find(file)
                values = describe_arguments(
                    binary, launch.kernel, launch.arguments, self._tree, source
                )
                yield NamedArguments(launch.moment, launch.kernel, values)
