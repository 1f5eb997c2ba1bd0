"""A history as one page: findings over time, first and last seen, the ones that come and go."""

from sanitize_runner.formats.lifetimes import Lifetime, lifetimes
from sanitize_runner.formats.page import render_page
from sanitize_runner.formats.pictures.timeline import Timeline
from sanitize_runner.model.history import HistoryEntry
from sanitize_runner.model.wording import counted


def render(
    entries: list[HistoryEntry], skipped_lines: int = 0, stylesheet_name: str | None = None
) -> str:
    """`entries` holds at least one run, oldest first."""
    groups: dict[str, list[Lifetime]] = {"open": [], "flaky": [], "unconfirmed": [], "gone": []}
    for life in lifetimes(entries):
        groups["flaky" if life.returns else life.state].append(life)
    return render_page(
        "trend.html",
        stylesheet_name,
        entries=entries,
        headline=_headline(entries[-1]),
        branches=list(dict.fromkeys(entry.branch for entry in entries if entry.branch)),
        groups=groups,
        timeline=Timeline(entries),
        skipped_lines=skipped_lines,
    )


def _headline(latest: HistoryEntry) -> str:
    if found := latest.errors + latest.warnings:
        return f"{counted(found, 'finding')} in the latest run"
    return f"The latest run was {latest.verdict}"
