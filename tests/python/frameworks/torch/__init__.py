from contextlib import nullcontext
from types import SimpleNamespace

import fake_gpu

from torch import nn  # noqa: F401

_C = SimpleNamespace(_get_tracing_state=lambda: None, DisableTorchFunction=nullcontext)


class Tensor:
    dtype = "torch.float32"

    def __init__(self, *shape):
        self.shape, self._address = shape, fake_gpu.allocate(8)

    def data_ptr(self):
        return self._address

    def element_size(self):
        return 4

    def gather(self, dim, index):
        fake_gpu.fail_an_assertion("gather")

    def __getitem__(self, index):
        if isinstance(index[0] if isinstance(index, tuple) else index, Tensor):
            fake_gpu.fail_an_assertion("index_Tensor")
        return self


def gather(tensor, dim, index):
    tensor.gather(dim, index)


class _TorchCompileInductorWrapper:
    def __init__(self, mode):
        self.config = {"triton.cudagraphs": True} if mode == "reduce-overhead" else {}


compile = _TorchCompileInductorWrapper
