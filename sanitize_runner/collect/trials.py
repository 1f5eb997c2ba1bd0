"""Builds and checks patched scratch copies of the program. What a trial means is not said here."""

import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sanitize_runner.capture import Capture
from sanitize_runner.collect.check import Check, Rerun
from sanitize_runner.collect.copies.inputs import pointed_into
from sanitize_runner.collect.copies.loose_sources import LooseSources
from sanitize_runner.collect.copies.marks import Marks
from sanitize_runner.collect.copies.mirror import Mirror, Obstacle
from sanitize_runner.collect.copies.original import Copy, Original
from sanitize_runner.collect.copies.project import Project
from sanitize_runner.collect.places import real_path, shown
from sanitize_runner.collect.program import Program
from sanitize_runner.collect.progress import Progress
from sanitize_runner.collect.room import keeps_to_itself, runs_that_fit
from sanitize_runner.collect.side_by_side import cores, side_by_side
from sanitize_runner.collect.target import Target
from sanitize_runner.collect.workspace import Workspace
from sanitize_runner.errors import InputError, reason
from sanitize_runner.model.options import CheckOptions, SourceOptions
from sanitize_runner.process.stdin_spool import spool_at
from sanitize_runner.process.stop import Stop
from sanitize_runner.sources.tree import SourceTree

#: The first check died early, so its length says little of a whole run's.
LEAST_SECONDS_FOR_A_PASS = 120.0
_TIMES_THE_FIRST_PASS = 20
_SECONDS_FOR_A_BUILD = 1800
_SIGNS_OF_A_MISSING_INPUT = {"failing-exit", "no-kernel", "no-cuda-call", "crashed"}

Candidate = Mapping[Path, bytes]
_NOTHING = Capture((), (), ())


@dataclass(frozen=True)
class Trial:
    capture: Capture
    #: It finds the original paths, holding the patched bytes.
    tree: SourceTree
    #: A short clause, if the trial shows nothing about the patch.
    obstacle: str | None = None
    #: Short clauses, for a project: that the patched files were compiled, and what ran.
    proofs: tuple[str, ...] = ()


class _Turns(NamedTuple):
    #: Builds need no GPU, so only the runs wait for room on it.
    gpu: threading.Semaphore
    passes_at_once: int


class Trials:
    def __init__(
        self,
        target: Target,
        options: CheckOptions,
        sources: SourceOptions,
        first: Capture,
        scratch: Path,
        stop: Stop,
    ) -> None:
        self._target, self._options, self._sources = target, options, sources
        self._first, self._scratch, self._stop = first, real_path(scratch), stop
        self._stdin = spool_at(first.stdin) if first.stdin else None
        self._loose_sources: LooseSources | None = None
        # A trial makes one build, which would prove nothing of a fault that another build shows.
        can_build = bool(target.sources or options.build)
        self.is_possible = options.verifies and can_build and not options.schedule.compare_builds

    def run(self, candidates: Sequence[Candidate]) -> list[Trial]:
        """Each maps resolved original paths to their patched bytes."""
        jobs = min(self._options.schedule.jobs or cores(), cores())
        room = min(jobs, runs_that_fit(self._first.recordings.values()))
        turns = _Turns(threading.Semaphore(room), max(1, room // len(candidates)))
        trials = [self._prepared(candidate, turns) for candidate in candidates]
        return side_by_side(lambda trial: trial(), trials, jobs)

    def _prepared(self, candidate: Candidate, turns: _Turns) -> Callable[[], Trial]:
        try:
            return partial(self._try, self._original(candidate), candidate, turns)
        except (Obstacle, InputError, OSError) as error:
            return partial(Trial, _NOTHING, self._tree(candidate), self._clause(error))

    def _original(self, candidate: Candidate) -> Original:
        if not self.is_possible:
            raise Obstacle("there is no way to build it")
        flags = self._options.tools.sanitizer_flags
        if self._options.build:
            return Project(self._target, self._options.build, list(candidate), flags)
        if not self._loose_sources:
            check = Check(self._target, self._options, SourceTree(), Progress(), self._stop)
            if not (compiler := check.compiler(self._scratch)):
                raise Obstacle("there is no nvcc")
            compiler = compiler.with_remedies(self._first.remedies)
            self._loose_sources = LooseSources(compiler, self._target.words, flags, self._stop)
        return self._loose_sources

    def _try(self, original: Original, candidate: Candidate, turns: _Turns) -> Trial:
        try:
            logs = Path(tempfile.mkdtemp(prefix="trial-logs-", dir=self._scratch))
            with tempfile.TemporaryDirectory(
                prefix="trial-", dir=self._scratch, ignore_cleanup_errors=True
            ) as folder:
                folders = Workspace(Path(folder), logs, logs_are_temporary=False)
                return self._try_in(folders, original, candidate, turns)
        except (Obstacle, InputError, OSError) as error:
            return Trial(_NOTHING, self._tree(candidate), self._clause(error))

    def _try_in(
        self, folders: Workspace, original: Original, candidate: Candidate, turns: _Turns
    ) -> Trial:
        mirror, marks = Mirror(folders.scratch / "copy"), Marks(candidate)
        tree = self._tree(candidate, mirror)
        copy = original.copy_to(mirror, self._stop)
        if self._stop.reason:
            raise Obstacle
        for path, content in candidate.items():
            copy.write(path, marks.put_on(path, content))
        check = Check(self._target, self._options_in(mirror), tree, Progress(), self._stop)
        rerun = Rerun(mirror.working_folder, copy.variables, self._stdin, self._time_limit)
        with closing(copy.build(tree, self._stop.within(_SECONDS_FOR_A_BUILD))) as program:
            if not program.is_built:
                capture = check.try_out(program, folders, rerun)
                why = self._why_it_never_builds(copy, program, candidate, tree)
                return Trial(capture, tree, why)
            if missing := sorted(set(candidate) - copy.compiled(marks)):
                obstacle = f"the patched {shown(missing[0])} was not compiled"
                return Trial(replace(_NOTHING, builds=program.builds), tree, obstacle)
            jobs = turns.passes_at_once if keeps_to_itself(program.compiler) else 1
            with turns.gpu:
                capture = check.try_out(program, folders, replace(rerun, jobs=jobs))
        try:
            proofs = copy.proofs()
        except Obstacle as obstacle:
            return Trial(capture, tree, self._clause(obstacle))
        if not original.fits and _may_have_lacked_an_input(capture):
            return Trial(
                capture, tree, "its input may be among the files too large or many to copy"
            )
        return Trial(capture, tree, None, proofs)

    def _why_it_never_builds(
        self, copy: Copy, program: Program, candidate: Candidate, tree: SourceTree
    ) -> str | None:
        """Nothing, where the patch is to blame."""
        if program.stop.reason:
            return self._clause(Obstacle("the build did not end in time"))
        errors = (d for build in program.builds for d in build.diagnostics if d.severity == "error")
        places = (each.location for each in errors if each.location and each.location.source)
        if any(real_path(Path(place.file or "")) in candidate for place in places):
            return None
        marks = Marks(candidate)
        for path in candidate:
            copy.write(path, marks.put_on(path, path.read_bytes()))
        with closing(copy.build(tree, program.stop)) as unpatched:
            if unpatched.is_built:
                return None
        return self._clause(Obstacle("a copy does not build, even without the patch"))

    def _clause(self, error: Exception) -> str:
        """Whatever fails after a stop fails because of it."""
        if self._stop.reason:
            is_late = self._stop.reason == "timeout"
            return "the time limit ended the check" if is_late else "the check was interrupted"
        if isinstance(error, OSError):
            return f"a copy could not be made: {reason(error)}"
        return str(error).rstrip(".")

    def _tree(self, candidate: Candidate, mirror: Mirror | None = None) -> SourceTree:
        root = mirror.root if mirror else None
        return SourceTree.of(self._sources, own_log=True).patched(candidate, root)

    def _options_in(self, mirror: Mirror) -> CheckOptions:
        options = self._options
        flags = tuple(pointed_into(mirror, flag) for flag in options.tools.sanitizer_flags)
        return replace(
            options,
            tools=replace(options.tools, sanitizer_flags=flags),
            schedule=replace(options.schedule, thorough=True),
            log_dir=None,
        )

    @property
    def _time_limit(self) -> float:
        longest = max((run.seconds or 0 for run in self._first.runs), default=0)
        return LEAST_SECONDS_FOR_A_PASS + _TIMES_THE_FIRST_PASS * longest


def _may_have_lacked_an_input(capture: Capture) -> bool:
    sites = (site for each in capture.observations for site in each.sites.all())
    has_launched = any(run.launches for run in capture.runs) or any(
        site.message.device_stack for site in sites
    )
    return not has_launched and any(g.reason in _SIGNS_OF_A_MISSING_INPUT for g in capture.gaps)
