"""An allocation that is a framework's whole pool, or a segment of it, and not one tensor."""

import re
from collections.abc import Container
from typing import NamedTuple

from sanitize_runner.diagnosis import addresses
from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import Code, Hypothesis, suppose
from sanitize_runner.knowledge.pools import SWITCHES

_MIB = 1 << 20
_HUGE = range(1 << 30, 1 << 40)


class _Pool(NamedTuple):
    owner: str
    #: A pattern for the host's frames.
    frames: str
    sizes: Container[int]
    #: Its key in `SWITCHES`.
    module: str


_POOLS = (
    _Pool(
        "PyTorch's caching allocator",
        r"libtorch|libc10|/torch/|\bat::|triton|cuda_utils\.cpython|^_call_impl ",
        (2 * _MIB, 20 * _MIB),
        "torch",
    ),
    _Pool("TensorFlow's memory pool", r"tensorflow", _HUGE, "tensorflow"),
    _Pool("JAX's memory pool", r"xla_|jaxlib", _HUGE, "jax"),
)


def beyond_a_segment(case: Case) -> Hypothesis | None:
    """Not where the pool is known to be off, or the replay fits a buffer of just that size."""
    near = addresses.neighbour(case)
    pools = [each for each in _POOLS if near and near.allocation.size in each.sizes]
    if not near or not pools or (case.match and case.match.is_exact):
        return None
    frames = [f"{f.function} {f.module} {f.file}" for f in case.message.host_stack]
    for pool in pools:
        variable, off = SWITCHES[pool.module]
        is_on = case.options.get(variable) != off
        if is_on and any(re.search(pool.frames, each) for each in frames):
            return suppose(
                "before-a-segment" if near.offset < 0 else "past-a-segment",
                "possible",
                pool=pool.owner,
                switch=Code(f"{variable}={off}"),
            )
    return None
