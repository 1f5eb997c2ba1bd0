"""Compiles a repro with nvcc, in each of the ways that a pass may need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from sanitize_runner.capture import Remedy
from sanitize_runner.collect import architectures
from sanitize_runner.collect.compiler_messages import diagnostics_in
from sanitize_runner.model.report import Build
from sanitize_runner.process.stop import Stop
from sanitize_runner.process.supervise import Exit, supervise
from sanitize_runner.process.transcript import Transcript
from sanitize_runner.sources.tree import SourceTree
from sanitize_runner.toolchain.gpu import Driver
from sanitize_runner.toolchain.nvcc import Nvcc, inherited_flags

Variant = Literal["optimised", "unoptimised", "debug", "host-checked"]

_VARIANT_FLAGS: dict[Variant, list[str]] = {
    "optimised": ["-lineinfo"],  # nvcc optimises device code unless it is told not to
    "unoptimised": ["-lineinfo", "-Xptxas", "-O0"],
    "debug": ["-G"],
    "host-checked": ["-Xcompiler", "-fsanitize=address"],
}
_DEVICE_DEBUG = {"-G", "--device-debug"}


@dataclass(frozen=True)
class Compiler:
    nvcc: Nvcc
    sources: Sequence[Path]
    flags: Sequence[str]
    driver: Driver | None
    folder: Path
    tree: SourceTree

    @property
    def is_always_debug(self) -> bool:
        return not _DEVICE_DEBUG.isdisjoint([*self.flags, *inherited_flags()])

    @property
    def has_its_architecture(self) -> bool:
        return architectures.names_an_architecture([*self.flags, *inherited_flags()])

    def with_remedies(self, remedies: Sequence[Remedy]) -> "Compiler":
        sources = [*self.sources, *(each.source for each in remedies if each.source)]
        flags = [*self.flags, *(flag for each in remedies for flag in each.flags)]
        return replace(self, sources=sources, flags=flags)

    def program(self, variant: Variant) -> Path:
        return self.folder / variant / self.sources[0].stem

    def command(self, variant: Variant) -> list[str]:
        return [*self.words(variant), "-o", str(self.program(variant))]

    def words(self, variant: Variant) -> list[str]:
        """All of the command but its output."""
        own = _VARIANT_FLAGS[variant]
        return [
            str(self.nvcc.path),
            "-g",
            *(flag for flag in own if not (self.is_always_debug and flag in ("-lineinfo", "-G"))),
            *(
                []
                if self.has_its_architecture
                else architectures.for_the_gpus(self.nvcc, self.driver)
            ),
            *(["-rdc=true"] if len(self.sources) > 1 else []),
            *(str(source.absolute()) for source in self.sources),
            *architectures.as_meant(self.flags),  # last, where the linker wants its libraries
        ]

    def build(self, variant: Variant, stop: Stop) -> Build:
        command = self.command(variant)
        self.program(variant).parent.mkdir(exist_ok=True)
        ended, output = self.call(command, stop)
        succeeded = ended.code == 0 and self.program(variant).exists()
        return Build(
            name=variant,
            command=command,
            succeeded=succeeded,
            seconds=ended.seconds,
            diagnostics=diagnostics_in(output, self.tree, failed=not (succeeded or stop.reason)),
        )

    def call(self, command: list[str], stop: Stop) -> tuple[Exit, str]:
        transcript, variables = (
            Transcript(keep=1 << 20),
            {"LC_ALL": "C", "TMPDIR": str(self.folder)},
        )
        ended = supervise(command, variables=variables, transcript=transcript, stop=stop)
        return ended, transcript.tail
