"""The report for a terminal, as lines of rich Text: rich reads no markup in those."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import PurePath

from rich.text import Text

from sanitize_runner.formats import offers, phrases
from sanitize_runner.formats.offers import Offer
from sanitize_runner.formats.origins import Origins
from sanitize_runner.formats.phrases import printable
from sanitize_runner.formats.places import place
from sanitize_runner.formats.terminal_source import excerpt
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.patches import Patch
from sanitize_runner.model.report import Report
from sanitize_runner.model.wording import clipped, counted

_IN_FULL = 10
_IN_BRIEF = 30
_LABEL_WIDTH = 18
_COLOURS = {"error": "red", "warning": "yellow", "fail": "red", "pass": "green"}
_DIFF_STYLES = {"file": "bold", "hunk": "cyan", "removed": "red", "added": "green"}


def render(report: Report, width: int = 80, edge: int | None = None) -> Text:
    """Prose fills `width`. Source runs on to the screen's `edge`, where there is one."""
    return _joined([*_diagnosis(report, width, edge), *_patches(report, width)])


def render_diagnosis(report: Report, width: int = 80, edge: int | None = None) -> Text:
    """All but the patches."""
    return _joined(_diagnosis(report, width, edge))


def render_rest(report: Report, shown: Report, width: int = 80) -> Text:
    """What remains to be said once the diagnosis of `shown` is on the screen."""
    return _joined([list(_news(report, shown, width)), *_patches(report, width)])


def render_first_look(finding: Finding, width: int) -> Text:
    """A finding in a few lines, while the check goes on."""
    lead = Text(printable(f"sanitize-runner: found: {phrases.title_and_place(finding)}"))
    cause = row(phrases.cause_label(finding), phrases.cause(finding), width)
    return _joined([[lead, *cause, *row("Fix", finding.diagnosis.fix, width)]])


def _joined(sections: Iterable[list[Text]]) -> Text:
    return Text("\n\n").join(Text("\n").join(lines) for lines in sections if lines)


def _in_full(report: Report) -> list[Finding]:
    return [each for each in report.findings if each.status != "known"][:_IN_FULL]


def _diagnosis(report: Report, width: int, edge: int | None) -> list[list[Text]]:
    head = [Text(phrases.headline(report), f"bold {_COLOURS.get(report.gate, 'yellow')}")]
    if gate := phrases.gate_in_words(report):
        head += _wrapped(Text(gate), width)
    findings, in_full = phrases.known_last(report), _in_full(report)
    origins = Origins(report.runs)
    return [
        head,
        *_diagnostics(report, width, edge),
        *(list(_finding(finding, origins, width, edge)) for finding in in_full),
        list(_in_brief(findings[len(in_full) :], origins, width)),
        [*_unchecked(report, width), *_footer(report, width)],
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
    """At spaces outside code only, so that a `file:line` or a command stays whole."""

    def glued(code: re.Match[str]) -> str:
        return code[0].replace(" ", "_") if len(code[0]) < width else code[0]

    words = re.sub(r"`[^`]+`", glued, body.plain)
    for line in re.finditer(rf"\S.{{0,{width - 1}}}(?=\s|$)(?<!\s)|\S+", words):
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


def _title_line(finding: Finding, width: int, instead_of_a_file: str = "") -> Iterator[Text]:
    label = " ".join(filter(None, [finding.status, finding.severity]))
    location = finding.location
    where = place(location) if location and location.file else instead_of_a_file
    return _heading(label, _COLOURS.get(finding.severity, "red"), finding.title, where, width)


def _finding(finding: Finding, origins: Origins, width: int, edge: int | None) -> Iterator[Text]:
    yield from _title_line(finding, width)
    yield from excerpt(finding.location, edge, phrases.culprit(finding, finding.location))
    for label, words in phrases.facts(finding, origins.to_tell_apart(finding)):
        yield from row(label, words, width)
        if label == "Edit":
            yield from excerpt(finding.diagnosis.fix_at, edge, lines_before=0)
        elif label == "Between":
            others = {place(side.location): side.location for side in finding.race}
            others.pop(place(finding.location), None)
            for other in others.values():
                yield from excerpt(other, edge, lines_before=0)
    at_least = "at least " if finding.count_is_lower_bound else ""
    yield from row("Id", f"{finding.id} ({at_least}{counted(finding.count, 'record')})", width)


def _in_brief(findings: list[Finding], origins: Origins, width: int) -> Iterator[Text]:
    for finding in findings[:_IN_BRIEF]:
        yield from _title_line(finding, width, phrases.some_of(origins.to_tell_apart(finding)))
    if len(findings) > _IN_BRIEF:
        yield Text(f"and {len(findings) - _IN_BRIEF:,} more; --html and --json hold them all")


def _diagnostics(report: Report, width: int, edge: int | None) -> Iterator[list[Text]]:
    """Of the first build only: the others would repeat them."""
    diagnostics = [each for build in report.builds[:1] for each in build.diagnostics]
    hints: set[str | None] = {None}
    for each in diagnostics[: _IN_FULL // 2]:
        label, where = f"nvcc {each.severity}", place(each.location)
        lines = list(
            _heading(label, _COLOURS.get(each.severity, "red"), each.message, where, width)
        )
        if each.severity == "error":
            lines += excerpt(each.location, edge)
        if each.hint not in hints:
            lines += row("Hint", each.hint or "", width)
        hints.add(each.hint)
        yield lines
    if len(diagnostics) > _IN_FULL // 2:
        yield [Text(f"and {len(diagnostics) - _IN_FULL // 2} more from the compiler")]


def _unchecked(report: Report, width: int) -> Iterator[Text]:
    unchecked = phrases.unchecked(report)
    by_remedy = groupby(
        unchecked[:_IN_FULL], lambda each: "" if each.goes_with_the_findings else each.gap.remedy
    )
    for remedy, alike in by_remedy:
        for each in alike:
            message = f"{each.where}: {each.gap.message}" if each.runs else each.gap.message
            yield from row("Not checked", message, width, "yellow")
            if each.gap.detail:
                yield from row("  It says", clipped(each.gap.detail, 600), width)
        if remedy:
            yield from row("  What to do", remedy, width)
    if left_out := len(unchecked[_IN_FULL:]):
        more = f"--html and --json hold {counted(left_out, 'more reason')}."
        yield from row("Not checked", more, width, "yellow")


def _footer(report: Report, width: int) -> Iterator[Text]:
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
        name = f"choice {number}"
        yield list(
            _changes(patch, name, width) if offer.is_brief else _patch(patch, name, [], width)
        )


def _changes(patch: Patch, name: str, width: int) -> Iterator[Text]:
    label = printable(f"{patch.status} {name}")
    yield from _heading(label, "yellow", patch.summary, offers.first_place(patch), width)
    for role, line in offers.changed_lines(patch):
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
