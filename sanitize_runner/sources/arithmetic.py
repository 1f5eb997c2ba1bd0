"""The value of a C integer expression, where it has one."""

import ast
import operator
import re
import warnings
from collections.abc import Callable, Mapping

from sanitize_runner.sources import syntax

_SCALARS = {
    1: "char bool uchar int8_t uint8_t",
    2: "short ushort half __half __nv_bfloat16 int16_t uint16_t",
    4: "int unsigned uint float int32_t uint32_t",
    8: "double long size_t int64_t uint64_t",
}
_SIZES = {name: size for size, names in _SCALARS.items() for name in names.split()}
_POINTER_SIZE = 8
_MAX_LENGTH = 600  # keeps the tree within the depth that Python can walk
_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: abs(a) // abs(b) * (1 if a * b >= 0 else -1),
    ast.Mod: operator.mod,
    ast.LShift: lambda a, b: a << min(b, 64),
    ast.RShift: operator.rshift,
}
SIZEOF = re.compile(r"\bsizeof\s*\(([^()]*)\)")


def type_size(name: str) -> int | None:
    """Of a scalar, a vector type such as `float4`, or a pointer. Longs are Linux's."""
    if name.strip().endswith("*"):
        return _POINTER_SIZE
    words = name.replace("std::", "").split()
    words = [word for word in words if word not in ("const", "signed", "unsigned")] or words
    scalar = words[0] if words else ""
    if scalar not in _SIZES and scalar[-1:] in ("2", "3", "4") and scalar[:-1] in _SIZES:
        return _SIZES[scalar[:-1]] * int(scalar[-1])
    return _SIZES.get(scalar)


def value(expression: str, known: Mapping[str, int] | None = None) -> int | None:
    """`known` gives values to names such as `threadIdx.x`."""
    tree = _parse(expression)
    return _value_or_none(tree, known or {}) if tree else None


def normal_form(expression: str) -> str:
    """Equal for expressions that have one value, or differ only in spaces and brackets."""
    tree = _parse(expression)
    return _normal_form(tree) if tree else expression


def factors(expression: str, name: str) -> list[str]:
    """What `name` is multiplied by, each in normal form: `(y * w + x) * 4` gives 4 and w for y."""
    found: list[str] = []
    node = _parse(expression)
    while isinstance(node, ast.BinOp):
        is_left = name in ast.unparse(node.left)
        inner, other = (node.left, node.right) if is_left else (node.right, node.left)
        if isinstance(node.op, ast.Mult) and name in ast.unparse(inner):
            found.append(_normal_form(other))
        elif isinstance(node.op, ast.LShift) and is_left:
            found.append(_normal_form(ast.BinOp(ast.Constant(1), node.op, other)))
        node = inner
    return found


def _parse(expression: str) -> ast.expr | None:
    if len(expression) > _MAX_LENGTH:
        return None
    text = SIZEOF.sub(lambda found: str(type_size(found[1]) or "sizeof"), expression)
    text = syntax.without_casts(text).replace("{", "(").replace("}", ")").replace("->", ".")
    text = re.sub(r"\b(\d+|0x[0-9a-fA-F]+)[uUlL]+\b", r"\1", text)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # C that Python frowns on is no concern of the user's
            return ast.parse(syntax.one_line(text), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _normal_form(node: ast.expr) -> str:
    number = _value_or_none(node, {})
    return ast.unparse(node) if number is None else str(number)


def _value_or_none(node: ast.expr, known: Mapping[str, int]) -> int | None:
    try:
        return _value(node, known)
    except (ValueError, LookupError, ZeroDivisionError):
        return None


def _value(node: ast.expr, known: Mapping[str, int]) -> int:
    match node:
        case ast.Constant(int() as number):
            return number
        case ast.BinOp(left, operation, right):
            return _OPERATORS[type(operation)](_value(left, known), _value(right, known))
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand, known)
    return known[ast.unparse(node)]
