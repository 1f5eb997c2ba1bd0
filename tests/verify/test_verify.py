"""From a fault to a verified patch. The stand-in answers by what the patched source holds."""

import subprocess
from pathlib import Path

import pytest

from sanitize_runner import Report
from tests.support import BASE, bad_access, marked, needs, race, race_log, whole_log

pytestmark = needs("nvcc")

CLEAN = "clean/memcheck-deep.log"
FAILS = "========= COMPUTE-SANITIZER\n========= Target application returned an error\n"
FAILS += "========= ERROR SUMMARY: 0 errors\n"
PROGRAM = """\
__global__ void fill(float* v, int n) {{
  __shared__ float s[32];
  int i = threadIdx.x;
  {line}
  s[i] = 1;
  v[0] = s[31 - i];
}}
int main() {{ float* dev; cudaMalloc(&dev, 10 * sizeof(float));
  fill<<<1, 32>>>(dev, 10);
  cudaFree(dev);
}}
"""
INCLUSIVE = "if (i <= n) v[i] = 1;"
NEIGHBOUR = "if (i < n) v[i] = v[i + 1];"


def place(is_a_copy=True):
    return f"{'<copy>' * is_a_copy}{Path('judged.cu').resolve()}"


def overrun(line, *, is_a_copy=True):
    how = {"access": "read", "thread": 9} if line == NEIGHBOUR else {}
    return whole_log(bad_access(4, file=place(is_a_copy), launch=9, **how))


def faulty(sanitizer, line, *words):
    """After the scenes for the patched copies."""
    Path("judged.cu").write_text(PROGRAM.format(line=line))
    sanitizer.plays(CLEAN, "trial-").plays(overrun(line, is_a_copy=False))
    done = sanitizer.run("--json", "out.json", "--patch", "out.diff", *words, "judged.cu")
    assert done.returncode == 1
    assert Path("judged.cu").read_text() == PROGRAM.format(line=line)
    (finding,) = Report.model_validate_json(Path("out.json").read_text()).findings
    return finding, done.stdout


def patched():
    subprocess.run(["patch", "-p1", "-i", "out.diff"], check=True)
    return Path("judged.cu").read_text()


def test_a_run_ends_with_the_diff_that_it_has_verified(sanitizer):
    finding, screen = faulty(sanitizer, INCLUSIVE)
    assert finding.patch.status == "verified"
    assert "clean under memcheck, racecheck, initcheck and synccheck" in finding.patch.checked
    assert screen.count(finding.title) == 1
    assert screen.rstrip().endswith(finding.patch.diff.rstrip())
    assert patched() == PROGRAM.format(line="if (i < n) v[i] = 1;")


def test_no_verify_leaves_it_untested(sanitizer):
    finding, _ = faulty(sanitizer, INCLUSIVE, "--no-verify")
    assert finding.patch.status == "untested"
    assert not any("trial-" in call for call in sanitizer.calls)
    assert Path("out.diff").read_text() == ""


@pytest.mark.parametrize(
    ("log", "why", "confidence"),
    [
        (lambda: overrun(INCLUSIVE), "still there", "possible"),
        (lambda: FAILS, "exit code 1", "likely"),
        (lambda: whole_log(bad_access(6, file=place())), "new finding", "likely"),
    ],
)
def test_a_patch_that_fails_its_trial_is_not_offered(sanitizer, log, why, confidence):
    sanitizer.plays(log(), "trial-", "memcheck", exit=int(log() == FAILS))
    finding, _ = faulty(sanitizer, INCLUSIVE, "--tool", "memcheck")
    (rejected,) = finding.alternatives
    assert (finding.patch, rejected.status) == (None, "rejected")
    assert why in rejected.checked[0]
    assert finding.diagnosis.confidence == confidence


def test_a_check_that_was_not_complete_proves_nothing(sanitizer):
    sanitizer.plays(marked("COMPUTE-SANITIZER"), "trial-", "racecheck")
    finding, _ = faulty(sanitizer, INCLUSIVE)
    assert finding.patch.status == "untested"
    assert "not complete" in finding.patch.checked[0]


def test_a_fault_that_the_first_had_hidden_is_mended_too(sanitizer):
    sanitizer.plays(CLEAN, "trial-", "__syncthreads")
    sanitizer.plays(race_log(race(5, 6, file=place())), "trial-", "racecheck")
    finding, _ = faulty(sanitizer, INCLUSIVE)
    assert finding.patch.status == "verified"
    assert "if (i < n) v[i] = 1;\n  s[i] = 1;\n  __syncthreads();\n" in patched()


def test_a_clean_rerun_does_not_choose_what_happens_at_an_edge(sanitizer):
    """Nor does a check that notices an empty kernel, but passes whatever the edge holds."""
    sanitizer.plays(FAILS, "trial-", "{ return;", exit=1)
    finding, screen = faulty(sanitizer, NEIGHBOUR, "--tool", "memcheck")
    assert finding.patch is None
    assert {each.status for each in finding.alternatives} == {"verified"}
    assert "your choice" in screen
    assert Path("out.diff").read_text() == ""


def test_nor_does_a_check_that_leaves_it_to_a_tool_to_reject_some_ways(sanitizer):
    unwritten = marked(f"""
Uninitialized __global__ memory read of size 4 bytes
    at fill()+0xa0 in {place()}:6
    by thread (9,0,0) in block (0,0,0)
    Address {BASE:#x}
""")
    sanitizer.plays(FAILS, "trial-", "{ return;", exit=1)
    sanitizer.plays(whole_log(unwritten), "trial-", "i < n - 1")
    finding, _ = faulty(sanitizer, NEIGHBOUR, "--tool", "initcheck")
    assert finding.patch is None
    assert {each.status for each in finding.alternatives} == {"verified", "rejected"}


def test_a_program_that_checks_its_results_does(sanitizer):
    sanitizer.plays(FAILS, "trial-", "{ return;", exit=1)
    sanitizer.plays(CLEAN, "trial-", "v[i + 1] : 0").plays(FAILS, "trial-", exit=1)
    finding, _ = faulty(sanitizer, NEIGHBOUR, "--tool", "memcheck")
    assert finding.patch.status == "verified"
    assert "own check" in finding.patch.checked[-1]
    assert {each.status for each in finding.alternatives} == {"rejected"}
    assert "v[i] = i + 1 < n ? v[i + 1] : 0;" in patched()


def test_a_program_that_never_had_a_kernel_needs_none(sanitizer):
    Path("judged.cu").write_text("int main() {\n  float* p;\n  cudaMalloc(&p, 40);\n}\n")
    sanitizer.acts_as("13.5").plays(CLEAN, "trial-").plays(
        whole_log(
            marked(f"""
Leaked 40 bytes at 0x7f0000000000
    Saved host backtrace up to driver entry point at allocation time
        Host Frame: main in {place(False)}:3 [0x8d0d] in app
""")
        )
    )
    (finding,) = sanitizer.report("judged.cu").findings
    assert finding.patch.status == "verified"
    assert finding.patch.checked[2:4] == ["nothing new under memcheck", "it launches no kernel"]
