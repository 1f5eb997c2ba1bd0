"""The program under test: the user's command, or builds of the sources made at first need."""

from sanitize_runner.capture import Remedy
from sanitize_runner.collect.compiler import Compiler, Variant
from sanitize_runner.collect.progress import Progress
from sanitize_runner.collect.remedies import described, remedies_for
from sanitize_runner.model.report import Build
from sanitize_runner.process.stop import Stop

#: The compiler names only one missing header at a time.
_MAX_ROUNDS_OF_REMEDIES = 8


class Program:
    def __init__(
        self,
        words: list[str],
        compiler: Compiler | None,
        progress: Progress,
        stop: Stop,
        built_by: Build | None = None,
    ) -> None:
        """`built_by` is the user's own build of a command, where we have run that."""
        self._words, self.compiler = words, compiler
        self._progress, self.stop = progress, stop
        self._builds: dict[str, Build] = {built_by.name: built_by} if built_by else {}
        self.remedies: list[Remedy] = []

    @property
    def builds(self) -> tuple[Build, ...]:
        return tuple(self._builds.values())

    @property
    def is_built(self) -> bool:
        """Whether no build so far has failed."""
        return all(build.succeeded for build in self.builds)

    def build_with_remedies(self) -> None:
        """The first build. What it takes to make that succeed, the later ones get too."""
        for _ in range(_MAX_ROUNDS_OF_REMEDIES):
            if self.command("optimised") or not self.compiler or self.stop.reason:
                return
            if not (remedies := remedies_for(self._builds["optimised"], self.compiler)):
                return
            for remedy in remedies:
                self._progress.say(f"adding {described(remedy)}")
            self.remedies += remedies
            self.compiler = self.compiler.with_remedies(remedies)
            self._builds.clear()

    def command(self, variant: Variant | None) -> list[str] | None:
        """None where the variant does not build."""
        if not self.compiler or not variant:
            return self._words
        if variant not in self._builds:
            self._progress.say(f"compiling the {variant} build" if self._builds else "compiling")
            self._builds[variant] = self.compiler.build(variant, self.stop)
        if not self._builds[variant].succeeded:
            return None
        return [str(self.compiler.program(variant)), *self._words]
