import math
from types import SimpleNamespace

import fake_gpu

from cupy._core import raw

allocators = {"device": "pool", "pinned": "pool"}
cuda = SimpleNamespace(
    set_allocator=lambda allocator: allocators.update(device=allocator),
    set_pinned_memory_allocator=lambda allocator: allocators.update(pinned=allocator),
    malloc_managed=object(),
    memory=SimpleNamespace(),
)


class ndarray:  # noqa: N801
    dtype = SimpleNamespace(name="float32", itemsize=4)

    def __init__(self, *shape):
        self.shape, self.nbytes = shape, 4 * math.prod(shape)
        self.data = SimpleNamespace(ptr=fake_gpu.allocate(self.nbytes))

    def __del__(self):
        fake_gpu.free(self.data.ptr)


def compiled(code):
    """What the compiler would get for `RawKernel(code)`."""
    return raw._get_raw_module(code, None, (), "nvrtc")
