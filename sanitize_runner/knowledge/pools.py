"""The frameworks' memory pools. To the sanitizer a pool is one huge allocation."""

from typing import NamedTuple


class Pool(NamedTuple):
    framework: str
    #: The variable that turns it off, and its value. `guest/pools.py` turns the others off.
    switch: tuple[str, str] | None = None


#: By the module that a program imports.
POOLS = {
    "torch": Pool("PyTorch", ("PYTORCH_NO_CUDA_MEMORY_CACHING", "1")),
    "jax": Pool("JAX", ("XLA_PYTHON_CLIENT_ALLOCATOR", "platform")),
    "tensorflow": Pool("TensorFlow", ("TF_GPU_ALLOCATOR", "cuda_malloc")),
    "cupy": Pool("CuPy"),
    "rmm": Pool("RMM"),
    "warp": Pool("Warp"),
}
POOL_SWITCHES = dict(pool.switch for pool in POOLS.values() if pool.switch)
#: What a framework gets for allocating while it captures a graph, as it does with its pool off.
CAPTURE_ERRORS = {"cudaErrorStreamCaptureUnsupported", "cudaErrorStreamCaptureInvalidated"}
