"""nvcc's output -> diagnostics, with a hint for what breaks pasted and old code."""

import re
from typing import NamedTuple

from sanitize_runner.model.report import CompilerDiagnostic
from sanitize_runner.model.wording import clipped
from sanitize_runner.sources.outline import outline_of
from sanitize_runner.sources.tree import SourceTree

_MAX_DIAGNOSTICS = 50
_LEVEL = r"(?:catastrophic |fatal )?(?P<level>error|warning|fatal)(?: #[\w-]+)? *: (?P<message>.*)"
_AFTERWORD = "Ptx assembly aborted due to errors"
_LAYOUTS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"ptxas .*?, line \d+; {_LEVEL}",  # a line of its temporary PTX, not of the source
        rf"(?P<file>\S.*?)\((?P<line>\d+)\): {_LEVEL}",  # nvcc's front end
        rf"(?P<file>\S.*?):(?P<line>\d+)(?::\d+)?: {_LEVEL}",  # the host compiler
        r"(?:.*ld: )?(?:(?P<file>[^:]+):(?P<line>\d+)|.*): (?P<message>undefined reference .*)",
        r".*ld: (?P<message>cannot find .*)",
        rf"(?:nvcc|ptxas|nvlink|cicc|cc1plus|gcc|g\+\+):? +{_LEVEL}",
    )
)


class _Hint(NamedTuple):
    text: str
    message: str = ""
    source_line: str = ""


_HINTS = (
    _Hint(
        "Write `__global__` with two underscores on each side; forums turn them into bold type. "
        "The same goes for `__device__`, `__shared__` and `__syncthreads`.",
        source_line=r"(?<!\w)_?(?:global|device|shared|host|constant)_?(?:\*\*)?\s+\w+\s+\W*\w"
        r"|(?<!\w)_?syncthreads\b",
    ),
    _Hint(
        "The line holds curly quotes, a dash or a no-break space from a web page. Retype them.",
        source_line="[“”‘’–—\xa0]",
    ),
    _Hint(
        "The header's name is gone: a web page took `<...>` for a tag. Put it back, for example "
        "`#include <cstdio>`.",
        message="#include",  # in the line, a name in quotes is blanked like any string
        source_line=r"^\s*#\s*include\s*(?:<\s*>)?\s*$",
    ),
    _Hint(
        "That header belongs to NVIDIA's samples, not the toolkit. Add `-I cuda-samples/Common`, "
        "or replace its macros with a check of each call's result; cutil.h is gone for good.",
        message=r"\b(?:cutil\w*|helper_\w+)\.h",
    ),
    _Hint(
        "There is no `main`. Add one that launches the kernel, or name the file that has it too.",
        message=r"undefined reference to .main'",
    ),
    _Hint(
        "This nvcc does not know that architecture: CUDA 13 dropped all below sm_75, and an old "
        "nvcc lacks the new ones. Leave `-arch` out, or use a toolkit that fits the GPU.",
        message=r"Unsupported gpu architecture|not defined for option 'gpu-(?:arch|code)",
    ),
    _Hint(
        "The build is for a GPU that lacks this instruction. Name one that has it with `--arch`: "
        "`wgmma` and `setmaxnreg` need `sm_90a`, `tcgen05` needs `sm_100a`.",
        message=r"(?:not supported on|requires) \.target|cannot be compiled for architecture",
    ),
    _Hint(
        "Static shared memory is limited to 48 KB. Declare it `extern __shared__`, give its size "
        "at the launch, and allow that with `cudaFuncAttributeMaxDynamicSharedMemorySize`.",
        message=r"uses too much shared data",
    ),
    _Hint("Name the other sources too, or the library with `-l`.", message=r"(?i)undefined ref"),
    _Hint("Name the header's folder with `-I DIR`.", message=r"No such file|cannot open source"),
)


def diagnostics_in(output: str, tree: SourceTree, *, failed: bool) -> list[CompilerDiagnostic]:
    diagnostics: list[CompilerDiagnostic] = []
    for line in output.splitlines():
        found = next(filter(None, (layout.fullmatch(line[:2000]) for layout in _LAYOUTS)), None)
        diagnostic = _diagnostic(found.groupdict(), tree) if found else None
        # nvcc compiles a file once for the host and once for each architecture.
        if diagnostic and diagnostic not in diagnostics and diagnostic.message != _AFTERWORD:
            diagnostics.append(diagnostic)
    diagnostics.sort(key=lambda each: each.severity != "error")
    if failed and not any(each.severity == "error" for each in diagnostics):
        message = output.strip()[-1000:] or "The build made no program and gave no reason."
        diagnostics.insert(0, CompilerDiagnostic(severity="error", message=message))
    return diagnostics[:_MAX_DIAGNOSTICS]


def _diagnostic(facts: dict[str, str | None], tree: SourceTree) -> CompilerDiagnostic:
    message, file, line = facts["message"] or "", facts.get("file"), int(facts.get("line") or 0)
    is_warning = facts.get("level") == "warning"
    source = tree.find(file, line)
    text = outline_of(source).uncommented_line(line) if source and line else ""
    fitting = (
        hint.text
        for hint in _HINTS
        if re.search(hint.message, message) and re.search(hint.source_line, text)
    )
    return CompilerDiagnostic(
        severity="warning" if is_warning else "error",
        message=clipped(message, 1000),
        location=tree.location(file, line) if file else None,
        hint=None if is_warning else next(fitting, None),
    )
