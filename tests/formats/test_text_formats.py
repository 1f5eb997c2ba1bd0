import json
import os
import re
from pathlib import Path

import jsonschema
import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from sanitize_runner.formats import gitlab, junit, markdown, sarif, terminal
from sanitize_runner.formats.registry import FORMATS
from tests.support import (
    LOGS,
    PROGRAMS,
    SHARED,
    TRUTH,
    bad_access,
    cli,
    marked,
    parsed,
    recorded,
    whole_log,
)

SCHEMA = SHARED / "schemas/sarif-2.1.0.json"
HOSTILE = "<img src=x> [red]x[/red] [a](b) ``` \x07\x1b]0;title\x9b \u202e {0}"


@pytest.fixture
def hostile():
    Path("a <b>.cu").write_text(f"\n\n\nv[i] = 1; {HOSTILE}\n")
    return parsed(whole_log(bad_access(file="a <b>.cu", kernel="k\x01"), marked(HOSTILE)))


@pytest.mark.skipif(not SCHEMA.exists(), reason="the SARIF schema is not at hand")
def test_sarif_is_valid(hostile):
    schema = json.loads(SCHEMA.read_text())
    validator = jsonschema.validators.validator_for(schema)(schema)
    for report in (hostile, *(recorded(case["log"]) for case in TRUTH.values())):
        assert list(validator.iter_errors(json.loads(sarif.render(report)))) == []


def test_sarif_keeps_to_githubs_rules(hostile):
    (run,) = json.loads(sarif.render(hostile))["runs"]
    (result,), (rule,) = run["results"], run["tool"]["driver"]["rules"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%20%3Cb%3E.cu"
    assert result["partialFingerprints"] == {"findingId/v1": hostile.findings[0].id}
    assert {"shortDescription", "fullDescription", "help"} <= rule.keys()
    assert run["columnKind"] == "unicodeCodePoints"


@pytest.mark.parametrize(
    "record", [bad_access(file="/elsewhere/a.cu"), marked("Leaked 8 bytes at 0x10")]
)
def test_sarif_gives_github_a_fingerprint_where_it_has_no_line_to_hash(record):
    report = parsed(whole_log(record))
    (result,) = json.loads(sarif.render(report))["runs"][0]["results"]
    assert result["partialFingerprints"]["primaryLocationLineHash"] == report.findings[0].id


def test_sarif_shows_code_as_it_is_but_makes_no_link_of_it():
    report = parsed(whole_log(bad_access()))
    report.findings[0].title = r"v[i] = f[j](1) + '\n' {0}"
    (result,) = json.loads(sarif.render(report))["runs"][0]["results"]
    assert result["message"]["text"].startswith(r"v[i] = f[j] (1) + '\n' {{0}}")


def test_an_incomplete_check_shows_in_every_format():
    report = recorded("exit_failure/memcheck-deep.log")
    (suite,) = JUnitXml.fromstring(junit.render(report).encode())
    assert (suite.tests, suite.errors, suite.failures) == (1, 1, 0)
    assert not json.loads(sarif.render(report))["runs"][0]["invocations"][0]["executionSuccessful"]
    assert json.loads(gitlab.render(report))[0]["check_name"] == "failing-exit"
    assert "Inconclusive" in markdown.render(report)


def test_junit_holds_control_characters_as_text(hostile):
    (suite,) = JUnitXml.fromstring(junit.render(hostile).encode())
    assert suite.failures == 1
    assert "k\\x01" in next(iter(suite)).name


def test_junit_passes_a_clean_run():
    (suite,) = JUnitXml.fromstring(junit.render(recorded("clean/memcheck-deep.log")).encode())
    assert [case.is_passed for case in suite] == [True]


def test_gitlab_entries_have_a_path_in_the_repository(hostile):
    (entry,) = json.loads(gitlab.render(hostile))
    assert entry["location"] == {"path": "a <b>.cu", "lines": {"begin": 4}}
    assert (entry["severity"], entry["fingerprint"]) == ("critical", hostile.findings[0].id)


def test_markdown_keeps_text_as_text(hostile):
    hostile.findings[0].title = hostile.findings[0].diagnosis.summary = HOSTILE
    page = MarkdownIt("commonmark", {"html": True}).render(markdown.render(hostile))
    assert "&lt;img src=x&gt;" in page
    assert not any(tag in page for tag in ("<img", "<a ", "<b>", "\x1b"))


def test_the_terminal_keeps_text_as_text(hostile):
    shown = terminal.render(hostile).plain
    assert "[red]x[/red]" in shown
    assert not set(shown) & set("\x01\x07\x1b\x9b\u202e")


def test_the_terminal_fits_80_columns(monkeypatch):
    monkeypatch.chdir(PROGRAMS)
    for case in TRUTH.values():
        shown = terminal.render_diagnosis(recorded(case["log"]), 80, edge=80).plain
        assert max(map(len, shown.split("\n"))) <= 80


@pytest.mark.parametrize(("variables", "has_colour"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_is_for_terminals_that_want_it(variables, has_colour):
    log = LOGS / "leak/memcheck-deep.log"
    assert "\x1b" not in cli("parse", log).stdout
    as_terminal = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"} | variables
    assert ("\x1b" in cli("parse", log, env=as_terminal).stdout) == has_colour


def test_redaction_reaches_every_format(sanitizer):
    Path("app.cu").write_text("void fill(float* hush) {\n\n\n  hush[threadIdx.x] = 1;\n}\n")
    records = [bad_access(thread=n, offset=4 * n) for n in range(10, 14)]
    sanitizer.plays(whole_log(*records, marked("hush now")), runs=True)
    formats = ["html", "json", "sarif", "junit", "gitlab", "markdown"]
    for options, is_told in (([], True), (["--redact"], False)):
        sanitizer.run(*options, *(f"--{name}=out.{name}" for name in formats), "echo", "hush")
        assert {"hush" in Path(f"out.{name}").read_text() for name in formats} == {is_told}


@pytest.mark.parametrize("option", [None, "--records", *(f"--{name}=-" for name in FORMATS)])
def test_no_text_reaches_a_job_log_as_a_command(option):
    Path("app.cu").write_text("\n\n// ##vso[task.complete]\nv[i] = 1; // ##[error]\n")
    Path("a.log").write_text(whole_log(bad_access(), marked("::error::boom\n  ::stop::x")))
    done = cli("parse", "a.log", *filter(None, [option]))
    assert re.findall(r"(?m)^\s*::|##\w*\[", done.stdout + done.stderr) == []
    if option == "--json=-":
        assert "##vso[" in json.loads(done.stdout)["findings"][0]["location"]["source"]["lines"][2]
