"""All the passes of one check, and what they give to its Capture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sanitize_runner.capture import Capture
from sanitize_runner.collect.pass_result import PassResult
from sanitize_runner.logs.files import recording_of
from sanitize_runner.model.coverage import Coverage, Job
from sanitize_runner.model.recording import Recording
from sanitize_runner.model.report import CHECKING, Gap, Run
from sanitize_runner.recorder import saved
from sanitize_runner.sources import symbols
from sanitize_runner.sources.tree import SourceTree


@dataclass(frozen=True)
class Passes:
    results: Sequence[PassResult] = ()
    #: What stands in the way of the whole check rather than of one pass.
    gaps: Sequence[Gap] = ()
    host_check: Run | None = None

    @property
    def checks(self) -> list[PassResult]:
        return [each for each in self._counted if each.plan.purpose == "check"]

    @property
    def _counted(self) -> list[PassResult]:
        return [each for each in self.results if not each.is_discarded]

    def save_recordings(self, *, with_values: bool) -> None:
        """Each beside its log."""
        for result in (each for one in self.results for each in one.workers or [one]):
            if result.log and (recording := self._recording(result)):
                kept = recording if with_values else recording.redacted()
                saved.save(kept, recording_of(Path(result.log)))

    def captured(self, job: Job, digest: str, tree: SourceTree) -> Capture:
        results = [*self.results, *(each for one in self.results for each in one.workers)]
        runs = {each.id: each.as_run(job, digest) for each in results}
        if not runs:
            idle = Run.covering(Coverage(job=job), purpose="check", label="nothing ran", job=digest)
            runs[idle.id] = idle
        seen = tuple(each for one in self._counted for each in one.observed_as(runs[one.id]))
        due = (each for each in self._counted if each.plan.purpose in CHECKING)
        return Capture(
            observations=seen,
            runs=(*runs.values(), *filter(None, [self.host_check])),
            gaps=(
                *(each.model_copy(update={"run": next(iter(runs))}) for each in self.gaps),
                *(each for check in due for each in check.gaps),
            ),
            symbols=symbols.resolve((f for each in seen for f in each.sites.frames()), tree),
            recordings={
                each.id: recording for each in self._counted if (recording := self._recording(each))
            },
            used_no_cuda=bool(self.checks) and all(each.used_no_cuda for each in self.checks),
        )

    def _recording(self, result: PassResult) -> Recording | None:
        """With the values that a later pass read from a core dump. None if it saw no CUDA."""
        if not result.recording or not result.recording.processes:
            return None
        thread = next((each.thread for each in self.results if each.thread), None)
        return replace(result.recording, thread=thread)
