"""How long work tells of itself. This one is silent; the command line has one that speaks."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sanitize_runner.model.report import Report


class Progress:
    #: Our descriptors to which the target's stdout and stderr are echoed.
    stdout: int | None = None
    stderr: int | None = None

    def say(self, line: str) -> None:
        """Something that happened, worth a line of its own."""

    def status(self, line: str) -> None:
        """How things stand; each replaces the last, and an empty one clears it."""

    def prepare(self) -> None:
        """Called while the target runs, when work that is needed at its end costs no time."""

    def make_way_for(self, output: bytes) -> None:
        """The target's output is about to be echoed."""

    def found(self, report: "Report") -> None:
        """What a pass has shown so far, while it or further ones go on."""

    def diagnosed(self, report: "Report") -> None:
        """The report as it stands before its patches are verified, which takes a while."""
