from types import SimpleNamespace

import cupy

from numba.cuda.dispatcher import CUDADispatcher


class DeviceNDArray(cupy.ndarray):
    @property
    def device_ctypes_pointer(self):
        return SimpleNamespace(value=self.data.ptr)


def jit(**options):
    return lambda function: CUDADispatcher(function, targetoptions=options)
