from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from sanitize_runner.formats import html, trend
from sanitize_runner.formats.page import stylesheet
from sanitize_runner.model.circumstances import Buffer, Neighbour
from sanitize_runner.model.findings import Accesses
from tests.analysis.test_recorded import report_of
from tests.browser import reports
from tests.support import recorded
from tests.support.patches import finding_with, of_every_sort, report_with

PAGES = {
    "busy": lambda: html.render(reports.busy()),
    "patches": lambda: html.render(of_every_sort()),
    "many choices": lambda: html.render(report_of("column_rle")),
    "many gaps": lambda: html.render(reports.many_gaps()),
    "compared builds": lambda: html.render(reports.compared_builds()),
    "failed build": lambda: html.render(reports.failed_build()),
    "clean": lambda: html.render(recorded("clean/memcheck-deep.log")),
    "trend": lambda: trend.render(reports.history("abd", "", "?", "b", *["abc"] * 9, "a?"), 1),
}
UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true)"


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 380)])
def test_a_page_is_accessible_and_fits_the_screen(visit, name, scheme, width):
    page = visit(PAGES[name](), color_scheme=scheme, viewport={"width": width, "height": 800})
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()


def test_a_phone_shows_the_first_fix_without_scrolling(visit):
    page = visit(PAGES["busy"](), viewport={"width": 380, "height": 560})
    expect(page.locator("header .first")).to_be_in_viewport(ratio=1)


def test_many_gaps_leave_the_findings_on_the_first_screen_and_are_a_click_away(visit):
    report = reports.many_gaps()
    page = visit(html.render(report), viewport={"width": 1280, "height": 640})
    expect(page.locator(".finding summary").first).to_be_in_viewport(ratio=1)
    page.get_by_text("more reasons").click()
    said = page.locator("header").inner_text()
    assert [gap.message for gap in report.gaps if gap.message not in said] == []


def test_six_choices_fit_one_screen(visit):
    page = visit(PAGES["many choices"]())
    expect(page.locator(".patch")).to_have_count(6)
    assert page.locator(".patches").bounding_box()["height"] < 900


def test_the_note_stands_under_the_underlined_access(visit):
    page = visit(html.render(report_of("token_layernorm")))
    access, note = page.locator("mark u"), page.locator(".caret > :last-child")
    expect(access).to_have_text("gamma[c]")
    expect(access).to_have_css("text-decoration-line", "underline")
    assert note.bounding_box()["x"] == pytest.approx(access.bounding_box()["x"], abs=1)


@pytest.mark.parametrize("font", ["sans-serif", "monospace"])
def test_no_picture_cuts_a_label(visit, font):
    def overrun(size, *offsets):
        neighbour = Neighbour(name="a_very_long_name", offset=4 * size, size=size, is_freed=True)
        reach = {"lowest_offset": offsets[0], "highest_offset": offsets[-1], "offsets": offsets}
        return finding_with(
            name=f"k{offsets[0]}",
            buffer=Buffer(name="weights", size=size, neighbours=[neighbour]),
            accesses=Accesses(first_address="0x0", size=4, buffer_size=size, **reach),
        )

    sizes = 40, 888_888, 8_888_888_888, 1 << 44
    findings = [each for n in sizes for each in (overrun(n, n, n + 8), overrun(n, -n))]
    page = visit(html.render(report_with(*findings)))
    page.evaluate(UNFOLD)
    page.add_style_tag(content=f"svg {{ font-family: {font} }}")
    sticking_out = """labels => labels.filter(label => {
        const [inner, outer] = [label, label.closest("figure")].map(e => e.getBoundingClientRect());
        return inner.width && (inner.left < outer.left || inner.right > outer.right);
    }).map(label => label.textContent)"""
    expect(page.locator("figure")).to_have_count(16)
    assert page.locator("figure text").evaluate_all(sticking_out) == []


def test_print_holds_what_the_tools_said(visit):
    page = visit(PAGES["many gaps"]())
    page.emulate_media(media="print")
    for said in page.locator("header .log"), page.locator(".sample:first-of-type"):
        assert set(said.evaluate_all("all => all.map(each => each.checkVisibility())")) == {True}


def test_the_stylesheet_beside_the_page_gives_the_same_picture(visit):
    report, name = reports.busy(), "my report #1.css"
    Path(name).write_text(stylesheet(), encoding="utf-8")
    inlined = visit(html.render(report)).screenshot()
    assert visit(html.render(report, name), beside=[name]).screenshot() == inlined


def test_print_unfolds_every_finding_and_drops_the_controls(visit):
    page = visit(PAGES["busy"](), color_scheme="dark")
    page.emulate_media(media="print")
    fixes = page.locator("dd.fix")
    assert fixes.evaluate_all("all => all.map(each => each.checkVisibility())") == [True] * 6
    expect(page.locator("button:visible, input:visible")).to_have_count(0)
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_hostile_text_stays_text(visit):
    page = visit(html.render(reports.hostile()), viewport={"width": 380, "height": 800})
    page.evaluate(UNFOLD)
    expect(page.locator("img, script")).to_have_count(1)
    expect(page.locator("#output pre").first).to_contain_text(r"<script>alert(2)</script>\x1b[31m")
    assert page.evaluate("document.documentElement.scrollWidth") == 380
