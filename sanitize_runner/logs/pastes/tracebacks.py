"""A Python traceback that ends in a CUDA error."""

import re
from collections.abc import Iterator

from sanitize_runner.knowledge.libraries import is_library
from sanitize_runner.logs.pastes.programs import PYTHON
from sanitize_runner.model.records import Event, Frame, Invocation, Traceback

_FRAME = re.compile(r'File "(?P<file>[^"]{1,1000})", line (?P<line>\d{1,9}), in (?P<function>\S+)')
_CUDA_ERROR = re.compile(r"(?:Error|Exception): .{0,200}?(?:CUDA|cuda|CUBLAS|cuDNN)")


def read(lines: list[str]) -> Iterator[Event]:
    frames: list[Frame] = []
    for line in lines:
        if found := _FRAME.search(line):
            frames.append(Frame(found["function"], found["file"], int(found["line"])))
        elif "Traceback (most recent" in line:
            frames = []
        elif frames and _CUDA_ERROR.search(line):
            yield Traceback(tuple(reversed(frames)))
            script, file = frames[0], frames[0].file or ""
            is_run = script.function == "<module>" and file.endswith(".py")
            yield Invocation(("python", file)) if is_run and not is_library(script) else PYTHON
            frames = []
