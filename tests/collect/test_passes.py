"""Which passes are made, and what follows from them."""

import os
import re
import sys
from pathlib import Path

import pytest

import sanitize_runner
from sanitize_runner.collect import self_test
from sanitize_runner.knowledge.gaps import ALL_HIDDEN
from sanitize_runner.model.vocabulary import TOOLS
from sanitize_runner.toolchain.gpu import Driver, Gpu, has_driver_library
from tests.support import (
    PROGRAMS,
    bad_access,
    cli,
    cli_json,
    failed_call,
    marked,
    needs,
    numbers_in,
    reasons,
    whole_log,
)
from tests.support.gpus import H100, plug_in

FAULT, NO_CUDA = "off_by_one/memcheck-deep.log", "no_cuda_calls/memcheck-deep.log"


def purposes(report):
    return [run.purpose for run in report.runs]


def test_a_command_runs_once_and_the_report_says_what_was_left(sanitizer):
    report = sanitizer.report("true")
    assert (report.verdict, len(sanitizer.calls)) == ("clean", 1)
    assert "`--tool all`" in report.notes[0]
    assert "--strip-paths no --target-processes all --launch-timeout 0" in sanitizer.calls[0]
    assert "--leak-check no" in sanitizer.calls[0]


def test_logs_are_kept_only_where_they_are_of_use(sanitizer):
    assert sanitizer.report("true").runs[0].log is None
    assert list(Path(os.environ["TMPDIR"]).iterdir()) == []
    assert Path(sanitizer.report("--log-dir", "100% é", "true").runs[0].log).exists()
    assert Path(sanitizer.plays(FAULT).report("true").runs[0].log).exists()


@pytest.mark.parametrize("jobs", [1, 4])
def test_the_other_tools_count_only_where_memcheck_saw_no_fault(sanitizer, jobs):
    sanitizer.plays("race_reduction/racecheck.log", "racecheck")
    options = ["--tool", "all", "--jobs", jobs, "true"]
    assert [finding.kind for finding in sanitizer.report(*options).findings] == ["race"]
    report = sanitizer.plays(FAULT).report(*options)
    assert [finding.kind for finding in report.findings] == ["invalid-access"]


@pytest.mark.parametrize("jobs", [1, 4])
@pytest.mark.parametrize(
    ("exception", "tools"),
    [("Illegal instruction", ["memcheck", "synccheck"]), ("Stack overflow", ["memcheck"])],
)
def test_an_illegal_instruction_is_put_to_synccheck(sanitizer, jobs, exception, tools):
    sanitizer.plays("warp_mask/synccheck.log", "synccheck")
    sanitizer.plays(whole_log(marked(f"{exception}\n    at k()+0x30 in a.cu:4"), failed_call()))
    report = sanitizer.report("--tool", "all", "--jobs", jobs, "true")
    kinds = {"memcheck": "hardware-exception", "synccheck": "barrier-error"}
    assert {finding.kind for finding in report.findings} == {kinds[tool] for tool in tools}
    assert set(report.tools_left) == set(TOOLS) - set(tools)


def test_a_blind_sanitizer_cannot_call_a_run_clean(sanitizer):
    report = sanitizer.acts_as("13.0", sees=False).report("true")
    assert report.verdict == "inconclusive"
    assert "blind-sanitizer" in reasons(report)


def test_a_passed_self_test_is_kept_for_one_set_up(sanitizer, monkeypatch):
    def self_tests(driver):
        monkeypatch.setattr(
            self_test, "find_driver", lambda: Driver(driver, 13, (Gpu("H100", "a", 90),))
        )
        sanitize_runner.run("true", sanitize_runner.Settings(sanitizer=sanitizer.path))
        return len(sanitizer.all_calls) - len(sanitizer.calls)

    assert [self_tests("580"), self_tests("580"), self_tests("590")] == [1, 1, 2]
    monkeypatch.setenv("NV_COMPUTE_SANITIZER_BINARY_PATCHING", "0")
    assert self_tests("590") == 3


def test_no_kernel_is_inconclusive_where_launches_can_be_listed(sanitizer):
    sanitizer.acts_as("13.5")
    assert reasons(sanitizer.report("true")) == ["no-kernel"]
    assert sanitizer.report("--assume-kernels", "true").verdict == "clean"
    report = sanitizer.plays("clean/cs-13.5-launches.log").report("true")
    assert (report.verdict, report.reported_errors) == ("clean", 0)


def test_not_applicable_needs_the_program_to_end_well(sanitizer):
    sanitizer.plays(NO_CUDA, runs=True, exit=255)
    assert "no-cuda-call" in reasons(sanitizer.report("true"))
    report = sanitizer.report("--allow-no-cuda", "true")
    assert report.gate == "pass"
    assert report.verdict == "inconclusive"
    assert report.not_applicable
    assert sanitizer.report("--allow-no-cuda", "false").gate == "incomplete"


def test_a_sanitizer_that_writes_no_log_is_a_tool_error(sanitizer):
    (gap,) = sanitizer.plays(None, exit=255, prints="it broke").report("true").gaps
    assert (gap.reason, gap.detail) == ("tool-error", "it broke")


@pytest.mark.parametrize("padding", range(0, 120, 20))
def test_many_threads_failing_one_assertion_are_one_finding(sanitizer, padding):
    line = "/src/app/checks/labels.cu:4: void check_labels(int): block: [0,0,0], thread: [10,0,0] "
    prints = f"{line}Assertion `t < n` failed.\n" * 100 + "x" * padding
    report = sanitizer.plays("device_assert/memcheck-deep.log", prints=prints).report("true")
    (finding,) = report.findings
    assert "`t < n`" in finding.diagnosis.summary


def flood():
    return whole_log(*(bad_access(thread=n, offset=4 * n) for n in range(10, 1500)))


@pytest.mark.parametrize(
    ("holds", "options", "limit"),
    [
        (b".nv_fatbin", [], 500),
        (b".nv_fatbin libmpi.so.40", [], 10_000),
        (b".nv_fatbin", ["--fail-on", "error"], 10_000),
        (b".nv_fatbin", ["--keep-going"], 0),
        (b"", [], 10_000),
    ],
)
def test_few_records_are_printed_only_where_more_cannot_change_the_gate(
    sanitizer, holds, options, limit
):
    Path("app").write_bytes(b"\x7fELF" + holds)
    Path("app").chmod(0o755)
    sanitizer.run(*options, "./app")
    assert f"--print-limit {limit} " in sanitizer.calls[0]


def test_a_command_is_ended_only_on_fail_fast(sanitizer):
    sanitizer.plays(flood(), runs=True)
    code = "import time; time.sleep(3); open('finished', 'w')"
    report = sanitizer.report("--fail-fast", sys.executable, "-c", code)
    assert [(f.kind, f.count_is_lower_bound) for f in report.findings] == [("invalid-access", True)]
    assert report.findings[0].consequences == []
    assert not Path("finished").exists()
    done = sanitizer.run(sys.executable, "-c", code)
    assert "--fail-fast" in done.stderr
    assert Path("finished").exists()


def test_a_flood_that_was_cut_short_is_a_lower_bound_even_with_a_summary(sanitizer):
    sanitizer.plays(flood(), runs=True, outlives_its_target=True)
    assert sanitizer.report("--fail-fast", "sleep", "30").findings[0].count_is_lower_bound


def test_a_fault_behind_a_flood_is_found_and_marked(sanitizer):
    sanitizer.plays(whole_log(bad_access(7, kernel="later")), "kns=4fill").plays(flood(), runs=True)
    report = sanitizer.report("--thorough", "--fail-fast", "sleep", "30")
    assert [(f.location.line, f.after_earlier_fault) for f in report.findings] == [
        (4, False),
        (7, True),
    ]


@needs("nvcc")
def test_a_debug_build_corrects_the_line(sanitizer):
    sanitizer.plays("heap_copy_overrun/memcheck-debug.log", "/debug/")
    report = sanitizer.plays("heap_copy_overrun/memcheck-deep.log").report(
        PROGRAMS / "heap_copy_overrun.cu", "--source-root", PROGRAMS
    )
    (finding,) = report.findings
    assert (finding.location.line, finding.allocated_at.line) == (7, 12)
    assert purposes(report) == ["check", "hidden-faults", "confirm-lines"]


@needs("nvcc")
def test_a_line_that_replay_confirms_is_shown_at_once_and_needs_no_debug_build(sanitizer):
    sanitizer.plays("missing_guard/memcheck-deep.log")
    done = sanitizer.run("--no-verify", "missing_guard.cu", cwd=PROGRAMS)
    assert done.stderr.count("found: Out-of-bounds write in fill() at missing_guard.cu:5") == 1
    assert "Likely cause    No bounds check" in done.stderr
    assert not any("/debug/" in call for call in sanitizer.calls)


@needs("nvcc")
def test_a_host_crash_gets_its_line_from_address_sanitizer(sanitizer):
    Path("a.cu").write_text("int main(int n, char**) {\n  return *(int*)(long)n;\n}\n")
    (finding,) = (
        sanitizer.plays("host_derefs_device/memcheck-deep.log", exit=11).report("a.cu").findings
    )
    assert (finding.diagnosis.cause, finding.location.line) == ("host-crash", 2)


@needs("nvcc")
def test_compared_builds_say_where_a_finding_shows(sanitizer):
    sanitizer.plays(FAULT, "/optimised/")
    report = sanitizer.report(
        "--compare-builds", "--tool=memcheck", "--repeat=2", PROGRAMS / "clean.cu"
    )
    rate, builds = report.findings[0].notes[-2:]
    assert numbers_in(rate) == [2, 6]
    assert re.findall(r"\w*optimised|debug", builds) == ["optimised", "unoptimised", "debug"]
    assert {run.build for run in report.runs if run.id in report.findings[0].runs} == {"optimised"}


def test_pools_are_turned_off_unless_the_user_decides(sanitizer, monkeypatch):
    def switch(*options):
        variables = sanitizer.report(*options, "true").environment.variables
        assert "CUDA_API_KEY" not in variables
        return variables.get("PYTORCH_NO_CUDA_MEMORY_CACHING")

    monkeypatch.setenv("CUDA_API_KEY", "secret")
    assert (switch(), switch("--keep-allocator")) == ("1", None)
    monkeypatch.setenv("PYTORCH_NO_CUDA_MEMORY_CACHING", "0")
    assert switch() == "0"


def test_a_capture_error_that_we_caused_is_no_finding(sanitizer):
    sanitizer.plays("torch_graph_capture/memcheck.log", exit=1)
    report = sanitizer.report("true")
    assert (report.verdict, reasons(report)[0]) == ("inconclusive", "allocator-conflict")
    assert sanitizer.report("--keep-allocator", "true").verdict == "findings"


def test_hidden_gpus_are_named_as_the_reason_for_no_cuda_call(sanitizer, monkeypatch):
    plug_in(monkeypatch, H100)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    sanitizer.plays(NO_CUDA)
    settings = sanitize_runner.Settings(sanitizer=sanitizer.path, no_recorder=True)
    gaps = sanitize_runner.run(["true"], settings).gaps
    assert [g.message for g in gaps if g.reason == "no-gpu"] == [ALL_HIDDEN["message"]]


@needs("nvcc")
@pytest.mark.skipif(has_driver_library(), reason="this machine has a driver")
def test_with_no_gpu_it_still_compiles():
    report = cli_json("run", PROGRAMS / "clean.cu")
    assert report.builds[0].succeeded
    assert reasons(report)[0] == "no-gpu"
    assert report.exit_code == 3


def test_doctor_names_a_blind_tool(sanitizer):
    assert cli("doctor", "--sanitizer", sanitizer.path).stdout.count("sees a planted fault") == 4
    done = cli("doctor", "--sanitizer", sanitizer.acts_as("13.0", sees=False).path)
    assert (done.returncode, " ".join(done.stdout.split()).count("missed a fault")) == (3, 4)
