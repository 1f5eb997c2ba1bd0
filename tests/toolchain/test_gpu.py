import subprocess
from pathlib import Path

import pytest

from sanitize_runner.collect.doctor import examine
from sanitize_runner.model.options import ToolOptions
from sanitize_runner.process.stop import Stop
from sanitize_runner.toolchain.gpu import find_driver
from tests.support import needs
from tests.support.gpus import B200, GTX_1080, H100, plug_in

FASTEST_FIRST = """
#include <string.h>
int cuInit(int flags) { return 0; }
int cuDeviceGetCount(int* count) { *count = 2; return 0; }
int cuDeviceGet(int* device, int number) { *device = number; return 0; }
int cuDeviceGetUuid(char* uuid, int device) { memset(uuid, 0xaa + device, 16); return 0; }
"""


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2, 0", [2, 0]),
        ("0,-1,1", [0]),
        ("1,7,2", [1]),
        ("GPU-2,GPU-0a", [2, 0]),
        ("GPU-", []),
        ("", []),
        ("MIG-9", [0, 1, 2]),
    ],
)
def test_only_the_named_gpus_are_visible(monkeypatch, value, expected):
    gpus = [H100._replace(uuid=f"GPU-{number}a") for number in range(3)]
    plug_in(monkeypatch, *gpus)
    assert find_driver().gpus == tuple(gpus)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", value)
    assert find_driver().gpus == tuple(gpus[number] for number in expected)


@needs("cc")
def test_unlike_gpus_are_numbered_as_cuda_numbers_them(monkeypatch):
    Path("driver.c").write_text(FASTEST_FIRST)
    subprocess.run(["cc", "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1"], check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()))
    plug_in(monkeypatch, GTX_1080, H100)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert (find_driver().gpus, find_driver().hidden) == ((H100,), (GTX_1080,))


@pytest.mark.parametrize(
    ("gpus", "visible", "part", "state", "words"),
    [
        ([GTX_1080], None, "nvcc", "failed", "an older toolkit"),
        ([B200], None, "nvcc", "failed", "a newer toolkit"),
        ([GTX_1080, H100], None, "nvcc", "warning", "GTX 1080 (sm_61)"),
        ([GTX_1080, H100], H100.uuid, "nvcc", "ok", "13.0"),
        ([H100], "-1", "GPU", "failed", "hides every GPU"),
    ],
)
def test_doctor_knows_which_gpus_can_be_built_for(monkeypatch, gpus, visible, part, state, words):
    Path("nvcc").write_text("#!/bin/sh\nprintf 'V13.0.1\\nsm_75\\nsm_90\\n'")
    Path("nvcc").chmod(0o755)
    plug_in(monkeypatch, *gpus)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    checkups = examine(ToolOptions(Path("nvcc"), (), None, ()), Stop())
    found = next(each for each in checkups if each.part == part)
    assert found.state == state
    assert words in f"{found.text} {found.remedy}"
