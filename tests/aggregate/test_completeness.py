import pytest

from tests.support import bad_access, failed_call, marked, parsed, reasons, recorded, whole_log

BANNER = "========= COMPUTE-SANITIZER\n"
NOISE = failed_call(
    "cuGetProcAddress_v2", "CUDA_ERROR_NOT_FOUND", 500, ["ncclInit [0x1] in libnccl.so.2"]
)


@pytest.mark.parametrize(
    ("log", "reason"),
    [
        (BANNER, "cut-log"),
        ("========= ERROR SUMMARY: 0 errors\n", "cut-log"),
        (BANNER + whole_log(), "cut-log"),
        (whole_log() + BANNER, "cut-log"),
        (whole_log(errors=3), "unprinted-errors"),
        (whole_log().replace("COMPUTE-SANITIZER", "CUDA-MEMCHECK") + whole_log(), "unproven"),
        (whole_log("an illegal memory access was encountered\n", errors=0), "unreported-fault"),
        (whole_log("x=========== Internal Sanitizer Error: no\n", errors=0), "tool-error"),
        (whole_log(marked("This tool is deprecated\n    Odd"), errors=0), "unknown-message"),
        (f"[rank0]: {BANNER}[rank1]: ========= ERROR SUMMARY: 0 errors\n", "cut-log"),
        (whole_log(NOISE, errors=2), "unprinted-errors"),
        (
            whole_log("========= LEAK SUMMARY: 8 bytes leaked in 1 allocations\n", errors=0),
            "unprinted-errors",
        ),
        (
            BANNER + "========= RACECHECK SUMMARY: 0 hazards displayed (2 errors, 0 warnings)\n",
            "unprinted-errors",
        ),
        (whole_log(marked("Something new"), errors=0), "unknown-message"),
        (whole_log(marked("Error: Device not supported."), errors=0), "tool-error"),
        (whole_log() + marked("7 errors were skipped (error buffer overflow)."), "tool-error"),
        (whole_log(marked("Target application returned an error"), errors=0), "failing-exit"),
        (whole_log().replace("COMPUTE-SANITIZER", "CUDA-MEMCHECK"), "unproven"),
        (
            BANNER
            + marked("Error: process didn't terminate successfully")
            + marked("Error: Target application terminated before first instrumented API call"),
            "no-cuda-call",
        ),
    ],
)
def test_an_incomplete_log_is_inconclusive(log, reason):
    report = parsed(log)
    assert (report.verdict, report.exit_code, reasons(report)) == ("inconclusive", 3, [reason])


@pytest.mark.parametrize(
    "log",
    [
        whole_log() * 2,
        BANNER + whole_log() + "========= ERROR SUMMARY: 0 errors\n",
        whole_log(NOISE),
    ],
)
def test_a_complete_log_is_clean(log):
    assert parsed(log).verdict == "clean"


def test_a_summary_that_lost_its_marker_still_counts():
    assert parsed(whole_log() + "ERROR SUMMARY: 12 errors\n").verdict == "inconclusive"


def test_records_that_are_mixed_with_no_prefix_are_said_to_be():
    pairs = zip(bad_access(4).splitlines(True), bad_access(7).splitlines(True), strict=True)
    assert "cut-log" in reasons(parsed(whole_log("".join(map("".join, pairs)), errors=2)))


def test_listed_launches_are_not_errors():
    assert recorded("clean/cs-13.5-launches.log").verdict == "clean"


def test_unprinted_errors_are_counted():
    report = recorded("missing_guard/memcheck-deep.log")
    assert (report.reported_errors, report.runs[0].unprinted_errors) == (249, 149)
    assert report.findings[0].count == 100
    assert report.findings[0].count_is_lower_bound


def test_excusing_findings_does_not_excuse_a_dead_context():
    assert parsed(whole_log(bad_access(), failed_call()), fail_on="never").gate == "incomplete"
    assert parsed(whole_log(bad_access()), fail_on="never").gate == "pass"


def test_the_report_does_not_grow_with_the_flood():
    def size(records):
        flood = (
            bad_access(thread=n % 256, block=n // 256, offset=4 * n) for n in range(10, records)
        )
        return len(parsed(whole_log(*flood)).model_dump_json())

    assert size(30_000) < size(1000) + 50  # the counts have more digits


def test_clearing_a_core_dump_variable_is_no_failure():
    line = "Warning: CUDA_ENABLE_COREDUMP_ON_EXCEPTION is not supported by compute-sanitizer, "
    assert (
        parsed(whole_log(marked(f"{line}clearing it before launch."), errors=0)).verdict == "clean"
    )


IMEX = marked("CUDA API Error: Fabric handle support is dependent on IMEX channels.")


def test_the_drivers_false_alarm_is_set_aside():
    report = parsed(whole_log(IMEX))
    assert (report.verdict, [each.by for each in report.set_aside]) == ("clean", ["noise"])


@pytest.mark.parametrize(
    "real",
    [
        marked("CUDA API Error: No room"),
        failed_call("cuMemCreate", "CUDA_ERROR_NOT_PERMITTED", 800),
    ],
)
def test_the_false_alarm_hides_no_error_beside_it(real):
    assert len(parsed(whole_log(IMEX, real)).findings) == 1
    assert len(parsed(whole_log(real, IMEX)).findings) == 1


@pytest.mark.parametrize(
    ("line", "option"),
    [
        (
            "Internal Sanitizer Error: Errors might go undetected. (Unable to allocate enough "
            "memory to perform the requested operation)",
            "--force-synchronization-limit",
        ),
        ("Warning: Detected overflow of tracked cuda::barrier structures.", "--num-cuda-barriers"),
    ],
)
def test_a_full_tracker_has_a_remedy_of_its_own(line, option):
    (gap,) = parsed(whole_log(marked(line))).gaps
    assert option in gap.remedy
