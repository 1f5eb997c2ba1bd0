"""The sanitizer's free text -> the closed set of names that the later stages go by."""

import re
from functools import lru_cache

from sanitize_runner.model.records import Flaw
from sanitize_runner.model.vocabulary import Kind, ToolTrouble

_FLAWS: dict[Kind, dict[Flaw, str]] = {
    "invalid-access": {"misaligned": "misaligned", "out-of-bounds": "out of bounds"},
    "heap-misuse": {
        "double-free": "double",
        "invalid-free": "invalid pointer",
        "heap-corruption": "corruption",
    },
    "use-after-free": {"used-after-free": "^use-after-free$"},
    "hardware-exception": {
        "stack-overflow": "stack overflow",
        "trap": "trap|breakpoint",
        "misaligned": "misaligned",
        "out-of-bounds": "out.of.range",
        "illegal-address": "illegal address|mmu fault",
        "illegal-instruction": "illegal instruction",
    },
    "leak": {"on-the-device-heap": "^device heap$"},
    "barrier-error": {
        "warpgroup": "warpgroup",
        "wrong-mask": "^invalid arg|in warp$",
        "divergent-block": "in block$",
        "missing-wait": "missing wait",
        "missing-init": "missing init",
        "second-init": "already init",
        "too-many-arrivals": "overflow",
        "deadlock": "deadlock",
    },
    "api-error": {"sticky": "^sticky error"},
}
_TROUBLES: dict[ToolTrouble, str] = {
    "out-of-memory": r"Unable to allocate enough memory",
    "too-many-barriers": r"overflow of tracked cuda::barrier",
    "helper-missing": r"injection library|couldn't find exit code",
    "debugger-off": r"WDDM|debugger interface",
    "gpu-unsupported": r"Device not supported|features are disabled",
    "driver-mismatch": r"(?i)driver version|insufficient",
    "too-many-records": r"number of hazards|dropped|skipped",
    "bad-program": r"Could not find|doesn't exist|launching target",
    "nested-launches": r"Dynamic Parallelism",
    "bad-option": r"(?i)unrecogni[sz]ed option|invalid option|argument for option",
}


@lru_cache(maxsize=1024)
def flaw_in(kind: Kind, problem: str) -> Flaw | None:
    patterns = _FLAWS.get(kind, {}).items()
    return next((flaw for flaw, words in patterns if re.search(words, problem.lower())), None)


def trouble_in(text: str | None) -> ToolTrouble | None:
    """Why the sanitizer itself failed, by what it said."""
    return next((name for name, words in _TROUBLES.items() if re.search(words, text or "")), None)
