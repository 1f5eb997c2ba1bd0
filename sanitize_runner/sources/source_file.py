"""One source file's text, by line and by offset."""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import webencodings


class SourceFile:
    def __init__(self, path: Path, content: bytes) -> None:
        self.path, self.content = path, content
        self.is_python = path.suffix == ".py"
        self.text = re.sub(r"\r\n?", "\n", webencodings.decode(content, "utf-8")[0])
        self.lines = self.text.removesuffix("\n").split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def span(self, line: int) -> tuple[int, int]:
        return self._line_starts[line - 1], self._line_starts[line] - 1
