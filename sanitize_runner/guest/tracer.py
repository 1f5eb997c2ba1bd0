"""Follows the program's own lines, to note the tensors that they name and the lookups in them.

After a statement during which the recorder's clock has moved, we look through the frame's
variables, and note each new tensor with the readings before and after. A buffer that was allocated
between them was made by that statement.
"""

from __future__ import annotations

import ast
import atexit
import linecache
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

from . import lookups
from .frames import can_be_read, is_a_function, variables_of
from .lookups import Lookup
from .notebook import Notebook, notebook
from .tensors import Layout, layout_of
from .users_code import is_the_users

#: After so many lines that leave the GPU alone we stop following, since that slows them down.
_MAX_IDLE_LINES = 20_000


def watch(_: object) -> None:
    """A debugger or coverage.py that is tracing already keeps its place."""
    if not sys.gettrace() and (book := notebook()):
        tracer = _Tracer(book)
        atexit.register(sys.settrace, None)  # or it would be called once this module is gone
        threading.settrace(tracer.on_call)
        sys.settrace(tracer.on_call)
        tracer.follow_callers(sys._getframe())


class _Tracer:
    def __init__(self, book: Notebook) -> None:
        self.book = book
        self.idle_lines, self.idle_since = 0, book.clock[0]
        self.paused_at: int | None = None

    def on_call(self, frame: FrameType, event: str, _: object) -> _OwnCall | _Indexing | None:
        if self.paused_at is not None:
            if self.book.clock[0] == self.paused_at:
                return None
            self.follow_callers(frame)
        if _can_follow(frame.f_code):
            return _OwnCall(self, frame)
        lookup = lookups.of_a_call(frame)
        return _Indexing(self.book, lookup, frame) if lookup else None

    def follow_callers(self, frame: FrameType) -> None:
        self.idle_lines, self.paused_at = 0, None
        while frame.f_back:
            frame = frame.f_back
            if _can_follow(frame.f_code) and not (frame.f_trace and frame.f_trace_lines):
                frame.f_trace, frame.f_trace_lines = _OwnCall(self, frame), True


def _can_follow(code: CodeType) -> bool:
    if not is_the_users(code.co_filename):
        return False
    file = _read(code.co_filename)
    return can_be_read(code, has_nonlocals=file.has_nonlocals, mentions_locals=file.mentions_locals)


def hide_from_dynamo(trace_rules: Any) -> None:
    """`torch.compile` would take any function of ours that sees a tensor for one to compile."""
    trace_rules.add(__package__)


class _Indexing:
    """A lookup that is under way. As a trace function, it ends with its frame."""

    def __init__(self, book: Notebook, lookup: Lookup, frame: FrameType) -> None:
        self._book, self._since = book, book.clock[0]
        self._operation, self._limit = lookup.operation, lookup.limit_in(frame)

    def __call__(self, frame: FrameType, event: str, argument: object) -> _Indexing:
        if event == "return":
            self.end()
        return self

    def end(self) -> None:
        if self._limit is not None and (now := self._book.clock[0]) != self._since:
            self._book.write("lookup", self._since, now, self._operation, self._limit)


class _OwnCall:
    """The trace function of one of the user's frames."""

    def __init__(self, tracer: _Tracer, frame: FrameType) -> None:
        self._tracer, self._book = tracer, tracer.book
        self._file = _read(frame.f_code.co_filename)
        self._line, self._since = frame.f_lineno, self._book.clock[0]
        self._seen: set[tuple[int, Layout]] = set()
        self._indexing: _Indexing | None = None
        self._has_looked = False

    def __call__(self, frame: FrameType, event: str, argument: object) -> _OwnCall:
        if not frame.f_trace_lines:  # it has missed lines, and so cannot tell which did what
            return self
        if self._has_looked:
            variables_of(frame)  # renews the copy, which would keep a dropped tensor alive
        if self._indexing:
            self._indexing.end()
        lookup = self._file.lookups.get(frame.f_lineno) if event == "line" else None
        self._indexing = _Indexing(self._book, lookup, frame) if lookup else None
        self._has_looked |= lookup is not None
        line = self._file.statement_starts.get(frame.f_lineno, frame.f_lineno)
        now = self._book.clock[0]
        if now != self._since and (line != self._line or event != "line"):
            self._look_through(frame, now)
        self._line = line
        self._count(frame, now)
        return self

    def _count(self, frame: FrameType, now: int) -> None:
        tracer = self._tracer
        tracer.idle_lines = tracer.idle_lines + 1 if now == tracer.idle_since else 0
        tracer.idle_since = now
        if tracer.idle_lines > _MAX_IDLE_LINES:
            tracer.paused_at = now
            # A copy of its variables that holds a tensor must go on being renewed.
            frame.f_trace_lines = bool(self._seen) and is_a_function(frame.f_code)

    def _look_through(self, frame: FrameType, now: int) -> None:
        code, seen = frame.f_code, set()
        for name, value in _variables(frame):
            if layout := layout_of(value):
                seen.add((id(value), layout))
                if (id(value), layout) not in self._seen:
                    place = os.path.abspath(code.co_filename), self._line, code.co_name
                    self._book.write("tensor", self._since, now, name, *layout, *place)
        self._seen, self._since, self._has_looked = seen, now, True


def _variables(frame: FrameType) -> Iterator[tuple[str, object]]:
    variables = dict(variables_of(frame))
    yield from variables.items()
    with suppress(AttributeError, KeyError):
        fields = dict(object.__getattribute__(variables["self"], "__dict__"))
        yield from ((f"self.{name}", value) for name, value in fields.items())


class _File:
    def __init__(self, name: str) -> None:
        module: ast.AST = ast.Pass()
        with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.parse("".join(linecache.getlines(name)))
        nodes = list(ast.walk(module))
        self.has_nonlocals = any(isinstance(node, ast.Nonlocal) for node in nodes)
        self.mentions_locals = any(isinstance(n, ast.Name) and n.id == "locals" for n in nodes)
        self.lookups = lookups.by_line(module)
        #: For each line of an assignment, which has its effect only after the last of them.
        self.statement_starts = {
            line: node.lineno
            for node in nodes
            if isinstance(node, (ast.Assign, ast.AnnAssign))
            for line in range(node.lineno + 1, (node.end_lineno or 0) + 1)
        }


_read = lru_cache(maxsize=None)(_File)

SWITCHES = {
    "torch": watch,
    "cupy": watch,
    "numba.cuda": watch,
    "torch._dynamo.trace_rules": hide_from_dynamo,
}
