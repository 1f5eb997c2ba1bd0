"""Picks the user's own frames out of a stack."""

import re
from collections.abc import Iterable
from functools import cache

from sanitize_runner.knowledge.libraries import is_library
from sanitize_runner.model.names import base_name, simple_name
from sanitize_runner.model.records import Frame, Message, Stack
from sanitize_runner.sources import symbols
from sanitize_runner.sources.tree import SourceTree

_LAUNCH_CALL = re.compile(r"cu(?:da)?Launch|cu(?:Library|Kernel|Module)Get|cudaGetKernel")
_GOOGLETEST = re.compile(r"(\w+?)_(\w+)_Test(?:<.*>)?::TestBody")


class Blame:
    def __init__(self, tree: SourceTree, stacks: Iterable[Stack]) -> None:
        self.tree = tree
        self._better = symbols.resolve((frame for stack in stacks for frame in stack), tree)
        self.named = cache(self._named)
        self._is_in_the_sources = cache(self._find_in_sources)

    def _named(self, stack: Stack) -> Stack:
        """The stack with names demangled, addresses resolved and late lines put right."""
        frames = [better for frame in stack for better in self._better.get(frame, (frame,))]
        for position, frame in enumerate(frames):
            if frame.is_return_address and frame.line and position:
                frames[position] = self._at_the_call(frame, frames[position - 1])
        return tuple(frames)

    def own(self, stack: Stack) -> Stack:
        frames = [f for f in self.named(stack) if (f.function or f.file) and not is_library(f)]
        nameless = [frame for frame in frames if _is_python_base_name(frame)]
        # With base names only, PyTorch's `module.py` looks like the user's.
        users = [frame for frame in nameless if self._is_in_the_sources(frame)]
        users = users or [f for f in nameless if (f.function or "").startswith("test")]
        users = users or [f for f in nameless if f.file == nameless[-1].file]
        return tuple(frame for frame in frames if frame in users or frame not in nameless)

    def own_callers(self, message: Message) -> Stack:
        """The user's host frames, less the stub that nvcc writes under a kernel's own name."""
        frames = self.own(message.host_stack)
        frames = frames[1:] if self.stub(message) else frames
        return tuple(frame for frame in frames if frame.line) or frames

    def stub(self, message: Message) -> Frame | None:
        frames = self.own(message.host_stack)
        if not frames or not (first := frames[0]).function or first.function == "main":
            return None
        if first.line and (source := self.tree.find(first.file, first.line)):
            function = source.function_at(first.line)
            return first if function and function.is_kernel else None
        if kernel := self._outermost_device_function(message):
            return first if simple_name(kernel) == simple_name(first.function) else None
        is_launch = "launch" in message.host_moment or _LAUNCH_CALL.match(message.api or "")
        is_native = not (first.file or "").endswith(".py")
        return first if is_launch and is_native and len(frames) > 1 else None

    def kernel(self, message: Message) -> str | None:
        stub = self.stub(message)
        return self._outermost_device_function(message) or (stub.function if stub else None)

    def test(self, message: Message) -> str | None:
        for frame in reversed(self.named(message.host_stack)):
            name, file = frame.function or "", frame.file or ""
            if found := _GOOGLETEST.search(name[:300]):
                return f"{found[1]}.{found[2]}"
            if name.startswith("test") and file.endswith(".py") and not is_library(frame):
                return f"{base_name(file)}::{name}"
        return None

    def _outermost_device_function(self, message: Message) -> str | None:
        function = self.named(message.device_stack)[-1].function if message.device_stack else None
        return None if (function or "__").startswith(("__assert", "__cuda")) else function

    def _find_in_sources(self, frame: Frame) -> bool:
        source = self.tree.find(frame.file, frame.line)
        name = frame.function or "<module>"
        return source is not None and (name.startswith("<") or f"def {name}(" in source.code)

    def _at_the_call(self, frame: Frame, callee: Frame) -> Frame:
        """A call whose result is not used returns to the next statement."""
        source = self.tree.find(frame.file, frame.line)
        if not (source and frame.line and callee.function):
            return frame
        earlier = (line for line in range(frame.line - 1, 0, -1) if source.code_line(line))
        previous, name = next(earlier, 0), re.escape(simple_name(callee.function))
        is_bare_call = previous and re.search(
            rf"(?:^|[;{{)]) ?(?:\w+::)*{name}\b[^=]*;$", source.statement(previous)
        )
        return frame._replace(line=previous) if is_bare_call else frame


def _is_python_base_name(frame: Frame) -> bool:
    file = frame.file or ""
    return file.endswith(".py") and base_name(file) == file and frame.pc is None
