"""The pass of a build with `-fdevice-sanitize`."""

import shutil
import threading
from pathlib import Path

import psutil
import pytest

from sanitize_runner.collect import compiler, program, self_test
from sanitize_runner.collect.pass_runner import PassRunner
from sanitize_runner.process.stop import Stop
from tests.support import BASE, bad_access, failed_call, marked, needs, reasons, whole_log
from tests.support.stand_in_trials import checked, edit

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


def toolkit(home, version="13.5.37", *, on_bounds=":"):
    """An nvcc that claims a version. It runs `on_bounds` when it is asked for such a build."""
    nvcc = Path(home, "bin/nvcc")
    nvcc.parent.mkdir(parents=True, exist_ok=True)
    nvcc.write_text(f"""#!/bin/bash
[ "$1" = --version ] && exec echo V{version}
[[ "$*" = *-fdevice-sanitize* ]] && {on_bounds}
exec {shutil.which("nvcc")} "${{@/-fdevice-sanitize=memcheck/-DBOUNDS}}"
""")
    nvcc.chmod(0o755)
    Path("app.cu").write_text(SOURCE)
    return nvcc


@pytest.fixture
def check(sanitizer):
    def check(*options, version="13.5.37", home=sanitizer.home, refuses=False):
        nvcc = toolkit(home, version, on_bounds="exit 1" if refuses else ":")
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
    assert any("-fdevice-sanitize" in note for note in finding.notes)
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


def test_excusing_its_finding_does_not_excuse_what_it_left_unchecked(sanitizer, check):
    sanitizer.plays(INTO_A_BUFFER, "/bounds-checked/")
    report = check("--fail-on", "never")
    assert (report.gate, reasons(report)) == ("incomplete", ["context-ended"])


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_check_that_is_stopped_during_it_is_not_complete(sanitizer, monkeypatch, jobs):
    stop, run = Stop(), PassRunner.run
    first_has_ended = threading.Event()

    def run_until_it_begins(runner, plan, *words, **options):
        if plan.purpose == "bounds":
            first_has_ended.wait(60)
            stop.interrupt()
        result = run(runner, plan, *words, **options)
        first_has_ended.set()
        return result

    monkeypatch.setattr(PassRunner, "run", run_until_it_begins)
    monkeypatch.setattr(self_test, "has_passed", lambda sanitizer, tool: True)
    sanitizer.acts_as("13.5").plays("clean/memcheck-deep.log", "/bounds-checked/", seconds=30)
    given = dict(nvcc=toolkit(sanitizer.home), tool=["memcheck"], assume_kernels=True, jobs=jobs)
    with checked(sanitizer, "app.cu", stop=stop, **given) as (_, first, _):
        assert reasons(first) == ["interrupted"]


@pytest.mark.parametrize("value", ["2", "undeclared"])
def test_a_trial_that_ends_without_it_ends_its_build(sanitizer, monkeypatch, value):
    monkeypatch.setattr(program, "has_an_idle_core", lambda: True)
    monkeypatch.setattr(compiler, "_CORES", threading.Semaphore(4))
    sanitizer.acts_as("13.5").plays(whole_log(bad_access()))
    nvcc = toolkit(sanitizer.home, on_bounds='[[ "$*" = *trial-* ]] && exec sleep 20')
    with checked(sanitizer, "app.cu", nvcc=nvcc, tool=["memcheck"]) as (trials, _, _):
        trials.run([edit("app.cu", "= 1;", f"= {value};")])
        assert "sleep" not in [each.name() for each in psutil.Process().children(recursive=True)]
