import os
import re
from itertools import pairwise

import pytest

from sanitize_runner import Location
from sanitize_runner.formats import terminal
from sanitize_runner.model.findings import Caret
from sanitize_runner.model.location import Excerpt
from tests.support import cli, recorded, saved
from tests.support.patches import finding_with, report_with

ACCESS = "weights[row * cols + c]"
LINE = f"\tout[i] = {'scale * ' * 12}{ACCESS} + bias[c];"


def report_on(*lines, access=ACCESS):
    """The log names the first line, and the access is in the last."""
    source = Excerpt(first_line=4, lines=lines)
    finding = finding_with(location=Location(file="app.cu", line=4, source=source))
    column = lines[-1].index(access) + 1
    finding.diagnosis.caret = Caret(
        line=3 + len(lines), column=column, length=len(access), note="element 64 of 64"
    )
    return report_with(finding)


def over_the_carets(screen):
    pairs = ((code, marks) for code, marks in pairwise(screen.split("\n")) if "^" in marks)
    return "".join(code[marks.index("^") : marks.rindex("^") + 1] for code, marks in pairs)


@pytest.mark.parametrize("variables", [{}, {"COLUMNS": "40"}, {"COLUMNS": "200"}])
def test_a_pipe_gets_whole_lines(variables):
    screen = cli("report", saved(report_on(LINE)), env=os.environ | variables).stdout
    assert LINE.strip() in screen
    assert over_the_carets(screen) == ACCESS


@pytest.mark.parametrize(("columns", "width"), [("", 80), ("60", 60), ("300", 100)])
def test_piped_prose_fills_the_columns_asked_for(columns, width):
    report = saved(report_with(finding_with()))
    screen = cli("report", report, env=os.environ | {"COLUMNS": columns}).stdout
    assert max(map(len, screen.split("\n"))) == width


@pytest.mark.parametrize("edge", [40, 60, 80, 100, 120, 130])
def test_a_screen_folds_a_long_line_and_the_carets_follow(edge):
    screen = terminal.render(report_on(LINE), min(edge, 100), edge).plain
    assert max(map(len, screen.split("\n"))) <= edge
    assert over_the_carets(screen).replace(" ", "") == ACCESS.replace(" ", "")
    assert (screen.count("scale"), screen.count("element 64 of 64")) == (12, 1)


def test_an_access_further_down_the_statement_shows():
    screen = terminal.render(report_on("out[i] =", "  1 +", f"  {ACCESS};")).plain
    assert over_the_carets(screen) == ACCESS


def test_a_short_command_is_not_broken():
    words = f"{'word ' * 8}`sanitize-runner run --keep-going`."
    _, second = terminal.row("Fix", words, 80)
    assert second.plain.strip() == "`sanitize-runner run --keep-going`."


def test_a_race_shows_the_line_of_each_side_once():
    screen = terminal.render(recorded("race_missing_barrier/racecheck.log")).plain
    assert re.findall(r"▶ (\d+)", screen) == ["4", "5"]
