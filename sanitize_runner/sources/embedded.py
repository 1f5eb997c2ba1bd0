"""CUDA code that stands in the strings of a Python file, as for CuPy's `RawKernel`."""

import copy
import re
from functools import lru_cache

from sanitize_runner.sources.source_file import SourceFile

_COMMENT_OR_STRING = re.compile(
    r"""#[^\n]*|(?P<quote>'''|\"\"\"|'|")(?P<body>(?:\\.|(?!(?P=quote)).)*)(?P=quote)""", re.DOTALL
)


def at_line(source: SourceFile, line: int | None) -> SourceFile:
    """The file in the language of that line."""
    kernels = _kernels_in(source) if source.is_python and line else None
    return kernels if kernels and kernels.text[slice(*kernels.span(line or 1))].strip() else source


@lru_cache(maxsize=64)
def _kernels_in(source: SourceFile) -> SourceFile | None:
    """The same file with all else blanked, so that offsets, excerpts and patches still hold."""
    if "__global__" not in source.text:
        return None
    parts, done = [], 0
    for found in _COMMENT_OR_STRING.finditer(source.text):
        if re.search("__global__|__device__", found["body"] or ""):
            parts += [_blanked(source.text[done : found.start("body")]), found["body"]]
            done = found.end("body")
    kernels = copy.copy(source)
    kernels.text, kernels.is_python = "".join([*parts, _blanked(source.text[done:])]), False
    return kernels


def _blanked(text: str) -> str:
    """A patch finds its place in the file's bytes by counting the ASCII characters."""
    return re.sub(r"[^\n\0-\x7f]", "\xa0", re.sub(r"[\0-\t\v-\x7f]", " ", text))
