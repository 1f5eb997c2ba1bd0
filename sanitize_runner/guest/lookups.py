"""What limits the indices of a PyTorch lookup. Its kernel's assertion does not say."""

from __future__ import annotations

import ast
from types import FrameType
from typing import NamedTuple

from .frames import variables_of
from .tensors import Layout, layout_of


class Lookup(NamedTuple):
    operation: str
    #: The variable that is indexed, and along which dimension.
    variable: str
    dimension: int
    #: A variable that must be a tensor too. A tuple would index several dimensions.
    indices: str | None = None

    def limit_in(self, frame: FrameType) -> int | None:
        if self.indices and not _layout(frame, self.indices):
            return None
        shape = layout.shape if (layout := _layout(frame, self.variable)) else ()
        return shape[self.dimension] if -len(shape) <= self.dimension < len(shape) else None


def _layout(frame: FrameType, name: str) -> Layout | None:
    return layout_of(variables_of(frame).get(name, frame.f_globals.get(name)))


#: The functions of `torch.nn.functional` through which modules reach such a kernel.
_FUNCTIONAL = {
    "embedding": ("weight", 0),
    "embedding_bag": ("weight", 0),
    "cross_entropy": ("input", 1),
    "nll_loss": ("input", 1),
}
_TAKE_A_DIMENSION = ("gather", "index_select", "scatter", "index_add", "index_copy", "index_fill")


def of_a_call(frame: FrameType) -> Lookup | None:
    code = frame.f_code
    if code.co_name in _FUNCTIONAL and code.co_filename.endswith("/torch/nn/functional.py"):
        return Lookup(code.co_name, *_FUNCTIONAL[code.co_name])
    return None


def by_line(module: ast.AST) -> dict[int, Lookup]:
    """Of the lines that have just one, and whose tensor and dimension are plainly written."""
    found: dict[int, list[Lookup | None]] = {}
    for node in ast.walk(module):
        if isinstance(node, ast.Subscript) and _takes_a_tensor(node):
            found.setdefault(node.lineno, []).append(_of_a_subscript(node))
        elif isinstance(node, ast.Call) and isinstance(method := node.func, ast.Attribute):  # noqa: SIM102
            if method.attr.startswith(_TAKE_A_DIMENSION):
                found.setdefault(node.lineno, []).append(_of_a_method(method, node))
    return {line: each[0] for line, each in found.items() if len(each) == 1 and each[0]}


def _takes_a_tensor(node: ast.Subscript) -> bool:
    parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    return not all(isinstance(each, (ast.Slice, ast.Constant)) for each in parts)


def _of_a_subscript(node: ast.Subscript) -> Lookup | None:
    if isinstance(node.value, ast.Name) and isinstance(node.slice, ast.Name):
        return Lookup("index", node.value.id, 0, node.slice.id)
    return None


def _of_a_method(method: ast.Attribute, call: ast.Call) -> Lookup | None:
    given = [method.value, *call.args]
    tensor, *others = (
        given[1:] if getattr(method.value, "id", "") == "torch" and call.args else given
    )
    named = [each.value for each in call.keywords if each.arg == "dim"]
    try:
        dimension = ast.literal_eval([*named, *others][0])
    except (ValueError, IndexError):
        return None
    is_plain = isinstance(tensor, ast.Name) and isinstance(dimension, int)
    return Lookup(method.attr, getattr(tensor, "id", ""), dimension) if is_plain else None
