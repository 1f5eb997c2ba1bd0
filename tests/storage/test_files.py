"""Settings, outputs, stored reports and history."""

import json
import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from sanitize_runner import InputError, load_report, parse, run
from sanitize_runner.cli.options import OUTPUTS
from sanitize_runner.storage import history
from tests.support import COMMAND, FIXTURES, LOGS, ROOT, cli

LEAK = LOGS / "leak/memcheck-deep.log"


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("sanitize-runner.toml", 'fail-on = "error"\r\n', "utf-8-sig"),
        ("sanitize-runner.toml", 'fail_on = "error"\r\n', "utf-16"),
        ("pyproject.toml", '[tool.sanitize-runner]\nfail-on = "error"\n', "utf-8"),
    ],
)
def test_settings_are_found_above_and_yield_to_the_command_line(name, text, encoding):
    Path(name).write_bytes(text.encode(encoding))
    Path("below").mkdir()
    assert cli("parse", LEAK, cwd="below").returncode == 0
    assert cli("parse", LEAK, "--fail-on", "warning").returncode == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("timout = 3", "no key `timout`. Did you mean `timeout`?"),
        (
            '[[suppress]]\nkind = "leak"\nreasn = "x"',
            "`reasn` in suppression 1. Did you mean `reason`?",
        ),
        ('[[suppress]]\nkind = "leak"', "`reason` must say why"),
        ('[[suppress]]\nreason = "x"', "name an id"),
        ('fail-on = "fatal"', "`fail-on` is wrong"),
        ("[tool.sanitize_runner]", "with a dash"),
        ("jobs = ", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_named(text, words):
    Path("sanitize-runner.toml").write_text(text)
    done = cli("parse", LEAK)
    assert done.returncode == 2, done.stderr
    assert words in done.stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--json", "a.log"], "one of the inputs"),
        (["--html", "link"], "one of the inputs"),
        (["--json", "x", "--junit", "./x"], "the --json output"),
        (["--baseline", "b.json", "--json", "b.json"], "one of the inputs"),
        (["--json", "-", "--sarif", "-"], "Only one output"),
        (["--records", "--json", "-"], "no other output"),
        (["--json", "a.log/r.json"], "Cannot write"),
        (["--json", "."], "is a folder"),
        (["--json", "{rnak}"], "{rank}"),
        (["--source-root", "nowhere"], "not a folder"),
        (["--json", "a.cu"], "a source file"),
        (["--json", "b.log"], "a log"),
        (["--history", "output.txt"], "a log"),
        (["folder"], "no such file"),
        (["missing.log"], "no such file"),
    ],
)
def test_wrong_usage_is_refused_before_any_harm(options, words):
    shutil.copy(LEAK, "a.log")
    Path("link").symlink_to("a.log")
    Path("a.cu").touch()
    Path("b.log").touch()
    shutil.copy(LEAK, "output.txt")
    Path("folder").mkdir()
    Path("folder/rank1.log").symlink_to("gone")
    done = cli("parse", "a.log", *options)
    assert done.returncode == 2, done.stderr
    assert words in done.stderr
    assert Path("a.log").read_bytes() == LEAK.read_bytes()


def test_our_own_outputs_are_replaced():
    outputs = [f"--{name}={name}.log" for name in OUTPUTS if name != "patch"]
    assert [cli("parse", LEAK, *outputs).returncode for _ in range(2)] == [1, 1]


@pytest.mark.parametrize("function", [parse, load_report, run])
@pytest.mark.parametrize("name", [LEAK.read_text(), "x" * 5000, "a\0b"], ids=len)
def test_the_api_raises_only_its_own_error(function, name):
    with pytest.raises(InputError):
        function(name)


def test_a_full_disk_loses_neither_the_old_file_nor_the_other_outputs():
    Path("r.html").write_text("old")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    done = cli("parse", LEAK, "--html", "r.html", "--junit", "r.xml", preexec_fn=limit)
    assert done.returncode == 2
    assert "Cannot write r.html" in done.stderr
    assert (Path("r.html").read_text(), sorted(os.listdir())) == ("old", ["r.html", "r.xml"])  # noqa: PTH208


@pytest.mark.parametrize(
    ("redirection", "code"),
    [("--json - >&-", 1), ("- <&-", 1), ("--json - 2>/dev/full", 1), ("--json - >/dev/full", 2)],
)
def test_closed_and_full_streams(redirection, code):
    done = subprocess.run(f"{COMMAND} parse {LEAK} {redirection}", shell=True, capture_output=True)
    assert done.returncode == code
    assert b"Traceback" not in done.stderr


def test_a_redirected_stream_is_added_to():
    Path("job.log").write_text("earlier\n")
    subprocess.run(f"{COMMAND} parse {LEAK} --markdown /dev/stderr 2>>job.log", shell=True)
    assert Path("job.log").read_text().startswith("earlier\n## 1 finding")


def test_placeholders(sanitizer, monkeypatch):
    monkeypatch.setenv("OMPI_COMM_WORLD_RANK", "3")
    for test in ("a/b", "a_b"):
        sanitizer.run("--test-name", test, "--json", "out/{test}.{rank}.json", "true")
    reports = [load_report(path) for path in Path("out").glob("*.3.json")]
    assert sorted(report.runs[0].test for report in reports) == ["a/b", "a_b"]


def test_other_scripts_under_the_c_locale():
    folder = Path(os.fsdecode("журнал 1".encode() + b"\xff"))
    folder.mkdir()
    shutil.copy(LEAK, folder / "日志.log")
    shutil.copy(FIXTURES / "programs/leak.cu", folder)
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = cli("parse", folder, "--json", folder / "é.json", "--html", "é.html", env=plain)
    place = load_report(folder / "é.json").findings[0].location
    assert (done.returncode, place.file) == (1, "журнал 1\ufffd/leak.cu")


@pytest.mark.parametrize("what", ["report", "history"])
def test_the_schema_changes_only_on_purpose(what):
    accepted = json.loads((ROOT / "docs" / f"{what}.schema.json").read_text())
    assert json.loads(cli("schema", what).stdout) == accepted, "if it is meant, run `make schema`"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"schema_version": 2}', "Upgrade"),
        ('{"schema_version": 1, "verd', "cut short"),
        ("[]", "not written by sanitize-runner"),
        ('{"schema_version": 1}', "no `verdict`"),
        (
            '{"schema_version": 1, "verdict": "clean", "gate": "pass", "runs": [{}]}',
            "no `findings`",
        ),
    ],
)
def test_a_broken_report_gets_a_clear_error(text, words):
    Path("r.json").write_text(text)
    with pytest.raises(InputError, match=words):
        load_report("r.json")


def test_jobs_append_at_once_after_one_died_in_mid_line():
    Path("h.jsonl").write_text('{"schema_version": 1, "ti')
    words = [COMMAND, "parse", LEAK, "--history", "h.jsonl"]
    jobs = [subprocess.Popen(words, stdout=subprocess.DEVNULL) for _ in range(6)]
    assert {job.wait() for job in jobs} == {1}
    entries, flaws = history.load(Path("h.jsonl"))
    assert (len(entries), len(flaws)) == (6, 1)


def test_an_empty_name_is_not_the_current_folder():
    shutil.copy(LEAK, "a.log")
    with pytest.raises(InputError):
        parse("")
