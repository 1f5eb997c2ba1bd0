"""The fixture programs on a real GPU: `make test-gpu`."""

import importlib.util
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import FIXTURES, PROGRAMS, ROOT, TRUTH, cli, cli_json, reasons
from tests.support.answers import assert_matches

pytestmark = pytest.mark.gpu


def test_doctor():
    done = cli("doctor")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("name", TRUTH)
def test_known_answer(name):
    truth = TRUTH[name]
    words = truth["sources"]
    if words[0].endswith(".py"):
        for module in re.findall(r"(?m)^import (\w+)", (PROGRAMS / words[0]).read_text()):
            if not importlib.util.find_spec(module):
                pytest.skip(f"{module} is not installed")
        words = [sys.executable, *words]
    assert_matches(
        cli_json("run", "--no-verify", *truth.get("options", []), *words, cwd=PROGRAMS), truth
    )


@pytest.mark.parametrize(
    ("source", "mended"),
    [
        (PROGRAMS / "stride_mismatch.cu", ["rgb[3 * p];", "rgb[3 * p] ="]),
        (PROGRAMS / "missing_guard.cu", ["if (i >= 10) return;"]),
        (PROGRAMS / "leak.cu", ["cudaFree(scratch);"]),
        (FIXTURES / "recorded/lidar_neighbours.cu", ["}\n    __syncthreads ();\n  }"]),
        (FIXTURES / "recorded/channel_advection.cu", ["g >= HALO ? q[g - HALO] : 0;"]),
    ],
    ids=lambda each: getattr(each, "stem", ""),
)
def test_a_verified_patch_leaves_no_finding(source, mended):
    Path("app.cu").write_bytes(source.read_bytes())
    assert cli("run", "--patch", "fix.diff", "app.cu").returncode == 1
    subprocess.run(["patch", "-p1", "-i", "fix.diff"], check=True)
    assert all(each in Path("app.cu").read_text() for each in mended)
    report = cli_json("run", "app.cu")
    assert (report.findings, reasons(report)) == ([], ["no-kernel"] * (source.stem == "leak"))


def built(name):
    subprocess.run(
        ["nvcc", "-lineinfo", "-g", "-arch=native", PROGRAMS / f"{name}.cu", "-o", name], check=True
    )
    return f"./{name}"


def test_a_known_fault_cannot_hide_a_new_one():
    program = built("three_bugs")
    cli("run", "--json", "first.json", program)
    report = cli_json("run", "--baseline", "first.json", program)
    statuses = {finding.location.line: finding.status for finding in report.findings}
    assert (statuses, reasons(report)) == ({3: "known", 6: "new", 9: "new"}, [])


def test_a_program_with_no_cuda_must_still_end_well():
    assert cli("run", "--allow-no-cuda", "true").returncode == 0
    assert cli("run", "--allow-no-cuda", "false").returncode == 3


def test_arguments_arrive_intact():
    words = ["a b", "'\"", "100%", "%p", "%q{HOME}", "--help", ""]
    code = "import json, sys; print(json.dumps(sys.argv[1:]))"
    assert (
        json.loads(cli("run", sys.executable, "-c", code, *words).stdout.splitlines()[0]) == words
    )


def test_the_readmes_example():
    command, *shown = re.search(r"```text\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[
        1
    ].splitlines()
    screen = cli(*command.split()[2:], cwd=FIXTURES / "recorded").stdout.splitlines()
    assert [line for line in shown if line not in screen] == []
