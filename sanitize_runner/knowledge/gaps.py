"""Why a check can be incomplete, and the way out of each.

`parse` and `report` show these too, so a remedy names the command whose option it advises.
"""

from sanitize_runner.model.records import Complaint
from sanitize_runner.model.report import Gap
from sanitize_runner.model.vocabulary import GapReason, ToolTrouble

_DOCTOR = "Run `sanitize-runner doctor` on that machine."
_WHEEL = "`pip install 'nvidia-cuda-sanitizer-api>=13.4.92'`"

GAPS: dict[GapReason, tuple[str, str]] = {
    "no-compiler": (
        "nvcc was not found, so the sources were not built.",
        "Install the CUDA toolkit and put nvcc on PATH or set CUDA_HOME, or give a built program.",
    ),
    "build-failed": ("The build failed, so nothing ran.", "Fix the compiler's errors."),
    "no-sanitizer": (
        "compute-sanitizer was not found, so nothing ran.",
        f"Install the CUDA toolkit or {_WHEEL}, or name a copy with `run --sanitizer PATH`.",
    ),
    "no-gpu": (
        "This machine has no working NVIDIA GPU and driver, so nothing was checked.",
        "Run on a machine where `nvidia-smi` works (in Docker, add `--gpus all`). "
        "`sanitize-runner parse` reads saved logs without a GPU.",
    ),
    "no-cuda-call": (
        "The program made no CUDA call that the sanitizer saw.",
        "Check its arguments and its output. If it needs no GPU, "
        "`sanitize-runner run --allow-no-cuda` lets it pass.",
    ),
    "no-kernel": (
        "The program launched no kernel, so no device code was checked.",
        "Give it input that reaches its kernels. If it has none, "
        "`sanitize-runner run --allow-no-cuda` lets it pass.",
    ),
    "blind-sanitizer": (
        "The sanitizer missed a fault that we planted, so its silence proves nothing.",
        f"Use a compute-sanitizer that knows this GPU, such as {_WHEEL}.",
    ),
    "unproven": (
        "This log looks the same whether or not the program was checked.",
        "Add compute-sanitizer's text log, or check the program with `sanitize-runner run`.",
    ),
    "timeout": (
        "The time limit ended the check.",
        "Raise `run --timeout`, shrink the input, or check fewer kernels with `run --kernel`.",
    ),
    "interrupted": ("The check was interrupted.", "Run it again, to its end."),
    "stopped-early": (
        "The program was ended once its fault was clear, so counts are lower bounds.",
        "Fix the fault and run again.",
    ),
    "killed": (
        "The program was killed from outside.",
        "Look for a scheduler's limit, a peer rank's failure or the out-of-memory killer.",
    ),
    "crashed": (
        "The program crashed before its end.",
        "Fix any finding, and run again. If there is none and the program ends well by itself, "
        "the crash may be the sanitizer's own.",
    ),
    "failing-exit": (
        "The program ended with a failing exit code, so it may have stopped short.",
        "See its output. If it is meant to end that way, "
        "check it with `sanitize-runner run --expect-exit CODE`.",
    ),
    "context-ended": (
        "A fault ended the CUDA context, so later kernels were not checked.",
        "Fix the fault and run again, or go on past it with `sanitize-runner run --keep-going`.",
    ),
    "allocator-conflict": (
        "CUDA graph capture failed because we had turned the memory pool off.",
        "Check again with graphs off in the program, or with `run --keep-allocator`, which hides "
        "overruns.",
    ),
    "tool-error": ("The sanitizer itself failed, or checked only in part.", _DOCTOR),
    "unprinted-errors": (
        "The sanitizer counted errors that are not in the log.",
        "Fix what is shown and run again, or lift the limit: `compute-sanitizer --print-limit 0`, "
        "or `sanitize-runner run --sanitizer-flag=--print-limit=0`.",
    ),
    "unknown-message": (
        "The log holds a message that we cannot classify.",
        "Read it: it may be a fault. If your program printed it, give the sanitizer `--log-file`.",
    ),
    "unreported-fault": (
        "The program's output tells of a GPU fault that the sanitizer did not report.",
        "Check that very process with `sanitize-runner run`, with no kernel filter.",
    ),
    "no-sanitizer-output": (
        "There is no sanitizer output in this file.",
        "Check the program with `sanitize-runner run ./app`, or `sanitize-runner run repro.cu`.",
    ),
    "cut-log": (
        "The log is cut: a run in it has no start or no summary.",
        "Get the whole log, or run again. A killed or `--quiet` sanitizer leaves such a log too.",
    ),
    "over-limit": (
        "The log passes one of the reader's limits, so part of it was not read.",
        "Split the log, or have the sanitizer write a file of its own with `--log-file`.",
    ),
    "missing-report": (
        "Fewer reports arrived than were expected.",
        "Find the shard, rank or test that wrote none, and run it again.",
    ),
    "tool-skipped": (
        "A tool was left out because of a finding that is now excused.",
        "Check again with `run --keep-going`, which makes every pass.",
    ),
    "tests-left": (
        "Some tests did not run.",
        "See pytest's output for why. If it is `-x` or `--maxfail`, run again without that.",
    ),
    "cut-input": (
        "The standard input could not be kept whole for the passes, so they got only a part.",
        "Make room in the temporary folder or set TMPDIR, or name the input as an argument.",
    ),
}

_TOOL_REMEDIES: dict[ToolTrouble, str] = {
    "out-of-memory": (
        "The sanitizer had no memory left to track a launch. Have it wait for launches sooner "
        "with its `--force-synchronization-limit 1` (for `run`: "
        "`--sanitizer-flag=--force-synchronization-limit=1`), or shrink the input."
    ),
    "too-many-barriers": (
        "Tell the sanitizer how many `cuda::barrier`s a block uses with its `--num-cuda-barriers "
        "N` (for `run`: `--sanitizer-flag=--num-cuda-barriers=N`). Until then, doubt its reports."
    ),
    "helper-missing": (
        f"This copy of the sanitizer lacks its helper files. Use the toolkit's, or {_WHEEL}."
    ),
    "debugger-off": (
        "On Windows and WSL, run the toolkit's EnableDebuggerInterface.bat as an administrator."
    ),
    "gpu-unsupported": (
        "This sanitizer cannot debug this GPU. Use one of the GPU's own age; a virtual GPU or a "
        "sandbox must allow debugging."
    ),
    "driver-mismatch": (
        "The sanitizer and the driver do not match: CUDA 13 needs driver 580, CUDA 12 driver 525."
    ),
    "too-many-records": "Fix what is shown, or shrink the input, and run again.",
    "bad-program": "Check the program's path and its run bit.",
    "nested-launches": "Only memcheck follows kernels that launch kernels.",
    "bad-option": (
        "Correct the sanitizer's options, which `run --sanitizer-flag` passes on. "
        "`compute-sanitizer --help` lists them."
    ),
}

#: For `no-gpu`.
ALL_HIDDEN = {
    "message": "CUDA_VISIBLE_DEVICES hides every GPU.",
    "remedy": "Unset it, or name a GPU that `nvidia-smi -L` lists.",
}


def gap(
    reason: GapReason,
    *,
    message: str = "",
    detail: str | None = None,
    run: str | None = None,
    trouble: ToolTrouble | None = None,
) -> Gap:
    usual_message, remedy = GAPS[reason]
    if trouble:
        remedy = _TOOL_REMEDIES[trouble]
    return Gap(
        reason=reason, message=message or usual_message, remedy=remedy, detail=detail, run=run
    )


def gap_of_a_paste(run: str, complaint: Complaint | None, command: str | None) -> Gap:
    """For a file with no sanitizer output. `command` is the one that ran, where the file shows."""
    found = gap("no-sanitizer-output", run=run)
    if complaint:
        message = f"{found.message[:-1]}, but the program reported an error. {complaint.meaning}"
        found = found.model_copy(update={"message": message, "detail": complaint.line})
    if command:
        remedy = f"Check the program with `sanitize-runner run {command}`."
        found = found.model_copy(update={"remedy": remedy})
    return found
