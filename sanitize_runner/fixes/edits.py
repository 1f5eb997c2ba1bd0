"""Edits on spans of the source, and what they make of each file's own bytes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from sanitize_runner.diffs import Change, lines_of
from sanitize_runner.sources.forms import Span
from sanitize_runner.sources.source_file import SourceFile


class Edit(NamedTuple):
    span: Span
    text: str

    @classmethod
    def before(cls, span: Span, text: str) -> "Edit":
        return cls(span._replace(end=span.start), text)

    @classmethod
    def after(cls, span: Span, text: str) -> "Edit":
        return cls(span._replace(start=span.end), text)

    @classmethod
    def exchange(cls, first: Span, second: Span) -> list["Edit"]:
        return [cls(first, second.text), cls(second, first.text)]


@dataclass(frozen=True)
class Fix:
    #: An order. Fixes of one manner begin with one verb, such as "Skip".
    summary: str
    #: None stands for an edit that could not be placed, which spoils the whole fix.
    edits: Sequence[Edit | None]
    #: False where the edit decides something that the explanation leaves open.
    follows: bool = True

    def provided(self, condition: bool) -> "Fix":
        """A choice, unless the condition holds."""
        return replace(self, follows=self.follows and condition)


def changes_by(edits: Iterable[Edit]) -> dict[Path, Change]:
    """Nothing, if the edits overlap or a file cannot be patched line by line."""
    ordered = sorted(dict.fromkeys(edits), key=lambda each: each.span[1:])
    changes = {}
    for source in dict.fromkeys(each.span.source for each in ordered):
        after = _edited(source, [each for each in ordered if each.span.source is source])
        if after is None:
            return {}
        changes[source.path] = Change(source.content, after)
    return changes


def _edited(source: SourceFile, edits: list[Edit]) -> bytes | None:
    content, lines = source.content, lines_of(source.content)
    if b"\0" in content or len(lines) != len(source.lines):  # UTF-16, or bare carriage returns
        return None
    parts, done = [], 0
    for span, text in edits:
        start, end = (_byte_at(source, lines, offset) for offset in (span.start, span.end))
        if start < done:
            return None
        ending = "\r\n" if lines[min(span.line, len(lines)) - 1].endswith(b"\r\n") else "\n"
        parts += [content[done:start], text.replace("\n", ending).encode()]
        done = end
    return b"".join([*parts, content[done:]])


def _byte_at(source: SourceFile, lines: list[bytes], offset: int) -> int:
    """Decoding keeps the ASCII characters, whatever it makes of the rest, so those are counted."""
    line = source.line_at(offset)
    if line > len(lines):
        return len(source.content)
    raw, before = lines[line - 1], source.text[source.span(line)[0] : offset]
    places = [found.start() for found in re.finditer(rb"[\0-\x7f]", raw)] + [len(raw)]
    return sum(map(len, lines[: line - 1])) + places[sum(map(str.isascii, before))]
