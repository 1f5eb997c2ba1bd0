"""Finding nvcc, the sanitizers and the GPUs, and what each version supports."""
