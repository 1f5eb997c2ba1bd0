"""Measured values: what a launch passed, and what the faulting thread held."""

from dataclasses import dataclass

from sanitize_runner.model.records import Stack
from sanitize_runner.model.vocabulary import Index3


@dataclass(frozen=True)
class Pointee:
    #: Without its `const`.
    type: str
    size: int | None = None
    is_const: bool = False


@dataclass(frozen=True)
class Value:
    """One number, pointer or flag. A struct or an array is flattened into several."""

    #: As the code would write it: `p.rows`, `shape[1]`. Where that is not known, `#2` is the
    #: second argument or capture, and `p+8` is what lies 8 bytes into `p`.
    name: str
    #: None for bytes whose meaning is not known.
    type: str | None
    text: str
    #: For integers, flags, enumerators, pointers and raw bytes.
    number: int | None = None
    size: int | None = None
    pointee: Pointee | None = None
    #: Of the launch's argument that holds it, from 1.
    position: int | None = None
    #: A lambda's captures have a scope of their own, so a parameter may bear the same name.
    is_capture: bool = False

    @property
    def is_pointer(self) -> bool:
        return self.pointee is not None


@dataclass(frozen=True)
class Tensor:
    """A buffer as a Python program knows it."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    element_size: int
    #: The line that made it. Empty where it had its first name only later.
    maker_stack: Stack = ()


@dataclass(frozen=True)
class Lookup:
    """A PyTorch operation that takes indices, and the size of the dimension that they go into."""

    operation: str
    limit: int


@dataclass(frozen=True)
class FrameValues:
    function: str
    file: str | None
    line: int | None
    #: With the members of `this`, or a lambda's captures, under their bare names.
    arguments: tuple[Value, ...]
    #: An array is also given as a pointer to its first element, with the size of the whole.
    locals: tuple[Value, ...]


@dataclass(frozen=True)
class FaultingThread:
    block: Index3
    thread: Index3
    #: Innermost first.
    frames: tuple[FrameValues, ...]
