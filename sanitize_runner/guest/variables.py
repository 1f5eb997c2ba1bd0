"""Notes the tensors that the program's own lines give a name to.

A trace function follows the user's frames. After a line during which the recorder's clock has
moved, it looks through the frame's variables, and notes each new tensor with the readings before
and after. A buffer that was allocated between them was made by that line.
"""

from __future__ import annotations

import ast
import atexit
import linecache
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import FrameType
from typing import Any

from .notebook import Notebook, notebook
from .tensors import Layout, layout_of
from .users_code import is_the_users


def watch(_: object) -> None:
    """A debugger or coverage.py that is tracing already keeps its place."""
    if sys.gettrace() or not (book := notebook()):
        return

    def on_call(frame: FrameType, event: str, argument: object) -> _Call | None:
        return _Call(book, frame) if is_the_users(frame.f_code.co_filename) else None

    atexit.register(sys.settrace, None)  # or it would be called once this module is gone
    threading.settrace(on_call)
    sys.settrace(on_call)
    running: FrameType | None = sys._getframe()
    while running:
        running.f_trace = on_call(running, "call", None)
        running = running.f_back


def hide_from_dynamo(trace_rules: Any) -> None:
    """`torch.compile` would take any function of ours that sees a tensor for one to compile."""
    trace_rules.add(__package__)


class _Call:
    """The trace function of one frame."""

    def __init__(self, book: Notebook, frame: FrameType) -> None:
        self._book = book
        self._line, self._since = frame.f_lineno, book.clock[0]
        self._seen: set[tuple[int, Layout]] | None = None

    def __call__(self, frame: FrameType, event: str, argument: object) -> _Call:
        now = self._book.clock[0]
        if now != self._since:
            starts = _statement_starts(frame.f_code.co_filename)
            self._line = starts.get(self._line, self._line)
            if event != "line" or starts.get(frame.f_lineno) != self._line:
                self._look_through(frame, now)
                self._since = now
        elif self._seen is not None:
            frame.f_locals  # noqa: B018 (renews the copy that would keep a dropped tensor alive)
        self._line = frame.f_lineno
        return self

    def _look_through(self, frame: FrameType, now: int) -> None:
        code, seen = frame.f_code, set()
        for name, value in _variables(frame):
            if layout := layout_of(value):
                seen.add((id(value), layout))
                if (id(value), layout) not in (self._seen or ()):
                    place = os.path.abspath(code.co_filename), self._line, code.co_name
                    self._book.write("tensor", self._since, now, name, *layout, *place)
        self._seen = seen


@lru_cache(maxsize=None)
def _statement_starts(file: str) -> dict[int, int]:
    """For each line of a statement that has several, which assigns only at its end."""
    starts: dict[int, int] = {}
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
            if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.end_lineno != node.lineno:
                lines = range(node.lineno, (node.end_lineno or 0) + 1)
                starts.update(dict.fromkeys(lines, node.lineno))
    return starts


def _variables(frame: FrameType) -> Iterator[tuple[str, object]]:
    variables = dict(frame.f_locals)
    yield from variables.items()
    with suppress(AttributeError, KeyError):
        fields = dict(object.__getattribute__(variables["self"], "__dict__"))
        yield from ((f"self.{name}", value) for name, value in fields.items())


SWITCHES = {
    "torch": watch,
    "cupy": watch,
    "numba.cuda": watch,
    "torch._dynamo.trace_rules": hide_from_dynamo,
}
