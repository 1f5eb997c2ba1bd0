from triton.runtime.jit import JITFunction as jit  # noqa: F401, N813
