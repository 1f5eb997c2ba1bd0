"""The sanitizer flags that carry out a pass."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from sanitize_runner.collect.plan import Pass
from sanitize_runner.collect.side_by_side import cores
from sanitize_runner.model.vocabulary import Tool
from sanitize_runner.toolchain.gpu import find_driver
from sanitize_runner.toolchain.sanitizer import Flag, Sanitizer

#: Printing a record costs ten times as much as counting it, so there is a limit.
PRINT_LIMIT = 10_000
_LOW_PRINT_LIMIT = 500
PADDING = 256
#: Long, because under racecheck a warp may rightly wait for a very slow one.
_DEADLOCK_MILLISECONDS = 60_000
#: Left alone, racecheck takes every core of the node, whatever share of them the job was given.
_MAX_RACECHECK_WORKERS = 16
#: Each release before it had false alarms in shared memory that a later one fixed.
_FIRST_SOUND_ON_SHARED_MEMORY = (2026, 4)
#: Its tensor copies that span two blocks are known to raise false alarms.
_BLACKWELL = 100


def our_flags(plan: Pass, log: Path, *, is_recorded: bool) -> Iterator[Flag]:
    yield "tool", plan.tool
    yield "log-file", str(log).replace("%", "%%")
    yield "strip-paths", "no"
    yield "target-processes", "all"
    yield "launch-timeout", "0"  # Python can import for minutes before its first CUDA call
    # Listed launches count against the limit, and so would a flood that hides a new fault.
    is_unlimited = plan.lists_launches or (plan.keep_going and plan.purpose in ("check", "bounds"))
    limit = _LOW_PRINT_LIMIT if plan.prints_little else PRINT_LIMIT
    yield "print-limit", "0" if is_unlimited else str(limit)
    if plan.lists_launches:
        yield "dump-kernel-launches", "yes"
    if plan.keep_going:
        yield "destroy-on-device-error", "kernel"
    if plan.tool == "memcheck":
        yield "padding", str(PADDING)
        yield "track-stream-ordered-races", "all"
        yield "leak-check", "full" if plan.leak_check else "no"
    if is_recorded:
        yield "backtrace-short", "no"  # or the frames that name the launch are left out
    if plan.core_dump:
        yield "generate-coredump", "yes"
        yield "coredump-name", str(plan.core_dump).replace("%", "%%")
        yield "coredump-behavior", "exit"  # with no core of the host's
    for name in plan.skipped_kernels:
        yield "kernel-name-exclude", f"kns={len(name)}{name}"  # as C++ mangles it
        yield "kernel-name-exclude", f"kne={name}"


def further_flags(tool: Tool, sanitizer: Sanitizer, users: Sequence[Flag]) -> Iterator[Flag]:
    """Those of newer sanitizers, each only where it is not known to do harm."""
    if tool == "memcheck" and "check-tensor-ops" in sanitizer.options:
        driver = find_driver()
        if all(gpu.architecture < _BLACKWELL for gpu in (driver.gpus if driver else ())):
            yield "check-tensor-ops", "yes"
    if tool == "racecheck":
        yield "racecheck-deadlock-timeout", str(_DEADLOCK_MILLISECONDS)
        yield "racecheck-num-workers", str(min(cores(), _MAX_RACECHECK_WORKERS))
    # initcheck ignores `--check-optix` as soon as it looks at shared memory.
    may_check_shared = tool == "initcheck" and ("check-optix", "yes") not in users
    if may_check_shared and sanitizer.release >= _FIRST_SOUND_ON_SHARED_MEMORY:
        yield "initcheck-address-space", "all"
