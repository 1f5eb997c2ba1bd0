"""What release 1 offered still works, and what it stored still opens and matches."""

import gzip
import json
from pathlib import Path
from typing import Annotated, Literal, get_args, get_origin

import pytest

import sanitize_runner
from sanitize_runner import Settings, Suppression, load_report
from sanitize_runner.cli.options import OUTPUTS
from sanitize_runner.formats.lifetimes import lifetimes
from sanitize_runner.model.base import Model
from sanitize_runner.model.report import Report
from sanitize_runner.storage import history
from sanitize_runner.storage.settings_file import load_settings
from tests.support import FIXTURES, LOGS, PROGRAMS, cli, cli_json, needs, team
from tests.support.surface import surface

STORED = FIXTURES / "stored"
REPORTS = [path for path in sorted(STORED.glob("*-1.json")) if path.stem != "surface-1"]
_LINES = gzip.decompress((STORED / "baselines-1.jsonl.gz").read_bytes()).splitlines()
BASELINES = [json.loads(line) for line in _LINES]


def lost(old, new, where=""):
    """The places at which `new` no longer holds what `old` did."""
    if isinstance(old, dict) and isinstance(new, dict):
        pairs = [(key, value, new.get(key, "absent")) for key, value in old.items()]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = zip(range(len(old)), old, new, strict=True)
    else:
        return [] if old == new else [f"{where}: {old!r} became {new!r}"]
    return [place for key, was, now in pairs for place in lost(was, now, f"{where}.{key}")]


def test_names_flags_and_fields_are_all_there():
    assert lost(json.loads((STORED / "surface-1.json").read_text()), surface()) == []


@pytest.mark.parametrize(
    ("log", "code"), [("clean", 0), ("leak", 1), ("missing", 2), ("exit_failure", 3)]
)
def test_exit_codes(log, code):
    assert cli("parse", LOGS / log / "memcheck-deep.log").returncode == code


def test_records_keep_their_fields():
    done = cli("parse", "--records", LOGS / "off_by_one/memcheck-deep.log")
    stored = (STORED / "records-1.jsonl").read_text()
    old, new = (list(map(json.loads, text.splitlines())) for text in (stored, done.stdout))
    assert lost(old, new) == []


@pytest.mark.parametrize("path", REPORTS, ids=lambda path: path.name)
def test_a_report_opens_whole_and_renders_again(path):
    stored = json.loads(path.read_text())
    assert lost(stored, load_report(path).model_dump(mode="json")) == []
    again = cli_json("report", path, "--html", "r.html")
    assert lost(stored, again.model_dump(mode="json")) == []


@pytest.mark.parametrize("name", ["history-1.jsonl", "run-history-1.jsonl"])
def test_a_history_opens_whole(name):
    entries, flaws = history.load(STORED / name)
    stored = [json.loads(line) for line in (STORED / name).read_text().splitlines()]
    assert flaws == []
    assert lost(stored, [entry.model_dump(mode="json") for entry in entries]) == []


def test_settings_open_whole():
    settings = load_settings(STORED / "settings-1.toml", {})
    assert settings.baseline == STORED / "ci/baseline.json"
    assert settings.fail_on == "error"
    assert settings.nvcc_flag == ["--extended-lambda"]
    assert settings.path_map == {"/build/src": str(STORED / "src")}
    assert settings.suppress[0].patterns == {"kind": "leak", "file": "third_party/*"}


@needs("c++filt")
@pytest.mark.parametrize("case", BASELINES, ids=lambda case: f"{case['log']} {case['sources']}")
def test_its_baselines_and_ids_match_the_same_faults(case):
    def parse(**settings):
        roots = [PROGRAMS] if case["sources"] else []
        return sanitize_runner.parse(LOGS / case["log"], Settings(source_root=roots, **settings))

    Path("baseline.json").write_text(json.dumps(case["report"]))
    report = parse(baseline="baseline.json")
    assert {finding.status for finding in report.findings} == {"known"}
    assert report.gone == []
    rules = [Suppression(id=each["id"], reason="old") for each in case["report"]["findings"]]
    report = parse(suppress=rules)
    assert report.findings == []
    assert report.stale_suppressions == []


def test_its_baseline_of_a_run_knows_the_faults_and_sees_them_fixed(sanitizer):
    team.set_up_project()
    words = (*team.OPTIONS, "--baseline", STORED / "run-1.json", *team.JOB)
    assert [each.fixed for each in sanitizer.report(*words).gone] == [True, True]
    report = team.plays_the_faults(sanitizer).report(*words)
    assert [finding.status for finding in report.findings] == ["known", "known"]
    assert report.gate == "pass"


def test_its_history_goes_on(sanitizer):
    team.set_up_project()
    Path("h.jsonl").write_bytes((STORED / "run-history-1.jsonl").read_bytes())
    team.plays_the_faults(sanitizer).run(*team.OPTIONS, "--history", "h.jsonl", *team.JOB)
    entries, _ = history.load(Path("h.jsonl"))
    assert [life.seen_in for life in lifetimes(entries)] == [[0, 1], [0, 1]]


LATER_VALUES = {
    "reason": "solar-flare",
    "kind": "bit-rot",
    "cause": "cosmic-ray",
    "confidence": "proven",
    "severity": "fatal",
    "status": "reopened",
    "tool": "gravitycheck",
    "purpose": "patch",
    "by": "triage-bot",
    "verdict": "flaky",
    "gate": "hold",
    "fail_on": "notice",
}


def test_every_word_from_a_list_is_open_to_a_later_release():
    def closed_words(annotation):
        if get_origin(annotation) is Literal:
            return [each for each in get_args(annotation) if isinstance(each, str)]
        inner = () if get_origin(annotation) is Annotated else get_args(annotation)
        return [word for each in inner for word in closed_words(each)]

    for model in (Report, *Model.__subclasses__()):
        for name, field in model.model_fields.items():
            assert field.metadata or not closed_words(field.annotation), (model, name)


def with_later_value(data, key):
    if isinstance(data, list):
        return [with_later_value(item, key) for item in data]
    if not isinstance(data, dict):
        return data
    return {k: LATER_VALUES[k] if k == key else with_later_value(v, key) for k, v in data.items()}


@pytest.mark.parametrize("key", LATER_VALUES)
def test_a_value_that_we_do_not_know_opens_and_passes_nothing(key):
    later = with_later_value(json.loads((STORED / "merged-1.json").read_text()), key)
    Path("later.json").write_text(json.dumps(later))
    assert lost(later, load_report("later.json").model_dump(mode="json")) == []
    outputs = [f"--{name}=out.{name}" for name in OUTPUTS]
    done = cli("report", "later.json", STORED / "report-1.json", "--redact", *outputs)
    assert done.returncode == 1
    assert "Warning" not in done.stderr
    assert cli("trend", "out.history").returncode == 0
