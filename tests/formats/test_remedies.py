"""What a report advises can be done, and does not contradict its findings."""

import re

import pytest
from lxml.html import fromstring

from sanitize_runner.cli import main
from sanitize_runner.formats import html, markdown, phrases, terminal
from sanitize_runner.knowledge import gaps
from tests.browser.reports import of_programs


def options_of(command):
    return {name for each in main.commands[command].params for name in each.opts}


REMEDIES = {**{reason: each[1] for reason, each in gaps.GAPS.items()}, **gaps._TOOL_REMEDIES}


@pytest.mark.parametrize("reason", REMEDIES)
def test_an_option_that_parse_lacks_comes_with_its_command(reason):
    bare = set(re.findall(r"`(--[\w-]+)", REMEDIES[reason]))
    assert "`run`" in REMEDIES[reason] or bare.isdisjoint(options_of("run") - options_of("parse"))


@pytest.mark.parametrize(
    "render", [markdown.render, lambda report: fromstring(html.render(report)).text_content()]
)
def test_a_crash_that_a_finding_led_to_needs_no_fix_of_its_own(render):
    shown = render(of_programs("thrust_gather"))
    assert "the host crash; no separate fix is needed" in shown
    assert "The program crashed before its end. Fix the finding that led to this" in shown


def test_a_failing_exit_keeps_its_remedy_beside_another_logs_finding():
    report = of_programs("missing_guard", "exit_failure")
    assert phrases.unchecked(report)[0].gap.reason == "failing-exit"
    assert "run --expect-exit CODE" in terminal.render(report).plain
    assert "--keep-going" not in terminal.render(report).plain


def test_the_terminal_gives_one_remedy_for_gaps_of_one_kind():
    screen = terminal.render(of_programs("flood", "thrust_gather", "missing_guard"), 300).plain
    assert (screen.count("The sanitizer counted"), screen.count("lift the limit")) == (2, 1)
