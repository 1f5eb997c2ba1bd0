"""A pass of a build that knows each pointer's buffer, and so sees overruns into other buffers.

It is no substitute for the plain build: it loses the address of a misaligned access and most of the
faulting threads, and has false alarms on pageable memory and in clusters.
"""

from collections.abc import Sequence
from dataclasses import replace

from sanitize_runner.aggregate.overruns import alarms_among
from sanitize_runner.collect.pass_result import PassResult
from sanitize_runner.collect.plan import Pass
from sanitize_runner.toolchain.nvcc import Nvcc
from sanitize_runner.toolchain.sanitizer import Sanitizer

_FIRST_NVCC, _FIRST_SANITIZER = (13, 1), (2025, 4)


def can_check(nvcc: Nvcc, sanitizer: Sanitizer | None, flags: Sequence[str]) -> bool:
    """The two must be of one toolkit."""
    if not sanitizer or any("-fdevice-sanitize" in flag for flag in flags):
        return False
    is_of_its_toolkit = sanitizer.path.resolve().is_relative_to(nvcc.path.resolve().parent.parent)
    are_new = nvcc.release >= _FIRST_NVCC and sanitizer.release >= _FIRST_SANITIZER
    return is_of_its_toolkit and are_new


def plan_after(first: Pass) -> Pass:
    label = "memcheck of a bounds-checked build"
    plan = replace(first, label=label, purpose="bounds", build="bounds-checked")
    return replace(plan, leak_check=False, lists_launches=False)


def is_sound(result: PassResult) -> bool:
    """It has a fault of the kind that only it can see, or ran to its end with none."""
    alarms = alarms_among(result.sites)
    return bool(alarms.overruns) or (result.is_complete and not alarms.doubtful)


def notes_on(results: Sequence[PassResult]) -> list[str]:
    """`results` are all those of a check that was able to make this pass."""
    made = (each for each in results if each.plan.purpose == "bounds" and not each.is_discarded)
    has_answered = any(not alarms_among(each.sites).doubtful for each in made)
    if has_answered or not results or not results[0].is_complete:
        return []
    return [
        "The bounds-checked build gave no full answer, so an overrun into another buffer may not "
        "show."
    ]
