"""Where CUDA's programs get installed."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from sanitize_runner.errors import InputError

_USUAL_HOMES = (
    "usr/local/cuda",
    "usr/local/cuda-*",
    "opt/cuda",
    "opt/nvidia/hpc_sdk/*/*/cuda/*",
    "usr/lib/nvidia-cuda-toolkit",
)
_SECONDS_TO_ANSWER = 20
_FIRST_WITH_ONE_FOLDER = 13


def installed(name: str) -> Iterator[Path]:
    """Every copy of a program, the one that the user would expect first."""
    seen = set()
    for folder in _folders():
        path = folder / name
        if os.path.isfile(path) and path.resolve() not in seen:  # noqa: PTH113 (never raises)
            seen.add(path.resolve())
            yield path


def chosen(path: Path, option: str) -> Path:
    """The program that the user named, by its path or by its name alone."""
    # The file comes first: pathlib has dropped any `./` that would tell it from a bare name.
    if path.is_file() and os.access(path, os.X_OK):
        return path.absolute()
    if len(path.parts) == 1 and (copy := next(installed(path.name), None)):
        return copy
    raise InputError(f"{option} {path} is not a program that can be run.")


def wheels(cuda_version: str) -> list[Path]:
    """The folders of NVIDIA's wheels. From CUDA 13 on they share one, named for the version."""
    major = cuda_version.partition(".")[0]
    is_shared = major.isdecimal() and int(major) >= _FIRST_WITH_ONE_FOLDER
    folders = dict.fromkeys(folder.resolve() for folder in _wheels())
    if is_shared:
        return [folder for folder in folders if folder.name == f"cu{major}"]
    return [folder for folder in folders if not re.fullmatch(r"cu\d+", folder.name)]


def wheel_of(program: Path) -> Path | None:
    """The folder of the wheel that brought a program."""
    home = program.resolve().parent.parent
    return home if home.parent.name == "nvidia" else None


def ask(program: Path, *question: str) -> str:
    """What a program answers to `--help` or `--version`; nothing if it cannot."""
    try:
        done = subprocess.run(
            [program, *question],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS_TO_ANSWER,
            check=False,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace")


def _folders() -> Iterator[Path]:
    yield from (Path(folder).absolute() for folder in os.get_exec_path() if folder)
    names = ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")
    homes = [Path(os.environ[name]) for name in names if os.environ.get(name)] + [Path(sys.prefix)]
    for pattern in _USUAL_HOMES:
        homes += sorted(Path("/").glob(pattern), key=_version, reverse=True)
    for home in (*homes, *_wheels()):
        yield from (home / "bin", home / "compute-sanitizer")


def _wheels() -> Iterator[Path]:
    for packages in sys.path:
        yield from sorted(Path(packages).glob("nvidia/*"), key=_version, reverse=True)


def _version(path: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", path.name)]
