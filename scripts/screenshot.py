#!/usr/bin/env python3
"""Regenerates docs/report.png, the README's picture of a report. Needs Chromium on PATH."""

import os
import shutil
import sys
from datetime import datetime, timezone
from pathlib import Path

from playwright.sync_api import sync_playwright

import sanitize_runner
from sanitize_runner.formats import html

ROOT = Path(__file__).resolve().parents[1]
PICTURE = ROOT / "docs" / "report.png"
LOG = "../logs/missing_sizeof/memcheck-deep.log"
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
WIDTH = 1120
MARGIN = 20


def main() -> None:
    browser = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not browser:
        sys.exit(f"None of {', '.join(BROWSERS)} is on PATH.")
    os.chdir(ROOT / "fixtures" / "programs")  # so that the page shows no path of this machine
    report = sanitize_runner.parse(LOG)
    report.created = datetime(2026, 1, 1, 9, 30, tzinfo=timezone.utc)  # the same picture each time
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(
            viewport={"width": WIDTH, "height": 600}, device_scale_factor=1.25
        )
        page.set_content(html.render(report))
        bottom = page.locator(".finding").first.evaluate("e => e.getBoundingClientRect().bottom")
        page.set_viewport_size({"width": WIDTH, "height": round(bottom) + MARGIN})
        page.screenshot(path=PICTURE)
    print(f"wrote {PICTURE.relative_to(ROOT)}, {PICTURE.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()
