import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if not path:
        give_up = pytest.fail if "REQUIRE_BROWSER" in os.environ else pytest.skip
        give_up(f"the browser tests need one of {', '.join(_BROWSERS)} on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if it logs an error, shows a dialog or fetches anything."""
    contexts, trouble = [], []

    def visit(text, *, fragment="", beside=(), **options):
        path = Path("page.html").resolve()
        path.write_text(text, encoding="utf-8")
        own_files = {path.as_uri(), *(Path(name).resolve().as_uri() for name in beside)}
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("console", lambda said: said.type == "error" and trouble.append(said.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda asked: asked.url in own_files or trouble.append(asked.url))
        page.goto(path.as_uri() + fragment)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert trouble == []
