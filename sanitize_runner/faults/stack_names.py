"""Puts right what a log's stacks leave raw or late."""

import re
from collections.abc import Mapping
from functools import cache

from sanitize_runner.model.names import simple_name
from sanitize_runner.model.records import Frame, Stack
from sanitize_runner.sources.outline import outline_of
from sanitize_runner.sources.tree import C_SUFFIXES, SourceTree


class StackNames:
    """`symbols` holds better frames for those with a mangled name or a bare address."""

    def __init__(self, tree: SourceTree, symbols: Mapping[Frame, Stack]) -> None:
        self._tree = tree
        self._symbols = symbols
        self.named = cache(self._named)

    def _named(self, stack: Stack) -> Stack:
        frames = [better for frame in stack for better in self._symbols.get(frame, (frame,))]
        for position, frame in enumerate(frames):
            if frame.is_return_address and frame.line and position:
                frames[position] = self._at_the_call(frame, frames[position - 1])
            elif frame.line and position + 1 < len(frames):
                frames[position] = self._by_its_own_name(frame, frames[position + 1])
        return tuple(frames)

    def _by_its_own_name(self, frame: Frame, caller: Frame) -> Frame:
        """Older sanitizers can give an inlined device function the name of its kernel."""
        if frame.module or frame.function != caller.function:
            return frame
        source = self._tree.find(frame.file, frame.line)
        if not source or source.path.suffix not in C_SUFFIXES:
            return frame
        written = outline_of(source).function_at(frame.line or 0)
        if not written or written.is_kernel or written.name.startswith("operator"):
            return frame
        is_named = re.search(rf"\b{written.name}\b|operator", frame.function or "")
        return frame if is_named else frame._replace(function=written.name)

    def _at_the_call(self, frame: Frame, callee: Frame) -> Frame:
        """A call whose result is not used returns to the next statement."""
        source = self._tree.find(frame.file, frame.line)
        if not (source and frame.line and callee.function):
            return frame
        earlier = (
            line for line in range(frame.line - 1, 0, -1) if outline_of(source).code_line(line)
        )
        previous, name = next(earlier, 0), re.escape(simple_name(callee.function))
        is_bare_call = previous and re.search(
            rf"(?:^|[;{{)]) ?(?:\w+::)*{name}\b[^=]*;$", outline_of(source).statement(previous)
        )
        return frame._replace(line=previous) if is_bare_call else frame
