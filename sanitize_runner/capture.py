"""All that collecting learnt, frozen. Analysis needs no more than this and the sources."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from sanitize_runner.aggregate.sites import Sites
from sanitize_runner.model.records import Frame, Stack
from sanitize_runner.model.report import Build, Environment, Gap, Run
from sanitize_runner.model.vocabulary import Tool

if TYPE_CHECKING:  # most logs have no recording, and its types are slow to import
    from sanitize_runner.model.recording import Recording


@dataclass(frozen=True)
class Observation:
    """The sites of one pass, of one test in a pass, or of all the saved logs together."""

    runs: tuple[Run, ...]
    sites: Sites
    #: We ended the program in the middle of a flood.
    was_flooded: bool = False
    #: Kernels that ran unchecked, because they had flooded an earlier pass.
    skipped_kernels: tuple[str, ...] = ()
    #: Where it is but one test of its run: the node id, and what the recorder held by its end.
    test: str | None = None
    recording: Recording | None = None


@dataclass(frozen=True)
class Pools:
    """The frameworks that a program used, by what became of their memory pools."""

    off: tuple[str, ...] = ()
    left_on: tuple[str, ...] = ()
    #: It may have run a Python that we could not look into.
    may_be_others: bool = False
    #: `torch.compile` was asked for CUDA graphs, which need a pool.
    are_graphs_off: bool = False


@dataclass(frozen=True)
class Remedy:
    """What we added to the user's sources or flags, to make them build."""

    #: Follows what was added: "which the compiler asked for".
    reason: str
    flags: tuple[str, ...] = ()
    source: Path | None = None


@dataclass(frozen=True)
class Capture:
    observations: tuple[Observation, ...]
    runs: tuple[Run, ...]
    gaps: tuple[Gap, ...]
    #: Better frames for those with a mangled name or a bare address.
    symbols: Mapping[Frame, Stack] = field(default_factory=dict)
    #: By the id of the run.
    recordings: Mapping[str, Recording] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    #: The rest is known only where we ran the program ourselves.
    command: tuple[str, ...] = ()
    tools: tuple[Tool, ...] = ()
    builds: tuple[Build, ...] = ()
    environment: Environment = field(default_factory=Environment)
    pools: Pools = Pools()
    used_no_cuda: bool = False
    remedies: tuple[Remedy, ...] = ()
    #: The file that gives a later run the same standard input.
    stdin: Path | None = None
