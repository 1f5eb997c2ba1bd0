"""Times `sanitize-runner parse --json` beside CTest's parser, on the same logs."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMMAND = Path(sys.executable).with_name("sanitize-runner")
TORCH_LOG = HERE.parent / "fixtures/logs/triton_no_mask/memcheck-full-paths.log"
ROUNDS = 7


def flood(records: int, sites: int = 1) -> Iterator[str]:
    command = [sys.executable, HERE / "flood_log.py", str(records), str(sites)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
        yield from writer.stdout or ()


def with_ci_prefix(lines: Iterator[str]) -> Iterator[str]:
    for n, line in enumerate(lines):
        yield f"2026-03-04T10:{n // 60_000 % 60:02}:{n // 1000 % 60:02}.{n:07}Z {line}"


def with_deep_stacks(lines: Iterator[str]) -> Iterator[str]:
    """Each record gets the host stack of a recorded PyTorch launch."""
    record = TORCH_LOG.read_text().split("========= \n")[0]
    stack = record.partition("kernel launch time\n")[2]
    return (stack if "Host Frame" in line else line for line in lines)


def measure(command: list[str | Path]) -> tuple[float, int]:
    """Seconds on the clock, and peak memory in MB."""
    started = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 1):
        sys.exit(f"{command} ended with {child.returncode}")
    return time.perf_counter() - started, usage.ru_maxrss // 1024


def in_turns(commands: list[list[str | Path]], rounds: int) -> list[tuple[float, int]]:
    """Median seconds and peak memory. They take turns, so that a change in load hits them alike."""
    results = zip(*([measure(command) for command in commands] for _ in range(rounds)), strict=True)
    return [(statistics.median(s for s, _ in runs), max(mb for _, mb in runs)) for runs in results]


def written(name: str, lines: Iterator[str]) -> Path:
    with Path(name).open("w") as file:
        file.writelines(lines)
    return Path(name)


def compare(name: str, log: Path, peers_log: Path | None) -> None:
    report, page = Path("report.json"), Path("report.html")
    commands: list[list[str | Path]] = [[COMMAND, "parse", "--json", report, log]]
    commands += [["bash", HERE / "ctest_baseline.sh", peers_log]] if peers_log else []
    (ours, our_mb), *peers = in_turns(commands, ROUNDS)
    peer = "not run | | "
    for theirs, their_mb in peers:
        peer = f"{theirs:.2f} s | {their_mb} MB | {theirs / ours:.1f}"
    measure([COMMAND, "report", "--html", page, report])
    sizes = " | ".join(f"{each.stat().st_size / 1000:,.0f} KB" for each in (report, page))
    print(
        f"| {name} | {log.stat().st_size / 1e6:.1f} MB | {ours:.2f} s | {our_mb} MB "
        f"| {peer} | {sizes} |",
        flush=True,
    )


def main() -> None:
    print("| Log | Size | Ours | Memory | CTest | Memory | Ratio | JSON | HTML |")
    print("|---" * 9 + "|")
    log = written("other.log", flood(1000))
    compare("1,000 records", log, log)
    bare = written("bare.log", flood(100_000))
    compare("100,000 records", bare, bare)
    log = written("other.log", with_ci_prefix(flood(100_000)))
    compare("The same with a CI prefix (CTest without)", log, bare)
    log = written("other.log", flood(100_000, 1000))
    compare("100,000 records, 1,000 sites", log, log)
    log = written("other.log", with_deep_stacks(flood(20_000)))
    compare("20,000 records, PyTorch stacks", log, log)
    compare("1,000,000 records", written("other.log", flood(1_000_000)), None)
    print(f"\n--help: {in_turns([[COMMAND, '--help']], 11)[0][0]:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # where there are no sources to find
        main()
