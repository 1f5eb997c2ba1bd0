"""compute-sanitizer or cuda-memcheck, and the spelling that this copy wants for each flag."""

import difflib
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sanitize_runner.errors import InputError
from sanitize_runner.toolchain import search
from sanitize_runner.toolchain.gpu import find_driver

#: A flag's name without its dashes, and its value: "yes" and "no" for a switch.
Flag = tuple[str, str]

NAMES = ("compute-sanitizer", "cuda-memcheck")
_OPTION = re.compile(r"^ {1,3}(?:-\w (?:\[ |\| ))?--([\w-]+)(?: \])?( arg\b| <)?", re.MULTILINE)
_VERSION = re.compile(r"(?:Version|MEMCHECK version) (\d[\d.]*)")
_OLDER_NAMES = {
    "kernel-name": ("kernel-regex", "filter"),
    "kernel-name-exclude": ("kernel-regex-exclude",),
}
_SHORT_NAMES = {"c": "launch-count", "s": "launch-skip", "q": "quiet"}
_REPEATABLE = {"kernel-name", "kernel-name-exclude"}


@dataclass(frozen=True)
class Sanitizer:
    path: Path
    name: str
    version: str
    #: Each option that `--help` lists, and whether it takes a value.
    options: dict[str, bool]

    @property
    def is_legacy(self) -> bool:
        return self.name == "cuda-memcheck"

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.version)))

    def spelling(self, name: str) -> str | None:
        return next((n for n in (name, *_OLDER_NAMES.get(name, ())) if n in self.options), None)

    def spell(self, ours: Iterable[Flag], users: Sequence[Flag]) -> list[str]:
        """Flags that this version lacks are left out, and the user's win over ours."""
        overridden = {name for name, _ in users} - _REPEATABLE
        words = []
        for name, value in [*(flag for flag in ours if flag[0] not in overridden), *users]:
            if not (spelling := self.spelling(name)):
                continue
            if self.options[spelling] or spelling == "filter":  # whose help shows no value
                words += [f"--{spelling}", value]
            elif value != "no":
                words.append(f"--{spelling}")
        return words

    def read_flags(self, words: Iterable[str]) -> list[Flag]:
        """Takes `--padding=64`, `--padding 64` in one word, and the same in two."""
        flags: list[Flag] = []
        for word in words:
            if found := re.fullmatch(r"--?([\w-]+)(?:[= ]\s*(.*))?", word, re.DOTALL):
                flags.append((self._full_name(found[1]), found[2] or "yes"))
            elif flags:
                flags[-1] = flags[-1][0], word
            else:
                raise InputError(f"--sanitizer-flag {word} is not an option: it has no dashes.")
        return flags

    def _full_name(self, given: str) -> str:
        name = _SHORT_NAMES.get(given, given)
        name = next((new for new, older in _OLDER_NAMES.items() if name in older), name)
        longer = [option for option in self.options if option.startswith(name)]
        if self.spelling(name):
            return name
        if len(longer) == 1:
            return longer[0]
        nearest = difflib.get_close_matches(name, self.options, 1)
        hint = f" Did you mean --{nearest[0]}?" if nearest else ""
        raise InputError(f"{self.name} {self.version} has no option --{given}.{hint}")


def find_sanitizer(named: Path | None = None) -> Sanitizer | None:
    if named:
        path = search.chosen(named, "--sanitizer")
        if sanitizer := _probe(path):
            return sanitizer
        raise InputError(f"--sanitizer {named} does not answer `--help` as a CUDA sanitizer does.")
    copies = [path for name in NAMES for path in search.installed(name) if not flaw_of(path)]
    first = next(filter(None, map(_probe, copies)), None)
    # Installing the wheel is our remedy for an old copy, so that one must not stay in its way.
    wheels = (path for path in copies if first and path != first.path and _is_a_usable_wheel(path))
    return max(filter(None, [first, *map(_probe, wheels)]), key=lambda s: s.release, default=None)


def _is_a_usable_wheel(path: Path) -> bool:
    wheel = search.wheel_of(path)
    if not (cuda := wheel and re.fullmatch(r"cu(\d+)", wheel.name)):
        return False
    driver = find_driver()
    return not driver or int(cuda[1]) <= (driver.newest_cuda or 0)


def flaw_of(path: Path) -> str | None:
    """Several of NVIDIA's wheels hold a sanitizer that prints its version and can do no more."""
    if not os.access(path, os.X_OK):
        return "has no run bit"
    if (wheel := search.wheel_of(path)) and not any(wheel.glob("*/TreeLauncherSubreaper")):
        return "comes from a wheel that lacks the helper which starts the target"
    return None


def _probe(path: Path) -> Sanitizer | None:
    options = {name: bool(value) for name, value in _OPTION.findall(search.ask(path, "--help"))}
    if "log-file" not in options or "tool" not in options:
        return None
    about = search.ask(path, "--version")
    version = _VERSION.search(about)
    name = "cuda-memcheck" if "CUDA-MEMCHECK" in about else "compute-sanitizer"
    return Sanitizer(path, name, version[1] if version else "of unknown version", options)
