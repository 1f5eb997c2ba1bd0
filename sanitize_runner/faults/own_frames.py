"""Picks the user's own frames out of a stack."""

import re
from collections.abc import Mapping
from functools import cache

from sanitize_runner.faults.python_frames import has_no_folder, users_among
from sanitize_runner.faults.stack_names import StackNames
from sanitize_runner.knowledge.libraries import is_library
from sanitize_runner.model.names import simple_name
from sanitize_runner.model.records import Frame, Message, Stack
from sanitize_runner.sources.outline import outline_of
from sanitize_runner.sources.tree import SourceTree

_LAUNCH_CALL = re.compile(r"cu(?:da)?Launch|cu(?:Library|Kernel|Module)Get|cudaGetKernel")


class OwnFrames:
    def __init__(self, tree: SourceTree, symbols: Mapping[Frame, Stack]) -> None:
        self.tree = tree
        self.named = StackNames(tree, symbols).named
        self.own = cache(self._own)
        self._is_in_the_sources = cache(self._find_in_sources)

    def _own(self, stack: Stack) -> Stack:
        named = self.named(stack)
        frames = [f for f in named if (f.function or f.file) and not is_library(f)]
        users = users_among(named, self._is_in_the_sources)
        return tuple(frame for frame in frames if frame in users or not has_no_folder(frame))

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
            function = outline_of(source).function_at(first.line)
            return first if function and function.is_kernel else None
        if kernel := self._outermost_device_function(message):
            return first if simple_name(kernel) == simple_name(first.function) else None
        is_launch = message.is_at_launch or _LAUNCH_CALL.match(message.api or "")
        is_native = not (first.file or "").endswith(".py")
        return first if is_launch and is_native and len(frames) > 1 else None

    def kernel(self, message: Message) -> str | None:
        stub = self.stub(message)
        return self._outermost_device_function(message) or (stub.function if stub else None)

    def _outermost_device_function(self, message: Message) -> str | None:
        function = self.named(message.device_stack)[-1].function if message.device_stack else None
        return None if (function or "__").startswith(("__assert", "__cuda")) else function

    def _find_in_sources(self, frame: Frame) -> bool:
        source = self.tree.find(frame.file, frame.line)
        name = frame.function or "<module>"
        return source is not None and (
            name.startswith("<") or f"def {name}(" in outline_of(source).code
        )
