"""The line of a function under `torch.compile` that a failed index check stands for.

The function's frame stays on the line where its compiled part begins.
"""

import ast
import warnings

from sanitize_runner.knowledge.torch_operations import operation_named
from sanitize_runner.model.records import Frame
from sanitize_runner.sources.tree import SourceTree


def line_that_indexes(frame: Frame, tree: SourceTree) -> Frame:
    """The frame as it is, unless just one line could be meant."""
    source, start = tree.find(frame.file, frame.line), frame.line or 0
    function = _function_at(source.text, start) if source and source.is_python else None
    if not function or not _begins_at(function, frame):
        return frame
    nodes = (node for statement in function.body for node in ast.walk(statement))
    lines = {
        n.lineno for n in nodes if isinstance(n, ast.expr) and n.lineno >= start and _may_index(n)
    }
    return frame._replace(line=lines.pop()) if len(lines) == 1 else frame


def _begins_at(function: ast.FunctionDef, frame: Frame) -> bool:
    """Otherwise the function is not compiled itself, and calls one that is."""
    is_resumed = (frame.function or "").startswith("torch_dynamo_resume_")
    return is_resumed or (frame.line or 0) < function.body[0].lineno


def _function_at(text: str, line: int) -> ast.FunctionDef | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return None
    innermost = None
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef):
            first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            innermost = node if first <= line <= (node.end_lineno or 0) else innermost
    return innermost


def _may_index(node: ast.expr) -> bool:
    match node:
        case ast.Subscript(slice=index):
            parts = index.elts if isinstance(index, ast.Tuple) else [index]
            return not all(isinstance(p, ast.Slice | ast.Constant | ast.UnaryOp) for p in parts)
        case ast.Call(func=ast.Attribute(value=ast.Name(id="self"))):
            return True  # a submodule is compiled into its caller, whatever it does
        case ast.Call(func=ast.Attribute(attr=name)):
            return operation_named(name) is not None
        case ast.Call(func=ast.Name(id=name)):
            return name not in ("len", "range", "int", "float", "min", "max", "print")
    return False
