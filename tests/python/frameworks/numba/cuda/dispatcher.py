import fake_gpu


class _Kernel:
    def __init__(self, py_func):
        self.py_func = py_func

    def launch(self, args, griddim, blockdim):
        fake_gpu.launch(self.py_func.__name__, griddim, blockdim, 0)


class CUDADispatcher:
    def __init__(self, py_func, targetoptions):
        self._kernel, self.targetoptions = _Kernel(py_func), targetoptions

    def __getitem__(self, shape):
        return lambda *args: self._kernel.launch(args, *shape)
