"""Finds and reads the settings file, and lays the command line over it."""

import difflib
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sanitize_runner.errors import InputError
from sanitize_runner.model.settings import Settings, Suppression
from sanitize_runner.storage.reports import read_text

NAME = "sanitize-runner"
_PATH_KEYS = ("baseline", "nvidia_suppressions", "log_dir")
_PROGRAM_KEYS = ("nvcc", "sanitizer")


def settings_file(folder: Path) -> Path | None:
    """The nearest one, from this folder up to the top of its repository."""
    for here in (folder, *folder.parents):
        own, shared = here / f"{NAME}.toml", here / "pyproject.toml"
        if own.is_file():
            return own
        if shared.is_file() and re.search(r"tool\W+sanitize[-_]runner", read_text(shared)):
            return shared
        if (here / ".git").exists():
            break
    return None


def load_settings(path: Path | None, given: Mapping[str, object]) -> Settings:
    """`given` holds only the options that the user typed; each replaces the file's value."""
    stored = _read(path) if path else Settings()
    return _validated({**stored.model_dump(exclude_unset=True), **given}, "the command line")


def _read(path: Path) -> Settings:
    import tomli

    try:
        table = tomli.loads(read_text(path))
    except tomli.TOMLDecodeError as error:
        hint = " Put a Windows path in single quotes." if "\\" in str(error) else ""
        raise InputError(f"{path} is not valid TOML: {error}.{hint}") from error
    tools = table.get("tool")  # also one of our own keys, but never a table then
    if isinstance(tools, dict) and "sanitize_runner" in tools:
        raise InputError(f"In {path}, write the table's name with a dash: [tool.{NAME}].")
    if path.name == "pyproject.toml" or isinstance(tools, dict):
        table = tools.get(NAME, {}) if isinstance(tools, dict) else {}
    return _anchored(_validated(table, str(path)), path.parent)


def _anchored(settings: Settings, folder: Path) -> Settings:
    """Paths in a file count from that file, wherever the command is run."""
    for key in (*_PATH_KEYS, *_PROGRAM_KEYS):
        path = getattr(settings, key)
        if path and (key in _PATH_KEYS or len(path.parts) > 1):
            setattr(settings, key, _from(folder, path))
    if settings.build and folder.resolve() != Path.cwd():
        settings.build = f"cd {shlex.quote(str(folder.resolve()))} && {settings.build}"
    settings.source_root = [_from(folder, root) for root in settings.source_root]
    settings.path_map = {old: str(folder / new) for old, new in settings.path_map.items()}
    return settings


def _from(folder: Path, path: Path) -> Path:
    return folder / os.path.expanduser(path)  # noqa: PTH111 (leaves an unknown user as it is)


def _validated(table: Any, where: str) -> Settings:
    try:
        return Settings.model_validate(table)
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the news.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        path = first["loc"][: 3 if first["loc"][:1] == ("suppress",) else 1]
        key = str(path[-1]) if path and isinstance(path[-1], str) else ""
        within = f" in suppression {int(path[1]) + 1}" if len(path) > 1 else ""
        if first["type"] == "extra_forbidden":
            fields = (Suppression if within else Settings).model_fields
            known = [name.replace("_", "-") for name in fields]
            nearest = difflib.get_close_matches(key.lower(), known, 1, cutoff=0)[0]
            problem = f"there is no key `{key}`{within}. Did you mean `{nearest}`?"
        elif key == "reason":
            problem = f"`reason` must say why{within}."
        else:
            what = f"`{key.replace('_', '-')}`" if key else "the entry"
            problem = f"{what}{within} is wrong: {first['msg'].removeprefix('Value error, ')}."
        raise InputError(f"In {where}, {problem}") from error
