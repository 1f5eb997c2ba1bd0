"""Turns off the memory pools that no variable turns off. Each function takes its framework."""

from __future__ import annotations

from functools import wraps
from typing import Any

from .signs import Signs


def cupy(module: Any, signs: Signs) -> None:
    module.cuda.set_pinned_memory_allocator(None)
    set_allocator = module.cuda.set_allocator
    set_allocator(None)

    @wraps(set_allocator)
    def set_the_programs_own(allocator: object = None) -> None:
        if allocator not in (None, module.cuda.malloc_managed):
            signs.pool_is_on("cupy")
        set_allocator(allocator)

    module.cuda.set_allocator = module.cuda.memory.set_allocator = set_the_programs_own


def rmm(module: Any, signs: Signs) -> None:
    """It has no pool until the program asks for one."""
    reinitialize, set_resource = module.reinitialize, module.mr.set_current_device_resource

    @wraps(reinitialize)
    def without_a_pool(pool_allocator: bool = False, *more: object, **named: object) -> None:
        reinitialize(False, *more, **named)

    @wraps(set_resource)
    def set_the_programs_own(mr: object) -> None:
        if type(mr).__name__ not in ("CudaMemoryResource", "ManagedMemoryResource"):
            signs.pool_is_on("rmm")
        set_resource(mr)

    module.reinitialize = without_a_pool
    module.mr.set_current_device_resource = set_the_programs_own


def warp(module: Any, signs: Signs) -> None:
    module.config.enable_mempools_at_init = False


SWITCHES = {"cupy": cupy, "rmm": rmm, "warp": warp}
