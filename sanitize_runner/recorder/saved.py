"""A Recording as one JSON file. Each frame and each stack is in it once, and named by number."""

import json
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from sanitize_runner.errors import InputError, reason
from sanitize_runner.model.recording import Recording

VERSION = 1
MAX_BYTES = 32 << 20
#: A stack counts each time that it is named, so a small file can stand for any number.
MAX_FRAMES = 2_000_000


def save(recording: Recording, path: Path) -> None:
    frames: dict[tuple[object, ...], int] = {}
    stacks: dict[tuple[int, ...], int] = {}

    def number(stack: list[list[object]]) -> int:
        numbers = tuple(frames.setdefault(tuple(frame), len(frames)) for frame in stack)
        return stacks.setdefault(numbers, len(stacks))

    body = _with_stacks(_adapter().dump_python(recording, mode="json"), number)
    document = {"version": VERSION, "recording": body, "stacks": [*stacks], "frames": [*frames]}
    try:
        path.unlink(missing_ok=True)  # an older file would keep its mode
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with os.fdopen(descriptor, "w") as file:
            json.dump(document, file, separators=(",", ":"))
    except OSError as error:
        raise InputError(f"{path} cannot be written: {reason(error)}.") from error


def load(path: Path) -> Recording:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a recording.")
        document = json.loads(path.read_bytes())
        if document["version"] != VERSION:
            raise InputError(f"{path} is from another version of sanitize-runner.")
        return _adapter().validate_python(_unpacked(document, path))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {reason(error)}.") from error
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a recording, or is cut short.") from error


def _unpacked(document: dict[str, Any], path: Path) -> object:
    stacks = [[document["frames"][frame] for frame in stack] for stack in document["stacks"]]
    room = MAX_FRAMES

    def stack(number: int) -> list[object]:
        nonlocal room
        if (room := room - len(stacks[number])) < 0:
            raise InputError(f"{path} is over the limit of {MAX_FRAMES:,} frames for a recording.")
        return stacks[number]

    return _with_stacks(document["recording"], stack)


@cache
def _adapter() -> TypeAdapter[Recording]:
    return TypeAdapter(Recording)


def _with_stacks(value: object, convert: Callable[[Any], object]) -> object:
    if isinstance(value, list):
        return [_with_stacks(item, convert) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {key: item for key, item in value.items() if key != "launch_counts"}  # of any names
    return value | {
        key: convert(item) if key.endswith("stack") else _with_stacks(item, convert)
        for key, item in fields.items()
    }
