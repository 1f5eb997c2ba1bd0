"""Opens what users have stored, with an error that names the cause where it cannot."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import webencodings
from pydantic import BaseModel, ValidationError

from sanitize_runner.errors import InputError, reason
from sanitize_runner.folders import visible_files
from sanitize_runner.model.report import SCHEMA_VERSION, Report

# Fields have defaults so that new ones can be added; a report that lost these would read as clean.
_NEVER_ABSENT = ("verdict", "gate", "runs", "findings", "gaps")

Stored = TypeVar("Stored", bound=BaseModel)


class NewerFormatError(InputError):
    """The file is sound, but a later release wrote it."""


def read_text(path: Path) -> str:
    """PowerShell's `>` writes UTF-16, and Notepad adds a byte order mark."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {reason(error)}.") from error
    return webencodings.decode(data, "utf-8")[0]


def reports_in(paths: Iterable[Path]) -> list[Path]:
    """The paths with folders opened up. One with no report is an error: its jobs wrote none."""
    files = []
    for path in paths:
        found = [path]
        if path.is_dir():
            found = sorted(each for each in visible_files(path) if each.suffix == ".json")
        if not found:
            raise InputError(f"There is no .json file in {path}.")
        files += found
    return files


def load_report(path: Path) -> Report:
    from sanitize_runner.storage.release_1 import upgraded  # slow to import

    return upgraded(from_json(read_text(path), Report, str(path), required=_NEVER_ABSENT))


def from_json(text: str, model: type[Stored], where: str, required: tuple[str, ...] = ()) -> Stored:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not JSON, or is cut short: {error}.") from error
    version = data.get("schema_version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise NewerFormatError(
            f"{where} has format version {version}, and this sanitize-runner reads up to "
            f"{SCHEMA_VERSION}. Upgrade sanitize-runner."
        )
    for key in ("schema_version", *required):
        if version is None or key not in data:
            raise InputError(f"{where} was not written by sanitize-runner: it has no `{key}`.")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise InputError(f"{where} is damaged at `{field}`: {first['msg']}.") from error
