import shutil
from pathlib import Path

import pytest

import sanitize_runner
from tests.support import LOGS, parsed, reasons
from tests.support.records import records_in

PAIRS = sorted(path for path in LOGS.rglob("*.xml") if "clean" not in path.parts)


def comparable(records):
    """The two files come from two runs, so addresses and the order of threads differ."""
    fields = ["kind", "space", "access", "size", "line", "code"]
    kept = (record for record in records if record["kind"] != "target-failure")
    return sorted([str(record.get(field)) for field in fields] for record in kept)


@pytest.mark.parametrize("xml", PAIRS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_xml_gives_the_records_of_the_text(xml):
    assert comparable(records_in(xml)) == comparable(records_in(xml.with_suffix(".log")))


def test_a_cut_file_gives_the_records_before_the_cut():
    text = (LOGS / "off_by_one/cs-13.5.xml").read_text()
    report = parsed(text[: text.index("</record>") + 200])
    assert [finding.kind for finding in report.findings] == ["invalid-access"]
    assert "cut-log" in reasons(report)


def test_an_empty_report_proves_nothing():
    assert reasons(parsed((LOGS / "clean/memcheck-deep.xml").read_text())) == ["unproven"]


@pytest.mark.parametrize("name", ["run.xml", "other.xml"])
def test_text_and_xml_of_one_run_count_once(name):
    shutil.copy(LOGS / "off_by_one/cs-13.5.log", "run.log")
    shutil.copy(LOGS / "off_by_one/cs-13.5.xml", name)
    (finding,) = sanitize_runner.parse([name, "run.log"]).findings
    assert finding.count == 1


def test_an_empty_xml_of_another_name_is_not_vouched_for():
    shutil.copy(LOGS / "clean/memcheck-deep.log", "a.log")
    for name, verdict in {"a.xml": "clean", "b.xml": "inconclusive"}.items():
        shutil.copy(LOGS / "clean/memcheck-deep.xml", name)
        assert sanitize_runner.parse(["a.log", name]).verdict == verdict


@pytest.mark.parametrize("entity", ['"expanded"', 'SYSTEM "secret.txt"'])
def test_entities_are_never_expanded(entity):
    Path("secret.txt").write_text("expanded")
    report = parsed(
        f'<!DOCTYPE x SYSTEM "secret.txt" [<!ENTITY e {entity}>]><ComputeSanitizerOutput><record>'
        "<kind>Api</kind><what><text>&e;</text></what></record></ComputeSanitizerOutput>"
    )
    assert report.verdict == "inconclusive"
    assert "expanded" not in report.model_dump_json()


@pytest.mark.parametrize(
    "rule",
    [
        "<what><text>Uninitialized __global__ memory read of size 8 bytes</text></what>"
        "<where><func>merge_.*</func></where>",
        "<what><text>Uninitialized __global__ memory read of size 8 bytes</text></what>"
        "<hostStack><frame><module>libsorter.so</module></frame></hostStack>",
        "<what><api>cudaMalloc</api><result>2</result></what>",
    ],
)
def test_a_suppression_file_is_no_report(rule):
    report = parsed(
        f"<ComputeSanitizerOutput><record><kind>Api</kind>{rule}</record></ComputeSanitizerOutput>"
    )
    assert (report.findings, reasons(report)) == ([], ["no-sanitizer-output"])
    assert "suppressions" in report.gaps[0].detail


def test_an_old_race_with_no_address_is_no_suppression():
    where = "<where><func>k()</func><path>a.cu</path><line>4</line></where>"
    report = parsed(
        "<ComputeSanitizerOutput><record><kind>Analysis</kind><what><text>Race condition</text>"
        f"<source><direction>Write</direction>{where}</source><destination>{where}"
        "<count>256</count></destination></what></record></ComputeSanitizerOutput>"
    )
    assert [finding.kind for finding in report.findings] == ["race"]
