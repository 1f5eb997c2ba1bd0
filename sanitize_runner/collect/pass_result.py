"""What one pass gave, and the one place that decides whether it was complete."""

from collections.abc import Mapping
from dataclasses import dataclass

from sanitize_runner.aggregate.aggregator import LogTotals
from sanitize_runner.aggregate.sites import Site, Sites
from sanitize_runner.capture import Observation
from sanitize_runner.collect.plan import Pass
from sanitize_runner.model.coverage import Coverage, Job
from sanitize_runner.model.recording import Recording
from sanitize_runner.model.report import Gap, Run
from sanitize_runner.model.values import FaultingThread
from sanitize_runner.process.supervise import Exit


@dataclass(frozen=True)
class Part:
    """What the log gained during one test, or outside all tests."""

    test: str | None
    sites: Sites
    recording: Recording | None

    def observed_as(self, run: Run) -> Observation:
        return Observation((run,), self.sites, test=self.test, recording=self.recording)


@dataclass(frozen=True)
class PassResult:
    id: str
    plan: Pass
    command: list[str]
    #: Of a suite, that of its first worker, if it had any.
    log: str | None
    #: As a coverage holds them.
    options: Mapping[str, str]
    is_filtered: bool
    sites: Sites
    totals: LogTotals
    ended: Exit
    output_tail: str
    gaps: tuple[Gap, ...]
    used_no_cuda: bool
    #: The site in whose flood we ended the program.
    flooded: Site | None
    recording: Recording | None
    #: How many it checked; None where we cannot tell.
    launches: int | None
    thread: FaultingThread | None = None
    #: It ran beside a first pass that made it worthless.
    is_discarded: bool = False
    #: Of a suite of tests: its sites, test by test, and the processes that ran them.
    parts: tuple[Part, ...] = ()
    workers: tuple["PassResult", ...] = ()

    @property
    def is_complete(self) -> bool:
        return not (self.gaps or self.used_no_cuda or self.is_discarded)

    def observed_as(self, run: Run) -> list[Observation]:
        whole = Observation((run,), self.sites, bool(self.flooded), self.plan.skipped_kernels)
        return [whole, *(part.observed_as(run) for part in self.parts)]

    def as_run(self, job: Job, job_digest: str) -> Run:
        plan, totals = self.plan, self.totals
        coverage = Coverage(
            job=job.model_copy(update={"build": plan.build}),
            tool=plan.tool,
            options=dict(self.options),
            complete=self.is_complete,
        )
        errors = totals.reported_errors
        return Run.covering(
            coverage,
            id=self.id,
            purpose=plan.purpose,
            label=plan.label,
            repeat=plan.repeat,
            filtered=self.is_filtered,
            command=self.command,
            log=self.log,
            exit_code=self.ended.code,
            seconds=self.ended.seconds,
            reported_errors=errors and max(0, errors - totals.listed_launches),
            unprinted_errors=totals.unprinted_errors,
            launches=self.launches,
            output_tail=self.output_tail,
            job=job_digest,
        )
