"""The report, from which every format is rendered. Part of the JSON contract (docs/json.md)."""

from collections.abc import Iterable
from datetime import datetime, timezone
from os import urandom
from typing import Any, Final, Literal

from pydantic import AwareDatetime, ConfigDict, Field

from sanitize_runner.model.base import Model, Open
from sanitize_runner.model.coverage import Coverage
from sanitize_runner.model.findings import Finding, GoneFinding, SetAside
from sanitize_runner.model.location import Location
from sanitize_runner.model.vocabulary import FailOn, GapReason, Gate, Severity, Tool, Verdict
from sanitize_runner.version import __version__

SCHEMA_VERSION: Final = 1
EXIT_CODES: dict[Gate, int] = {"pass": 0, "fail": 1, "incomplete": 3}
#: Only release 1 made passes for "allocation-sites".
Purpose = Literal[
    "log",
    "check",
    "bounds",
    "hidden-faults",
    "allocation-sites",
    "confirm-lines",
    "host-crash",
    "tests",
]
#: A follow-up pass proves nothing, and what it leaves unchecked is no gap.
CHECKING: tuple[Purpose, ...] = ("log", "check", "bounds")


def new_id() -> str:
    return urandom(6).hex()


class Gap(Model):
    """A reason why the check was not complete. `detail` quotes the log or the program."""

    reason: Open[GapReason]
    message: str
    remedy: str
    detail: str | None = None
    run: str | None = None
    #: The kernel that had not finished when the program was ended.
    kernel: str | None = None
    launched_at: Location | None = None


class Run(Model):
    """One pass under a tool, or one saved log. `job` is a digest of program and arguments."""

    id: str = Field(default_factory=new_id)
    report: str | None = None
    purpose: Open[Purpose]
    label: str
    tool: Open[Tool] | None = None
    build: str | None = None
    repeat: int | None = None
    leak_check: bool = False
    filtered: bool = False
    command: list[str] = []
    log: str | None = None
    exit_code: int | None = None
    seconds: float | None = None
    complete: bool = False
    reported_errors: int | None = None
    unprinted_errors: int = 0
    launches: int | None = None
    output_tail: str = ""
    job: str | None = None
    rank: int | None = None
    test: str | None = None
    coverage: Coverage | None = None

    @classmethod
    def covering(cls, coverage: Coverage, **facts: Any) -> "Run":
        """A run whose plain fields repeat its coverage."""
        job = coverage.job
        return cls(
            coverage=coverage,
            tool=coverage.tool,
            complete=coverage.complete,
            leak_check=coverage.options.get("leak-check") == "full",
            build=job.build,
            rank=job.rank,
            test=job.test,
            **facts,
        )


class CompilerDiagnostic(Model):
    """An error or a warning from nvcc, the host compiler or the linker."""

    severity: Open[Severity]
    message: str
    location: Location | None = None
    hint: str | None = None


class Build(Model):
    """One compilation of the sources."""

    name: str
    command: list[str]
    succeeded: bool
    seconds: float
    diagnostics: list[CompilerDiagnostic] = []


class Environment(Model):
    """What the program ran on. `variables` holds only those that bear on CUDA."""

    gpus: list[str] = []
    driver: str | None = None
    toolkit: str | None = None
    sanitizer: str | None = None
    variables: dict[str, str] = {}


class Results(Model):
    """All of a report but its verdict: what analysis or saved reports give, still unjudged."""

    model_config = ConfigDict(frozen=True)

    schema_version: Literal[1] = SCHEMA_VERSION
    tool_version: str = __version__
    id: str = Field(default_factory=new_id)
    created: AwareDatetime = Field(
        default_factory=lambda: datetime.now(timezone.utc).replace(microsecond=0)
    )
    fail_on: Open[FailOn] = "warning"
    not_applicable: bool = False
    redacted: bool = False
    command: list[str] = []
    reported_errors: int | None = None
    findings: list[Finding] = []
    set_aside: list[SetAside] = []
    gone: list[GoneFinding] = []
    gaps: list[Gap] = []
    notes: list[str] = []
    stale_suppressions: list[str] = []
    runs: list[Run] = []
    builds: list[Build] = []
    environment: Environment = Field(default_factory=Environment)
    merged_from: list[str] = []
    tools_left: list[Open[Tool]] = []
    pools_left_on: list[str] = []

    @property
    def checks(self) -> list[Run]:
        """Those with a coverage."""
        return [run for run in self.runs if run.purpose in CHECKING and run.coverage]

    @property
    def unfolded(self) -> list[Finding]:
        """The findings, with each member of one as a finding of its own."""
        leads = (f.model_copy(update={"members": []}) if f.members else f for f in self.findings)
        return [*leads, *(member for each in self.findings for member in each.members)]

    @property
    def coverages(self) -> list[Coverage]:
        return [run.coverage for run in self.checks if run.coverage]


class Report(Results):
    """The result of one `run` or `parse`, or of several merged."""

    model_config = ConfigDict(frozen=False)

    verdict: Open[Verdict] = "inconclusive"
    gate: Open[Gate] = "incomplete"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.gate, EXIT_CODES["incomplete"])

    def fails_gate(self, finding: Finding) -> bool:
        """Whether this finding, by itself, makes the gate fail."""
        return fails(finding, self.fail_on)


def fails(finding: Finding, fail_on: FailOn) -> bool:
    if finding.status == "known" or fail_on == "never":
        return False
    return finding.severity != "warning" or fail_on != "error"


def errors_reported_by(runs: Iterable[Run]) -> int | None:
    """Follow-up passes meet the same errors again, so they do not count."""
    firsts = (run for run in runs if run.purpose in ("log", "check"))
    totals = [run.reported_errors for run in firsts if run.reported_errors is not None]
    return sum(totals) if totals else None
