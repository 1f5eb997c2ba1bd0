"""What the tests share: fixture paths, small log builders, and the installed command."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sanitize_runner
from sanitize_runner import Settings

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "fixtures"
LOGS = FIXTURES / "logs"
PROGRAMS = FIXTURES / "programs"
SHARED = ROOT.parent / "shared"
_BESIDE_PYTHON = shutil.which("sanitize-runner", path=Path(sys.executable).parent)
COMMAND = _BESIDE_PYTHON or shutil.which("sanitize-runner")
TRUTH = json.loads((FIXTURES / "truth.json").read_text())
BASE = 0x7F5A4A800000


def needs(program):
    """Skips a test where the program is missing, except in CI, where that is a failure."""
    may_skip = not shutil.which(program) and not os.environ.get("REQUIRE_TOOLS")
    return pytest.mark.skipif(may_skip, reason=f"{program} is not installed")


def cli(*words, **options):
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        [COMMAND, *map(str, words)], capture_output=True, errors="replace", timeout=240, **options
    )
    assert "sanitize_runner/cli/" not in done.stderr, done.stderr  # a target may have a traceback
    assert "a bug in sanitize-runner" not in done.stderr, done.stderr
    return done


def cli_json(command, *words, **options):
    done = cli(command, "--json", "-", *words, **options)
    assert done.returncode != 2, done.stderr
    report = sanitize_runner.Report.model_validate_json(done.stdout)
    assert done.returncode == report.exit_code
    return report


def recorded(name, **settings):
    """The report for a recorded log, with the fixture programs as its sources."""
    return sanitize_runner.parse(LOGS / name, Settings(source_root=[PROGRAMS], **settings))


def parsed(text, **settings):
    """The report for this text. Each test runs in a folder of its own."""
    Path("given.log").write_bytes(text if isinstance(text, bytes) else text.encode())
    return sanitize_runner.parse("given.log", Settings(**settings))


def saved(report, name="baseline.json"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(report.model_dump_json())
    return Path(name)


def marked(text):
    return "".join(f"========= {line}\n" for line in text.strip("\n").split("\n")) + "========= \n"


def whole_log(*records, errors=None):
    total = len(records) if errors is None else errors
    return (
        f"========= COMPUTE-SANITIZER\n{''.join(records)}========= ERROR SUMMARY: {total} errors\n"
    )


def bad_access(
    line=4, *, thread=10, block=0, offset=40, buffer=40, size=4, access="write", **where
):
    file, kernel = where.get("file", "app.cu"), where.get("kernel", "fill")
    address = where.get("address", BASE + offset)
    distance = address - BASE - buffer + 1
    side = f"{distance} bytes after" if distance > 0 else f"{BASE - address} bytes before"
    side = "inside" if BASE <= address < BASE + buffer else side
    return marked(f"""
Invalid __global__ {access} of size {size} bytes
    at {kernel}(float *)+0xa0 in {file}:{line}
    by thread ({thread},0,0) in block ({block},0,0)
    Access to {address:#x} is out of bounds
    and is {side} the nearest allocation at {BASE:#x} of size {buffer} bytes
    Saved host backtrace up to driver entry point at kernel launch time
        Host Frame: main in {file}:{where.get("launch", 10)} [0x8d0d] in app
""")


def through_a_helper(kernel):
    return marked(f"""
Invalid __global__ read of size 4 bytes
    at load(float *, int)+0xa0 in util.cuh:4
    by thread (10,0,0) in block (0,0,0)
    Access to {BASE + 40:#x} is out of bounds
        Device Frame: {kernel}(float *)+0x80 in {kernel}.cu:10
""")


def uninitialized(*, kernel="fill", pc=0xA0, thread=10):
    return marked(f"""
Uninitialized __global__ memory read of size 4 bytes
    at {kernel}(float *)+{pc:#x} in app.cu:4
    by thread ({thread},0,0) in block (0,0,0)
    Address {BASE:#x}
    Saved host backtrace up to driver entry point at kernel launch time
        Host Frame: main in app.cu:10 [0x8d0d] in app
""")


def failed_call(api="cudaFree", error="cudaErrorLaunchFailure", code=719, frames=None):
    frames = frames or ["main in app.cu:12 [0x8d24] in app"]
    return marked(
        f'Program hit {error} (error {code}) due to "a reason" on CUDA API call to {api}.\n'
        "    Saved host backtrace up to driver entry point at error\n"
        + "\n".join(f"        Host Frame: {frame}" for frame in frames)
    )


def race(write, read, *, file="a.cu", level="Error"):
    return marked(
        f"{level}: Race reported between Write access at k()+0x1 in {file}:{write}\n"
        f"    and Read access at k()+0x2 in {file}:{read} [4 hazards]"
    )


def race_log(*records):
    total = f"{len(records)} hazards displayed ({len(records)} errors, 0 warnings)"
    return f"========= COMPUTE-SANITIZER\n{''.join(records)}========= RACECHECK SUMMARY: {total}\n"


def reasons(report):
    return [gap.reason for gap in report.gaps]


def numbers_in(sentence):
    """Sentences may be reworded; the figures in them may not."""
    return [int(digits.replace(",", "")) for digits in re.findall(r"\d+(?:,\d{3})*", sentence)]
