"""A finding's id. docs/findings.md says what goes into it; a change needs a new VERSION."""

import hashlib
from collections import Counter

from sanitize_runner.faults.grouping import Fault
from sanitize_runner.model.names import base_name, simple_name
from sanitize_runner.model.records import Frame
from sanitize_runner.sources.outline import outline_of
from sanitize_runner.sources.tree import SourceTree

VERSION = 1


def finding_ids(faults: list[Fault], tree: SourceTree) -> dict[Fault, list[str]]:
    """Its id, then its aliases. Files of one name can share all that an id is made of."""
    ids: dict[Fault, list[str]] = {}
    taken: Counter[str] = Counter()
    for fault in sorted(faults, key=lambda fault: repr(fault.where)):
        usual = _finding_id(fault.what, fault.where, tree)
        twins = taken[usual]
        taken[usual] += 1
        ids[fault] = (
            [_finding_id((*fault.what, twins), fault.where, tree), usual] if twins else [usual]
        )
    return ids


def _finding_id(what: tuple[object, ...], where: Frame | None, tree: SourceTree) -> str:
    parts = (VERSION, *what, *(_place(where, tree) if where else ()))
    text = "\0".join("" if part is None else str(part) for part in parts)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _place(frame: Frame, tree: SourceTree) -> tuple[object, ...]:
    function = simple_name(frame.function or "")
    if not frame.file or not frame.line:
        return function or base_name(frame.module or ""), frame.pc
    source = tree.find(frame.file, frame.line)
    if not source:
        return base_name(frame.file), function, frame.line

    def text(line: int) -> str:
        return "".join(outline_of(source).code_line(line).split())

    # The same statement can stand twice in one function, and overloads share a name.
    enclosing = outline_of(source).function_at(frame.line)
    namesakes = outline_of(source).functions_by_name[enclosing.name] if enclosing else []
    spans = [(source.line_at(f.start), source.line_at(f.end)) for f in namesakes] or [
        (1, frame.line)
    ]
    lines = {n for first, last in spans for n in range(first, min(last + 1, frame.line))}
    statement = text(frame.line)
    return base_name(frame.file), function, statement, list(map(text, lines)).count(statement)
