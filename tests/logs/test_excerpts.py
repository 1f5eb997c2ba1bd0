"""Part of a log, as people copy it into a bug report."""

import pytest

from tests.support import bad_access, marked, numbers_in, parsed, race, reasons


def below_line(number, record):
    return "".join(record.splitlines(keepends=True)[number:])


@pytest.mark.parametrize("marker", ["=========", ""])
def test_a_record_without_its_headline_counts(marker):
    report = parsed(below_line(1, bad_access(line=64)).replace("=========", marker))
    (finding,) = report.findings
    assert finding.title == "Out-of-bounds access in fill()"
    assert (finding.location.line, finding.diagnosis.cause) == (64, "past-end")
    assert reasons(report) == ["cut-log"]


@pytest.mark.parametrize("lost_lines", [1, 2, 3, 4])
def test_the_tail_of_a_record_adds_no_finding_to_the_whole_ones(lost_lines):
    (finding,) = parsed(below_line(lost_lines, bad_access()) + bad_access(access="read")).findings
    assert finding.title == "Out-of-bounds read in fill()"


@pytest.mark.parametrize(
    ("excerpt", "kind"),
    [
        (below_line(1, race(4, 5)), "race"),
        (marked("    at k()+0x1\n    Barrier is located at shared address 0x8"), "barrier-error"),
        (marked("    Uninitialized access at 0x9 on access by cudaMemcpy"), "uninitialized-read"),
    ],
)
def test_the_details_tell_the_kind(excerpt, kind):
    assert [finding.kind for finding in parsed(excerpt).findings] == [kind]


def test_details_that_fit_any_kind_are_quoted():
    report = parsed(marked("    at k()+0x1 in a.cu:9\n    by thread (1,0,0) in block (0,0,0)"))
    assert (report.verdict, reasons(report)) == ("inconclusive", ["cut-log"])
    assert "a.cu:9" in report.gaps[0].detail


def test_a_lost_size_is_not_made_up():
    (finding,) = parsed(marked("    at k()+0x1\n    Address 0x7f0000000002 is misaligned")).findings
    assert (finding.diagnosis.cause, numbers_in(finding.diagnosis.summary)) == ("misaligned", [])
