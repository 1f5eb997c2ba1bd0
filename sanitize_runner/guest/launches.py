"""Notes the arguments of Triton's and Numba's launches by name.

The driver sees others: Triton compiles constants and ones away, and Numba spreads an array over
seven or more.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from numbers import Integral
from typing import Any

from .notebook import notebook
from .tensors import layout_of


def triton(jit: Any) -> None:
    def arguments(kernel: Any, *given: object, **named: object) -> dict[str, object]:
        usual = {each.name: each.default for each in kernel.params}
        named = {name: value for name, value in named.items() if name in usual}
        return {**usual, **dict(zip(usual, given)), **named}

    _note_each(jit.JITFunction, "run", arguments)


def numba(dispatcher: Any) -> None:
    def arguments(kernel: Any, args: Any, *_: object, **__: object) -> dict[str, object]:
        return dict(zip(kernel.py_func.__code__.co_varnames, args))

    _note_each(dispatcher._Kernel, "launch", arguments)


def _note_each(owner: type, method: str, arguments: Callable[..., dict[str, object]]) -> None:
    if not (book := notebook()):
        return
    launch = getattr(owner, method)

    @wraps(launch)
    def launch_and_note(*given: object, **named: object) -> object:
        since = book.clock[0]
        try:
            return launch(*given, **named)
        finally:
            values = [_described(*each) for each in arguments(*given, **named).items()]
            book.write("launch", since, book.clock[0], [each for each in values if each])

    setattr(owner, method, launch_and_note)


def _described(name: str, value: Any) -> tuple[str, int, str | None, int | None] | None:
    """Its name and number; and of an array, the type and size of an element."""
    if layout := layout_of(value):
        return name, layout.address, layout.dtype, layout.element_size
    return (name, int(value), None, None) if isinstance(value, Integral) else None


SWITCHES = {"triton.runtime.jit": triton, "numba.cuda.dispatcher": numba}
