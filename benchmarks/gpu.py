"""Times `sanitize-runner run` beside nvcc and the plain compute-sanitizer. Needs a GPU."""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
OURS = [sys.executable, "-m", "sanitize_runner", "run"]
NVCC = ["nvcc", "-arch=native", "-lineinfo", "-g"]
DIAGNOSIS, PATCH, CLEAN = r"^  (Likely cause|Cause) ", "^verified patch", "^Clean"


class Case(NamedTuple):
    source: str
    is_prebuilt: bool
    #: The rows, each with the line of ours that it waits for, and whether that is the end.
    rows: dict[str, tuple[str, bool]]
    rounds: int
    arguments: tuple[str, ...] = ()


CASES = [
    Case(
        "recorded/token_layernorm.cu",
        False,
        {
            "Faulty source, to the diagnosis": (DIAGNOSIS, False),
            "The same, to a verified patch": (PATCH, True),
        },
        5,
    ),
    Case("programs/clean.cu", False, {"Correct source, all four tools": (CLEAN, True)}, 5),
    Case("programs/clean.cu", True, {"Correct small binary": (CLEAN, True)}, 9),
    Case(
        "workloads/repros/swap2d.cu",
        True,
        {
            "Flood in a binary": (DIAGNOSIS, True),
            "The same, to the diagnosis": (DIAGNOSIS, False),
        },
        3,
        ("480", "640"),
    ),
]


def timed_lines(command: list[str]) -> Iterator[tuple[float, str]]:
    """The last is empty, and tells when the command ended."""
    started = time.perf_counter()
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **streams) as child:
        for line in child.stdout or ():
            yield time.perf_counter() - started, line
    yield time.perf_counter() - started, ""


def ours(case: Case, source: str) -> list[float]:
    shutil.rmtree(Path(os.environ["XDG_CACHE_HOME"], "sanitize-runner/objects"), ignore_errors=True)
    lines = list(
        timed_lines([*OURS, *(["./app", *case.arguments] if case.is_prebuilt else [source])])
    )
    times = []
    for pattern, is_to_the_end in case.rows.values():
        if not (shown := [at for at, line in lines if re.search(pattern, line)]):
            sys.exit(f"{source} gave no {pattern}:\n{''.join(line for _, line in lines)}")
        times.append(lines[-1][0] if is_to_the_end else shown[0])
    return times


def peer(case: Case, source: str) -> float:
    started = time.perf_counter()
    if not case.is_prebuilt:
        subprocess.run([*NVCC, source, "-o", "app"], check=True)
    done = subprocess.run(["compute-sanitizer", "./app", *case.arguments], capture_output=True)
    if b"ERROR SUMMARY" not in done.stdout:
        sys.exit(f"The plain sanitizer did not check {source}:\n{done.stdout.decode()}")
    return time.perf_counter() - started


def main() -> None:
    # The recorder is built, and each tool tested, once for a machine.
    subprocess.run([*OURS, FIXTURES / "programs/clean.cu"], check=True, capture_output=True)
    print("| Work | Ours | Peer | Ratio | Rounds |\n|---|---|---|---|---|")
    for case in CASES:
        source = str(FIXTURES / case.source)
        if case.is_prebuilt:
            subprocess.run([*NVCC, source, "-o", "app"], check=True)
        # The two take turns, so that a change in the machine's load hits both.
        rounds = [(peer(case, source), *ours(case, source)) for _ in range(case.rounds)]
        theirs, *mine = (statistics.median(column) for column in zip(*rounds, strict=True))
        for name, seconds in zip(case.rows, mine, strict=True):
            cells = [name, f"{seconds:.2f} s", f"{theirs:.2f} s", f"{seconds / theirs:.2f}"]
            print(f"| {' | '.join(cells)} | {case.rounds} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in ("TMPDIR", "XDG_CACHE_HOME", "PWD"):
            os.environ[name] = tempfile.mkdtemp(dir=folder)
        os.chdir(os.environ["PWD"])
        main()
