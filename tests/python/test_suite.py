"""A pytest suite under the stand-in sanitizer. Its tests write the records that a GPU would."""

import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from junitparser import JUnitXml

import sanitize_runner
from sanitize_runner.collect.suite.command import words_that_start_pytest
from tests.support import numbers_in, reasons

TWO_FAULTS = """
@pytest.mark.parametrize("n", [4, 1027, 4096])
def test_gelu(n):
    gpu.note(os.getpid())
    if n == 1027:
        gpu.report("overrun", "sticky")
        os.abort()  # as PyTorch does when it frees a tensor of a dead context

class TestBag:
    def test_padded(self):
        gpu.report("underrun", "sticky")
        raise RuntimeError("CUDA error: unspecified launch failure")

    def test_single(self):
        gpu.note(os.getpid())
"""
# With `--destroy-on-device-error kernel`, neither the test nor the context notices.
SILENT_FAULTS = """
@pytest.mark.parametrize("n", range(6))
def test_gelu(n):
    gpu.note(os.getpid())
    if n % 2:
        gpu.report("overrun")
"""
GELU, BAG = "test_ops.py::test_gelu[1027]", "test_ops.py::TestBag::test_padded"
ODD = [f"test_ops.py::test_gelu[{n}]" for n in (1, 3, 5)]


def outcomes(result):
    """pytest's last line is not the last of the output."""
    line = next(each for each in result.outlines if re.search(r"^=.* in [\d.]+s", each))
    return {word: int(count) for count, word in re.findall(r"(\d+) (\w+)", line.split(" in ")[0])}


@pytest.mark.parametrize("way", ["run", "sanitize"])
def test_every_test_runs_and_each_fault_fails_its_own(suite, way):
    result = getattr(suite.holds(TWO_FAULTS), way)("--junitxml=junit.xml")
    assert (result.ret, outcomes(result)) == (1, {"failed": 2, "passed": 3})
    assert suite.tests_by_kernel == {"gelu": [GELU], "bag": [BAG]}
    assert reasons(suite.report) == ["context-ended"] * 2
    assert len(set(suite.notes)) == 3  # a fresh process after each
    result.stdout.fnmatch_lines([f"FAILED {BAG} - Out-of-bounds read in bag()*"])
    cases = {case.name: case.result for each in JUnitXml.fromfile("junit.xml") for case in each}
    assert len(cases) == 5
    assert "app.cu:4" in cases["test_gelu[1027]"][0].text
    assert re.search("(?s)app.cu:9.*unspecified launch failure", cases["test_padded"][0].text)


def test_a_clean_suite_is_one_complete_check(suite):
    result = suite.holds("def test_a(): pass\n@pytest.mark.skip\ndef test_b(): pass").sanitize()
    assert (result.ret, outcomes(result)) == (0, {"passed": 1, "skipped": 1})
    assert [(run.purpose, run.complete) for run in suite.report.runs] == [
        ("check", True),
        ("tests", True),
    ]


def test_with_x_it_says_how_many_tests_did_not_run(suite):
    result = suite.holds(TWO_FAULTS).run("-x")
    assert (result.ret, outcomes(result)) == (1, {"failed": 1, "passed": 1})
    assert numbers_in(suite.report.gaps[-1].message) == [3, 5]


def test_k_and_lf_select_as_ever(suite):
    assert outcomes(suite.holds(TWO_FAULTS).run("-k", "not 4096"))["deselected"] == 1
    assert outcomes(suite.run("--lf"))["failed"] == 2
    assert len(suite.notes) == 4  # three, and then that of the test that failed
    assert "tests-left" not in reasons(suite.report)


@pytest.mark.parametrize("spread", ["load", "loadgroup"])
def test_under_xdist_each_process_has_a_sanitizer_of_its_own(suite, spread):
    grouped = "pytestmark = pytest.mark.xdist_group('g')\n" * (spread == "loadgroup")
    who = "def test_who(worker_id): assert worker_id == os.environ['PYTEST_XDIST_WORKER']"
    result = suite.holds(grouped + TWO_FAULTS + who).sanitize("-n2", f"--dist={spread}")
    assert (result.ret, outcomes(result)) == (1, {"failed": 2, "passed": 4})
    found = {kernel: test.removesuffix("@g") for kernel, [test] in suite.tests_by_kernel.items()}
    assert found == {"gelu": GELU, "bag": BAG}


@pytest.mark.parametrize("words", [[], ["-x"], ["-x", "-n1"]])
def test_a_test_that_we_fail_is_no_gap(suite, words):
    result = suite.holds(SILENT_FAULTS).run(*words, ours=["--fail-on", "never"])
    assert (result.ret, outcomes(result)) == (0, {"failed": 3, "passed": 3})
    assert (suite.tests_by_kernel, len(set(suite.notes))) == ({"gelu": ODD}, 1)


def test_a_test_that_fails_by_itself_is_a_gap(suite):
    suite.holds(SILENT_FAULTS + "def test_sum(): assert 1 + 1 == 3")
    assert suite.run(ours=["--fail-on", "never"]).ret == 3
    assert reasons(suite.report) == ["failing-exit"]
    result = suite.sanitize("-k", "sum")
    result.stdout.fnmatch_lines(["E*assert (1 + 1) == 3"])
    assert result.ret == pytest.ExitCode.TESTS_FAILED


def test_a_baseline_excuses_its_faults_and_tells_when_they_are_fixed(suite):
    suite.holds(SILENT_FAULTS).run(ours=["--keep-going"])
    Path("report.json").rename("baseline.json")
    against = ["--baseline", "baseline.json"]
    result = suite.run(ours=against)
    assert (result.ret, outcomes(result)) == (0, {"passed": 6})
    result = suite.holds("def test_bag(): gpu.report('underrun')").run(ours=against)
    assert (result.ret, outcomes(result)) == (1, {"failed": 1})
    assert [each.fixed for each in suite.report.gone] == [True]


def test_each_tool_can_fail_a_test(suite):
    tests = """
@pytest.fixture(scope="class")
def table(): yield
class TestA:
    def test_fault(self, table):
        gpu.note("fault")
        gpu.report("overrun", "sticky")
def test_junk():
    if gpu.is_under("initcheck"): gpu.report("junk")
"""
    result = suite.holds("def test_first(): pass" + tests).run(ours=["--tool", "all"])
    assert outcomes(result) == {"failed": 2, "passed": 1}
    assert suite.tests_by_kernel["blend"] == ["test_ops.py::test_junk"]
    assert suite.notes == ["fault"]  # the other tools were spared it
    assert not any(run.complete for run in suite.report.checks)


def test_a_test_that_fails_under_a_later_tool_alone_fails(suite):
    result = suite.holds("def test_a(): assert not gpu.is_under('racecheck')").run(
        ours=["--tool=all"]
    )
    assert (result.ret, outcomes(result)) == (3, {"failed": 1})
    result.stdout.fnmatch_lines(["This test fails under racecheck."])


@pytest.mark.parametrize("word", ["--continue-on-collection-errors", "--cov-fail-under=100"])
def test_our_failures_hide_no_other(suite, word):
    if "collection" in word:
        suite.pytester.makepyfile(test_broken="import nowhere")
    result = suite.holds(SILENT_FAULTS).run("--cov=gpu", word, ours=["--fail-on", "never"])
    assert (result.ret, set(reasons(suite.report))) == (3, {"failing-exit"})


def test_the_kept_log_of_a_failed_suite_is_not_clean(suite):
    suite.holds("def test_a(): assert 0\ndef test_b(): pass").run("-x", ours=["--log-dir=logs"])
    assert reasons(sanitize_runner.parse("logs")) == ["failing-exit"]


def test_a_session_hook_that_fails_the_worker_is_a_gap(suite):
    suite.pytester.makeconftest("""
        ran = []
        def pytest_runtest_call(item): ran.append(item)
        def pytest_sessionfinish(session): session.exitstatus = len(ran)
    """)
    assert suite.holds("def test_a(): pass").run().ret == 3


def test_a_plugin_that_sums_up_its_fixtures_does_so_where_they_ran(suite):
    Path("snap-1.dist-info").mkdir()
    Path("snap-1.dist-info/METADATA").write_text("Name: snap\nVersion: 1\n")
    Path("snap-1.dist-info/entry_points.txt").write_text("[pytest11]\nsnap = snap\n")
    suite.pytester.makepyfile(
        snap="""
        import gpu, pytest
        used = []
        @pytest.fixture
        def snapshot(): used.append(1)
        def pytest_sessionfinish(): gpu.note(f"{len(used)} used")
    """
    )
    suite.holds("def test_a(snapshot): pass").run()
    assert suite.notes == ["1 used"]


def test_a_fresh_worker_selects_only_the_tests_that_are_left(suite):
    suite.pytester.makeconftest("""
        import gpu
        def pytest_collection_finish(session):
            if gpu.is_under("memcheck"): gpu.note([each.name for each in session.items])
    """)
    suite.holds("def test_a(): os.abort()\ndef test_b(): pass").run()
    assert suite.notes == ["['test_a', 'test_b']", "['test_b']"]


def test_cases_from_a_set_run_once_each_across_workers(suite):
    tests = """
@pytest.mark.parametrize("s", [[each] for each in set("abcdefgh")])
def test_s(s):
    gpu.note(s[0])
    if s[0] in "abc": os.abort()
"""
    suite.holds(tests).run()
    assert sorted(suite.notes) == list("abcdefgh")


def test_a_child_that_outlives_its_worker_does_not_hold_the_suite_up(suite):
    tests = """
def test_a():
    if not os.fork():
        while not os.path.exists("go") and os.path.exists("gpu.py"): time.sleep(0.1)
        os._exit(0)
    os.abort()
def test_b(): open("go", "w").close()
"""
    assert outcomes(suite.holds(tests).run(ours=["--timeout=100"])) == {"failed": 1, "passed": 1}


def test_setting_up_alone_checks_no_test(suite):
    assert suite.holds("def test_a(): pass").run("--setup-only").ret == 3
    assert reasons(suite.report) == ["tests-left"]


def test_an_import_that_fails_under_the_sanitizer_alone_is_shown(suite):
    result = suite.holds("if gpu.is_under('memcheck'): import nowhere\ndef test_a(): pass").run()
    result.stdout.fnmatch_lines(["This test did not run*", "*No module named 'nowhere'"])


def test_sanitize_starts_where_pytest_did_and_passes_a_signal_on(suite):
    suite.pytester.makeconftest("import os; os.chdir('/')")
    tests = "import psutil\ndef test_a():\n    first = psutil.Process().parents()[2]\n"
    tests += "    assert '--sanitize' in first.cmdline(); first.terminate(); time.sleep(100)"
    suite.holds(tests).sanitize("test_ops.py")
    assert "interrupted" in reasons(suite.report)


def test_xfail_does_not_excuse_a_fault(suite):
    result = suite.holds("@pytest.mark.xfail\ndef test_a(): gpu.report('overrun'); 1 / 0").run()
    assert outcomes(result) == {"failed": 1}


def test_a_device_assert_is_read_although_the_process_aborts(suite):
    said = "k.cu:7: void check(int *): block: [0,0,0], thread: [1,0,0] Assertion `i < n` failed.\\n"
    result = suite.holds(
        f"def test_a(): gpu.report('assert'); os.write(2, b'{said}'); os.abort()"
    ).run()
    assert outcomes(result) == {"failed": 1}
    assert suite.report.findings[0].location.line == 7


def test_a_crash_fails_its_test_alone(suite):
    result = suite.holds("def test_a(): os.kill(os.getpid(), 11)\ndef test_b(): pass").run()
    assert (result.ret, outcomes(result)) == (1, {"failed": 1, "passed": 1})
    [crash] = suite.report.findings
    assert (crash.kind, crash.tests) == ("target-failure", ["test_ops.py::test_a"])
    result.stdout.fnmatch_lines(["*Segmentation fault*"])


@pytest.mark.parametrize(
    ("tests", "code"),
    [
        ("if gpu.is_under('memcheck'): os._exit(0)\ndef test_a(): pass\ndef test_b(): pass", 3),
        ("@pytest.mark.parametrize('n', [os.getpid(), -os.getpid()])\ndef test_a(n): pass", 3),
        (
            "if gpu.is_under('memcheck'): gpu.report('overrun', 'sticky')\n"
            "def test_a(): pass\ndef test_b(): pass",
            1,
        ),
    ],
    ids=["no worker", "other ids", "a fault on import"],
)
def test_a_test_that_did_not_run_is_never_passed(suite, tests, code):
    result = suite.holds(tests).run()
    assert (result.ret, outcomes(result)) == (code, {"failed": 2})
    assert "tests-left" in reasons(suite.report)
    assert len(suite.sanitizer.calls) == 1


def test_a_suite_that_uses_no_cuda_is_not_clean(suite, sanitizer):
    sanitizer._scenes.clear()
    sanitizer.plays("no_cuda_calls/memcheck-deep.log", runs=True, exit=255)
    result = suite.holds("def test_a(): pass").sanitize()
    assert (result.ret, outcomes(result)) == (3, {"passed": 1})
    assert reasons(suite.report)[-1] == "no-cuda-call"
    assert suite.sanitize(ours=["--allow-no-cuda"]).ret == 0


def test_the_time_limit_ends_the_worker_too(suite):
    suite.holds("def test_a(): gpu.note(os.getpid()); time.sleep(100)\ndef test_b(): pass")
    assert suite.run(ours=["--timeout", "15"]).ret == 3
    assert reasons(suite.report).count("timeout") == 1
    running = (each.pid for each in psutil.process_iter() if each.status() != "zombie")
    assert int(suite.notes[0]) not in running


def test_what_pytest_and_its_plugins_offer_still_works(suite):
    tests = """
import sys, warnings
@pytest.fixture(scope="module")
def model():
    gpu.note("made"); yield; gpu.note("dropped")
def test_prints(model, capfd, tmp_path, record_property):
    os.write(1, b"native"); assert capfd.readouterr().out == "native"
    record_property("flops", 3); record_property("by", {(1, 2): 3}); sys.stdout.fileno()
    warnings.warn("old", DeprecationWarning)
@pytest.mark.timeout(0.2)
def test_hangs(model): print("so far"); time.sleep(60)
@pytest.mark.timeout(30)
def test_skips(model): pytest.skip("no tensor cores")
"""
    result = suite.holds(tests).run("-rs", "--cov=gpu", "--junitxml=junit.xml")
    assert outcomes(result) == {"failed": 1, "passed": 1, "skipped": 1, "warning": 1}
    assert suite.notes == ["made", "dropped"]
    for line in ("so far", "*DeprecationWarning: old", "SKIPPED*no tensor cores", "gpu.py*67%"):
        result.stdout.fnmatch_lines([line])
    assert 'name="flops" value="3"' in Path("junit.xml").read_text()
    assert result.stdout.str().count("test session starts") == 1


def test_a_test_may_log_any_text(suite):
    result = suite.holds("import logging\ndef test_a(): logging.error('\\udcff')").run()
    assert (result.ret, outcomes(result)) == (0, {"passed": 1})


def test_with_s_a_test_prints_to_the_screen(suite):
    result = suite.holds("def test_a(): print('hello')").run("-s")
    assert [result.stdout.str().count(each) for each in ("hello", "session starts")] == [1, 1]


def test_pytest_exit_ends_the_session(suite):
    result = suite.holds("def test_a(): pytest.exit('enough', 7)\ndef test_b(): pass").sanitize()
    assert result.ret == 7
    assert "tests-left" in reasons(suite.report)


def test_sanitize_may_stand_in_addopts(suite):
    suite.pytester.makeini("[pytest]\naddopts = --sanitize")
    assert outcomes(suite.holds("def test_a(): gpu.report('overrun')").run()) == {"failed": 1}


def test_a_wrong_option_is_a_usage_error(suite):
    result = suite.holds("def test_a(): pass").sanitize(ours=["--htlm", "r.html"])
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*--htlm*"])


def test_unasked_the_plugin_loads_nothing(pytester):
    pytester.makepyfile("import sys\ndef test_a(): print('\\n', *sys.modules)")
    loaded = pytester.runpytest_subprocess("-s").stdout.str().split()
    ours = {name.partition(".")[2] for name in loaded if "sanitize_runner" in name}
    assert ours == {"", "errors", "version", "pytest_plugin"}
    assert not {"pydantic", "click"} & set(loaded)


def test_the_guest_needs_only_pytest_and_the_standard_library():
    probe = """
import pkgutil, sys, pytest, sanitize_runner.guest as guest
before = set(sys.modules)
for each in pkgutil.iter_modules(guest.__path__):
    if each.name != "sitecustomize": __import__(f"{guest.__name__}.{each.name}")
print(*(m for m in set(sys.modules) - before if m.split(".")[0] not in sys.stdlib_module_names))
"""
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert loaded
    assert all(name.startswith("sanitize_runner.guest.") for name in loaded)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("/venv/bin/pytest -x", 1),
        ("python3.12 -u -X faulthandler -m pytest tests", 6),
        ("python -mpytest", 2),
        ("python -I -m pytest", 0),
        ("python train.py -m pytest", 0),
        ("uv run pytest", 0),
    ],
)
def test_which_commands_are_pytest(command, words):
    assert words_that_start_pytest(command.split()) == words
