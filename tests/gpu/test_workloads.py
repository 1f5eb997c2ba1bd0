"""Repros with arguments, and a CMake project, on a real GPU: `make test-gpu`."""

import shutil
import subprocess

import pytest

from sanitize_runner.formats.places import place
from tests.support import FIXTURES, cli_json

pytestmark = pytest.mark.gpu
WORKLOADS = FIXTURES / "workloads"


@pytest.mark.parametrize(
    ("words", "buffer", "told"),
    [
        ("csr.cu -- 1000 1200", "dx", "sized by `rows`"),
        ("swap2d.cu -- 480 640", "in", "a step of `width`"),
        ("uninit.cu -- 1000", "momentum", "1,000 of"),
        ("late.cu -- 4096 10000 9990", "history", "`slot` is 9,990"),
    ],
)
def test_a_repro(words, buffer, told):
    [finding] = cli_json("run", "--no-verify", *words.split(), cwd=WORKLOADS / "repros").findings
    assert told in finding.diagnosis.summary
    assert finding.buffer.name == buffer


def test_the_bytes_of_dynamic_shared_memory_are_given():
    words = ["--no-verify", "dynsmem.cu", "--", "4096", "256"]
    [finding] = cli_json("run", *words, cwd=WORKLOADS / "repros").findings
    assert any("1,024 bytes" in each for each in finding.diagnosis.evidence)


def test_a_project():
    shutil.copytree(WORKLOADS / "solver", ".", dirs_exist_ok=True)
    subprocess.run("cmake -B build && cmake --build build -j", shell=True, check=True)
    for words, buffer, line in [
        ("gradient 1000", "field", "src/stencil.cu:6"),
        ("project 64 96 48", "B", "src/linalg.cu:11"),
        ("scan 1000", "offsets", "src/index.cu:9"),
        ("weights 200", "w", "src/stencil.cu:27"),
    ]:
        [finding] = cli_json("run", "build/solver_test", *words.split()).findings
        assert (finding.buffer.name, place(finding.location)) == (buffer, line)
    build = ["--build", "cmake --build build -j"]
    [finding] = cli_json("run", *build, "build/solver_test", "gradient", "1000").findings
    tried = [each for each in (finding.patch, *finding.alternatives) if each]
    assert any(each.status == "verified" for each in tried)
