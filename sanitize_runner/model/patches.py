"""A fix as a diff. Part of the JSON contract (docs/json.md)."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from sanitize_runner import diffs
from sanitize_runner.model.base import Model, Open
from sanitize_runner.model.vocabulary import Cause


class Patch(Model):
    """A unified diff for `patch -p1`. The findings that it mends all hold the same one."""

    diff: str
    #: Only an alternative can be `rejected`.
    status: Open[Literal["verified", "untested", "rejected"]] = "untested"
    #: What the edit does, as an order: "Exchange `rows` and `cols`."
    summary: str
    #: Of the explanation that it follows from.
    cause: Open[Cause]
    #: What a trial of it showed, one short clause each: "builds", "exit code 0".
    checked: list[str] = []
    #: Where to apply it, if its files lie outside the current folder.
    folder: str | None = None
    #: The diff's own bytes, where they are not UTF-8.
    diff_base64: str | None = None

    @classmethod
    def of(cls, content: bytes, **facts: Any) -> "Patch":
        diff = content.decode(errors="replace")
        exact = None if diff.encode() == content else b64encode(content).decode()
        return cls(diff=diff, diff_base64=exact, **facts)

    @classmethod
    def between(
        cls, changes: Mapping[Path, diffs.Change], summary: str, cause: Cause
    ) -> "Patch | None":
        """None where nothing has changed."""
        folder = diffs.folder_for(changes)
        content = diffs.unified(changes, folder)
        elsewhere = None if folder == Path.cwd() else str(folder)
        return cls.of(content, summary=summary, cause=cause, folder=elsewhere) if content else None

    @property
    def content(self) -> bytes:
        return b64decode(self.diff_base64) if self.diff_base64 else self.diff.encode()
