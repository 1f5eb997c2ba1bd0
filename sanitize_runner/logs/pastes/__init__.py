"""What people paste when they have no sanitizer log -> the records that a sanitizer would give.

Each form is a cue and a reader. A line with the cue opens a passage, which ends once the form's
`reach` of lines have passed with no further cue. The reader gets the whole passage.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from sanitize_runner.logs.pastes import asserts, cuda_gdb, openacc, tracebacks, xids
from sanitize_runner.model.records import Event

_MAX_LINE = 20_000
_MAX_PASSAGE = 1000


class Form(NamedTuple):
    cues: tuple[str, ...]
    reach: int
    read: Callable[[list[str]], Iterable[Event]]


FORMS = (
    Form((asserts.CUE,), 1, asserts.read),
    Form(("Xid (",), 0, xids.read),
    Form(("CUDA Exception: ", "CUDA_EXCEPTION_", "to CUDA kernel "), 80, cuda_gdb.read),
    Form(("Starting program: ",), 0, cuda_gdb.read_start),
    Form((" returned error ", "FATAL ERROR: "), 4, openacc.read),
    Form(('File "',), 12, tracebacks.read),
)


@dataclass
class _Passage:
    form: Form
    lines: list[str] = field(default_factory=list)
    lines_to_go: int = 0

    def feed(self, lines: list[str], events: list[Event]) -> None:
        has_a_cue = re.compile("|".join(map(re.escape, self.form.cues))).search
        for line in lines:
            if has_a_cue(line):
                self.lines_to_go = self.form.reach + 1
            if self.lines_to_go:
                self.lines.append(line[:_MAX_LINE].strip())
                self.lines_to_go -= 1
                if not self.lines_to_go or len(self.lines) >= _MAX_PASSAGE:
                    events += self.close()

    def close(self) -> Iterable[Event]:
        lines, self.lines = self.lines, []
        return self.form.read(lines) if lines else ()


class PasteReader:
    def __init__(self) -> None:
        self._passages = [_Passage(form) for form in FORMS]

    def feed(self, lines: list[str]) -> list[Event]:
        events: list[Event] = []
        text = "\n".join(lines)
        for passage in self._passages:
            if passage.lines_to_go or any(cue in text for cue in passage.form.cues):
                passage.feed(lines, events)
        return events

    def finish(self) -> list[Event]:
        return [event for passage in self._passages for event in passage.close()]
