"""An excuse covers only the fault that it names."""

import json
import shutil
from pathlib import Path

import pytest

from sanitize_runner import Suppression
from sanitize_runner.model.coverage import digest
from tests.support import (
    bad_access,
    cli,
    cli_json,
    failed_call,
    marked,
    parsed,
    race,
    race_log,
    reasons,
    recorded,
    saved,
    through_a_helper,
    uninitialized,
    whole_log,
)
from tests.support.stand_in import StandIn

CRASH = whole_log(marked("Error: process didn't terminate successfully"), errors=0)
FAILED_LAUNCH = failed_call("cudaLaunchKernel", "cudaErrorInvalidConfiguration", 9)
BARRIER = marked(
    "Barrier error detected. Divergent thread(s) in block.\n"
    "    at fill(float *)+0x90 in app.cu:4\n"
    "    by thread (0,0,0) in block (0,0,0)"
)


def leak(function, line):
    return marked(f"""
Leaked 16 bytes at 0x7f2fde800000
    Saved host backtrace up to driver entry point at allocation time
        Host Frame: device_alloc(unsigned long) in alloc.h:4 [0x8bfb] in app
        Host Frame: {function}() in app.cu:{line} [0x8c42] in app
""")


def race_of(write, *reads):
    """One record lists all the accesses that race with a write."""
    others = (f"\n    and Read access at k()+{n:#x} in a.cu:{n} [4 hazards]" for n in reads)
    return marked(
        f"Error: Race reported between Write access at k()+0x1 in a.cu:{write}{''.join(others)}"
    )


def as_release_1_wrote_it(path):
    report = json.loads(path.read_text())
    del report["tools_left"]
    for finding in report["findings"]:
        del finding["occurrences"], finding["aliases"]
    for run in report["runs"]:
        del run["coverage"]
    path.write_text(json.dumps(report))
    return path


@pytest.mark.parametrize("stored", [Path, as_release_1_wrote_it])
@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ([through_a_helper("old")], [through_a_helper("old")], "known"),
        ([through_a_helper("old")], [through_a_helper("old"), through_a_helper("new")], "new"),
        ([through_a_helper("old")], [through_a_helper("new")], "new"),
        ([through_a_helper("a"), through_a_helper("b")], [through_a_helper("b")], "known"),
        ([leak("init", 8)], [leak("init", 30)], "known"),
        ([leak("init", 8)], [leak("init", 8), leak("init", 9)], "new"),
        ([leak("init", 8)], [leak("init", 8), leak("step", 80)], "new"),
        ([bad_access(access="read")], [bad_access(access="read"), bad_access()], "new"),
        ([bad_access(access="read"), bad_access()], [bad_access(access="read")], "known"),
        ([race(4, 5)], [race(4, 5), race(4, 9)], "new"),
        ([race(4, 5)], [race_of(4, 5, 9)], "new"),
        ([race_of(4, 5, 9)], [race_of(4, 6, 10)], "known"),
        ([bad_access()] * 3, [bad_access(), bad_access(launch=11)], "new"),
        ([bad_access()] * 3, [bad_access(launch=11)], "known"),
        ([race(4, 5, level="Warning")], [race(4, 5)], "new"),
        ([race(4, 5)], [race(4, 5, level="Warning")], "known"),
    ],
)
def test_a_baseline_excuses_the_callers_that_it_stored(stored, before, after, status):
    baseline = stored(saved(parsed(whole_log(*before))))
    assert [each.status for each in parsed(whole_log(*after), baseline=baseline).findings] == [
        status
    ]


@pytest.mark.parametrize("stored", [Path, as_release_1_wrote_it])
@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(
    ("program", "logs"),
    [
        ("device_assert", ["cs-11.8.log", "memcheck-deep.log"]),
        ("race_missing_barrier", ["racecheck.log", "racecheck-hazards.log"]),
    ],
)
def test_frames_that_only_some_logs_show_make_no_new_caller(stored, order, program, logs):
    before, after = (f"{program}/{log}" for log in order(logs))
    report = recorded(after, baseline=stored(saved(recorded(before))))
    assert [each.status for each in report.findings] == ["known"]


def test_an_intrinsic_that_a_debug_build_shows_is_no_new_caller():
    place = "fill(float *)+0xa0 in app.cu:4"
    debug = bad_access().replace(place, "__iAtomicAdd+0x90")
    debug = debug.replace("    Saved", f"        Device Frame: {place}\n=========     Saved")
    report = parsed(whole_log(debug), baseline=saved(parsed(whole_log(bad_access()))))
    assert [each.status for each in report.findings] == ["known"]


@pytest.mark.parametrize(
    ("functions", "gate"),
    [(["old"], "fail"), (["new"], "fail"), (["old", "new"], "pass"), (["load"], "pass")],
)
def test_a_group_is_suppressed_only_if_every_member_is(functions, gate):
    rules = [Suppression(function=name, reason="known") for name in functions]
    report = parsed(whole_log(through_a_helper("old"), through_a_helper("new")), suppress=rules)
    assert report.gate == gate
    assert report.stale_suppressions == []


def test_members_may_have_different_excuses():
    baseline = saved(parsed(whole_log(through_a_helper("old"))))
    log = whole_log(through_a_helper("old"), through_a_helper("new"))
    rules = [Suppression(function="new", reason="known")]
    report = parsed(log, baseline=baseline, suppress=rules)
    assert report.gate == "pass"
    assert cli_json("report", saved(report, "r.json")).gate == "pass"
    lapsed = '[[suppress]]\nfunction = "new"\nreason = "known"\nexpires = 2001-01-01'
    Path("sanitize-runner.toml").write_text(lapsed)
    assert cli_json("report", "r.json").gate == "fail"


@pytest.mark.parametrize("field", ["error", "api", "library", "file", "function"])
def test_a_wildcard_does_not_match_a_field_that_the_finding_lacks(field):
    rule = Suppression(reason="any", **{field: "*"})
    assert parsed(whole_log(marked("Leaked 8 bytes at 0x10")), suppress=[rule]).gate == "fail"


@pytest.mark.parametrize(
    ("frame", "findings"), [("main in app.cu:3 [0x3] in app", 1), ("[0x2] in libnccl.so.2", 0)]
)
def test_only_the_librarys_own_call_folds_into_its_noise(frame, findings):
    error = "cudaErrorNoKernelImageForDevice", 209
    noise = failed_call("cudaFuncGetAttributes", *error, ["ncclInit [0x1] in libnccl.so.2"])
    report = parsed(whole_log(noise, failed_call("cudaGetLastError", *error, [frame])))
    assert len(report.findings) == findings


@pytest.mark.parametrize("layout", ["repository", "folder", "no sources"])
def test_a_namesake_in_another_shard_is_a_new_fault(layout):
    if layout == "repository":
        Path(".git").mkdir()
    for folder in "ab":
        if layout != "no sources":
            Path(folder).mkdir()
            Path(folder, "k.cu").write_text("\n" * 20)
        saved(parsed(whole_log(bad_access(file=f"/src/{folder}/k.cu"))), f"shards/{folder}.json")
    shutil.copy("shards/a.json", "baseline.json")
    report = cli_json("report", "--baseline", "baseline.json", "shards")
    assert report.gate == "fail"
    if layout != "no sources":
        statuses = {finding.location.file: finding.status for finding in report.findings}
        assert statuses == {"a/k.cu": "known", "b/k.cu": "new"}
        assert len({finding.id for finding in report.findings}) == 2


def test_of_two_namesakes_the_one_that_is_left_stays_known():
    Path(".git").mkdir()
    for folder in "ab":
        Path(folder).mkdir()
        Path(folder, "k.cu").write_text("\n" * 20)
    a, b = bad_access(file="a/k.cu"), bad_access(file="b/k.cu")
    report = parsed(whole_log(b), baseline=saved(parsed(whole_log(a, b))))
    assert [finding.status for finding in report.findings] == ["known"]
    assert [each.location.file for each in report.gone] == ["a/k.cu"]


def test_the_crash_of_another_program_is_another_finding(sanitizer):
    sanitizer.plays(CRASH, exit=11)
    for program in ("true", "false"):
        sanitizer.run("--json", f"shards/{program}.json", program)
    shutil.copy("shards/true.json", "baseline.json")
    report = cli_json("report", "--baseline", "baseline.json", "shards")
    statuses = {each.occurrences[0].program.split()[0]: each.status for each in report.findings}
    assert statuses == {"true": "known", "false": "new"}


@pytest.mark.parametrize(("folder", "status"), [("a", "known"), ("b", "new")])
def test_a_crash_is_known_only_for_the_program_in_that_folder(sanitizer, folder, status):
    sanitizer.plays(CRASH, exit=11)
    for each in "ab":
        Path(each).mkdir()
        shutil.copy(shutil.which("true"), f"{each}/test")
    sanitizer.run("--json", "baseline.json", "a/test")
    report = sanitizer.report("--baseline", "baseline.json", f"{folder}/test")
    assert [each.status for each in report.findings] == [status]


@pytest.mark.parametrize(
    ("tool", "record", "gate"),
    [
        ("synccheck", BARRIER, "fail"),
        ("initcheck", uninitialized(pc=0x50), "fail"),
        ("initcheck", uninitialized(thread=3), "fail"),
        ("initcheck", uninitialized(), "pass"),
    ],
)
def test_a_known_fault_hides_only_its_own_echo(sanitizer, tool, record, gate):
    sanitizer.plays(whole_log(bad_access(access="read")), "--tool memcheck")
    sanitizer.run("--keep-going", "--json", "b.json", "true")
    sanitizer.plays(whole_log(record), f"--tool {tool}")
    assert sanitizer.report("--tool", "all", "--baseline", "b.json", "true").gate == gate


@pytest.mark.parametrize("stored", [Path, as_release_1_wrote_it])
def test_a_tool_that_waited_for_an_excused_finding_is_missed(sanitizer, stored):
    sanitizer.plays(whole_log(FAILED_LAUNCH), "--tool memcheck")
    sanitizer.run("--tool", "all", "--json", "shard.json", "true")
    shard = stored(Path("shard.json"))
    assert reasons(cli_json("report", shard)) == []
    report = cli_json("report", "--fail-on", "never", shard)
    assert (report.gate, reasons(report)) == ("incomplete", ["tool-skipped"])
    assert report.tools_left == ["initcheck"]


def test_a_job_of_release_1_may_have_absolute_paths(sanitizer, tmp_path):
    sanitizer.plays(whole_log(bad_access())).run(
        "--json", "b.json", "true", Path("in.bin").absolute()
    )
    stored = json.loads(as_release_1_wrote_it(Path("b.json")).read_text())
    stored["runs"][0]["job"] = digest(["true", "in.bin"])
    Path("b.json").write_text(json.dumps(stored))
    mended = StandIn(tmp_path / "mended")
    (gone,) = mended.report("--baseline", "b.json", "true", Path("in.bin").absolute()).gone
    assert gone.fixed


def test_a_failed_malloc_in_a_kernel_holds_no_tool_back(sanitizer):
    warning = marked("Malloc/Free Warning encountered : Empty malloc\n    at k()+0x10 in app.cu:3")
    sanitizer.plays(whole_log(warning), "--tool memcheck").plays(race_log(race(4, 5)), "racecheck")
    assert sanitizer.report("--tool", "all", "--fail-on", "error", "true").gate == "fail"


@pytest.mark.parametrize(
    ("record", "options", "gate"),
    [
        (marked("Warp assert\n    at k()+0x10 in app.cu:3"), ["--keep-going"], "incomplete"),
        (
            marked("Illegal instruction\n    at k()+0x10 in app.cu:3"),
            ["--keep-going"],
            "incomplete",
        ),
        (bad_access(), [], "incomplete"),
        (bad_access(), ["--keep-going"], "pass"),
    ],
)
def test_a_dead_context_counts_with_api_errors_off(sanitizer, record, options, gate):
    sanitizer.plays(whole_log(record))
    sanitizer.run(*options, "--sanitizer-flag=--report-api-errors=no", "--json", "r.json", "true")
    assert cli_json("report", "--fail-on", "never", "r.json").gate == gate


def test_a_folder_of_reports_is_read_to_its_depth():
    saved(parsed(whole_log()), "out/a.json")
    saved(parsed(whole_log(bad_access())), "out/node 2/b.json")
    Path("empty").mkdir()
    assert cli("report", "out").returncode == 1
    assert cli("report", "out/a.json", "empty").returncode == 2


@pytest.mark.parametrize(
    ("pattern", "gate"),
    [
        *((each, "pass") for each in ("fill", "fi*", "*ll", "f*l", "fill*", "?il?", "[ef]i[l]l")),
        *((each, "pass") for each in ("*il*", "*f?ll*", "*[!wxyz]ill*", "*[]f]ill*")),
        *((each, "fail") for each in ("*li*", "*fill fill*")),
        *((each, "fail") for each in ("fil", "ill", "fill*l", "[!f]ill", "f[ill", "*filling")),
    ],
)
def test_a_pattern_among_many_is_matched_as_it_is_alone(pattern, gate):
    patterns = [*(f"other{n}*" for n in range(20)), pattern]
    rules = [Suppression(kind="invalid-access", function=each, reason="r") for each in patterns]
    assert parsed(whole_log(bad_access()), suppress=rules).gate == gate
