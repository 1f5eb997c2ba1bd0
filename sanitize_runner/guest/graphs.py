"""Has `torch.compile` launch its kernels one by one, since a CUDA graph needs the memory pool."""

from __future__ import annotations

import os
from functools import wraps
from typing import Any

from .signs import GRAPHS_OFF, Signs

_OPTION = "triton.cudagraphs"


def turn_off(signs: Signs, torch: Any) -> None:
    compiler = getattr(torch, "_TorchCompileInductorWrapper", None)  # since PyTorch 2
    if not compiler or os.environ.get("PYTORCH_NO_CUDA_MEMORY_CACHING") != "1":
        return
    initialise = compiler.__init__

    @wraps(initialise)
    def without_graphs(self: Any, *given: object, **named: object) -> None:
        initialise(self, *given, **named)
        if self.config.get(_OPTION):
            self.config[_OPTION] = False
            signs.give(GRAPHS_OFF, "torch")

    compiler.__init__ = without_graphs
