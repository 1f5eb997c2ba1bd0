"""Points the paths in a project's text at its copy, however they are spelled."""

import mmap
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from sanitize_runner.collect.copies.mirror import Mirror
from sanitize_runner.collect.places import real_path

_NAMES_OF_HOME = rb"(?:~|\$(?:HOME|\{HOME\}|\(HOME\)|ENV\{HOME\}))"
_HOME = re.compile(b"^" + _NAMES_OF_HOME)
# Not in the middle of a longer path, but maybe after an option such as `-I`, or a URL's scheme.
_START = rb"(?:(?<![\w./})+-])|(?<=:-))(?P<option>-[A-Za-z]+|file://)?"
_END = rb"(?![\w.+-])"
# A shell and make put `\` before an odd character, and Ninja puts `$`.
_ESCAPE = rb"[\\$]?"
_SLASH = rb"""["']?/["']?"""


class Relocation:
    def __init__(self, places: Iterable[Path], hints: Iterable[str]) -> None:
        """`places` hold no links; `hints` are paths that may reach them through some."""
        real = set(places)
        above = {each for hint in hints for each in (Path(hint), *Path(hint).parents)}
        aliases = {each for each in above if each.is_absolute() and real_path(each) in real}
        self._aliases = sorted(real | aliases, key=lambda path: -len(str(path)))
        self._home = os.path.expanduser("~")  # noqa: PTH111 (never raises)
        spellings = b"|".join(each for path in self._aliases for each in self._patterns(path))
        self._paths = re.compile(b"%s(?P<path>%s)%s" % (_START, spellings, _END))
        #: Far quicker to look for than the pattern.
        self._words = {os.fsencode(max(re.split(r"\W", p.name), key=len)) for p in self._aliases}

    def prepare(self, mirror: Mirror) -> None:
        for alias in self._aliases:
            mirror.reach(alias)

    def bears_on(self, file: Path) -> bool:
        """A binary does not bear a longer path, and is built again."""
        if not os.path.isfile(file):  # noqa: PTH113 (never raises)
            return False
        with (
            suppress(OSError, ValueError),
            file.open("rb") as opened,
            mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as text,
        ):
            is_text = text.find(b"\0", 0, 8192) < 0
            may_hold_one = is_text and any(text.find(word) >= 0 for word in self._words)
            return may_hold_one and self._paths.search(text) is not None
        return False

    def of_bytes(self, text: bytes, mirror: Mirror) -> bytes:
        """The path keeps its spelling, and so its escapes."""
        root, home = os.fsencode(mirror.root), os.fsencode(self._home)

        def moved(found: re.Match[bytes]) -> bytes:
            path = _HOME.sub(lambda _: home, found["path"], count=1)
            return (found["option"] or b"") + root + path

        return self._paths.sub(moved, text)

    def of(self, text: str, mirror: Mirror) -> str:
        return os.fsdecode(self.of_bytes(os.fsencode(text), mirror))

    def _patterns(self, path: Path) -> Iterator[bytes]:
        yield b"/" + _with_any_escapes(str(path)[1:])
        if path.is_relative_to(self._home):
            yield _NAMES_OF_HOME + _with_any_escapes(f"/{path.relative_to(self._home)}")


def _with_any_escapes(text: str) -> bytes:
    characters = ((re.match(r"[\w/.-]", each), re.escape(os.fsencode(each))) for each in text)
    escaped = b"".join(each if is_plain else _ESCAPE + each for is_plain, each in characters)
    return escaped.replace(b"/", _SLASH)
