from pathlib import Path

import pytest
from playwright.sync_api import expect

from sanitize_runner.formats import html, markdown, trend
from tests.browser.reports import busy, history
from tests.support import LOGS
from tests.support.patches import SOURCE, finding_with, patch_of, report_with

CLIPBOARD = ["clipboard-read", "clipboard-write"]
FIRST_LOG = "missing_guard/memcheck-deep.log"
LEAK = "Leaked allocation in step()"


def shown(page):
    return page.locator("#findings .finding:visible h3")


def leak_of(report):
    return next(finding for finding in report.findings if finding.title == LEAK)


@pytest.mark.parametrize(
    ("name", "choice"),
    [("Kind", "Memory leak"), ("Severity", "warning"), ("Status", "known"), ("File", None)],
)
def test_each_filter_narrows_the_findings(visit, name, choice):
    report = busy()
    page = visit(html.render(report))
    page.get_by_label(name, exact=True).select_option(choice or leak_of(report).location.file)
    expect(shown(page)).to_have_text([LEAK])
    expect(page.get_by_role("status")).to_have_text("Showing 1 of 5 findings.")


def test_search_wants_every_word_and_works_with_the_filters(visit):
    page = visit(html.render(busy()))
    search = page.get_by_role("searchbox")
    search.fill("WRITE missing_guard.cu:5")
    search.press("Enter")
    expect(shown(page)).to_have_text(["Out-of-bounds write in fill()"])
    page.get_by_label("Severity").select_option("warning")
    expect(page.get_by_role("status")).to_have_text("Showing 0 of 5 findings.")
    search.fill("")
    expect(shown(page)).to_have_text([LEAK])


@pytest.mark.parametrize(
    "words", ["#{id}", "{id}", "warning", "known", "{fix}", "leak/memcheck-deep.log"]
)
def test_search_finds_what_a_card_shows(visit, words):
    report = busy()
    page, leak = visit(html.render(report)), leak_of(report)
    page.get_by_role("searchbox").fill(words.format(id=leak.id, fix=leak.diagnosis.fix))
    expect(shown(page)).to_have_text([LEAK])


def test_search_finds_the_numbers_of_errors_and_of_those_that_follow(visit):
    page = visit(html.render(busy()))
    page.get_by_role("searchbox").fill("cudaErrorMemoryAllocation (2)")
    expect(shown(page)).to_have_text(["cudaMalloc failed: out of memory"])
    page.get_by_role("searchbox").fill("error 719")
    expect(shown(page)).to_contain_text(["write in clear()", "read in View"])
    expect(shown(page)).to_have_count(2)


def test_after_back_the_list_follows_the_filters(visit):
    page = visit(html.render(busy()))
    page.get_by_label("Severity").select_option("warning")
    page.get_by_role("searchbox").fill("step")
    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("step")
    expect(shown(page)).to_have_text([LEAK])


def test_a_link_to_a_finding_that_is_not_here_says_so(visit):
    page = visit(html.render(busy()), fragment="#finding-0123456789ab")
    expect(page.get_by_role("alert")).to_contain_text("no finding #0123456789ab")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    page.locator("header .first a").click()
    expect(page.get_by_role("alert")).to_be_hidden()


@pytest.mark.parametrize("fate", ["gone", "set aside", "a member", "renamed"])
def test_an_old_link_leads_to_what_became_of_its_finding(visit, fate):
    report = busy()
    leak, gone, aside = leak_of(report), report.gone[0], report.set_aside[0].finding
    leak.members, leak.aliases = [finding_with(name="member")], ["alias"]
    linked, title = {
        "gone": (gone.id, gone.title),
        "set aside": (aside.id, aside.title),
        "a member": ("member", LEAK),
        "renamed": ("alias", LEAK),
    }[fate]
    page = visit(html.render(report), fragment=f"#finding-{linked}")
    expect(page.locator(":target")).to_contain_text(title)
    expect(page.locator(":target")).to_be_in_viewport()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_trends_link_unfolds_an_early_run(visit):
    page = visit(trend.render(history(*["a"] * 30)))
    page.get_by_role("link", name="Run 1", exact=True).click()
    expect(page.locator("#run-1")).to_be_in_viewport()


def test_a_link_unfolds_its_finding(visit):
    report = busy()
    anchor = f"#finding-{leak_of(report).id}"
    expect(visit(html.render(report)).locator(f"{anchor} .source")).to_be_hidden()
    page = visit(html.render(report), fragment=anchor)
    expect(page.locator(f"{anchor} .source")).to_be_in_viewport()


def test_a_link_reaches_a_finding_that_the_filters_hide(visit):
    page = visit(html.render(busy()))
    for _ in ("changes the address", "leaves it as it is"):
        page.get_by_role("searchbox").fill("leak")
        page.locator("header .first a").click()
        expect(page.locator(".finding:target")).to_be_in_viewport()
        expect(page.get_by_role("searchbox")).to_have_value("")


def test_copying_a_finding(visit):
    report = busy()
    page = visit(html.render(report), permissions=CLIPBOARD)
    button = page.locator(".colophon button").first
    button.click()
    expect(button).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == markdown.render_finding(report.findings[0], [str(LOGS / FIRST_LOG)])


@pytest.mark.parametrize("has_clipboard_api", [True, False])
def test_copying_the_command(visit, has_clipboard_api):
    page = visit(html.render(busy()), permissions=CLIPBOARD)
    page.evaluate("() => { window.realClipboard = navigator.clipboard }")
    if not has_clipboard_api:
        page.evaluate("() => { Object.defineProperty(navigator, 'clipboard', {}) }")
    page.get_by_role("button", name="Copy command").click()
    expect(page.locator("header button")).to_have_text("Copied")
    assert page.evaluate("realClipboard.readText()") == "sanitize-runner run 'my app.cu'"


def test_without_scripts_findings_unfold_and_no_dead_control_shows(visit):
    page = visit(html.render(busy()), java_script_enabled=False)
    expect(page.locator("button:visible, input:visible, select:visible")).to_have_count(0)
    page.get_by_role("heading", name=LEAK).click()
    expect(page.locator(".finding", has_text=LEAK).locator("dd.fix")).to_be_visible()


@pytest.mark.parametrize("has_clipboard_api", [True, False])
def test_a_copied_patch_keeps_its_line_endings(visit, has_clipboard_api):
    patch = patch_of(source=SOURCE.replace(b"\n", b'"&lt;\r\n'), name="my k.cu")
    page = visit(html.render(report_with(finding_with(patch))), permissions=CLIPBOARD)
    page.evaluate("() => { window.realClipboard = navigator.clipboard }")
    if not has_clipboard_api:
        page.evaluate("() => { Object.defineProperty(navigator, 'clipboard', {}) }")
    page.get_by_role("button", name="Copy patch").click()
    expect(page.locator(".patch button")).to_have_text("Copied")
    assert page.evaluate("realClipboard.readText()").encode() == patch.content


@pytest.mark.parametrize("comment", [b"caf\xe9", b"\x1b[2J"])
def test_a_patch_that_no_clipboard_should_hold_downloads_without_scripts(visit, comment):
    patch = patch_of(source=b"i <= n // %b\r\n" % comment)
    page = visit(html.render(report_with(finding_with(patch))), java_script_enabled=False)
    expect(page.locator(".patch button")).to_have_count(0)
    expect(page.locator(".diff ins")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert Path(download.value.path()).read_bytes() == patch.content
