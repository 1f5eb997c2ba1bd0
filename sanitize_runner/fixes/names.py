"""What can be named at one place of the source, and how a value from elsewhere is spelled there."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from sanitize_runner.fixes.written import grouped
from sanitize_runner.replay.memory import Cell, Pointer, Record, Region, Scope, pointers_in
from sanitize_runner.replay.terms import LABELS, REAL, Term
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span
from sanitize_runner.sources.program import Program

_MAX_NESTING = 3
_GETTERS = ("data", "get", "ptr", "raw")
_ACCESS = re.compile(r"^class|^struct|^union|\b(?:public|private|protected)(?= ?:)")
_AS_TIGHT = {"+": "-*/", "-": "+*/"}
_BUILT_IN = ("this", "threadIdx", "blockIdx", "blockDim", "gridDim")
_ROOT_NAMES = re.compile(r"(?<![\w.>:])[A-Za-z_]\w*\b(?!\s*(?:\(|::|<))")


class Names:
    def __init__(self, at: Span, scopes: Sequence[Scope], program: Program) -> None:
        """`scopes` are of the function there; the first outranks the others."""
        self._at, self._scopes, self._program = at, scopes, program
        self._function = program.function_at(at.source, at.line)

    @cached_property
    def cells(self) -> dict[str, Cell]:
        """By the code that names each, such as `p->rows` or `v.size()`."""
        in_sight = {n: c for scope in self._scopes[::-1] for n, c in scope.cells().items()}
        named = ((n, c) for n, c in in_sight.items() if n not in _BUILT_IN and self._is_declared(n))
        members = (each for name, cell in named for each in self._members(name, cell))
        return {path: part for path, part in members if self._may_hold(path)}

    def _may_hold(self, code: str) -> bool:
        """A lambda may run on the device, where it cannot call the host's objects."""
        return "()" not in code or not self._is_in_a_lambda

    @cached_property
    def _is_in_a_lambda(self) -> bool:
        lambdas = (each for each in forms.walk(self._function) if isinstance(each, forms.Lambda))
        return any(each.span.covers_all(self._at) for each in lambdas)

    def _is_declared(self, name: str) -> bool:
        at, blocks = self._at, self._blocks.get(name)
        if blocks:
            return any(start <= at.start < end for start, end in blocks)
        variable = self._program.variables.get(name)
        return not variable or variable.span.source is not at.source or variable.span.end < at.start

    @cached_property
    def _blocks(self) -> dict[str, list[tuple[int, int]]]:
        """For each local, the offsets between which it is in sight."""
        found: dict[str, list[tuple[int, int]]] = {}
        for block in forms.walk(self._function):
            for each in block.statements if isinstance(block, forms.Block) else ():
                if isinstance(each, forms.Variable):
                    found.setdefault(each.name, []).append((each.span.end, block.span.end))
        return found

    @cached_property
    def numbers(self) -> dict[Term, str]:
        held = ((cell.value, name) for name, cell in reversed(self.cells.items()))
        return {v: name for v, name in held if isinstance(v, Term) and v.width != REAL}

    def of(self, term: Term, *, is_constant: bool = False) -> str | None:
        """With `is_constant`, as an array's length has to be."""
        is_allowed = not is_constant or _is_fixed(term)
        if is_allowed and (name := self.numbers.get(term) or self._as_it_stands(term)):
            return name
        held = (each for each in self.numbers if not is_constant or _is_fixed(each))
        alike = (self.numbers[each] for each in held if each.bare is term)
        if is_allowed and term.span and (name := next(alike, None)):
            return name
        if term.operator == "constant":
            return str(term.value)
        if term.operator == "sizeof":
            return f"sizeof({term.name})"
        parts = [self.of(each, is_constant=is_constant) or "" for each in term.operands[:2]]
        if parts and all(parts) and (term.operator in LABELS or term.operator == "cast"):
            # What is a variable elsewhere is not to be frozen into a number here.
            is_frozen = term.operator == "variable" and parts[0].isdecimal() and not is_constant
            return None if is_frozen else parts[0]
        if len(parts) == 2 and all(parts) and term.operator in ("+", "-", "*", "/"):
            first = term.operands[0]
            is_a_chain = (
                first.operator in (term.operator, *_AS_TIGHT.get(term.operator, ()))
                and first not in self.numbers
            )
            left = parts[0] if is_a_chain else grouped(parts[0])
            return f"{left} {term.operator} {grouped(parts[1])}"
        return None

    def _as_it_stands(self, term: Term) -> str | None:
        """A macro's name, or code of this function whose names are all in sight."""
        span = term.span
        if not span or term.operator == "variable" or term.varies:
            return None
        if span.text.isidentifier() and self._program.is_a_macro(span.text):
            return span.text
        is_here = self._program.function_at(span.source, span.line) is self._function
        names = _ROOT_NAMES.findall(re.sub(r"sizeof ?\(.*?\)", "", span.text))
        in_sight = all(name in self.cells or self._program.is_a_macro(name) for name in names)
        is_whole = "." not in term.name or term.name == span.text  # and no field of what is passed
        is_an_argument = term.operator in ("parameter", "passed") and bool(names) and is_whole
        return (
            span.text
            if is_here and is_an_argument and in_sight and self._may_hold(span.text)
            else None
        )

    def pointers_to(self, region: Region) -> Iterator[str]:
        """Code that gives a raw pointer to the region's start."""
        for name, cell in self.cells.items():
            value = cell.value
            held = [value] if isinstance(value, Pointer) else [p for _, p in pointers_in(value)]
            is_it = len(held) == 1 and held[0].region is region and held[0].offset.value == 0
            if is_it and (code := self._raw(name, cell, region)):
                yield code

    def _raw(self, name: str, cell: Cell, region: Region) -> str | None:
        if isinstance(cell.value, Record):
            getters = (self._program.methods(cell.value.type.name, each) for each in _GETTERS)
            return next((f"{name}.{each[0].name}()" for each in getters if each), None)
        if region.space == "device" and name.endswith(".data()"):
            return f"thrust::raw_pointer_cast({name})"
        return f"{name}.get()" if cell.type.has_destructor else name

    def pointer_to(self, region: Region) -> str | None:
        return next(self.pointers_to(region), None)

    def _members(self, name: str, cell: Cell, depth: int = 0) -> Iterator[tuple[str, Cell]]:
        yield name, cell
        value, sign = cell.value, "."
        if isinstance(value, Pointer) and (held := value.region.cells.get(0)):
            value, sign = held.value, "->"
        if isinstance(value, Record) and depth < _MAX_NESTING:
            call = "()" * (value.type.kind == "container")
            for part, inner in value.cells.items():
                if not part.isdecimal() and self._is_public(value.type.name, part):
                    yield from self._members(f"{name}{sign}{part}{call}", inner, depth + 1)

    def _is_public(self, owner: str, name: str) -> bool:
        struct = self._program.structs.get(owner)
        field = (
            next((each for each in struct.fields if each.name == name), None) if struct else None
        )
        if not (struct and field):
            return True
        above = struct.span._replace(end=field.span.start).text
        return _ACCESS.findall(above)[-1:] in (["struct"], ["union"], ["public"])


def _is_fixed(term: Term) -> bool:
    """The compiler knows it, as it does not know a kernel's argument."""
    return all(each.operator == "sizeof" for each in term.inputs)
