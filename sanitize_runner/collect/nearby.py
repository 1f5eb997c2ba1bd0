"""Looks around the given sources for a header or a definition that their build lacks."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from sanitize_runner.collect.places import holds_more_than_a_project, real_path
from sanitize_runner.model.names import COMPILED_SUFFIXES, qualified_name
from sanitize_runner.sources.outline import outline_of
from sanitize_runner.sources.source_file import SourceFile
from sanitize_runner.sources.tree import SourceTree, repository_of

_USUAL_FOLDERS = ("include", "inc", "common", "Common")
_MAX_SIBLINGS = 200


def folders_with(header: str, sources: Sequence[Path]) -> list[Path]:
    """Those of the nearest ring that has any: each would make `#include <header>` work."""
    parts = Path(header).parts
    if ".." in parts or Path(header).is_absolute():
        return []
    for ring in _rings(_homes(sources)):
        files = SourceTree(ring).namesakes(parts[-1])
        if found := [f.parents[len(parts) - 1] for f in files if f.parts[-len(parts) :] == parts]:
            return found
    return []


def sources_that_define(symbol: str, sources: Sequence[Path]) -> list[Path]:
    """Beside the given ones, and with no `main`."""
    *scopes, name = qualified_name(symbol).split("::")
    given, tree = set(map(real_path, sources)), SourceTree(own_log=True)
    paths = (path for home in _homes(sources) for path in sorted(home.glob("*")))
    siblings = [p for p in paths if p.suffix in COMPILED_SUFFIXES and real_path(p) not in given]
    if len(siblings) > _MAX_SIBLINGS:
        return []
    files = filter(None, (tree.find(str(path)) for path in siblings))
    return [
        file.path
        for file in files
        if name in file.text and _defines(file, name, scopes) and not _defines(file, "main", [])
    ]


def _homes(sources: Sequence[Path]) -> list[Path]:
    """In a home or a temporary folder, a neighbour has nothing to do with the source."""
    folders = dict.fromkeys(real_path(source.parent) for source in sources)
    return [folder for folder in folders if not holds_more_than_a_project(folder)]


def _rings(homes: list[Path]) -> Iterator[list[Path]]:
    """Below the sources; in the usual folders above them; below the folder that holds theirs."""
    yield homes
    above = [folder for home in homes for folder in _above(home)]
    usual = (folder / name for folder in above for name in _USUAL_FOLDERS)
    yield [folder for folder in usual if os.path.isdir(folder)]  # noqa: PTH112 (never raises)
    yield [home.parent for home in homes if home.parent in above]


def _above(home: Path) -> list[Path]:
    """To the top of its repository, or else two steps."""
    top = repository_of(home)
    parents = [p for p in home.parents if p.is_relative_to(top)] if top else home.parents[:2]
    return [folder for folder in parents if not holds_more_than_a_project(folder)]


def _defines(source: SourceFile, name: str, scopes: list[str]) -> bool:
    outline = outline_of(source)
    code, word = outline.code, re.escape(name.lstrip("~"))
    if not all(re.search(rf"\b{re.escape(scope)}\b", code) for scope in scopes):
        return False
    for function in outline.functions:
        head = code[function.start : function.body].partition("(")[0]
        owner = re.search(rf"(\w+)\s*::\s*~?{word}\s*$", head)
        is_another = owner is not None and [owner[1]] != scopes[-1:]
        if function.name == name.lstrip("~") and not (is_another or re.search(r"\bstatic\b", head)):
            return True
    variable = rf"^(?!extern|static|return|typedef)\w[\w \t*:<>,]*[ *:]{word}[ \t]*[=;\[]"
    return re.search(variable, code, re.MULTILINE) is not None
