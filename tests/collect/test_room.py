"""When passes of one program run side by side."""

from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import sanitize_runner
from sanitize_runner.collect import pass_queue
from sanitize_runner.collect.room import runs_that_fit
from sanitize_runner.model.recording import Process, Recording
from sanitize_runner.toolchain import gpu
from tests.support import needs

CLEAN = "clean/memcheck-deep.log"
SLEEPS = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
static void tell(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  printf("%f ", now.tv_sec + now.tv_nsec / 1e9);
}
int main(int argc, char** argv) { tell(); sleep(2); tell(); if (argc > 9) { ALSO; } return 0; }
"""


@pytest.mark.parametrize(("gigabytes", "expected"), [([1], 5), ([1, 3], 1), ([30], 1), ([], 1)])
def test_runs_fit_by_the_most_that_each_process_held(monkeypatch, gigabytes, expected):
    monkeypatch.setattr(gpu, "memory_to_share", lambda: 20 << 30)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1 << 50))
    processes = tuple(Process(1, "app", peak_bytes=size << 30) for size in gigabytes)
    assert runs_that_fit([Recording(processes), None]) == expected


@needs("nvcc")
@pytest.mark.parametrize(
    ("also", "given", "overlap"),
    [
        ("puts(argv[1])", {}, True),
        ("puts(argv[1])", {"jobs": 1}, False),
        ("puts(argv[1])", {"nvcc_flag": ["-lresolv"]}, False),
        ("puts(argv[1])", {"nvcc_flag": ["-Xlinker=--as-needed,-lresolv"]}, False),
        ("int cudaMallocArray(); cudaMallocArray()", {}, False),
        ("int cudaDeviceSetLimit(); cudaDeviceSetLimit()", {}, False),
        ('fopen(argv[1], "w")', {}, False),
        ("return system(argv[1])", {}, False),
    ],
)
def test_later_tools_overlap_only_if_they_cannot_meet(sanitizer, monkeypatch, also, given, overlap):
    monkeypatch.setattr(pass_queue, "runs_that_fit", lambda recordings: 4)
    monkeypatch.setattr(pass_queue, "cores", lambda: 4)
    Path("app.c").write_text(SLEEPS.replace("ALSO", also))
    sanitizer.plays(CLEAN, "optimised/app", runs=True)
    tools = ["memcheck", "racecheck", "initcheck"]
    settings = sanitize_runner.Settings(sanitizer=sanitizer.path, tool=tools, **given)
    report = sanitize_runner.run(["app.c"], settings)
    first, second, third = ([*map(float, run.output_tail.split())] for run in report.runs)
    assert first[1] < min(second[0], third[0])
    assert (third[0] < second[1]) is overlap
