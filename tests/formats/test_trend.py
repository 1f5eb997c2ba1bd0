import pytest
from lxml.html import fromstring, tostring

from sanitize_runner.formats import trend
from sanitize_runner.formats.lifetimes import lifetimes
from sanitize_runner.formats.pictures.timeline import Timeline
from tests.browser.reports import HOSTILE, history
from tests.support import numbers_in


@pytest.mark.parametrize(
    ("runs", "state", "returns"),
    [
        (["", "a", "a"], "open", 0),
        (["a", ""], "gone", 0),
        (["a?", "", "?"], "gone", 0),
        (["a", "?"], "unconfirmed", 0),
        (["a", "?", "a"], "open", 0),
        (["a", "", "a?"], "open", 1),
        (["a", "", "", "a", "", "a", ""], "gone", 2),
        (["a", "@fix", "a"], "open", 0),
        (["a@topic", "", ""], "open", 0),
        (["a@topic", "a", ""], "gone", 0),
    ],
)
def test_only_a_complete_run_of_the_same_branch_proves_absence(runs, state, returns):
    (life,) = lifetimes(history(*runs))
    assert (life.state, life.returns) == (state, returns)


def test_the_page_sorts_findings_by_what_became_of_them():
    page = fromstring(trend.render(history("abd", "b", "abc", "b?")))
    ids = {
        section.get("id"): section.xpath(".//tbody/tr/th//code[2]/text()")
        for section in page.xpath("//section[table]")
    }
    assert ids == {"open": ["b"], "flaky": ["a"], "unconfirmed": ["c"], "gone": ["d"]}
    assert page.xpath("//*[@id='flaky']//time/text()") == [
        "2026-01-01 00:00 UTC",
        "2026-01-03 00:00 UTC",
    ]


@pytest.mark.parametrize(
    ("latest", "headline"),
    [
        ("ab", "2 findings in the latest run"),
        ("", "The latest run was clean"),
        ("?", "The latest run was inconclusive"),
    ],
)
def test_the_headline_is_about_the_latest_run(latest, headline):
    assert fromstring(trend.render(history(latest))).xpath("//h1/text()") == [headline]


def test_skipped_lines_are_owned_up_to():
    lead = fromstring(trend.render(history("a"), 27)).xpath("string(//p[@class='lead'])")
    assert numbers_in(lead)[-1] == 27


def test_a_strip_tells_absent_from_unchecked():
    spells = Timeline(history("a", "a", "?", "", "a")).spells([0, 1, 4])
    assert spells == [("seen", 0, 2), ("unknown", 2, 1), ("absent", 3, 1), ("seen", 4, 1)]


def test_runs_that_share_a_column_do_not_hide_that_a_finding_comes_and_goes():
    timeline = Timeline(history(*["a", ""] * 90))
    assert timeline.spells(list(range(0, 180, 2))) == [("sometimes", 0, 90)]


def test_thousands_of_runs_make_a_small_chart_that_keeps_a_lone_spike():
    entries = history(*["a", ""] * 1000, "abcdef", *["a"] * 2000)
    assert max(column.worst.errors for column in Timeline(entries).columns) == 6
    page = fromstring(trend.render(entries))
    titles = page.xpath("//*[@id='chart']//title/text()")
    assert len(titles) <= 90
    assert [each.split(", ")[0] for each in titles if "6 errors" in each] == ["Run 2,001"]
    page.get_element_by_id("runs").drop_tree()  # it lists every run, and alone may grow
    assert len(tostring(page)) < 100_000


def test_each_run_has_its_number_and_its_reports_id():
    entries = history(*["a"] * 25)
    for entry in entries:
        entry.report = f"report-{entry.report}"
    rows = fromstring(trend.render(entries)).xpath("//*[@id='runs']//li")
    shown = [(row.findtext(".//b"), row.xpath("string((.//code)[last()])")) for row in rows]
    assert shown == [(f"Run {n + 1}", f"report-{n}") for n in reversed(range(25))]


def test_every_finding_is_there_and_links_to_its_first_and_last_run():
    names = "".join(map(chr, range(0x100, 0x100 + 130)))
    page = fromstring(trend.render(history("", names, names, *[""] * 12)))
    rows = page.xpath("//*[@id='gone']//tbody/tr")
    assert [row.xpath(".//a/@href") for row in rows] == [["#run-2", "#run-3"]] * 130


def test_hostile_text_stays_text_and_the_stylesheet_can_stand_beside():
    entries = history("a", f"a@{HOSTILE}")
    entries[-1].commit = entries[-1].findings[0].title = entries[-1].findings[0].file = HOSTILE
    text = trend.render(entries, stylesheet_name="trend.css")
    assert fromstring(text).xpath("//img | //script | //style | //@style") == []
    assert "\x1b" not in text


def test_an_incomplete_run_shows_in_a_column_that_it_shares():
    page = fromstring(trend.render(history(*["", "?"] * 90)))
    assert len(page.xpath("//*[@class='doubt']")) == 90
    assert page.xpath("//rect[@class='good']") == []


def test_the_header_is_that_of_the_worst_branch():
    page = fromstring(trend.render(history("a", "@topic")))
    assert page.xpath("//header/@class") == ["fail"]
    assert page.xpath("string(//*[@id='branches'])").split() == [
        "Failed",
        "main",
        "Passed",
        "topic",
    ]
