"""Whose Python frames they are, where a log gives base names: `module.py` could be anyone's."""

from collections.abc import Callable
from itertools import dropwhile

from sanitize_runner.faults.enclosing_test import frame_of_test
from sanitize_runner.knowledge.libraries import is_library
from sanitize_runner.model.names import base_name
from sanitize_runner.model.records import Frame, Stack

#: The files that launch the user's own kernels in Triton, Numba, Warp and the CuTe DSL.
_LAUNCHERS = {
    *("<string>", "driver.py", "jit.py", "autotuner.py", "testing.py", "compiler.py"),
    *("dispatcher.py", "context.py", "jit_executor.py", "dsl.py", "cutlass.py"),
}
#: Here the kernel is PyTorch's, so more of its frames follow.
_INDUCTOR = {"triton_heuristics.py", "static_cuda_launcher.py", "static_triton_launcher.py"}


def has_no_folder(frame: Frame) -> bool:
    file = frame.file or ""
    return file.endswith(".py") and base_name(file) == file and frame.pc is None


def users_among(stack: Stack, is_in_the_sources: Callable[[Frame], bool]) -> list[Frame]:
    """Of those frames of the stack that have no folder."""
    frames = [frame for frame in stack if has_no_folder(frame) and not is_library(frame)]
    if found := list(filter(is_in_the_sources, frames)):
        return found
    outermost = frame_of_test(tuple(frames)) or next(reversed(frames), None)
    files = {frame.file for frame in (outermost, _caller_of_a_launcher(stack)) if frame}
    return [frame for frame in frames if frame.file in files]


def _caller_of_a_launcher(stack: Stack) -> Frame | None:
    python = [frame for frame in stack if has_no_folder(frame) or frame.file == "<string>"]
    caller = next(dropwhile(lambda frame: frame.file in _LAUNCHERS, python), None)
    return caller if caller and caller is not python[0] and caller.file not in _INDUCTOR else None
