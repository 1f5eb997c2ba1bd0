"""The flags that the user passes on to the sanitizer: which we refuse, and which narrow it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from sanitize_runner.errors import InputError
from sanitize_runner.knowledge.strictness import is_filter, picks_launches
from sanitize_runner.model.names import simple_name
from sanitize_runner.model.vocabulary import TOOLS, Tool
from sanitize_runner.toolchain.sanitizer import Flag, Sanitizer

_MANGLED = re.compile(r"[\w$.]*")
_CHECK_SWITCH = re.compile(r"(?:race)?check-(?!num-)|report-api|track-|padding|target-processes")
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


def users_flags(sanitizer: Sanitizer, words: Sequence[str]) -> list[Flag]:
    flags = sanitizer.read_flags(words)
    for name, value in flags:
        if name in _OURS_ALONE:
            raise InputError(f"The sanitizer's --{name} cannot be passed on: {_OURS_ALONE[name]}.")
        if name == "tool" and value not in TOOLS:
            raise InputError(f"There is no tool {value}; there are {', '.join(TOOLS)}.")
        if name == "suppressions":
            _check_suppressions(Path(value))
        if name == "kernel-name" and not sanitizer.is_legacy:
            _check_kernel_filter(value)
    return flags


def narrows_the_check(flag: Flag) -> bool:
    name, value = flag
    is_off = value in ("no", "0", "application-only", "error")
    leaves_out_global = flag == ("initcheck-address-space", "shared")
    return bool(is_filter(name) or leaves_out_global or (is_off and _CHECK_SWITCH.match(name)))


def flags_for(tool: Tool, sanitizer: Sanitizer, flags: Sequence[Flag]) -> list[Flag]:
    """Before 2026.4, initcheck takes all that a filtered launch writes for never written."""
    can_filter = (
        tool != "initcheck" or "initcheck-track-filtered-global-memory" in sanitizer.options
    )
    return [flag for flag in flags if can_filter or not picks_launches(flag[0])]


def notes_on(flags: Sequence[Flag], sanitizer: Sanitizer, tools: Iterable[Tool]) -> Iterator[str]:
    for tool in tools:
        if flags_for(tool, sanitizer, flags) != flags:
            yield (
                f"{tool} checked every launch: with a filter, {sanitizer.name} "
                f"{sanitizer.version} reports reads of what the other launches wrote."
            )


def _check_kernel_filter(value: str) -> None:
    """A filter that can match no kernel would leave all unchecked, and the run clean."""
    for key, text in re.findall(
        r"(?:^|,)(kn[se]|kernel_name|kernel_substring|regex)=([^,]*)", value
    ):
        can_match = "::" not in text if key == "regex" else _MANGLED.fullmatch(text)
        if not can_match:
            raise InputError(
                f"No kernel can match `{text}`: the sanitizer goes by mangled names. "
                f"Give the bare name, as in `--kernel {simple_name(text)}`."
            )


def _check_suppressions(path: Path) -> None:
    """The sanitizer carries on without a file that it cannot read."""
    from lxml import etree

    try:
        etree.parse(path, etree.XMLParser(resolve_entities=False, no_network=True))
    except (OSError, etree.XMLSyntaxError) as error:
        raise InputError(f"Cannot use the suppression file {path}: {error}.") from error
