"""The faulting thread's values, from a core dump that a pass of the `-G` build writes."""

from dataclasses import replace

from sanitize_runner.collect.pass_queue import PassQueue
from sanitize_runner.collect.pass_result import PassResult
from sanitize_runner.collect.plan import Pass
from sanitize_runner.debuginfo import faulting_thread, find_cuda_gdb
from sanitize_runner.knowledge.gaps import gap

#: A dump holds all device memory, and the sanitizer has no way to leave that out.
MAX_DUMPED_BYTES = 64 << 20


def run_with_a_dump(queue: PassQueue, plan: Pass, first: PassResult) -> list[PassResult]:
    """No pass where no dump can be had. A dump ends the program at the first faulting kernel."""
    cuda_gdb, compiler = find_cuda_gdb(), queue.program.compiler
    can_dump = "coredump-behavior" in queue.runner.sanitizer.options
    if not (cuda_gdb and compiler and can_dump and _is_small(first)):
        return []
    dump = compiler.folder / "fault.nvcudmp"  # in a folder that only we can read
    try:
        results = queue.run([replace(plan, core_dump=dump)])
        if not dump.exists():
            return results
        thread = faulting_thread(dump, cuda_gdb, compiler.tree)
    finally:
        dump.unlink(missing_ok=True)
    return [replace(each, thread=thread, gaps=(gap("stopped-early"),)) for each in results]


def _is_small(first: PassResult) -> bool:
    """Not where we cannot tell."""
    processes = first.recording.processes if first.recording else ()
    return bool(processes) and sum(each.peak_bytes for each in processes) <= MAX_DUMPED_BYTES
