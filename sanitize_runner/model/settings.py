"""What a settings file can hold. Each key has a command-line option of the same name."""

from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from sanitize_runner.model.vocabulary import FailOn, Kind, Tool


class _Table(BaseModel):
    model_config = ConfigDict(
        defer_build=True,
        extra="forbid",
        alias_generator=lambda name: name.replace("_", "-"),
        populate_by_name=True,
    )


class Suppression(_Table):
    """Excuses the findings that match all its patterns, which take `*` and `?`."""

    reason: str = Field(pattern=r"\S")
    expires: date | None = None
    id: str | None = None
    kind: Kind | None = None
    function: str | None = None
    file: str | None = None
    api: str | None = None
    error: str | int | None = None
    library: str | None = None

    @property
    def patterns(self) -> dict[str, str]:
        given = self.model_dump(exclude={"reason", "expires"}, exclude_none=True)
        return {field: str(pattern) for field, pattern in given.items()}

    @property
    def terms(self) -> str:
        return " and ".join(f"{field} `{pattern}`" for field, pattern in self.patterns.items())

    @model_validator(mode="after")
    def _is_not_for_everything(self) -> "Suppression":
        if not self.patterns:
            raise ValueError("name an id, kind, function, file, api, error or library to match")
        return self


class Settings(_Table):
    # Triage
    source_root: list[Path] = []
    path_map: dict[str, str] = {}
    keep_noise: bool = False
    # The gate
    baseline: Path | None = None
    fail_on: FailOn | None = None
    suppress: list[Suppression] = []
    redact: bool = False
    # Building
    nvcc: Path | None = None
    nvcc_flag: list[str] = []
    arch: str | None = None
    # Verifying patches
    build: str | None = None
    no_verify: bool = False
    # Running
    sanitizer: Path | None = None
    sanitizer_flag: list[str] = []
    nvidia_suppressions: Path | None = None
    tool: list[Tool | Literal["all"]] = []
    kernel: list[str] = []
    thorough: bool = False
    keep_going: bool = False
    fail_fast: bool = False
    keep_allocator: bool = False
    allow_no_cuda: bool = False
    assume_kernels: bool = False
    no_recorder: bool = False
    compare_builds: bool = False
    expect_exit: list[int] = []
    timeout: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    repeat: int = Field(default=1, ge=1)
    jobs: int = Field(default=1, ge=1)
    log_dir: Path | None = None
    test_name: str | None = None

    @field_validator("build")
    @classmethod
    def _is_a_command(cls, value: str | None) -> str | None:
        if value is not None and (not value.strip() or "\0" in value):
            raise ValueError("name the command that builds the program")
        return value

    @field_validator(
        "source_root", "nvcc_flag", "sanitizer_flag", "tool", "kernel", "expect_exit", mode="before"
    )
    @classmethod
    def _one_is_a_list_of_one(cls, value: object) -> object:
        return [value] if isinstance(value, str | int | Path) else value
