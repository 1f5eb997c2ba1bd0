"""Which options bear on what the sanitizer finds, and which of two values is the stricter."""

import re
from collections.abc import Mapping, Sequence

from sanitize_runner.knowledge.pools import POOL_SWITCHES
from sanitize_runner.model.vocabulary import Kind

_HARMLESS = re.compile(
    r"tool|log-file|print-(?:limit|session-details)|launch-timeout|destroy-on-device-error"
    r"|strip-paths|demangle|show-backtrace|backtrace-short|num-callers-.*|dump-kernel-launches"
    r"|xml|save.*|generate-coredump|coredump-.*|.*port|max-.*|force-synchronization-limit"
    r"|racecheck-num-workers"
)
_PICKS_LAUNCHES = r"kernel-(?:name|regex).*|launch-(?:count|skip)"
_FILTER = re.compile(
    rf"{_PICKS_LAUNCHES}|suppressions|(?:.*-)?(?:filter|(?:in|ex)clude)"
    r"|GTEST_(?:FILTER|SHARD_INDEX|TOTAL_SHARDS)"
)
_VARIABLE = re.compile(r"(?:NV_(?:COMPUTE_)?SANITIZER|CUDA_MEMCHECK)_(?!MAX_|.*PORT)\w+")
_SWITCH = re.compile(r"check-|track-|racecheck-")
#: `runs` is ours: how many repeats there were, or how many runs a log holds.
_AMOUNTS = {"padding", "runs"}
#: From the most lenient to the strictest. None stands for an option that was not given.
_SCALES: dict[str, tuple[str | None, ...]] = {
    "initcheck-address-space": (None, "global", "all"),
    "leak-check": (None, "no", "full"),
    "racecheck-detect-level": ("error", None, "warn", "info"),
    "report-api-errors": ("no", None, "explicit", "extended", "all"),
    "target-processes": ("application-only", None, "all"),
    "track-stream-ordered-races": ("no", None, "all"),
    **{name: (None, off) for name, off in POOL_SWITCHES.items()},
}
_BEARS_ONLY_ON: dict[str, tuple[Kind, ...]] = {
    "check-tensor-ops": ("invalid-access", "hardware-exception", "unknown"),
    "leak-check": ("leak",),
    "padding": ("invalid-access",),
    "racecheck-deadlock-timeout": ("barrier-error",),
    "report-api-errors": ("api-error",),
    "track-stream-ordered-races": ("use-after-free",),
    "track-unused-memory": ("unused-memory",),
}


def options_of(flags: Sequence[str], variables: dict[str, str]) -> dict[str, str]:
    """For a coverage: `flags` are the words between the sanitizer and its program."""
    options: dict[str, str] = {}
    for word, following in zip(flags, [*flags[1:], "--"], strict=False):
        name = word.removeprefix("--")
        if name != word and not _HARMLESS.fullmatch(name):
            value = "yes" if following.startswith("--") else following
            options[name] = f"{options[name]} {value}" if name in options else value
    pools_off = {name: off for name, off in POOL_SWITCHES.items() if variables.get(name) == off}
    switches = {
        name: value
        for name, value in variables.items()
        if is_sanitizers_variable(name) or (name.isupper() and is_filter(name))
    }
    return options | switches | pools_off


def is_sanitizers_variable(name: str) -> bool:
    """Such a variable can turn checks off. Those that only pick a port or a limit cannot."""
    return _VARIABLE.fullmatch(name) is not None


def picks_launches(name: str) -> bool:
    return re.fullmatch(_PICKS_LAUNCHES, name) is not None


def is_filter(name: str) -> bool:
    return _FILTER.fullmatch(name) is not None


def weaker_option(kind: Kind, earlier: Mapping[str, str], later: Mapping[str, str]) -> str | None:
    """An option by which the later check could miss what the earlier one found."""
    if kind == "leak" and later.get("leak-check") != "full":
        return "leak-check"
    if "suppressions" in later:  # the file may have grown
        return "suppressions"
    differing = sorted(name for name in {*earlier, *later} if earlier.get(name) != later.get(name))
    for name in differing:
        bears_on_it = kind in _BEARS_ONLY_ON.get(name, (kind,))
        if bears_on_it and not _is_stricter(name, later.get(name), earlier.get(name)):
            return name
    return None


def _is_stricter(name: str, value: str | None, than: str | None) -> bool:
    """An option that we do not know is not taken to be."""
    if is_filter(name):
        return value is None
    if name == "racecheck-deadlock-timeout":  # where it was off, nothing was found by it
        return than in (None, "0")
    if name in _AMOUNTS:
        amounts = [int(each) for each in (value or "0", than or "0") if each.isdecimal()]
        return len(amounts) == 2 and amounts[0] >= amounts[1]
    scale = _SCALES.get(name) or (("no", None, "yes") if _SWITCH.match(name) else ())
    return value in scale and than in scale and scale.index(value) >= scale.index(than)
