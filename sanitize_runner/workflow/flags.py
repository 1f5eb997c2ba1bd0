"""One pass as a plan, and the sanitizer flags that carry it out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sanitize_runner.errors import InputError
from sanitize_runner.model.report import Purpose
from sanitize_runner.model.settings import Settings
from sanitize_runner.model.vocabulary import TOOLS, Tool
from sanitize_runner.runner.build import Variant
from sanitize_runner.toolchain.sanitizer import Flag, Sanitizer

#: Printing a record costs five times as much as counting it, so there is a limit.
PRINT_LIMIT = 10_000
PADDING = 256
_FILTER = re.compile(r"kernel-name|launch-(?:count|skip)|suppressions|.*-(?:filter|(?:in|ex)clude)")
_CHECK_SWITCH = re.compile(r"check-|report-api|track-|padding|target-processes")
_OURS_ALONE = {
    "log-file": "use --log-dir",
    "prefix": "we read the log by its usual prefix",
    "quiet": "we need the log's first and last lines",
    "print-level": "it can hide findings",
    "error-exitcode": "our exit code tells of findings",
    "check-exit-code": "use --expect-exit",
    "require-cuda-init": "use --allow-no-cuda",
    "read": "read the file with the sanitizer, and give the text to `parse`",
    "mode": "we launch the target ourselves",
    "help": "it runs nothing",
    "version": "it runs nothing",
}


@dataclass(frozen=True)
class Pass:
    label: str
    tool: Tool = "memcheck"
    purpose: Purpose = "check"
    build: Variant | None = None
    repeat: int | None = None
    leak_check: bool = False
    keep_going: bool = False
    lists_launches: bool = False
    #: Whether we may end the target once its fault is clear.
    may_end_early: bool = False
    skipped_kernels: tuple[str, ...] = ()
    time_limit: float | None = None


def users_flags(sanitizer: Sanitizer, settings: Settings) -> list[Flag]:
    words = [*settings.sanitizer_flag, *(f"--kernel-name=kns={name}" for name in settings.kernel)]
    if settings.nvidia_suppressions:
        words.append(f"--suppressions={settings.nvidia_suppressions}")
    flags = sanitizer.read_flags(words)
    for name, value in flags:
        if name in _OURS_ALONE:
            raise InputError(f"The sanitizer's --{name} cannot be passed on: {_OURS_ALONE[name]}.")
        if name == "tool" and value not in TOOLS:
            raise InputError(f"There is no tool {value}; there are {', '.join(TOOLS)}.")
        if name == "suppressions":
            _check_suppressions(Path(value))
    return flags


def narrows_the_check(flag: Flag) -> bool:
    name, value = flag
    is_off = value in ("no", "0", "application-only")
    return bool(_FILTER.match(name) or (is_off and _CHECK_SWITCH.match(name)))


def _check_suppressions(path: Path) -> None:
    """The sanitizer carries on without a file that it cannot read."""
    from lxml import etree

    try:
        etree.parse(path, etree.XMLParser(resolve_entities=False, no_network=True))
    except (OSError, etree.XMLSyntaxError) as error:
        raise InputError(f"Cannot use the suppression file {path}: {error}.") from error


def our_flags(plan: Pass, log: Path) -> Iterator[Flag]:
    yield "tool", plan.tool
    yield "log-file", str(log).replace("%", "%%")
    yield "strip-paths", "no"
    yield "target-processes", "all"
    yield "launch-timeout", "0"  # Python can import for minutes before its first CUDA call
    # Listed launches count against the limit, and so would a flood that hides a new fault.
    is_unlimited = plan.lists_launches or (plan.keep_going and plan.purpose == "check")
    yield "print-limit", "0" if is_unlimited else str(PRINT_LIMIT)
    if plan.lists_launches:
        yield "dump-kernel-launches", "yes"
    if plan.keep_going:
        yield "destroy-on-device-error", "kernel"
    if plan.tool == "memcheck":
        yield "padding", str(PADDING)
        yield "track-stream-ordered-races", "all"
        yield "leak-check", "full" if plan.leak_check else "no"
    if plan.purpose == "allocation-sites":
        yield "kernel-name", "kne=no_kernel_has_this_name"
    for name in plan.skipped_kernels:
        yield "kernel-name-exclude", f"kns={len(name)}{name}"  # as C++ mangles it
        yield "kernel-name-exclude", f"kne={name}"
