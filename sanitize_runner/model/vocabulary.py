"""The words that records, findings and reports share."""

from typing import Literal, get_args

Kind = Literal[
    "invalid-access",
    "use-after-free",
    "hardware-exception",
    "device-assert",
    "heap-misuse",
    "api-error",
    "leak",
    "race",
    "uninitialized-read",
    "unused-memory",
    "barrier-error",
    "tool-error",
    "target-failure",
    "notice",
    "unknown",
]
Cause = Literal[
    "missing-bounds-check",
    "off-by-one",
    "undersized-allocation",
    "stride-mismatch",
    "wrong-argument",
    "index-overflow",
    "bad-index-data",
    "before-start",
    "past-end",
    "null-pointer",
    "host-pointer",
    "wild-pointer",
    "misaligned",
    "use-after-free",
    "double-free",
    "invalid-free",
    "leak",
    "bad-launch-config",
    "wrong-architecture",
    "bad-copy",
    "out-of-memory",
    "missing-barrier",
    "barrier-misuse",
    "uninitialized",
    "stack-overflow",
    "assertion",
    "trap",
    "host-crash",
    "unknown",
]
GapReason = Literal[
    "no-compiler",
    "build-failed",
    "no-sanitizer",
    "no-gpu",
    "no-cuda-call",
    "no-kernel",
    "blind-sanitizer",
    "unproven",
    "timeout",
    "interrupted",
    "stopped-early",
    "killed",
    "crashed",
    "failing-exit",
    "context-ended",
    "allocator-conflict",
    "tool-error",
    "unprinted-errors",
    "unknown-message",
    "unreported-fault",
    "no-sanitizer-output",
    "cut-log",
    "over-limit",
    "missing-report",
    "tool-skipped",
    "cut-input",
    "tests-left",
]
ENDS_THAT_A_FAULT_BRINGS: frozenset[GapReason] = frozenset(
    {"context-ended", "stopped-early", "failing-exit", "crashed"}
)
Tool = Literal["memcheck", "racecheck", "initcheck", "synccheck"]
Severity = Literal["error", "warning"]
FailOn = Literal["warning", "error", "never"]
Confidence = Literal["certain", "likely", "possible"]
Verdict = Literal["clean", "findings", "inconclusive"]
Gate = Literal["pass", "fail", "incomplete"]
ToolTrouble = Literal[
    "out-of-memory",
    "too-many-barriers",
    "helper-missing",
    "debugger-off",
    "gpu-unsupported",
    "driver-mismatch",
    "too-many-records",
    "bad-program",
    "nested-launches",
    "bad-option",
]
Index3 = tuple[int, int, int]

TOOLS: tuple[Tool, ...] = get_args(Tool)
#: Messages about the run itself rather than about the program's code.
STATUS_KINDS: frozenset[Kind] = frozenset({"tool-error", "target-failure", "notice", "unknown"})
#: Faults that stop the kernel and, unless the sanitizer is told otherwise, end the CUDA context.
FATAL_KINDS: frozenset[Kind] = frozenset(
    {"invalid-access", "hardware-exception", "device-assert", "heap-misuse"}
)
_FOUND_BY: dict[Kind, Tool] = {
    "race": "racecheck",
    "uninitialized-read": "initcheck",
    "unused-memory": "initcheck",
    "barrier-error": "synccheck",
}


def tool_that_finds(kind: Kind) -> Tool:
    return _FOUND_BY.get(kind, "memcheck")
