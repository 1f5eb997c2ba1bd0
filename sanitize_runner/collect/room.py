"""How many runs of a program can go on at once without disturbing each other."""

import re
import resource
from collections.abc import Iterable
from pathlib import Path

from sanitize_runner.collect.compiler import Compiler
from sanitize_runner.model.recording import Recording
from sanitize_runner.toolchain import gpu, search

#: A context, the code of its libraries, and the sanitizer's own tables.
_BYTES_FOR_A_PROCESS = 2 << 30
# initcheck shadows every buffer, and a program that died early may not have made them all.
_TIMES_WHAT_IT_TOOK = 2
#: Calls that reach files, other programs or the network, or that size a job by the free memory.
_REACHES_OUT = re.compile(
    r"_*(?:(?:f|fre|p|dl|shm_|sem_|mq_)?open(?:at)?|creat|mk(?:o?stemps?|dtemp|dir|fifo)|remove"
    r"|rename|unlink|rmdir|(?:sym)?link|truncate|system|v?fork|exec[lv]\w*|posix_spawnp?|socket"
    r"|syscall|shmget|cu(?:da)?MemGetInfo)(?:at)?(?:64)?(?:_v?2)?"
    r"|_Z\w*(?:fstream|filebuf|filesystem)\w*"
)
#: Arrays, the device's heap and its stacks take memory that the recorder does not count.
_TAKES_UNCOUNTED_MEMORY = re.compile(r"cudaMalloc\w*Array|cu\w*(?:Array(?:3D)?Create|SetLimit)\w*")
#: Also within a list that nvcc passes on, as in `-Xlinker=-rpath,lib,-lfoo`.
_LIBRARY = re.compile(r"-l(?!ineinfo).*|--library.*|.*\.(?:a|o|so[.\d]*)")
#: What another library does, we cannot see.
_NVIDIAS_LIBRARY = re.compile(r"-l(?:m|pthread|cu(?:da|dart|blas\w*|rand|fft|sparse|solver))")


def runs_that_fit(recordings: Iterable[Recording | None]) -> int:
    """In the memory of the GPU and of the host, by earlier runs. One, where we cannot tell."""
    needs = [
        sum(_TIMES_WHAT_IT_TOOK * p.peak_bytes + _BYTES_FOR_A_PROCESS for p in each.processes)
        for each in recordings
        if each and each.processes
    ]
    if not needs:
        return 1
    import psutil

    largest_child = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << 10
    on_the_host = psutil.virtual_memory().available // (_TIMES_WHAT_IT_TOOK * largest_child or 1)
    return max(1, min(gpu.memory_to_share() // max(needs), on_the_host))


def keeps_to_itself(compiler: Compiler | None) -> bool:
    """Whether the built program can touch nothing that a second run in its folder would."""
    if not (compiler and compiler.is_divisible):
        return False
    words = (word for flag in compiler.users_flags for word in re.split("[=, ]", flag))
    if not all(map(_NVIDIAS_LIBRARY.fullmatch, filter(_LIBRARY.fullmatch, words))):
        return False
    called = search.ask(Path("nm"), "--undefined-only", *map(str, compiler.objects("optimised")))
    return bool(called) and not any(
        _REACHES_OUT.fullmatch(name) or _TAKES_UNCOUNTED_MEMORY.fullmatch(name)
        for name in called.split()
    )
