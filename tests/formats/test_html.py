import pytest
from lxml.html import fromstring

from sanitize_runner import Report
from sanitize_runner.formats import fault_timeline, html, run_matrix
from sanitize_runner.formats.highlight import source_lines
from sanitize_runner.formats.page import prose
from sanitize_runner.model.findings import StackFrame
from sanitize_runner.model.location import Excerpt, Location
from tests.browser import reports
from tests.support import LOGS, bad_access, cli, parsed, recorded, whole_log

EVERY_LOG = sorted(str(log.relative_to(LOGS)) for log in LOGS.glob("*/*.log"))


def page_of(report, *stylesheet_name):
    return fromstring(html.render(report, *stylesheet_name))


def texts(page, path):
    return [" ".join(element.text_content().split()) for element in page.xpath(path)]


def sections(report):
    return page_of(report).xpath("//section/@id")


@pytest.mark.parametrize("log", EVERY_LOG)
def test_every_recorded_log_gives_a_page_whose_links_lead_somewhere(log):
    report = recorded(log)
    page = page_of(report)
    assert texts(page, "//*[@id='findings']//h3") == [each.title for each in report.findings]
    ids = page.xpath("//@id")
    assert len(ids) == len(set(ids))
    assert {link.removeprefix("#") for link in page.xpath("//a[not(@download)]/@href")} <= set(ids)


def test_the_top_gives_the_verdict_the_first_fix_and_what_went_unchecked():
    report = recorded("missing_guard/memcheck-deep.log")
    page = page_of(report)
    assert texts(page, "//h1") == ["1 finding from 249 sanitizer errors"]
    first_fix, unchecked = texts(page, "//header//dd")[:2]
    assert first_fix.startswith("Out-of-bounds write in fill()")
    assert first_fix.endswith("missing_guard.cu:5")
    assert unchecked.startswith(report.gaps[0].message)
    assert texts(page, "//mark") == ["> 5 out[i] = 2.f * i; // FAULT"]


def test_an_inconclusive_page_says_why_and_what_to_do():
    page = page_of(reports.failed_build())
    assert texts(page, "//header//dt | //header//dd") == [
        *("Why", "The build failed. nvcc"),
        *("What to do", "Fix it."),
    ]
    assert texts(page, "//*[@id='compiler']//b") == ["undefined", "Hint", "unused variable"]


def test_only_sections_with_content_show():
    assert sections(Report()) == []
    assert sections(recorded("clean/memcheck-deep.log")) == ["passes"]
    assert sections(reports.busy()) == [
        *("findings", "gone", "set-aside", "passes", "environment", "output")
    ]


def test_new_findings_come_before_worse_ones_that_are_known():
    report = reports.of_programs("off_by_one", "leak")
    report.findings[0].status, report.findings[1].status = "known", "new"
    cards = page_of(report).find_class("finding")
    assert [(card.get("data-status"), "open" in card.attrib) for card in cards] == [
        ("new", True),
        ("known", False),
    ]


def test_a_suppressed_finding_shows_its_reason():
    (summary,) = texts(page_of(reports.busy()), "//*[@id='set-aside']/details/summary")
    assert summary.startswith("suppressed Misaligned read")
    assert "A vendor's kernel" in summary


def test_a_redacted_page_says_so_and_holds_no_source():
    text = html.render(recorded("missing_guard/memcheck-deep.log", redact=True))
    assert "taken out of this report" in text
    assert "out[i]" not in text


def test_the_story_runs_in_order():
    (finding,) = recorded("use_after_free/memcheck-deep.log").findings
    told = [(step.label, step.location.line) for step in fault_timeline.steps(finding)]
    assert told == [("Freed", 9), ("Launched", 10), ("Faulted", 3)]


def test_the_story_links_to_the_failure_that_caused_this_one():
    page = page_of(recorded("null_pointer/memcheck-deep.log"))
    assert texts(page, "//*[@class='timeline']//a") == ["cudaMalloc failed: out of memory"]


def test_the_sides_of_a_race_each_mark_their_own_line():
    page = page_of(reports.compared_builds())
    assert texts(page, "//*[@class='race']//strong") == ["Write", "Read"]
    assert texts(page, "//*[@class='race']//mark/span") == ["> 4", "> 5"]


def test_neighbouring_library_frames_fold_together_and_long_names_stay_whole():
    report = recorded("off_by_one/memcheck-deep.log")
    long_name = f"void lib::launch<{'int, ' * 40}int>()"
    library, own = StackFrame(function=long_name), StackFrame(function="main", own=True)
    report.findings[0].host_stack = [library, library, own, library]
    page = page_of(report)
    assert texts(page, "//*[@class='library']/summary") == ["2 library frames", "1 library frame"]
    assert texts(page, "//*[@class='long-name']/*")[:2] == ["lib::launch()", long_name]


def test_a_run_that_was_not_complete_does_not_count_as_one_without_the_finding():
    report = reports.compared_builds()
    table = run_matrix.table(report.findings, report.runs)
    assert table.builds == ["optimised", "debug"]
    assert table.rows[0].cells == [["seen", "seen"], ["absent", "unknown"]]
    assert texts(page_of(report), "//td") == ["●● 2 of 2 runs", "○? 0 of 2 runs"]


def test_a_stylesheet_beside_the_page_leaves_no_style_in_it():
    page = page_of(reports.busy(), "a b#c.css")
    assert page.xpath("//link[@rel='stylesheet']/@href") == ["a%20b%23c.css"]
    assert page.xpath("//style | //@style") == []


def test_the_command_writes_page_and_stylesheet(tmp_path):
    log = LOGS / "leak/memcheck-deep.log"
    cli("parse", log, "--html", tmp_path / "out.html", "--external-css")
    assert 'href="out.css"' in (tmp_path / "out.html").read_text()
    assert ".finding" in (tmp_path / "out.css").read_text()


def test_hostile_text_adds_no_element_attribute_or_control_character():
    text = html.render(reports.hostile())
    page = fromstring(text)
    assert page.xpath("//img | //@onerror") == []
    assert len(page.xpath("//script")) == 1
    assert not {"\x1b", "\u202e"} & set(text)


def test_the_page_does_not_grow_with_the_records():
    def size(records):
        flood = (bad_access(thread=n % 256, block=n // 256, offset=40 + 4 * n) for n in records)
        return len(html.render(parsed(whole_log(*flood))).encode())

    assert size(range(5000)) < size(range(200)) + 1000 < 60_000


def test_backticks_become_code_and_all_else_stays_text():
    assert prose("Use `i < n`, <b>`") == 'Use <code class="unbroken">i &lt; n</code>, &lt;b&gt;`'


def test_source_keeps_its_line_numbers_whatever_the_lines_hold():
    lines = ["", "  /* a\rb", "  c */", "", "  v[i] = 1;", ""]
    shown = source_lines(Location(line=14, source=Excerpt(first_line=10, lines=lines)))
    text = {line.number: "".join(token.text for token in line.tokens) for line in shown}
    assert text == {10: "", 11: r"/* a\rb", 12: "c */", 13: "", 14: "v[i] = 1;", 15: ""}
    assert [line.number for line in shown if line.is_marked] == [14]
    assert shown[2].tokens[0].style == "comment"
