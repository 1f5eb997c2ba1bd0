"""The program under test: the user's command, or builds of the sources."""

from collections.abc import Sequence
from concurrent.futures import Future, wait

from sanitize_runner.capture import Remedy
from sanitize_runner.collect.compiler import Compiler, Variant
from sanitize_runner.collect.progress import Progress
from sanitize_runner.collect.remedies import described, remedies_for
from sanitize_runner.collect.side_by_side import has_an_idle_core, in_background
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
        #: Started before anything asked for them. They count as builds only once something does.
        self._ahead: dict[Variant, Future[Build | None]] = {}
        self._stop_ahead = stop.within()

    @property
    def builds(self) -> tuple[Build, ...]:
        """Less a bounds-checked one that failed, which says nothing of the sources."""
        builds = self._builds.values()
        return tuple(each for each in builds if each.succeeded or each.name != "bounds-checked")

    @property
    def is_built(self) -> bool:
        """Whether no build so far has failed."""
        return all(build.succeeded for build in self.builds)

    @property
    def checks_bounds(self) -> bool:
        return self.compiler is not None and self.compiler.checks_bounds

    def build_with_remedies(self, likely_next: Sequence[Variant] = ()) -> None:
        """The first build. What it takes to make that succeed, the later ones get too."""
        for _ in range(_MAX_ROUNDS_OF_REMEDIES):
            if self.checks_bounds:
                self.build_ahead("bounds-checked")
            for variant in likely_next:
                self.build_ahead(variant)
            if self.command("optimised") or not self.compiler or self.stop.reason:
                return
            if not (remedies := remedies_for(self._builds["optimised"], self.compiler)):
                return
            for remedy in remedies:
                self._progress.say(f"adding {described(remedy)}")
            self.close()
            self.remedies += remedies
            self.compiler = self.compiler.with_remedies(remedies)
            self._builds.clear()

    def build_ahead(self, variant: Variant) -> None:
        """In the background, and only if that takes time from nothing else."""
        compiler, stop, earlier = self.compiler, self._stop_ahead, self._ahead.get(variant)
        is_begun = variant in self._builds or (earlier and (not earlier.done() or earlier.result()))
        if is_begun or not compiler or not compiler.is_divisible:
            return
        if variant == "debug" and compiler.is_always_debug:
            return  # it is the first build again, which the cache will hold
        self._ahead[variant] = in_background(
            lambda: compiler.build(variant, stop) if has_an_idle_core() else None
        )

    def close(self) -> None:
        """Ends the builds that nothing has asked for."""
        self._stop_ahead.interrupt()
        wait(self._ahead.values())
        self._ahead, self._stop_ahead = {}, self.stop.within()

    def command(self, variant: Variant | None) -> list[str] | None:
        """None where the variant does not build."""
        if not self.compiler or not variant:
            return self._words
        if variant not in self._builds:
            self._progress.say(f"compiling the {variant} build" if self._builds else "compiling")
            ahead = self._ahead.pop(variant, None)
            built = ahead.result() if ahead else None
            self._builds[variant] = built or self.compiler.build(variant, self.stop)
        if not self._builds[variant].succeeded:
            return None
        return [str(self.compiler.program(variant)), *self._words]
