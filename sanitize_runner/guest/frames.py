"""Reads a frame's variables, where that leaves the program as it is.

Before 3.13, a tracer gets a copy of a function's variables, which Python then writes back.
"""

from __future__ import annotations

from types import CodeType, FrameType

_USES_THE_COPY = {"locals", "vars", "exec", "eval"}


def is_a_function(code: CodeType) -> bool:
    return bool(code.co_flags & 1)  # CO_OPTIMIZED, without the slow import of `inspect`


def can_be_read(code: CodeType, *, has_nonlocals: bool, mentions_locals: bool) -> bool:
    """Writing back would undo what another thread has just done to a variable that they share."""
    is_a_closure = bool(set(code.co_freevars) - {"__class__"})
    is_shared = is_a_closure or (bool(code.co_cellvars) and has_nonlocals)
    uses = _USES_THE_COPY.intersection(code.co_names)
    if uses and "@py_builtins" in code.co_names and not mentions_locals:
        uses.discard("locals")  # pytest wrote that call, to word a failed assert
    return not is_a_function(code) or not (is_shared or uses)


def variables_of(frame: FrameType) -> dict[str, object]:
    """In a module, 3.12 would write a comprehension's variables back as None."""
    return frame.f_locals if is_a_function(frame.f_code) else frame.f_globals
