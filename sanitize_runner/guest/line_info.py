"""Has kernels that are compiled at run time compiled with line info, apart from the cached ones.

Each function takes its framework's module.
"""

from __future__ import annotations

import os
import sys
from functools import lru_cache, wraps
from typing import Any

from .kernel_strings import with_its_place
from .users_code import is_the_users


def cupy(raw: Any) -> None:
    """Its cache goes by the code and the options. Its own kernels stay as they are."""
    get_module, placed = raw._get_raw_module, lru_cache(maxsize=None)(with_its_place)

    def get_with_lines(code: str | None, path: str, options: tuple[str, ...], *more: object) -> Any:
        if code and is_the_users(sys._getframe(1).f_code.co_filename):
            has_lines = {"-lineinfo", "--generate-line-info", "-G", "--device-debug"} & {*options}
            code, options = placed(code), options if has_lines else (*options, "-lineinfo")
        return get_module(code, path, options, *more)

    raw._get_raw_module = get_with_lines


def numba(dispatcher: Any) -> None:
    """Its cache does not go by the options, so it is neither read nor written."""
    kernel = dispatcher.CUDADispatcher
    initialise = kernel.__init__

    @wraps(initialise)
    def with_lines(self: object, py_func: object, targetoptions: Any, *a: Any, **k: Any) -> None:
        lines = {} if targetoptions.get("debug") else {"lineinfo": True}
        initialise(self, py_func, {**targetoptions, **lines}, *a, **k)

    kernel.__init__ = with_lines
    kernel.enable_caching = lambda self: None


def triton(_: object) -> None:
    """It gives lines unless it is told not to, and its cache goes by that."""
    os.environ.pop("TRITON_DISABLE_LINE_INFO", None)


def warp(module: Any) -> None:
    module.config.lineinfo = True


def cpp_extension(module: Any) -> None:
    """In a folder beside the usual one, or each switch would compile everything again."""
    usual_folder = module._get_build_directory
    module._get_build_directory = lambda name, verbose: usual_folder(f"{name}.lineinfo", verbose)
    module.COMMON_NVCC_FLAGS.append("-lineinfo")


SWITCHES = {
    "cupy._core.raw": cupy,
    "numba.cuda.dispatcher": numba,
    "triton": triton,
    "warp": warp,
    "torch.utils.cpp_extension": cpp_extension,
}
