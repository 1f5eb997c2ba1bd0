"""Each finding and each gap names the log or the program that it came from."""

import pytest
from lxml.html import fromstring

from sanitize_runner.formats import html, markdown, phrases, terminal
from sanitize_runner.formats.origins import Origins
from sanitize_runner.knowledge.gaps import gap
from sanitize_runner.model.coverage import Coverage, Job
from sanitize_runner.model.report import Run
from tests.browser.reports import of_programs
from tests.support import bad_access, whole_log
from tests.support.patches import finding_with, report_with


def pass_of(program, *command):
    coverage = Coverage(job=Job(program=program))
    return Run.covering(coverage, purpose="check", label="memcheck", command=list(command))


def test_a_card_names_its_log():
    (card,) = fromstring(html.render(of_programs("leak"))).find_class("finding")
    (found_in,) = card.xpath(".//dt[.='Found in']/following-sibling::dd[1]")
    assert found_in.text_content().strip().endswith("leak/memcheck-deep.log")


def test_a_folded_card_with_no_file_names_its_log_instead():
    page = fromstring(html.render(of_programs("leak", "host_derefs_device")))
    (place,) = page.xpath("//summary[h3='Host crash']/code/text()")
    assert place.endswith("host_derefs_device/memcheck-deep.log")


def test_a_card_holds_all_of_many_programs():
    runs = [pass_of(f"test_{n:02}") for n in range(30)]
    report = report_with(finding_with(runs=[run.id for run in runs]), runs=runs)
    (card,) = fromstring(html.render(report)).find_class("finding")
    assert card.text_content().count("test_") == 30


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (
            ["compute-sanitizer", "--tool", "memcheck", "/usr/bin/python", "a b.py"],
            "python 'a b.py'",
        ),
        ([], "python"),
    ],
)
def test_a_program_is_named_with_its_arguments_unless_they_are_redacted(command, name):
    run = pass_of("python", *command)
    assert Origins([run]).of(finding_with(runs=[run.id])) == [name]


def test_the_terminal_names_the_log_only_among_several():
    assert "Found in" not in terminal.render(of_programs("leak")).plain
    both = of_programs("leak", "trap")
    assert terminal.render(both).plain.count("Found in") == 2
    assert markdown.render(both).count("Found in") == 2


def test_a_gap_of_a_merged_report_names_its_program():
    runs = [pass_of("solver"), pass_of("mesher")]
    report = report_with(runs=runs, gaps=[gap("timeout", run=runs[1].id)])
    assert [each.where for each in phrases.unchecked(report)] == ["mesher, memcheck"]


def test_a_checked_command_is_named_as_it_was_typed(sanitizer):
    report = sanitizer.plays(whole_log(bad_access()), runs=True).report("echo", "big.bin")
    assert Origins(report.runs).of(report.findings[0]) == ["echo big.bin"]
