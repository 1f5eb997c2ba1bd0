"""A pass of a build that knows each pointer's buffer, and so sees overruns into other buffers.

It is no substitute for the plain build: it loses the address of a misaligned access and most of the
faulting threads, and has false alarms on pageable memory and in clusters.
"""

from collections.abc import Sequence
from dataclasses import replace

from sanitize_runner.aggregate.sites import Site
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
    """It ran to its end with no fault, or all its faults are of the kind that only it can see."""
    faults = [site for site in result.sites.all() if site.message.is_fatal]
    return all(map(_lands_in_a_buffer, faults)) if faults else result.is_complete


def _lands_in_a_buffer(site: Site) -> bool:
    reaches = site.evidence.reaches.items()
    return (site.message.space, site.message.flaw) == ("global", "out-of-bounds") and any(
        buffer and buffer.base <= reach.lowest < buffer.base + buffer.size
        for buffer, reach in reaches
    )


def notes_on(results: Sequence[PassResult]) -> list[str]:
    """`results` are all those of a check that was able to make this pass."""
    is_made = any(each.plan.purpose == "bounds" and not each.is_discarded for each in results)
    if is_made or not results or not results[0].is_complete:
        return []
    return [
        "The bounds-checked build gave no answer, so an overrun into another buffer may not show."
    ]
