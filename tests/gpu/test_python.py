"""Python programs on a real GPU: `make test-gpu`."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sanitize_runner.formats.measurements import buffer_in_words
from sanitize_runner.formats.places import place
from tests.support import FIXTURES, cli_json, reasons

pytestmark = pytest.mark.gpu
GELU = "tests/test_ops.py::test_gelu[1027]"
BAG = "tests/test_ops.py::TestBag::test_padded_bags"


@pytest.fixture(autouse=True)
def _in_a_copy(_in_a_folder_of_its_own):
    shutil.copytree(FIXTURES / "python", ".", dirs_exist_ok=True)


def check(framework, *words, options=(), cwd="."):
    if not importlib.util.find_spec(framework):
        pytest.skip(f"{framework} is not installed")
    return cli_json("run", *options, sys.executable, *words, cwd=cwd)


def check_suite(*words, options=()):
    build = "nvcc -arch=native -lineinfo -g -shared -Xcompiler -fPIC csrc/ops.cu -o libfastops.so"
    subprocess.run(build.split(), cwd="suite", check=True)
    return check("torch", "-m", "pytest", *words, options=options, cwd="suite")


@pytest.mark.parametrize("words", [[], ["-n2"]])
def test_every_test_of_a_suite_runs(words):
    report = check_suite(*words)
    found = {each.tests[0]: each for each in report.findings}
    assert (set(found), set(reasons(report))) == ({GELU, BAG}, {"context-ended"})
    assert "2 failed, 18 passed" in report.runs[0].output_tail
    assert buffer_in_words(found[GELU].buffer).startswith("`y`, float32[1027]")
    assert place(found[GELU].allocated_at) == "fastops.py:7"
    assert (found[BAG].buffer.name, found[BAG].diagnosis.cause) == ("table", "bad-index-data")


def test_no_record_comes_too_late_for_its_test():
    Path("suite/tests/test_many.py").write_text(
        "import pytest, torch, fastops\n"
        "@pytest.mark.parametrize('n', range(1024, 1064))\n"
        "def test_gelu(n): fastops.gelu(torch.zeros(n, device='cuda'))\n"
    )
    report = check_suite("tests/test_many.py", options=["--fail-on", "never"])
    [finding] = report.findings
    assert finding.tests == [
        f"tests/test_many.py::test_gelu[{n}]" for n in range(1024, 1064) if n % 4
    ]
    assert report.exit_code == 0


def test_an_extension_gets_its_kernels_line():
    [finding] = check("torch", "use.py", cwd="extension").findings
    assert place(finding.location).endswith("ops.cu:11")


def test_triton_gets_its_mask():
    options = ["--build", "true", "--tool", "memcheck"]
    [finding] = check("triton", "triton_softmax.py", options=options).findings
    assert buffer_in_words(finding.buffer).startswith("`y`, float32[64, 781]")
    assert "axis=0), mask=mask)" in finding.patch.diff
    assert finding.patch.status == "verified"


@pytest.mark.parametrize(
    ("framework", "words", "line", "told"),
    [
        ("cupy", ["cupy_diff.py"], 6, "off-by-one"),
        ("numba", ["numba_blur.py"], 9, "missing-bounds-check"),
        ("torch", ["embed.py"], 12, "below 128"),
        ("torch", ["compiled.py", "bug"], 5, "below 100"),
    ],
)
def test_a_fault_is_on_the_users_own_line(framework, words, line, told):
    [finding] = check(framework, *words).findings
    assert place(finding.location) == f"{words[0]}:{line}"
    assert told in f"{finding.diagnosis.cause} {finding.diagnosis.summary}"


def test_a_correct_program_is_clean():
    assert check("torch", "train.py").verdict == "clean"


def test_a_correct_jax_program_is_clean_unless_the_sanitizer_crashes():
    """The plain sanitizer does that too, in about one run of three."""
    for _ in range(6):
        if reasons(report := check("jax", "jax_mlp.py")) != ["crashed"]:
            break
    assert report.verdict == "clean", report.gaps


@pytest.mark.parametrize("words", [["graph.py"], ["compiled.py", "graphs"]])
def test_graphs_are_no_finding(words):
    report = check("torch", *words)
    assert not report.findings
    assert report.verdict == "clean" or "--keep-allocator" in report.gaps[0].remedy
