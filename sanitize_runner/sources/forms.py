"""The one typed form that CUDA and Python are lowered to. What cannot be read is `Unknown`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from sanitize_runner.sources.source_file import SourceFile


class Span(NamedTuple):
    """Characters of a file. What a macro expands to has the span of the macro's use."""

    source: SourceFile
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.line_at(self.start)

    @property
    def last_line(self) -> int:
        return self.source.line_at(max(self.start, self.end - 1))

    @property
    def text(self) -> str:
        return " ".join(self.source.text[self.start : self.end].split())

    @property
    def tail(self) -> "Span":
        return self._replace(start=max(self.start, self.end - 1))

    def covers_all(self, other: "Span") -> bool:
        return self.source is other.source and self.start <= other.start and other.end <= self.end

    def covers(self, source: SourceFile, line: int) -> bool:
        return self.source.path == source.path and self.line <= line <= self.last_line


# Types


@dataclass(eq=False)
class NamedType:
    """Without its namespaces."""

    name: str
    arguments: "tuple[TypeForm | Expression, ...]" = ()


@dataclass(eq=False)
class PointerType:
    target: "TypeForm"


@dataclass(eq=False)
class ArrayType:
    element: "TypeForm"
    length: "Expression | None"


TypeForm = NamedType | PointerType | ArrayType
AUTO = NamedType("auto")
#: The intrinsic that stands for Triton's `arange`: any one lane of a block.
LANE = "__lane"


# Expressions


@dataclass(eq=False)
class Expression:
    span: Span


@dataclass(eq=False)
class Unknown(Expression):
    pass


@dataclass(eq=False)
class Number(Expression):
    value: int | float
    type: str = "int"


@dataclass(eq=False)
class Name(Expression):
    name: str
    template: tuple[TypeForm | Expression, ...] = ()
    #: What stands before the last `::`.
    scope: NamedType | None = None


@dataclass(eq=False)
class Member(Expression):
    owner: Expression
    name: str
    template: tuple[TypeForm | Expression, ...] = ()


@dataclass(eq=False)
class Index(Expression):
    """Also `*p`, and the `p->` of a member, with no index."""

    array: Expression
    index: Expression | None


@dataclass(eq=False)
class Unary(Expression):
    operator: str
    operand: Expression


@dataclass(eq=False)
class Binary(Expression):
    operator: str
    left: Expression
    right: Expression


@dataclass(eq=False)
class Assign(Expression):
    """`operator` is the `+` of `+=` and `++`."""

    target: Expression
    value: Expression
    operator: str = ""
    is_postfix: bool = False


@dataclass(eq=False)
class Choice(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression


@dataclass(eq=False)
class Call(Expression):
    callee: Expression
    arguments: tuple[Expression, ...]
    #: What stands in `<<<...>>>`.
    launch: tuple[Expression, ...] = ()


@dataclass(eq=False)
class Cast(Expression):
    type: TypeForm
    operand: Expression


@dataclass(eq=False)
class SizeOf(Expression):
    operand: TypeForm | Expression


@dataclass(eq=False)
class Construct(Expression):
    """`T{a, b}`, or with `AUTO` a bare list, which takes the type of what it initialises."""

    type: TypeForm
    arguments: tuple[Expression, ...]


@dataclass(eq=False)
class New(Expression):
    value: Construct
    length: Expression | None


@dataclass(eq=False)
class Lambda(Expression):
    function: "Function"
    #: The names in its brackets, and `=` or `&` for a default.
    captures: tuple[str, ...] = ()


# Statements


@dataclass(eq=False)
class Statement:
    span: Span


@dataclass(eq=False)
class Unread(Statement):
    """It may do anything, such as return."""


@dataclass(eq=False)
class Evaluate(Statement):
    expression: Expression


Storage = Literal["automatic", "static", "shared", "dynamic-shared", "device"]


@dataclass(eq=False)
class Variable(Statement):
    name: str
    type: TypeForm = AUTO
    value: Expression | None = None
    storage: Storage = "automatic"
    is_reference: bool = False
    is_const: bool = False


@dataclass(eq=False)
class Alias(Statement):
    name: str
    type: TypeForm


@dataclass(eq=False)
class Block(Statement):
    statements: tuple[Statement, ...]
    #: Whether a `break` ends here, as in a `switch` or `do { } while (0)`.
    is_breakable: bool = False


@dataclass(eq=False)
class If(Statement):
    condition: Expression
    then: Statement
    otherwise: Statement | None = None


@dataclass(eq=False)
class Loop(Statement):
    condition: Expression | None
    body: Statement
    step: Expression | None = None
    tests_first: bool = True


@dataclass(eq=False)
class Jump(Statement):
    kind: Literal["return", "break", "continue", "leave"]
    value: Expression | None = None


# Definitions


@dataclass(eq=False)
class Function:
    span: Span
    name: str
    parameters: tuple[Variable, ...]
    #: Most functions of a file are never entered, so each is lowered when it first is.
    lower_body: Callable[[], Statement]
    returns: TypeForm = AUTO
    template: tuple[Variable, ...] = ()
    #: The struct that it is a method of.
    owner: str | None = None
    #: A constructor's `member(value)` list.
    initializers: tuple[tuple[str, Construct], ...] = ()
    is_kernel: bool = False
    returns_reference: bool = False

    @cached_property
    def body(self) -> Statement:
        try:
            return self.lower_body()
        except RecursionError:  # nested beyond reason
            return Unread(self.span)


@dataclass(eq=False)
class Struct:
    span: Span
    name: str
    fields: list[Variable] = field(default_factory=list)
    template: tuple[Variable, ...] = ()
    bases: tuple[TypeForm, ...] = ()
    aliases: dict[str, TypeForm] = field(default_factory=dict)
    #: False for a union, bit fields or virtual methods, whose layout we do not work out.
    is_plain: bool = True


Definition = Function | Struct | Variable | Alias


def walk(node: object) -> Iterator[Expression | Statement]:
    """The expressions and statements within a node, in the order of the source."""
    pending = [node]
    while pending:
        match each := pending.pop():
            case Function():
                pending += [each.body, each.parameters]
            case Expression() | Statement():
                yield each
                pending += reversed([part for name, part in vars(each).items() if name != "span"])
            case tuple():
                pending += reversed(each)


def name_set_by(node: Variable | Assign) -> str:
    return node.name if isinstance(node, Variable) else node.target.span.text
