"""Times `sanitize-runner run` beside the plain compute-sanitizer. Needs a GPU and nvcc."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parents[1] / "fixtures/programs"
OURS = [sys.executable, "-m", "sanitize_runner", "run"]
PLAIN = ["compute-sanitizer"]
TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")


def seconds(commands: list[list[str]], expected_exit: int) -> float:
    started = time.perf_counter()
    for command in commands:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
        if done.returncode != expected_exit:
            sys.exit(f"{command} ended with {done.returncode}:\n{done.stdout.decode()[-2000:]}")
    return time.perf_counter() - started


def compare(name: str, ours: list[str], code: int, plain: list[list[str]], rounds: int) -> None:
    """The two take turns, so that a change in the machine's load hits both."""
    seconds([ours], code)  # caches the self-test
    pairs = [(seconds([ours], code), seconds(plain, 0)) for _ in range(rounds)]
    mine, theirs = (statistics.median(column) for column in zip(*pairs, strict=True))
    print(f"| {name} | {mine:.2f} s | {theirs:.2f} s | {rounds} |", flush=True)


def main() -> None:
    for name in ("flood", "clean"):
        build = ["nvcc", "-lineinfo", "-g", "-arch=native", PROGRAMS / f"{name}.cu", "-o", name]
        subprocess.run(build, check=True)
    print("| Case | Ours | Plain | Rounds |\n|---|---|---|---|")
    compare("Clean binary, memcheck", [*OURS, "./clean"], 0, [[*PLAIN, "./clean"]], 7)
    compare(
        "Clean binary, four tools (ours with `--jobs 4`)",
        [*OURS, "--tool", "all", "--jobs", "4", "./clean"],
        0,
        [[*PLAIN, "--tool", tool, "./clean"] for tool in TOOLS],
        5,
    )
    flood = ["./flood", "4000"]
    compare(
        "`flood 4000` (ours with `--fail-fast`)",
        [*OURS, "--fail-fast", *flood],
        1,
        [PLAIN + flood],
        1,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["TMPDIR"] = folder
        main()
