"""Tells the user's logs and sources from an earlier output of ours, which may be replaced."""

import re
from pathlib import Path

from sanitize_runner.logs.files import read_log
from sanitize_runner.model.records import Complaint, Event, Invocation, Record, Traceback
from sanitize_runner.sources.tree import SOURCE_SUFFIXES

# Our outputs quote records, so they would read as logs too. But a log starts with whatever its
# program printed, so a heading or a bracket alone is not enough.
_OURS = re.compile(
    rb'\{\s*"schema_version":\s*\d+,\s*"(?:tool_version|time)"|\{\s*"\$schema"'
    rb'|\[\s*(?:\]\s*\Z|\{\s*"description")|## .*\n- Triaged by: '
    rb"|(?i:<!doctype html>)|<\?xml[^>]*>\s*<testsuites",
    re.DOTALL,
)
#: More than a Markdown report holds.
_HEAD = 1 << 20


def what_would_be_lost(path: Path) -> str | None:
    """`parse --json *.log` takes the first log for the output's name."""
    if not path.is_file():
        return None
    suffixes = {each.suffix.lower() for each in (path, path.resolve())}
    if suffixes & SOURCE_SUFFIXES:
        return "a source file"
    with path.open("rb") as file:
        if _OURS.match(file.read(_HEAD)):
            return None
    events = (event for batch in read_log(path) for event in batch.events)
    return "a log" if ".log" in suffixes or any(map(_is_from_a_run, events)) else None


def what_a_patch_would_replace(path: Path) -> str | None:
    """`--patch FILE` reads like an order to patch that file, and a source can have any name."""
    if (loss := what_would_be_lost(path)) or not path.is_file():
        return loss
    with path.open("rb") as file:
        return None if file.read(6) in (b"", b"--- a/") else "a file that is not a patch"


def _is_from_a_run(event: Event) -> bool:
    if isinstance(event, Record):
        return event.message.kind not in ("notice", "unknown")
    if isinstance(event, Complaint):
        return event.tells_of_a_fault
    return not isinstance(event, Invocation | Traceback)
