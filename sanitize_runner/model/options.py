"""The flat, public settings, split into the small frozen groups that the stages take."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sanitize_runner.model.settings import Settings, Suppression
from sanitize_runner.model.vocabulary import FailOn


@dataclass(frozen=True)
class SourceOptions:
    roots: tuple[Path, ...]
    path_map: Mapping[str, str]

    @classmethod
    def of(cls, settings: Settings) -> "SourceOptions":
        return cls(tuple(settings.source_root), dict(settings.path_map))


@dataclass(frozen=True)
class GateOptions:
    baseline: Path | None = None
    fail_on: FailOn | None = None
    suppressions: tuple[Suppression, ...] = ()
    keep_noise: bool = False
    redact: bool = False

    @classmethod
    def of(cls, settings: Settings) -> "GateOptions":
        return cls(
            baseline=settings.baseline,
            fail_on=settings.fail_on,
            suppressions=tuple(settings.suppress),
            keep_noise=settings.keep_noise,
            redact=settings.redact,
        )

    @property
    def may_excuse_a_fault(self) -> bool:
        return bool(self.baseline or self.suppressions or self.fail_on == "never")


@dataclass(frozen=True)
class ToolOptions:
    """Which nvcc and which sanitizer, and what the user passes on to each."""

    nvcc: Path | None
    nvcc_flags: tuple[str, ...]
    sanitizer: Path | None
    sanitizer_flags: tuple[str, ...]

    @classmethod
    def of(cls, settings: Settings) -> "ToolOptions":
        architecture = [f"-arch={settings.arch}"] if settings.arch else []
        flags = [*settings.sanitizer_flag, *(f"--kernel-name=kns={n}" for n in settings.kernel)]
        if settings.nvidia_suppressions:
            flags.append(f"--suppressions={settings.nvidia_suppressions}")
        return cls(
            nvcc=settings.nvcc,
            nvcc_flags=(*architecture, *settings.nvcc_flag),
            sanitizer=settings.sanitizer,
            sanitizer_flags=tuple(flags),
        )


@dataclass(frozen=True)
class ScheduleOptions:
    """Which passes to make."""

    tools: tuple[str, ...]
    thorough: bool
    keep_going: bool
    fails_on_warnings: bool
    fail_fast: bool
    compare_builds: bool
    needs_a_kernel: bool
    repeat: int
    #: How many passes or trials may run side by side. None leaves that to us.
    jobs: int | None

    @classmethod
    def of(cls, settings: Settings) -> "ScheduleOptions":
        return cls(
            tools=tuple(settings.tool),
            thorough=settings.thorough,
            # A fault that may be excused must not be able to hide one that is not.
            keep_going=settings.keep_going or GateOptions.of(settings).may_excuse_a_fault,
            fails_on_warnings=settings.fail_on in (None, "warning"),
            fail_fast=settings.fail_fast,
            compare_builds=settings.compare_builds,
            needs_a_kernel=not (settings.assume_kernels or settings.allow_no_cuda),
            repeat=settings.repeat,
            jobs=settings.jobs if "jobs" in settings.model_fields_set else None,
        )


@dataclass(frozen=True)
class ProgramOptions:
    """What a good run of the program is like."""

    expected_exits: tuple[int, ...] = (0,)
    allow_no_cuda: bool = False
    keep_allocator: bool = False
    test_name: str | None = None

    @classmethod
    def of(cls, settings: Settings) -> "ProgramOptions":
        return cls(
            expected_exits=tuple(settings.expect_exit) or (0,),
            allow_no_cuda=settings.allow_no_cuda,
            keep_allocator=settings.keep_allocator,
            test_name=settings.test_name,
        )


@dataclass(frozen=True)
class CheckOptions:
    tools: ToolOptions
    schedule: ScheduleOptions
    program: ProgramOptions
    log_dir: Path | None
    records: bool
    keeps_values: bool
    #: The shell command that builds a copy of a command's project.
    build: str | None
    verifies: bool

    @classmethod
    def of(cls, settings: Settings) -> "CheckOptions":
        return cls(
            tools=ToolOptions.of(settings),
            schedule=ScheduleOptions.of(settings),
            program=ProgramOptions.of(settings),
            log_dir=settings.log_dir,
            records=not settings.no_recorder,
            keeps_values=not settings.redact,
            build=settings.build,
            verifies=not settings.no_verify,
        )
