"""How many runs of a program the GPU has memory for."""

from sanitize_runner.capture import Capture
from sanitize_runner.model.recording import Process
from sanitize_runner.recorder.selection import MAX_BUFFERS
from sanitize_runner.toolchain import gpu

#: A context, the code of its libraries, and the sanitizer's own tables.
_BYTES_FOR_A_PROCESS = 2 << 30
# initcheck shadows every buffer, and a program that died early may not have made them all.
_TIMES_THE_BUFFERS = 2


def runs_that_fit(first: Capture) -> int:
    """One, where we cannot tell."""
    needs = [_need(recording.processes) for recording in first.recordings.values()]
    known = [need for need in needs if need]
    return max(1, gpu.memory_to_share() // max(known)) if known else 1


def _need(processes: tuple[Process, ...]) -> int | None:
    if not all(0 < len(process.buffers) < MAX_BUFFERS for process in processes):
        return None
    buffers = sum(buffer.size for process in processes for buffer in process.buffers)
    return _TIMES_THE_BUFFERS * buffers + _BYTES_FOR_A_PROCESS * len(processes)
