"""Asks the compiler which of the user's files a build reads, and where it looks for them."""

import re
from pathlib import Path
from typing import NamedTuple

from sanitize_runner.collect.compiler import Compiler, Step, files_in
from sanitize_runner.collect.side_by_side import cores, side_by_side
from sanitize_runner.process.stop import Stop

_SEARCH_LIST = re.compile(
    r'^#include "\.\.\." search starts here:$(.*?)^End of search', re.M | re.S
)


class Includes(NamedTuple):
    #: Each source with its headers, spelled as the compiler reached them.
    by_source: dict[Path, list[Path]]
    #: Those of the search path that hold any of them, in order.
    folders: list[Path]

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(file for files in self.by_source.values() for file in files))


def includes_of(compiler: Compiler, stop: Stop) -> Includes | None:
    rules = {
        s: compiler.folder / f"includes-{n}.d" for n, s in enumerate(compiler.compiled_sources)
    }

    def ask(source: Path) -> Step:
        words = compiler.words("optimised", [source])
        return compiler.call([*words, "-MM", "-Xcompiler", "-v", "-o", str(rules[source])], stop)

    answers = side_by_side(ask, list(rules), cores())
    if not all(answer.succeeded for answer in answers):
        return None
    read = {source: files_in(rule) for source, rule in rules.items()}
    # `-MM` leaves out the system's headers, but not the toolkit's.
    toolkits = {f.parent for files in read.values() for f in files if f.name == "cuda_runtime.h"}
    own = {s: [f for f in files if toolkits.isdisjoint(f.parents)] for s, files in read.items()}
    parents = {parent for files in own.values() for file in files for parent in file.parents}
    lists = (found for answer in answers for found in _SEARCH_LIST.findall(answer.output))
    lines = (line for found in lists for line in found.splitlines())
    folders = dict.fromkeys(Path(line[1:]).absolute() for line in lines if line[:1] == " ")
    return Includes(own, [folder for folder in folders if folder in parents])
