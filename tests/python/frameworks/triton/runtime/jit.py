import inspect

import fake_gpu


class JITFunction:
    def __init__(self, function):
        self.name = function.__name__
        self.params = list(inspect.signature(function).parameters.values())

    def __getitem__(self, grid):
        return lambda *args, **named: self.run(*args, grid=grid, warmup=False, **named)

    def run(self, *args, grid, warmup, **named):
        fake_gpu.launch(self.name, grid[0], 128, args[0].data.ptr)
