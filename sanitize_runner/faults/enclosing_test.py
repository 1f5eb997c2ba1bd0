"""Which test a host stack belongs to."""

import re

from sanitize_runner.knowledge.libraries import is_library
from sanitize_runner.model.names import base_name
from sanitize_runner.model.records import Frame, Stack

_GOOGLETEST = re.compile(r"(\w+?)_(\w+)_Test(?:<.*>)?::TestBody")
_TEST_FILE = re.compile(r"test\w*\.py|\w+_tests?\.py")


def name_of_test(stack: Stack) -> str | None:
    if frame := frame_of_test(stack):
        return f"{base_name(frame.file or '')}::{frame.function}"
    names = (_GOOGLETEST.search((frame.function or "")[:300]) for frame in reversed(stack))
    return next((f"{found[1]}.{found[2]}" for found in names if found), None)


def frame_of_test(stack: Stack) -> Frame | None:
    """Harnesses further out, and helpers further in, can be named like a Python test too."""
    named = [
        frame
        for frame in stack
        if (frame.function or "").startswith("test") and (frame.file or "").endswith(".py")
        if not is_library(frame)
    ]
    tests = [frame for frame in named if _TEST_FILE.fullmatch(base_name(frame.file or ""))] or named
    return next((frame for frame in reversed(tests) if frame.file == tests[0].file), None)
