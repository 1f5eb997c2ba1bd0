"""What a program may read, and its arguments with their paths pointed into a copy."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sanitize_runner.collect.copies.listing import Limits, is_an_environment, listing
from sanitize_runner.collect.copies.mirror import Mirror, Obstacle
from sanitize_runner.collect.places import is_a_device, real_path, shown

NAMED_LIMITS = Limits(files=20_000, megabytes=4096)
CURRENT_FOLDER_LIMITS = Limits(files=2_000, megabytes=256)

_OPTION = re.compile(r"-\w(?=/|\.\./)|[-\w.]+=|@|")
_PIECE = re.compile(r"""(?<=')/[^']*(?=')|(?<=")/[^"]*(?=")|[^\s,:;=<>|&'"()]+""")


class Inputs:
    """Listed once, and copied for each trial."""

    def __init__(self, words: Sequence[str], *, with_current_folder: bool) -> None:
        named = [path for word in words for _, text in paths_in(word) for path in _meant_by(text)]
        listings = [listing(named, NAMED_LIMITS, _is_no_input)]
        for path in set(named).difference(listings[0].paths):
            if os.path.isfile(path):  # noqa: PTH113 (never raises)
                raise Obstacle(f"{shown(path)} does not fit into a copy of {NAMED_LIMITS}")
        if with_current_folder:
            listings.append(listing([Path.cwd()], CURRENT_FOLDER_LIMITS, _is_no_input))
        self.paths = [Path.cwd(), *(path for each in listings for path in each.paths)]
        self.is_whole = all(each.is_whole for each in listings)


def pointed_into(mirror: Mirror, word: str) -> str:
    """The folder for each path is made too, where the original has one."""
    for start, text in reversed(list(paths_in(word))):
        path = Path(text)
        if path.is_relative_to(mirror.root):
            continue
        if os.path.isdir(path.parent):  # noqa: PTH112 (never raises)
            mirror.reach(path.parent)
        # `..` leads to the right place by itself, unless it climbs past `/`.
        if not real_path(mirror.working_folder / path.parent).is_relative_to(mirror.root) or (
            path.name == ".."
        ):
            copy = f"{mirror.reach(path)}{'/' if text.endswith('/') else ''}"
            word = word[:start] + copy + word[start + len(text) :]
    return word


def paths_in(word: str, *, with_programs: bool = False) -> Iterator[tuple[int, str]]:
    """Each with its offset: the word, an option's value, or the parts of a list or a script."""
    option = _OPTION.match(word)
    start = option.end() if option and not os.path.lexists(word) else 0
    value = word[start:]
    is_in_a_folder = os.path.isdir(value.rpartition("/")[0])  # noqa: PTH112 (never raises)
    is_a_script = os.path.isfile(value.partition(" ")[0])  # noqa: PTH113
    is_one_path = os.path.lexists(value) or (is_in_a_folder and not is_a_script)
    pieces = [(start, value)] if is_one_path else _pieces(word, start)
    for offset, text in pieces:
        # `//` follows the scheme of a URL, and `/` alone is more often a sign than a folder.
        if not text.strip("/") or text.startswith("//"):
            continue
        path = Path(os.path.abspath(text))  # noqa: PTH100 (/dev/stdin is a link)
        if not is_a_device(path) and (with_programs or not _is_a_program_elsewhere(Path(text))):
            yield offset, text


def named_path(text: str) -> Path:
    """As a shell would read it."""
    return real_path(Path(os.path.expandvars(os.path.expanduser(text))))  # noqa: PTH111


def _pieces(word: str, start: int) -> Iterator[tuple[int, str]]:
    for piece in _PIECE.finditer(word, start):
        option = _OPTION.match(piece[0])
        skipped = option.end() if option else 0
        yield piece.start() + skipped, piece[0][skipped:]


def _is_a_program_elsewhere(path: Path) -> bool:
    """Such as a launcher starts. It needs the files around it, and so stays where it is."""
    with suppress(OSError):
        if path.is_absolute() and path.is_file() and os.access(path, os.X_OK):
            with path.open("rb") as file:
                is_a_program = file.read(4).startswith((b"\x7fELF", b"#!"))
            return is_a_program and not real_path(path).is_relative_to(Path.cwd())
    return False


def _meant_by(text: str) -> list[Path]:
    """`data/graph` may stand for `data/graph.nodes` and `data/graph.edges`."""
    if os.path.lexists(text):
        return [Path(text).absolute()]
    namesakes = glob.glob(f"{glob.escape(text)}[._-]*") if "/" in text else []  # noqa: PTH207
    return [Path(name).absolute() for name in sorted(namesakes)]


def _is_no_input(folder: Path) -> bool:
    return folder.name.startswith(".") or is_an_environment(folder)
