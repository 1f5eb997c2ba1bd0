"""What is known about CUDA, its libraries and its tools, kept as tables."""
