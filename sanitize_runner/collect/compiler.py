"""Compiles a repro with nvcc, in each of the ways that a pass may need."""

import re
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from sanitize_runner.capture import Remedy
from sanitize_runner.collect import architectures
from sanitize_runner.collect.compiler_messages import diagnostics_in
from sanitize_runner.collect.object_cache import CachedObject
from sanitize_runner.collect.side_by_side import cores, side_by_side
from sanitize_runner.model.names import COMPILED_SUFFIXES
from sanitize_runner.model.report import Build
from sanitize_runner.process.stop import Stop
from sanitize_runner.process.supervise import supervise
from sanitize_runner.process.transcript import Transcript
from sanitize_runner.sources.tree import SourceTree
from sanitize_runner.toolchain.gpu import Driver
from sanitize_runner.toolchain.nvcc import Nvcc, inherited_flags

Variant = Literal["optimised", "unoptimised", "debug", "host-checked", "bounds-checked"]

_VARIANT_FLAGS: dict[Variant, list[str]] = {
    "optimised": ["-lineinfo"],  # nvcc optimises device code unless it is told not to
    "unoptimised": ["-lineinfo", "-Xptxas", "-O0"],
    "debug": ["-G"],
    "host-checked": ["-Xcompiler", "-fsanitize=address"],
    "bounds-checked": ["-lineinfo", "-fdevice-sanitize=memcheck"],
}
_DEVICE_DEBUG = {"-G", "--device-debug"}
#: It brings inputs of its own, says what the inputs are or what to make of them, or leaves files.
_NEEDS_ONE_COMMAND = re.compile(
    r"[^-].*\.(?:cu|c|cc|cpp|cxx|ptx|cubin|fatbin|o|a|so[.\d]*)|@.*|.*(?:coverage|split-dwarf).*"
    r"|--?(?:x|optf|options-file|keep|save-temps|time|run|link|M\w*|generate-\S*dependencies)\b.*"
)
_WORD_OF_A_RULE = re.compile(r"(?:\\.|[^\s\\])+")
#: Builds, their sources and trials all run side by side, and share these.
_CORES = threading.Semaphore(cores())


class Step(NamedTuple):
    succeeded: bool
    output: str


@dataclass(frozen=True)
class Compiler:
    nvcc: Nvcc
    sources: Sequence[Path]
    flags: Sequence[str]
    driver: Driver | None
    folder: Path
    tree: SourceTree
    is_cached: bool = True
    #: Whether the check makes a bounds-checked build too.
    checks_bounds: bool = False

    @property
    def compiled_sources(self) -> list[Path]:
        return list(dict.fromkeys(s for s in self.sources if s.suffix in COMPILED_SUFFIXES))

    @property
    def is_divisible(self) -> bool:
        """Whether each source can be compiled by itself, and beside other builds."""
        return not any(map(_NEEDS_ONE_COMMAND.fullmatch, self.users_flags))

    @property
    def is_always_debug(self) -> bool:
        return not _DEVICE_DEBUG.isdisjoint(self.users_flags)

    @property
    def has_its_architecture(self) -> bool:
        return architectures.names_an_architecture(self.users_flags)

    @property
    def users_flags(self) -> list[str]:
        return [*self.flags, *inherited_flags()]

    def with_remedies(self, remedies: Sequence[Remedy]) -> "Compiler":
        sources = [*self.sources, *(each.source for each in remedies if each.source)]
        flags = [*self.flags, *(flag for each in remedies for flag in each.flags)]
        return replace(self, sources=sources, flags=flags)

    def program(self, variant: Variant) -> Path:
        return self.folder / variant / self.sources[0].stem

    def object(self, variant: Variant, source: Path) -> Path:
        """Two sources may share a name."""
        number = str(self.sources.index(source))
        return self.folder / "objects" / variant / number / f"{source.stem}.o"

    def objects(self, variant: Variant) -> list[Path]:
        """What the linker gets."""
        apart = self.compiled_sources if self.is_divisible else []
        return [self.object(variant, each) if each in apart else each for each in self.sources]

    def command(self, variant: Variant) -> list[str]:
        """The whole build at one go."""
        return [*self.words(variant, self.sources), "-o", str(self.program(variant))]

    def words(self, variant: Variant, inputs: Sequence[Path]) -> list[str]:
        """All of a command but its output."""
        own = _VARIANT_FLAGS[variant]
        is_told = self.has_its_architecture
        return [
            str(self.nvcc.path),
            "-g",
            *(flag for flag in own if not (self.is_always_debug and flag in ("-lineinfo", "-G"))),
            *([] if is_told else architectures.for_the_gpus(self.nvcc, self.driver)),
            *(["-rdc=true"] if len(self.sources) > 1 else []),
            *(str(each.absolute()) for each in inputs),
            *architectures.as_meant(self.flags),  # last, where the linker wants its libraries
        ]

    def build(self, variant: Variant, stop: Stop) -> Build:
        started, program = time.monotonic(), self.program(variant)
        program.parent.mkdir(exist_ok=True)
        apart = self.compiled_sources if self.is_divisible else []
        steps = side_by_side(lambda source: self._compile(variant, source, stop), apart, cores())
        if all(step.succeeded for step in steps):
            linking = [*self.words(variant, self.objects(variant)), "-o", str(program)]
            steps.append(self.call(linking, stop))
        succeeded = all(step.succeeded for step in steps) and program.exists()
        output = "\n".join(step.output for step in steps)
        return Build(
            name=variant,
            command=self.command(variant),
            succeeded=succeeded,
            seconds=round(time.monotonic() - started, 2),
            diagnostics=diagnostics_in(output, self.tree, failed=not (succeeded or stop.reason)),
        )

    def call(self, command: list[str], stop: Stop) -> Step:
        transcript = Transcript(keep=1 << 20)
        variables = {"LC_ALL": "C", "TMPDIR": str(self.folder)}
        with _CORES:
            if stop.reason:
                return Step(succeeded=False, output="")
            ended = supervise(command, variables=variables, transcript=transcript, stop=stop)
        return Step(ended.code == 0, transcript.tail)

    def _compile(self, variant: Variant, source: Path, stop: Stop) -> Step:
        words, made = self.words(variant, [source]), self.object(variant, source)
        made.parent.mkdir(parents=True, exist_ok=True)
        compiling, rule = [*words, "-c", "-o", str(made)], made.with_suffix(".d")
        if not self.is_cached:
            return self.call(compiling, stop)

        def list_inputs() -> list[Path]:
            listing = self.call([*words, "-M", "-o", str(rule)], stop)
            return files_in(rule) if listing.succeeded else []

        cached = CachedObject(self.nvcc, words, source)
        if (said := cached.restore(made, list_inputs)) is not None:
            return Step(succeeded=True, output=said)
        started_ns = time.time_ns()
        step = self.call([*compiling, "-MD", "-MF", str(rule)], stop)
        if step.succeeded and rule.exists():
            cached.keep(made, step.output, files_in(rule), started_ns)
        return step


def files_in(rule: Path) -> list[Path]:
    """What a rule for make, as nvcc writes one, says that its target needs."""
    needs = rule.read_text(errors="surrogateescape").partition(" : ")[2]
    names = (re.sub(r"\\([ #])", r"\1", word) for word in _WORD_OF_A_RULE.findall(needs))
    return [Path(name).absolute() for name in names]
