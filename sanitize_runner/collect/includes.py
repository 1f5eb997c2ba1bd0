"""Asks the compiler which of the user's files a build reads, and where it looks for them."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sanitize_runner.collect.compiler import Compiler
from sanitize_runner.model.names import COMPILED_SUFFIXES
from sanitize_runner.process.stop import Stop

_SEARCH_LIST = re.compile(
    r'^#include "\.\.\." search starts here:$(.*?)^End of search', re.M | re.S
)
_WORD_OF_A_RULE = re.compile(r"(?:\\.|[^\s\\])+")


class Includes(NamedTuple):
    #: Sources and headers, spelled as the compiler reached them.
    files: list[Path]
    #: Those of the search path that hold any of them, in order.
    folders: list[Path]


def includes_of(compiler: Compiler, stop: Stop) -> Includes | None:
    sources = [source for source in compiler.sources if source.suffix in COMPILED_SUFFIXES]
    files: dict[Path, None] = {}
    folders: dict[Path, None] = {}
    rules = compiler.folder / "includes.d"
    for source in sources:
        words = replace(compiler, sources=[source]).words("optimised")
        ended, output = compiler.call([*words, "-MM", "-Xcompiler", "-v", "-o", str(rules)], stop)
        if ended.code:
            return None
        needs = rules.read_text(errors="surrogateescape").partition(" : ")[2]
        names = (re.sub(r"\\([ #])", r"\1", word) for word in _WORD_OF_A_RULE.findall(needs))
        files.update(dict.fromkeys(Path(name).absolute() for name in names))
        lines = (line for found in _SEARCH_LIST.findall(output) for line in found.splitlines())
        folders.update(dict.fromkeys(Path(f[1:]).absolute() for f in lines if f[:1] == " "))
    # `-MM` leaves out the system's headers, but not the toolkit's.
    toolkits = {file.parent for file in files if file.name == "cuda_runtime.h"}
    own = [file for file in files if toolkits.isdisjoint(file.parents)]
    parents = {parent for file in own for parent in file.parents}
    return Includes(own, [folder for folder in folders if folder in parents])
