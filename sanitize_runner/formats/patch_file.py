"""All verified patches as one diff. Each was made against the unpatched files."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from sanitize_runner import diffs
from sanitize_runner.model.patches import Patch
from sanitize_runner.model.report import Report

_CONTEXT_LINE = re.compile(rb"^ (.*\n(?:\\ No newline.*\n)?)", re.MULTILINE)


class PatchFile(NamedTuple):
    content: bytes
    #: Where to apply it, if not in the current folder.
    folder: str | None
    held: list[Patch]
    #: Those that disagree with an earlier one about some line.
    left_out: list[Patch]


class _Edit(NamedTuple):
    line: int
    removed: int
    added: tuple[bytes, ...]

    def meets(self, other: "_Edit") -> bool:
        first, second = sorted([self, other])
        return first != second and second.line < first.line + max(1, first.removed)


@dataclass
class _File:
    """As much of a file as patches show: a saved report may come without its sources."""

    lines: dict[int, bytes] = field(default_factory=dict)
    edits: set[_Edit] = field(default_factory=set)

    def clashes_with(self, other: "_File") -> bool:
        differs = any(self.lines.get(n, text) != text for n, text in other.lines.items())
        return differs or any(ours.meets(theirs) for ours in self.edits for theirs in other.edits)


def of(report: Report) -> PatchFile:
    every = (finding.patch for finding in report.unfolded)
    verified = {(p.content, p.folder): p for p in every if p and p.status == "verified"}
    files: dict[Path, _File] = {}
    held, left_out = [], []
    for patch in verified.values():
        own = _files_in(patch)
        if any(files[path].clashes_with(own[path]) for path in files.keys() & own):
            left_out.append(patch)
            continue
        held.append(patch)
        for path, file in own.items():
            files.setdefault(path, _File()).lines.update(file.lines)
            files[path].edits |= file.edits
    if not held:
        return PatchFile(b"", None, [], [])
    if len(held) == 1:
        return PatchFile(held[0].content, held[0].folder, held, left_out)
    # One after the other would not do: the first may change lines that the next has as context.
    folder = Path(os.path.commonpath([_folder(patch) for patch in held]))
    content = b"".join(_diff(path.relative_to(folder), files[path]) for path in sorted(files))
    return PatchFile(content, None if folder == Path.cwd() else str(folder), held, left_out)


def _folder(patch: Patch) -> Path:
    return Path.cwd() / (patch.folder or "")


def _files_in(patch: Patch) -> dict[Path, _File]:
    files: dict[str, _File] = {}
    # With its context removed and added again, each hunk reads as one replacement.
    for hunk in diffs.replacements_in(_CONTEXT_LINE.sub(rb"-\1+\1", patch.content)):
        files.setdefault(hunk.file, _File()).lines.update(enumerate(hunk.removed, hunk.line))
    for name, line, removed, added in diffs.replacements_in(patch.content):
        files.setdefault(name, _File()).edits.add(_Edit(line, len(removed), tuple(added)))
    return {_folder(patch) / name.lstrip("/"): file for name, file in files.items()}


def _diff(path: Path, file: _File) -> bytes:
    parts, growth = [diffs.header(path)], 0
    for span in _spans(file.lines):
        edits = sorted(edit for edit in file.edits if span.start <= edit.line <= span.stop)
        length = len(span) + sum(len(edit.added) - edit.removed for edit in edits)
        parts.append(
            b"@@ -%d,%d +%d,%d @@\n" % (span.start, len(span), span.start + growth, length)
        )
        growth += length - len(span)
        lines, done = [file.lines[number] for number in span], 0
        for line, removed, added in edits:
            start = line - span.start
            parts += diffs.marked(b" ", lines[done:start])
            parts += diffs.marked(b"-", lines[start : start + removed])
            parts += diffs.marked(b"+", list(added))
            done = start + removed
        parts += diffs.marked(b" ", lines[done:])
    return b"".join(parts)


def _spans(numbers: Iterable[int]) -> Iterator[range]:
    for _, pairs in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        yield range(run[0], run[-1] + 1)
