"""PyTorch's operations whose kernels assert, and what their user got wrong."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from sanitize_runner.knowledge import tables
from sanitize_runner.knowledge.libraries import is_generated_by_torch, is_pytorchs
from sanitize_runner.model.records import Assertion, Stack

_DISPATCH = re.compile(r"at::_ops::(\w+)::call")
_CALL = re.compile(r"\.(\w+)\(")
_MAY_HIDE_A_LOOKUP = re.compile(r"\bself\.\w+\(|(?<![\w.])\w+\(|\w\[[a-z]")
#: How `torch.compile` words its checks. It writes a fixed size out.
_COMPILED = "index out of bounds: "
_LIMIT = re.compile(rf"{_COMPILED}.* < (\d{{1,18}})$")
_NEVER = "(?!)"


class Operation(NamedTuple):
    """A row of `torch_operations.toml`."""

    title: str
    wrong: str
    advice: str
    names: str = _NEVER
    asserts: str = _NEVER


@cache
def _operations() -> list[Operation]:
    return [Operation(**row) for row in tables.load("torch_operations.toml")["operation"]]


def operation_named(name: str) -> Operation | None:
    return next((each for each in _operations() if re.fullmatch(each.names, name)), None)


def operation_behind(
    assertion: Assertion | None, launched_by: Stack, code: str
) -> Operation | None:
    """The stack tells best, as operations share kernels. Compiled, only the line's `code` does."""
    if assertion and not (
        is_pytorchs(assertion.frame) or assertion.condition.startswith(_COMPILED)
    ):
        return None
    if found := next(filter(None, map(operation_named, _called_in(launched_by))), None):
        return found
    is_compiled = any(map(is_generated_by_torch, launched_by))
    written = set(filter(None, map(operation_named, _CALL.findall(code))))
    if is_compiled and len(written) == 1 and not _MAY_HIDE_A_LOOKUP.search(code):
        return written.pop()
    if assertion:
        text = f"{assertion.frame.file} {assertion.frame.function} {assertion.condition}"
    else:
        text = _COMPILED if is_compiled else ""
    return next((each for each in _operations() if re.search(each.asserts, text)), None)


def limit_in(assertion: Assertion) -> int | None:
    found = _LIMIT.match(assertion.condition)
    return int(found[1]) if found else None


def _called_in(stack: Stack) -> Iterator[str]:
    """Outermost first, as that is the one which the user called."""
    for frame in reversed(stack):
        if found := _DISPATCH.match(frame.function or ""):
            yield found[1]
