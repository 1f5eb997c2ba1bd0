"""What a trial needs of the thing that it copies: loose sources, or a project."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from sanitize_runner.collect.copies.marks import Marks
from sanitize_runner.collect.copies.mirror import Mirror
from sanitize_runner.collect.program import Program
from sanitize_runner.process.stop import Stop
from sanitize_runner.sources.tree import SourceTree


class Copy(Protocol):
    """Each method may raise an Obstacle."""

    #: For the program's environment.
    @property
    def variables(self) -> Mapping[str, str]: ...

    def write(self, original: Path, content: bytes) -> None: ...

    def build(self, tree: SourceTree, stop: Stop) -> Program: ...

    def compiled(self, marks: Marks) -> set[Path]:
        """The patched files that went into a binary."""

    def proofs(self) -> tuple[str, ...]:
        """After the program has run: that it was the patched one."""


class Original(Protocol):
    #: Whether a copy holds all that the program is likely to read.
    @property
    def fits(self) -> bool: ...

    def copy_to(self, mirror: Mirror, stop: Stop) -> Copy: ...
