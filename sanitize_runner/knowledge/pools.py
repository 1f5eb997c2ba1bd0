"""The frameworks' memory pools. To the sanitizer a pool is one huge allocation."""

#: Those that have one, by the module that a program imports.
FRAMEWORKS = {
    "torch": "PyTorch",
    "jax": "JAX",
    "tensorflow": "TensorFlow",
    "cupy": "CuPy",
    "rmm": "RMM",
    "warp": "Warp",
}
#: The variable that turns one off, and its value. `guest/pools.py` turns the others off.
SWITCHES = {
    "torch": ("PYTORCH_NO_CUDA_MEMORY_CACHING", "1"),
    "jax": ("XLA_PYTHON_CLIENT_ALLOCATOR", "platform"),
    "tensorflow": ("TF_GPU_ALLOCATOR", "cuda_malloc"),
}
POOL_SWITCHES = dict(SWITCHES.values())
#: What a framework gets for allocating while it captures a graph, as it does with its pool off.
CAPTURE_ERRORS = {"cudaErrorStreamCaptureUnsupported", "cudaErrorStreamCaptureInvalidated"}
