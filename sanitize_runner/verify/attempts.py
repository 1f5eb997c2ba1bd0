"""A series of patches, tried on a copy, and what that trial shows."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from sanitize_runner import diffs
from sanitize_runner.analysis.analyse import analyse
from sanitize_runner.capture import Capture
from sanitize_runner.collect.trials import Candidate, Trial, Trials
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.patches import Patch
from sanitize_runner.model.report import Report, Results
from sanitize_runner.model.wording import clipped, listed
from sanitize_runner.sources.tree import SourceTree

#: These follow from the patch. Any other gap means that the trial itself was not complete.
_FAILURES = {"failing-exit", "crashed", "context-ended", "stopped-early", "no-kernel", "timeout"}


class Identity(NamedTuple):
    """A finding's id changes with its line's text, which a patch may edit; this does not."""

    kind: str
    file: Path | None
    #: In the unpatched file.
    line: int | None
    buffer: str | None


class Step(NamedTuple):
    mends: Identity
    finding: Finding
    patch: Patch
    #: It was the finding's patch, and not one of its alternatives.
    follows: bool


@dataclass(frozen=True)
class Bench:
    """The first check, and the means to repeat it on a copy."""

    report: Report
    capture: Capture
    tree: SourceTree
    trials: Trials
    judge: Callable[[Results], Report]
    good_exits: Sequence[int]

    def original(self, path: Path) -> bytes:
        source = self.tree.find(str(path))
        return source.content if source else path.read_bytes()

    def run(self, series: Sequence[tuple[tuple[Step, ...], Candidate]]) -> list["Attempt"]:
        trials = self.trials.run([files for _, files in series])
        return [Attempt(self, *each, trial) for each, trial in zip(series, trials, strict=True)]

    @cached_property
    def start(self) -> "Attempt":
        attempt = Attempt(self, (), {}, Trial(self.capture, self.tree))
        attempt.report = self.report
        return attempt


@dataclass(eq=False)
class Attempt:
    bench: Bench = field(repr=False)
    steps: tuple[Step, ...]
    files: Mapping[Path, bytes]
    trial: Trial

    @cached_property
    def report(self) -> Report:
        return self.bench.judge(analyse(self.trial.capture, self.trial.tree))

    def followed_by(self, steps: Sequence[Step]) -> tuple[tuple[Step, ...], Candidate]:
        """Their patches are all against this attempt's files."""
        by_file: dict[Path, list[diffs.Replacement]] = {}
        for patch in (each.patch for each in steps):
            for each in diffs.replacements_in(patch.content):
                path = Path(patch.folder or "", each.file).resolve()
                by_file.setdefault(path, []).append(each)
        edited = {
            path: diffs.replaced(self.files.get(path) or self.bench.original(path), replacements)
            for path, replacements in by_file.items()
        }
        return (*self.steps, *steps), {**self.files, **edited}

    # The findings, before and after

    @cached_property
    def _changes(self) -> dict[Path, diffs.Change]:
        return {path: diffs.Change(self.bench.original(path), b) for path, b in self.files.items()}

    def identity(self, finding: Finding) -> Identity:
        place = finding.location
        file = Path(place.file).resolve() if place and place.file else None
        line = place.line if place else None
        if file and line and file in self._changes:
            line = diffs.line_before(self._changes[file], line)
        return Identity(finding.kind, file, line, finding.buffer.name if finding.buffer else None)

    @cached_property
    def left(self) -> dict[Identity, Finding]:
        return {self.identity(each): each for each in self.report.unfolded}

    @property
    def new(self) -> list[Finding]:
        return [each for key, each in self.left.items() if key not in self.bench.start.left]

    def step_for(self, finding: Finding) -> Patch | None:
        """Of a finding of the first check."""
        key = self.bench.start.identity(finding)
        return next((step.patch for step in self.steps if step.mends == key), None)

    def mends(self, finding: Finding) -> bool:
        return self.bench.start.identity(finding) not in self.left

    def bears_on(self, finding: Finding) -> bool:
        """Any other finding that is gone may just not have come again."""
        own = self.bench.start.identity(finding)
        return finding.after_earlier_fault or any(
            step.mends == own
            or (finding.kernel is not None and finding.kernel == step.finding.kernel)
            or (own.buffer is not None and own.buffer == step.mends.buffer)
            for step in self.steps
        )

    def has_failed_to_mend(self, finding: Finding) -> bool:
        return bool(self.report.checks and self.is_built) and not self.mends(finding)

    @property
    def follows(self) -> bool:
        return all(step.follows for step in self.steps)

    def is_rivalled_by(self, other: "Attempt") -> bool:
        """It has another explanation for one of the findings."""
        causes = {step.mends: step.patch.cause for step in self.steps}
        return any(causes.get(s.mends, s.patch.cause) != s.patch.cause for s in other.steps)

    # The verdict

    @property
    def is_built(self) -> bool:
        builds = self.trial.capture.builds
        return not self.trial.obstacle and bool(builds) and builds[-1].succeeded

    @property
    def is_verified(self) -> bool:
        return self.status == "verified"

    @property
    def status(self) -> Literal["verified", "untested", "rejected"]:
        return "rejected" if self._objection else "untested" if self._doubt else "verified"

    @cached_property
    def _objection(self) -> str | None:
        if self.trial.obstacle:
            return None
        if not self.is_built:
            builds = self.trial.capture.builds
            errors = (d.message for b in builds for d in b.diagnostics if d.severity == "error")
            return f"it does not build: {clipped(next(errors, 'no reason is given'), 120)}"
        if any(step.mends in self.left for step in self.steps):
            return "the fault is still there"
        if self.new:
            return f"it leads to a new finding: {self.new[0].title}"
        if self.left or any(each.reason not in _FAILURES for each in self.report.gaps):
            return None  # whatever else goes wrong may not be this patch's doing
        return self._shortfall

    @cached_property
    def _doubt(self) -> str | None:
        if self.trial.obstacle or not self._shortfall:
            return self.trial.obstacle
        return f"with another finding left, {self._shortfall}" if self.left else self._shortfall

    @cached_property
    def _shortfall(self) -> str | None:
        """What keeps it from being a whole, good run."""
        checks = self.report.checks
        gaps = [each for each in self.report.gaps if each.reason not in _FAILURES]
        if gaps or any(each.reason == "timeout" for each in self.report.gaps):
            message = (gaps or self.report.gaps)[0].message
            return f"the check of the copy was not complete: {message.rstrip('.')}"
        if codes := [run.exit_code for run in checks if run.exit_code not in self.bench.good_exits]:
            return f"the program fails, with exit code {codes[0]}"
        is_whole = checks and not self.report.gaps and all(run.complete for run in checks)
        if not (is_whole or self._is_host_only):
            return "the program does not run to its end"
        if not self.left and self._builds_that_showed_a_finding - {run.build for run in checks}:
            return "the build that showed the fault could not be checked"
        before, after = _kernels(self.bench.capture), _kernels(self.trial.capture)
        if before and after is not None and (missing := sorted(before - after)):
            return f"`{clipped(missing[0], 80)}` is no longer launched"
        return None

    @property
    def _builds_that_showed_a_finding(self) -> set[str | None]:
        first = self.bench.report
        runs = {run for finding in first.unfolded for run in finding.runs}
        return {run.build for run in first.checks if run.id in runs}

    @property
    def _is_host_only(self) -> bool:
        """The program never tried to launch a kernel, so the patch has not taken one away."""
        first = self.bench.report
        has_tried = any(run.launches for run in first.runs)
        has_tried |= any(each.kernel or "Launch" in (each.api or "") for each in first.unfolded)
        return not has_tried and {each.reason for each in self.report.gaps} == {"no-kernel"}

    def patch(self, proofs: Sequence[str] = ()) -> Patch:
        summaries = dict.fromkeys(step.patch.summary for step in self.steps)
        joined = Patch.between(self._changes, " ".join(summaries), self.steps[0].patch.cause)
        problem = self._objection or self._doubt
        checked = [problem] if problem else [*self._checked(), *proofs]
        update = {"status": self.status, "checked": checked}
        return (joined or self.steps[0].patch).model_copy(update=update)

    def _checked(self) -> list[str]:
        checks, faults = self.report.checks, {step.mends for step in self.steps}
        tools = listed(list(dict.fromkeys(run.tool or "" for run in checks)))
        are_known = _kernels(self.bench.capture) and _kernels(self.trial.capture) is not None
        return [
            *(self.trial.proofs or ["builds"]),
            "the fault is gone" if len(faults) == 1 else f"{len(faults)} faults are gone",
            f"{'nothing new' if self.left or self._is_host_only else 'clean'} under {tools}",
            *["the same kernels launch"] * bool(are_known),
            *["it launches no kernel"] * self._is_host_only,
            f"exit code {checks[0].exit_code}",
        ]


def _kernels(capture: Capture) -> set[str] | None:
    """Those of the first pass. None unless the recorder saw every launch."""
    recording = capture.recordings.get(capture.runs[0].id) if capture.runs else None
    return (
        {_without_hashes(k) for k in recording.launch_counts}
        if recording and recording.saw_every_launch
        else None
    )


def _without_hashes(mangled: str) -> str:
    """nvcc names an anonymous namespace after the file's path, which differs in a copy."""
    while found := re.search(r"(\d+)(?=_GLOBAL__N_|_INTERNAL_)", mangled):
        mangled = mangled[: found.start()] + mangled[found.end() + int(found[1]) :]
    return mangled
