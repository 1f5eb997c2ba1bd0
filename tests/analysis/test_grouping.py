import shutil
import subprocess
from pathlib import Path

import pytest

from sanitize_runner.knowledge.libraries import is_library
from sanitize_runner.model.records import Frame
from tests.support import (
    LOGS,
    PROGRAMS,
    bad_access,
    failed_call,
    marked,
    needs,
    parsed,
    race,
    recorded,
    whole_log,
)


def test_template_instances_and_launches_of_one_line_are_one_finding():
    log = whole_log(
        bad_access(kernel="void f<int>"), bad_access(kernel="void f<double>", size=8, launch=20)
    )
    assert [finding.count for finding in parsed(log).findings] == [2]


def test_files_of_one_name_stay_apart():
    findings = parsed(whole_log(bad_access(file="/a/k.cu"), bad_access(file="/b/k.cu"))).findings
    assert len({finding.id for finding in findings}) == 2


def test_races_are_joined_by_a_shared_access():
    report = parsed(whole_log(race(5, 8), race(6, 9), race(20, 22), race(6, 8)))
    assert [(each.location.line, each.count) for each in report.findings] == [(5, 3), (20, 1)]


def test_writes_come_first_and_leaks_last():
    log = whole_log(marked("Leaked 8 bytes at 0x10"), bad_access(2, access="read"), bad_access(9))
    titles = [finding.title.partition(" in ")[0] for finding in parsed(log).findings]
    assert titles == ["Out-of-bounds write", "Out-of-bounds read", "Leaked allocation"]


@pytest.mark.parametrize(
    "logs",
    [
        "off_by_one/cs-11.8.log off_by_one/cs-13.5.log off_by_one/cs-13.5.xml",
        "leak/cs-11.8.log leak/cs-13.5.log",
        "launch_too_wide/cs-11.8.log launch_too_wide/cs-13.5.log launch_too_wide/memcheck-deep.log",
        "device_assert/cs-11.8.log device_assert/console.log device_assert/memcheck-deep.log",
        "race_missing_barrier/racecheck.log race_missing_barrier/racecheck-hazards.xml",
        pytest.param(
            "missing_guard/memcheck-deep.log missing_guard/memcheck-mangled.log",
            marks=needs("c++filt"),
        ),
    ],
)
def test_id_and_line_are_the_same_in_every_version(logs):
    findings = [finding for log in logs.split() for finding in recorded(log).findings]
    assert len(findings) == len(logs.split())
    assert len({(finding.id, finding.location.line) for finding in findings}) == 1


def test_the_id_recipe_does_not_drift():
    assert recorded("off_by_one/memcheck-deep.log").findings[0].id == "af2bcef8f72c"


def test_the_id_survives_edits_elsewhere_and_twin_lines_differ():
    def ids(padding):
        kernel = "__global__ void fill(float* v) {\n  v[i] = 1;\n  v[i] = 1;\n}\n"
        Path("app.cu").write_text("void other() { v[i] = 1; }\n" * padding + kernel)
        return [
            f.id
            for f in parsed(whole_log(bad_access(2 + padding), bad_access(3 + padding))).findings
        ]

    assert ids(0) == ids(5)
    assert len(set(ids(0))) == 2


def test_the_launch_stub_is_skipped_with_no_source_too():
    (finding,) = parsed((LOGS / "launch_too_wide/memcheck-deep.log").read_text()).findings
    assert (finding.location.function, finding.location.line) == ("main", 10)


def test_python_base_names_blame_the_script_with_no_source_too():
    (finding,) = parsed((LOGS / "torch_bad_index/memcheck.log").read_text()).findings
    assert finding.location.file == "torch_bad_index.py"


def test_an_assertion_carries_its_text():
    assert (
        "label out of range" in recorded("device_assert/console.log").findings[0].diagnosis.summary
    )


def test_no_line_info_says_how_to_rebuild():
    (finding,) = recorded("missing_guard/memcheck-bare.log").findings
    assert finding.location.line is None
    assert "-lineinfo" in finding.notes[0]


@pytest.mark.parametrize(
    ("frame", "test"),
    [
        ("Solver_Converges_Test::TestBody() in t.cu:5 [0x1] in t", "Solver.Converges"),
        ("test_step in /src/test_model.py:8", "test_model.py::test_step"),
    ],
)
def test_the_test_is_taken_from_the_host_stack(frame, test):
    log = whole_log(failed_call("cudaFree", "cudaErrorInvalidValue", 1, [frame]))
    assert parsed(log).findings[0].tests == [test]


@needs("addr2line")
@needs("g++")
@pytest.mark.parametrize(("flag", "base"), [("-pie", 0), ("-no-pie", 0x400000)])
def test_a_bare_address_is_resolved_where_the_binary_is_at_hand(flag, base):
    Path("a.cpp").write_text("\nint release() { return 1; }\nint main() { return release(); }\n")
    subprocess.run(["g++", "-g", "-fPIE", flag, "a.cpp", "-o", "app"], check=True)
    symbols = subprocess.check_output(["nm", "app"], text=True).splitlines()
    address = next(int(line.split()[0], 16) for line in symbols if "release" in line) - base + 5
    log = whole_log(failed_call("cudaFree", "cudaErrorInvalidValue", 1, [f"./app [{address:#x}]"]))
    place = parsed(log).findings[0].location
    assert (place.file, place.line, place.function) == ("a.cpp", 2, "release()")


def test_a_checkout_elsewhere_gives_the_same_id():
    shutil.copy(PROGRAMS / "off_by_one.cu", ".")
    here = parsed((LOGS / "off_by_one/memcheck-full-paths.log").read_text()).findings[0]
    assert (here.id, here.location.file) == ("af2bcef8f72c", "off_by_one.cu")


@pytest.mark.parametrize(
    ("frame", "is_a_librarys"),
    [
        (Frame("main", "a.cu", 1, "julia_set"), False),
        (Frame("step", module="libaccel.so"), False),
        (Frame("cudaBlur(float *)", pc=0x30), False),
        (Frame("cudaCheck", "a.cu", 1, "app"), False),
        (Frame("cudaMalloc", module="app"), True),
        (Frame("step", module="/x/libtorch_cuda.so"), True),
        (Frame("atomicAdd", "device_atomic_functions.hpp", 1), True),
    ],
)
def test_a_users_name_is_not_taken_for_a_librarys(frame, is_a_librarys):
    assert is_library(frame) == is_a_librarys


def test_findings_that_one_edit_may_mend_are_one():
    Path("app.cu").write_text(
        """__global__ void fill(float* v, int n) { int i = threadIdx.x; if (i >= n) return;
        v[i] = 1;
        v[i] = 2; }
        int main() { float* v; cudaMalloc(&v, 10 * sizeof(float));
        fill<<<1, 32>>>(v, 20); }"""
    )
    (finding,) = parsed(whole_log(bad_access(2, launch=5), bad_access(3, launch=5))).findings
    assert (finding.diagnosis.confidence, len(finding.members)) == ("possible", 1)
