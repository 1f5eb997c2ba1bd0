"""Logs with their recordings, as `--log-dir` keeps them, give what was measured."""

import gzip
import json
import re
import shutil
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest
from lxml.html import fromstring

import sanitize_runner
from sanitize_runner import Settings
from sanitize_runner.formats import html, terminal
from sanitize_runner.formats.registry import FORMATS
from sanitize_runner.report.roots import folded
from tests.support import FIXTURES, cli_json, saved

RECORDED = FIXTURES / "recorded"
TRUTH = json.loads((RECORDED / "truth.json").read_text())
FAULTY = [name for name, truth in TRUTH.items() if "causes" in truth]


def parse(log, **settings):
    return sanitize_runner.parse(log, Settings(source_root=[RECORDED], **settings))


@cache
def report_of(name):
    return parse(RECORDED / f"{name}.log.gz")


def by_name(values):
    return {each.name: each.value for each in values}


@pytest.mark.parametrize("name", FAULTY)
def test_the_line_the_cause_and_the_buffer_of_an_optimised_binary(name):
    (finding,), truth = report_of(name).findings, TRUTH[name]
    assert finding.location.line in truth["lines"]
    assert finding.diagnosis.cause in truth["causes"]
    if "buffer" in truth:
        assert set(re.findall(r"\w+", finding.buffer.name)) & set(truth["buffer"])


@pytest.mark.parametrize("name", FAULTY)
def test_ids_and_callers_do_not_depend_on_the_recording(name):
    alone = parse(shutil.copy(RECORDED / f"{name}.log.gz", "."), baseline=saved(report_of(name)))
    assert {finding.status for finding in alone.unfolded} == {"known"}
    assert alone.gone == []


@pytest.mark.parametrize("name", sorted(TRUTH.keys() - FAULTY))
def test_a_correct_program_has_proof_that_its_kernels_ran(name):
    report = report_of(name)
    assert report.verdict == "clean"
    assert report.runs[0].launches > 0


@pytest.mark.parametrize(
    ("name", "cause", "buffer"),
    [
        ("gradient", "off-by-one", "field"),  # in a lambda, of a template, of a template's kernel
        ("project", "wrong-argument", "B"),
        ("scan", "wrong-argument", "offsets"),
        ("weights", "use-after-free", "w"),
    ],
)
def test_a_project_of_templates_owners_and_libraries(name, cause, buffer):
    (finding,) = report_of(f"solver/{name}").findings
    assert (finding.diagnosis.cause, finding.buffer.name) == (cause, buffer)


def test_only_a_recorded_free_makes_the_title_a_use_after_free():
    (recorded,) = report_of("price_buckets").findings
    (alone,) = parse(shutil.copy(RECORDED / "price_buckets.log.gz", ".")).findings
    assert recorded.title == "Use-after-free read in CutView::SearchBin()"
    assert alone.title == "Out-of-bounds read in CutView::SearchBin()"


def test_a_late_fault_is_joined_to_its_own_launch():
    (finding,) = report_of("late").findings
    assert (finding.launch.number_of_kernel, finding.launch.number) == (9991, 19982)
    assert by_name(finding.launch.arguments)["slot"] == 9990
    assert (finding.buffer.name, finding.buffer.size) == ("history", 4 * 9990)


def test_an_uninitialized_read_gives_what_the_host_wrote():
    (finding,) = report_of("uninit").findings
    life = [(each.what, each.location.line, each.start, each.end) for each in finding.buffer.life]
    assert life == [("allocated", 13, None, None), ("set", 16, 0, 1000)]


def test_shared_memory_has_its_size():
    (finding,) = report_of("dynsmem").findings
    assert (finding.buffer.kind, finding.buffer.size) == ("dynamic shared", 1024)
    assert finding.launch.shared_bytes == 1024


def test_the_faulting_thread_has_its_locals():
    (finding,) = report_of("csr").findings
    values, (column, *_), (row, *_) = (
        by_name(finding.values.values),
        finding.values.thread,
        finding.values.block,
    )
    assert values["r"] == 128 * row + column


def test_a_failed_launch_has_its_values():
    (finding,) = report_of("order_filter").findings
    assert finding.launch.grid == (0, 1, 1)


@pytest.mark.parametrize(("name", "line"), [("coo_to_csr", 65), ("linear_backward", 44)])
def test_a_shared_helper_leads_to_the_caller_that_tells_the_buffer(name, line):
    assert report_of(name).findings[0].allocated_at.line == line


def test_struct_fields_are_named():
    assert by_name(report_of("kmeans_step").findings[0].launch.arguments)["p.nPoints"] == 1010


def test_leaks_after_a_failing_exit_never_fold_under_another_logs_fault():
    logs = [RECORDED / f"{name}.log.gz" for name in ("coo_to_csr", "feature_pooling")]
    members = {each.kind: len(each.members) for each in parse(logs).findings}
    assert members == {"invalid-access": 0, "api-error": 2}


def test_leaks_after_a_failing_exit_fold_but_keep_their_own_excuse():
    (finding,) = report_of("feature_pooling").findings
    assert [member.kind for member in finding.members] == ["leak", "leak"]
    rule = sanitize_runner.Suppression(id=finding.id, reason="known")
    left = parse(RECORDED / "feature_pooling.log.gz", suppress=[rule]).findings
    assert [each.kind for each in left] == ["leak", "leak"]
    assert cli_json("report", saved(report_of("feature_pooling"))).findings == [finding]


def test_the_page_draws_the_buffers_and_the_terminal_the_caret():
    report = report_of("token_layernorm")
    (picture,) = fromstring(html.render(report)).xpath("//figure[h4='Among the buffers']")
    assert picture.xpath(".//text[@class='buffer-text']/text()")[0] == "weight"
    lines = terminal.render(report, 100).plain.split("\n")
    code, marks = next(pair for pair in pairwise(lines) if "^" in pair[1])
    assert code[marks.index("^") : marks.rindex("^") + 1] == "gamma[c]"


def test_redaction_drops_every_value():
    report = parse(RECORDED / "late.log.gz", redact=True)
    assert report.findings[0].launch.arguments == []
    for each in FORMATS.values():
        assert not re.search(r"slot|history|\b9,?990\b", each.render(report))


def test_a_folder_is_read_with_its_recordings_and_a_damaged_one_costs_no_finding():
    Path("logs").mkdir()
    Path("logs/a.log").write_bytes(gzip.decompress((RECORDED / "late.log.gz").read_bytes()))
    shutil.copy(RECORDED / "late.recording", "logs/a.recording")
    assert parse("logs").findings[0].launch.number_of_kernel == 9991
    Path("logs/a.recording").write_text('{"version": 1, "reco')
    report = parse("logs")
    assert report.findings[0].launch is None
    assert "a.recording" in report.notes[0]


def without_device_lines(name):
    log = gzip.decompress((RECORDED / f"{name}.log.gz").read_bytes()).decode()
    log = re.sub(r"(?m)^.*Device Frame.*\n", "", re.sub(r"(?m)(^=+ +at .*) in \S+$", r"\1", log))
    Path("bare.log").write_text(log)
    shutil.copy(RECORDED / f"{name}.recording", "bare.recording")
    return parse("bare.log").findings[0]


@pytest.mark.parametrize("name", ["terrain_slope", "kmeans_step"])
def test_the_replay_gives_the_line_that_the_log_lacks(name):
    bare = without_device_lines(name)
    assert bare.device_stack[0].line is None
    assert bare.location.line in TRUTH[name]["lines"]
    assert bare.diagnosis.cause in TRUTH[name]["causes"]
    assert any("The log has no line" in each for each in bare.notes)


def test_no_line_is_given_where_several_could_have_made_the_access():
    assert without_device_lines("mesh_area").location.line is None


@pytest.mark.parametrize(("kind", "leads"), [("api-error", 1), ("invalid-access", 2)])
def test_a_buffer_that_may_be_short_is_borne_out_by_a_copy_that_fails_on_it(kind, leads):
    (overrun,) = report_of("coo_to_csr").findings

    def variant(cause, **changes):
        guess = overrun.diagnosis.model_copy(update={"cause": cause, "confidence": "possible"})
        return overrun.model_copy(update={"diagnosis": guess, "root": None, **changes})

    findings = [variant("undersized-allocation"), variant("bad-copy", id="other", kind=kind)]
    assert len(folded(findings, [], [])) == leads
