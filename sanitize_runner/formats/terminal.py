"""The report for a terminal, as lines of rich Text: rich reads no markup in those."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from rich.text import Text

from sanitize_runner import diffs
from sanitize_runner.formats import offers, phrases
from sanitize_runner.formats.offers import Offer
from sanitize_runner.formats.phrases import printable
from sanitize_runner.formats.places import place
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.location import Location
from sanitize_runner.model.patches import Patch
from sanitize_runner.model.report import Report
from sanitize_runner.model.wording import clipped, counted

_IN_FULL = 10
_IN_BRIEF = 30
_CHOICES_IN_FULL = 2
_LABEL_WIDTH = 18
_MENDED_WITH_THE_FAULT = {"context-ended", "stopped-early", "crashed", "failing-exit"}
_COLOURS = {"error": "red", "warning": "yellow", "fail": "red", "pass": "green"}
_DIFF_STYLES = {"file": "bold", "hunk": "cyan", "removed": "red", "added": "green"}


def render(report: Report, width: int = 80) -> Text:
    return _joined([*_diagnosis(report, width), *_patches(report, width)])


def render_diagnosis(report: Report, width: int = 80) -> Text:
    """All but the patches."""
    return _joined(_diagnosis(report, width))


def render_rest(report: Report, shown: Report, width: int = 80) -> Text:
    """What remains to be said once the diagnosis of `shown` is on the screen."""
    return _joined([list(_news(report, shown, width)), *_patches(report, width)])


def _joined(sections: Iterable[list[Text]]) -> Text:
    return Text("\n\n").join(Text("\n").join(lines) for lines in sections if lines)


def _in_full(report: Report) -> list[Finding]:
    return [each for each in report.findings if each.status != "known"][:_IN_FULL]


def _diagnosis(report: Report, width: int) -> list[list[Text]]:
    head = [Text(phrases.headline(report), f"bold {_COLOURS.get(report.gate, 'yellow')}")]
    if gate := phrases.gate_in_words(report):
        head += _wrapped(Text(gate), width)
    findings, in_full = phrases.known_last(report), _in_full(report)
    return [
        head,
        *_diagnostics(report, width),
        *(list(_finding(finding, width)) for finding in in_full),
        list(_in_brief(findings[len(in_full) :], width)),
        list(_footer(report, width)),
    ]


def row(label: str, words: str, width: int, style: str = "dim") -> Iterator[Text]:
    lead = Text(f"  {label} ".ljust(_LABEL_WIDTH), style)
    for paragraph in printable(words).split("\n"):
        body = Text(paragraph.expandtabs(4))
        body.highlight_regex(r"`[^`]+`", "cyan")
        for line in _wrapped(body, max(20, width - _LABEL_WIDTH)):
            yield Text.assemble(lead, line)
            lead = Text(" " * _LABEL_WIDTH)


def _wrapped(body: Text, width: int) -> Iterator[Text]:
    """At spaces only, so that an editor can still follow a long `file:line`."""
    for line in re.finditer(rf"\S.{{0,{width - 1}}}(?=\s|$)(?<!\s)|\S+", body.plain):
        yield body[line.start() : line.end()]


def _heading(label: str, colour: str, title: str, where: str, width: int) -> Iterator[Text]:
    title, where = (" ".join(printable(words).split("\n")) for words in (title, where))
    line = Text.assemble((label, f"bold {colour}"), "  ", (title, "bold"))
    spare = width - line.cell_len - Text(where).cell_len
    if where and spare >= 2:
        yield Text.assemble(line, " " * spare, (where, "cyan"))
        return
    yield from _wrapped(line, width)
    if where:
        yield Text.assemble("  ", (where, "cyan"))


def _title_line(finding: Finding, width: int) -> Iterator[Text]:
    label = " ".join(filter(None, [finding.status, finding.severity]))
    where = place(finding.location) if finding.location and finding.location.file else ""
    return _heading(label, _COLOURS.get(finding.severity, "red"), finding.title, where, width)


def _finding(finding: Finding, width: int) -> Iterator[Text]:
    yield from _title_line(finding, width)
    yield from _source(finding.location, width)
    yield from _caret(finding, width)
    for label, words in phrases.facts(finding):
        yield from row(label, words, width)
        if label == "Edit":
            yield from _source(finding.diagnosis.fix_at, width, lines_before=0)
    at_least = "at least " if finding.count_is_lower_bound else ""
    yield from row("Id", f"{finding.id} ({at_least}{counted(finding.count, 'record')})", width)


def _caret(finding: Finding, width: int) -> Iterator[Text]:
    culprit = phrases.culprit(finding, finding.location)
    if not (culprit and finding.location and culprit.line == finding.location.line):
        return
    start, end = (
        Text(code.expandtabs(4)).cell_len
        for code in (culprit.before, culprit.before + culprit.access)
    )
    marks = Text.assemble(("│ ".rjust(9), "dim"), " " * start, ("^" * (end - start), "bold red"))
    note = f" {culprit.note}".rstrip()
    if marks.cell_len <= width:
        yield marks + Text(note, "red") if marks.cell_len + len(note) <= width else marks


def _source(location: Location | None, width: int, lines_before: int = 1) -> Iterator[Text]:
    if not (location and location.source and location.line):
        return
    numbered = enumerate(location.source.lines, location.source.first_line)
    for number, line in numbered:
        if location.line - lines_before <= number <= location.line:
            is_faulty = number == location.line
            margin = f"{'▶ ' if is_faulty else ''}{number} │ ".rjust(9)
            code = Text(printable(line).expandtabs(4).rstrip(), "bold" if is_faulty else "dim")
            code.truncate(width - len(margin), overflow="ellipsis")
            yield Text.assemble((margin, "red" if is_faulty else "dim"), code)


def _in_brief(findings: list[Finding], width: int) -> Iterator[Text]:
    for finding in findings[:_IN_BRIEF]:
        yield from _title_line(finding, width)
    if len(findings) > _IN_BRIEF:
        yield Text(f"and {len(findings) - _IN_BRIEF:,} more; --html and --json hold them all")


def _diagnostics(report: Report, width: int) -> Iterator[list[Text]]:
    """Of the first build only: the others would repeat them."""
    diagnostics = [each for build in report.builds[:1] for each in build.diagnostics]
    hints: set[str | None] = {None}
    for each in diagnostics[: _IN_FULL // 2]:
        label, where = f"nvcc {each.severity}", place(each.location)
        lines = list(
            _heading(label, _COLOURS.get(each.severity, "red"), each.message, where, width)
        )
        if each.severity == "error":
            lines += _source(each.location, width)
        if each.hint not in hints:
            lines += row("Hint", each.hint or "", width)
        hints.add(each.hint)
        yield lines
    if len(diagnostics) > _IN_FULL // 2:
        yield [Text(f"and {len(diagnostics) - _IN_FULL // 2} more from the compiler")]


def _footer(report: Report, width: int) -> Iterator[Text]:
    for gap, where in phrases.unchecked(report)[:_IN_FULL]:
        message = f"{where}: {gap.message}" if where else gap.message
        yield from row("Not checked", message, width, "yellow")
        if gap.detail:
            yield from row("  It says", clipped(gap.detail, 600), width)
        if report.gate != "fail" or gap.reason not in _MENDED_WITH_THE_FAULT:
            yield from row("  What to do", gap.remedy, width)
    for each in report.gone[:_IN_BRIEF]:
        words = f"{each.title} {place(each.location)}"
        if each.fixed:
            yield from row("Fixed", words, width, "green")
        else:
            yield from row("Not seen", f"{words}. {phrases.doubt(each)}", width)
    for entry in report.set_aside[:_IN_FULL]:
        yield from row("Set aside", f"{entry.finding.title}. {entry.reason}", width)
    for note in phrases.notes(report):
        yield from row("Note", note, width)
    kept = (run.log for run in report.runs if run.log and run.purpose != "log")
    if folders := list(dict.fromkeys(str(PurePath(log).parent) for log in kept)):
        yield from row("Raw logs", phrases.some_of(folders), width)


def _news(report: Report, shown: Report, width: int) -> Iterator[Text]:
    said = {each.id: (each.diagnosis.cause, each.diagnosis.confidence) for each in shown.unfolded}
    for finding in report.findings:
        diagnosis = finding.diagnosis
        if said.get(finding.id) != (diagnosis.cause, diagnosis.confidence):
            label = "Revised" if finding.id in said else "Also found"
            cause = f"{phrases.cause_label(finding)}: {phrases.cause(finding)}"
            yield from row(label, f"{phrases.title_and_place(finding)}. {cause}", width, "yellow")
    for note in phrases.notes(report):
        if note not in phrases.notes(shown):
            yield from row("Note", note, width)


def _patches(report: Report, width: int) -> Iterator[list[Text]]:
    """The surest come last, where the eye is when the command ends."""
    in_full, every = _in_full(report), offers.among(phrases.known_last(report))
    ids = {finding.id for finding in in_full}
    shown = [offer for offer in every if offer.is_verified or offer.lead.id in ids]
    remarks = [*dict.fromkeys(words for finding in in_full for words in offers.tried(finding))]
    if hidden := sum(len(offer.patches) for offer in every if offer not in shown):
        remarks.append(f"--html and --json hold {counted(hidden, 'more patch')}.")
    remarks += filter(None, [offers.how_to_verify(report, shown)])
    yield [line for each in remarks for line in _wrapped(Text(printable(each), "dim"), width)]
    for offer in sorted(shown, key=lambda offer: offer.is_verified):
        yield from _offer(offer, width)


def _offer(offer: Offer, width: int) -> Iterator[list[Text]]:
    scope = [line for label, words in offers.scope(offer) for line in row(label, words, width)]
    if not offer.is_choice:
        yield list(_patch(offer.patches[0], "patch", scope, width))
        return
    yield [*_heading("your choice", "yellow", offers.question(offer), "", width), *scope]
    for number, patch in enumerate(offer.patches, 1):
        label = f"choice {number}"
        is_brief = len(offer.patches) > _CHOICES_IN_FULL
        yield list(_changes(patch, label, width) if is_brief else _patch(patch, label, [], width))


def _changes(patch: Patch, name: str, width: int) -> Iterator[Text]:
    """Without the lines around them, which would be the same for each of many choices."""
    first = diffs.replacements_in(patch.content)[0]
    label, where = printable(f"{patch.status} {name}"), f"{first.file}:{first.line}"
    yield from _heading(label, "yellow", patch.summary, where, width)
    for role, line in offers.diff_lines(patch):
        if role in ("removed", "added"):
            yield Text(line, _DIFF_STYLES[role])


def _patch(patch: Patch, name: str, scope: list[Text], width: int) -> Iterator[Text]:
    colour = "green" if patch.status == "verified" else "yellow"
    yield from _heading(printable(f"{patch.status} {name}"), colour, patch.summary, "", width)
    yield from scope
    for label, words in offers.facts_beside_text(patch):
        yield from row(label, words, width)
    # Not indented, cut or wrapped, so that it can be pasted.
    for role, line in offers.diff_lines(patch):
        yield Text(line, _DIFF_STYLES.get(role, ""))
