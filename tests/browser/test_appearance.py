from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from sanitize_runner.formats import html, trend
from sanitize_runner.formats.page import stylesheet
from tests.browser import reports
from tests.support import recorded
from tests.support.patches import of_every_sort

PAGES = {
    "busy": lambda: html.render(reports.busy()),
    "patches": lambda: html.render(of_every_sort()),
    "compared builds": lambda: html.render(reports.compared_builds()),
    "failed build": lambda: html.render(reports.failed_build()),
    "clean": lambda: html.render(recorded("clean/memcheck-deep.log")),
    "trend": lambda: trend.render(reports.history("abd", "", "?", "b", "abc", "a?"), 1),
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
