"""Patches, and the caret, in each format."""

import json
import os
import re
from base64 import b64decode
from itertools import pairwise
from pathlib import Path

import jsonschema
import pytest
from junitparser import JUnitXml
from lxml.html import fromstring
from markdown_it import MarkdownIt

from sanitize_runner import Location, diffs
from sanitize_runner.cli.console import ConsoleProgress
from sanitize_runner.formats import html, junit, markdown, sarif, terminal
from sanitize_runner.model.findings import Caret, Rival
from sanitize_runner.model.location import Excerpt
from sanitize_runner.model.report import Build, Run
from tests.analysis.test_recorded import report_of
from tests.support import SHARED, cli, saved
from tests.support.patches import CHECKS, SOURCE, finding_with, of_every_sort, patch_of, report_with

SCHEMA = SHARED / "schemas/sarif-2.1.0.json"


def in_terminal(report):
    return terminal.render(report, 200).plain


def on_page(report):
    return fromstring(html.render(report)).body.text_content()


FOR_PEOPLE = pytest.mark.parametrize("render", [in_terminal, markdown.render, on_page])


@pytest.mark.parametrize("variables", [{}, {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "40"}])
def test_the_output_ends_with_the_whole_diff(variables):
    patch = patch_of(new=b"< " + b"1 * " * 60)
    done = cli("report", saved(report_with(finding_with(patch))), env=os.environ | variables)
    plain = re.sub(r"\x1b\[[\d;]*m", "", done.stdout)
    assert plain.endswith(patch.diff)
    assert "verified patch  Stop at `n`." in plain
    assert "; ".join(CHECKS) in " ".join(plain.split())
    assert "Mends" not in plain
    assert ("\x1b[32m+\tif" in done.stdout) == bool(variables)


@FOR_PEOPLE
def test_a_shared_patch_shows_once_and_names_its_findings(render):
    shown = render(of_every_sort())
    assert shown.count("+\tif (i < n)") == 1
    assert re.search(r"Mends\W+Out.*fill\(\) at app.cu:4, Out.*scale\(\) at app.cu:4", shown)


@FOR_PEOPLE
def test_a_choice_shows_each_diff_and_a_rejected_patch_none(render):
    shown = render(of_every_sort())
    assert "Only you can tell which of these 2" in shown
    assert "v[0] = 1" in shown
    assert "v[n] = 1" in shown
    assert "Tried to store 0: it crashes." in shown
    assert "v[i] = 0" not in shown
    assert ("long n" in shown) == (render is on_page)


@FOR_PEOPLE
def test_a_member_adds_only_a_verified_patch_to_its_leads(render):
    members = [
        finding_with(patch_of(b".x", b".y"), name="proven"),
        finding_with(patch_of(b".x", b".z", status="untested"), name="guessed"),
    ]
    shown = render(report_with(finding_with(patch_of(), members=members)))
    assert [each in shown for each in ("i < n", "Idx.y", "Idx.z")] == [True, True, False]


@FOR_PEOPLE
def test_only_a_patch_never_tried_gets_advice_and_not_after_a_run_of_sources(render):
    untested = finding_with(patch_of(status="untested"))
    build = Build(name="optimised", command=[], succeeded=True, seconds=1)
    timed_out = finding_with(patch_of(status="untested", checked=["time ran out"]))
    assert "--build COMMAND" in render(report_with(untested))
    assert "--build" in render(report_with(untested, runs=[Run(purpose="check", label="m")]))
    assert "--build" not in render(report_with(untested, builds=[build]))
    assert "--build" not in render(report_with(timed_out))
    assert "time ran out" in render(report_with(timed_out))


@FOR_PEOPLE
def test_a_patch_for_another_folder_names_it(render):
    patch = patch_of().model_copy(update={"folder": "/srv/kernels"})
    assert re.search(r"Apply in\W+/srv/kernels", render(report_with(finding_with(patch))))


def test_the_terminal_keeps_every_verified_patch_but_not_every_guess():
    guesses = [patch_of(new=b"< %d +" % n, status="untested") for n in range(12)]
    findings = [finding_with(each, name=f"k{n}") for n, each in enumerate(guesses)]
    shown = in_terminal(report_with(*findings, finding_with(patch_of(), status="known")))
    assert shown.count("untested patch") == 10
    assert "2 more patches" in shown
    assert f"{shown}\n".endswith(patch_of().diff)


@pytest.mark.parametrize("line", [b"a\r\n", b"// \x1b[2J\n", b"// caf\xe9\n", b"  ::sync();\n"])
def test_a_diff_that_text_cannot_hold_says_where_to_get_it(line):
    patch = patch_of(source=line + b"i <= n\n")
    shown = cli("report", saved(report_with(finding_with(patch)))).stdout
    assert "`--patch` writes the exact diff" in " ".join(shown.split())
    assert not re.search(r"(?m)\x1b|^\s*::", shown)


def test_the_diagnosis_comes_first_and_only_news_and_patches_follow(capfd):
    progress, final = ConsoleProgress(), report_with(finding_with(patch_of()), notes=["Hurried."])
    progress.diagnosed(report_with(finding_with(patch_of(status="untested"))))
    first = capfd.readouterr().out
    progress.conclude(final)
    second = capfd.readouterr().out
    assert "One too far" in first
    assert "patch" not in first
    assert "One too far" not in second
    assert "Hurried." in second
    assert second.endswith(patch_of().diff)


@pytest.mark.parametrize("change", [{"cause": "missing-guard"}, {"confidence": "certain"}])
def test_a_diagnosis_that_verifying_changed_is_told(change, capfd):
    progress, finding = ConsoleProgress(stdout_is_taken=True), finding_with()
    progress.diagnosed(report_with(finding_with()))
    finding.diagnosis = finding.diagnosis.model_copy(update=change)
    progress.conclude(report_with(finding))
    out, err = capfd.readouterr()
    assert out == ""
    assert re.search(r"Revised +Out-of-bounds write in fill", err)


def test_source_text_cannot_leave_the_diff():
    patch = patch_of(source=b"```\n````\n</pre><img src=x>\ni <= n\n", summary="<img src=x>")
    report = report_with(finding_with(patch))
    reader = MarkdownIt("commonmark", {"html": True})
    fences = [each for each in reader.parse(markdown.render(report)) if each.type == "fence"]
    assert [(each.info, each.content) for each in fences] == [("diff", patch.diff)]
    assert "<img" not in reader.render(markdown.render(report)) + html.render(report)
    assert fromstring(html.render(report)).find_class("diff")[0].text_content() == patch.diff


def test_each_junit_failure_holds_its_patch():
    (suite,) = JUnitXml.fromstring(junit.render(of_every_sort()).encode())
    texts = [case.result[0].text for case in suite]
    assert [text.endswith(patch_of().diff) for text in texts] == [True, True, False, False]
    assert "Verified patch: Stop at `n`." in texts[0]
    assert "Only you can tell" in texts[3]


def results_of(report):
    return json.loads(sarif.render(report))["runs"][0]["results"]


@pytest.mark.skipif(not SCHEMA.exists(), reason="the SARIF schema is not at hand")
def test_sarif_fixes_are_valid_and_only_for_the_patch():
    report = of_every_sort()
    report.findings.append(finding_with(patch_of(new=b"\xe9", name="my k.cu"), name="latin"))
    jsonschema.validate(json.loads(sarif.render(report)), json.loads(SCHEMA.read_text()))
    assert [len(each.get("fixes", [])) for each in results_of(report)] == [1, 1, 1, 0, 1]


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (SOURCE, b"<=", b"<"),
        (SOURCE, b"\n\n", b"\n"),
        (SOURCE, b"}\n", b"\tsync();\n}\n"),
        (b"a\r\nb\r\n" * 9, b"a", b"caf\xe9"),
        (b"a\nb", b"b", b"c"),
    ],
)
def test_a_sarif_fix_makes_the_same_edit(source, old, new):
    (result,) = results_of(report_with(finding_with(patch_of(old, new, source=source))))
    (change,), lines, edited = result["fixes"][0]["artifactChanges"], diffs.lines_of(source), source
    for each in reversed(change["replacements"]):
        region, inserted = each["deletedRegion"], each["insertedContent"]
        start, end = (len(b"".join(lines[: region[key] - 1])) for key in ("startLine", "endLine"))
        end += 0 if "endColumn" in region else len(lines[region["endLine"] - 1].rstrip(b"\r\n"))
        content = inserted["text"].encode() if "text" in inserted else b64decode(inserted["binary"])
        edited = edited[:start] + content + edited[end:]
    assert edited == source.replace(old, new)


@pytest.mark.parametrize("folder", [".", "../other"])
def test_a_sarif_fix_counts_from_the_repository(folder):
    file = "app.cu" if folder == "." else str(Path(folder, "app.cu").resolve())
    where = Location(file=file, line=4, repository_path="gpu/app.cu")
    finding = finding_with(patch_of(name=f"{folder}/inc/my k.cuh"), location=where)
    (change,) = results_of(report_with(finding))[0]["fixes"][0]["artifactChanges"]
    assert change["artifactLocation"] == {"uri": "gpu/inc/my%20k.cuh"}


@pytest.fixture
def explained():
    def at(line, code):
        return Location(file="app.cu", line=line, source=Excerpt(first_line=line, lines=[code]))

    finding = finding_with(location=at(4, "\tv[i] =\tw[i + 1] * 2;"))
    finding.diagnosis.caret = Caret(line=4, column=9, length=8, note="element <64> of 64")
    finding.diagnosis.fix_at = at(20, "launch(rows, cols);")
    rival = Rival(cause="missing-guard", confidence="possible", summary="No guard.", fix="Add one.")
    finding.diagnosis.rivals = [rival]
    return report_with(finding)


@FOR_PEOPLE
def test_the_carets_note_the_line_to_edit_and_the_rivals_show(render, explained):
    expected = ["element <64> of 64", "app.cu:20", "launch(rows, cols);", "No guard. Add one."]
    assert [each for each in expected if each not in render(explained)] == []


@pytest.mark.parametrize("render", [in_terminal, markdown.render])
def test_the_caret_stands_under_the_access(render, explained):
    lines = render(explained).expandtabs(8).split("\n")
    code, marks = next(pair for pair in pairwise(lines) if "^" in pair[1])
    assert code[marks.index("^") : marks.rindex("^") + 1] == "w[i + 1]"


def test_the_page_underlines_the_access(explained):
    page = fromstring(html.render(explained))
    assert [each.text_content() for each in page.xpath("//mark//u")] == ["w[i + 1]"]
    code, note = page.find_class("source")[0].text_content().splitlines()
    assert note.index("↑") == code.index("w[")


def test_many_choices_show_only_their_changes_in_the_terminal():
    report = report_of("column_rle")
    screen = terminal.render(report, 100).plain
    for patch in report.findings[0].alternatives:
        added = [line for line in patch.diff.split("\n")[2:] if line.startswith("+")]
        assert all(line in screen for line in added)
    assert len(report.findings[0].alternatives) > 2
    assert "@@" not in screen
