"""The pass of a build with `-fdevice-sanitize`."""

import shutil
from pathlib import Path

import pytest

from tests.support import BASE, bad_access, failed_call, marked, needs, whole_log

pytestmark = needs("nvcc")
SOURCE = """__global__ void fill(float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;

  out[i] = 1;
}
int main() {
  float* a;
  cudaMalloc(&a, 40);

  fill<<<1, 11>>>(a);
}
"""
OVERRUN = bad_access(address=BASE + 8)
INTO_A_BUFFER = whole_log(OVERRUN, failed_call())
FALSE_ALARM = bad_access(2, kernel="other", address=BASE << 1, launch=9)


@pytest.fixture
def check(sanitizer):
    """With an nvcc that claims a version, and lies in one toolkit with the sanitizer."""

    def check(*options, version="13.5.37", home=sanitizer.home, refuses=False):
        nvcc = Path(home, "bin/nvcc")
        nvcc.parent.mkdir(parents=True, exist_ok=True)
        nvcc.write_text(f"""#!/bin/bash
[ "$1" = --version ] && exec echo V{version}
[[ "$*" = *-fdevice-sanitize* ]] && {"exit 1" if refuses else ":"}
exec {shutil.which("nvcc")} "${{@/-fdevice-sanitize=memcheck/-DBOUNDS}}"
""")
        nvcc.chmod(0o755)
        Path("app.cu").write_text(SOURCE)
        words = ["--nvcc", nvcc, "--assume-kernels", "--tool=memcheck", *options, "app.cu"]
        return sanitizer.acts_as("13.5").report("--no-verify", *words)

    return check


def purposes(report):
    return [run.purpose for run in report.runs]


def test_an_overrun_into_another_buffer_is_a_finding_that_only_such_a_pass_can_call_fixed(
    sanitizer, check
):
    sanitizer.plays(INTO_A_BUFFER, "/bounds-checked/")
    [finding] = (first := check("--keep-going")).findings
    assert (finding.kind, finding.location.line) == ("invalid-access", 4)
    Path("first.json").write_text(first.model_dump_json())
    older = check("--baseline", "first.json", version="13.0.88")
    assert (purposes(older), [each.fixed for each in older.gone]) == (["check"], [False])


def test_it_needs_a_compiler_of_the_sanitizers_own_toolkit(check):
    assert purposes(check()) == ["check", "bounds"]
    assert purposes(check(home="elsewhere")) == ["check"]


def test_it_is_not_made_after_a_fault_of_the_plain_build(sanitizer, check):
    sanitizer.plays(whole_log(bad_access()))
    assert "bounds" not in purposes(check())


@pytest.mark.parametrize(
    ("log", "refuses"),
    [
        (whole_log(FALSE_ALARM, failed_call()), False),
        (whole_log(FALSE_ALARM, OVERRUN), False),
        (
            whole_log(marked("Misaligned shared or local address\n    at k()+0x1 in a.cu:4")),
            False,
        ),
        (INTO_A_BUFFER, True),
    ],
)
def test_its_false_alarms_and_failures_are_only_a_note(sanitizer, check, log, refuses):
    sanitizer.plays(log, "/bounds-checked/")
    report = check(refuses=refuses)
    assert report.verdict == "clean"
    assert any("bounds-checked" in note for note in report.notes)


def test_a_later_false_alarm_does_not_take_back_an_overrun(sanitizer, check):
    sanitizer.plays(whole_log(OVERRUN, FALSE_ALARM), "/bounds-checked/")
    report = check("--keep-going")
    assert [each.location.line for each in report.findings] == [4]
    assert any("bounds-checked" in note for note in report.notes)
