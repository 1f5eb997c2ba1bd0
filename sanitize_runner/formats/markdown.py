"""Markdown for a CI job summary, complete enough to post as a bug report."""

import re
import shlex
from collections.abc import Iterator, Sequence
from unicodedata import east_asian_width

from sanitize_runner.formats import offers, phrases
from sanitize_runner.formats.offers import Offer
from sanitize_runner.formats.origins import Origins
from sanitize_runner.formats.phrases import Culprit, printable
from sanitize_runner.formats.places import place
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.location import Location
from sanitize_runner.model.patches import Patch
from sanitize_runner.model.report import Report
from sanitize_runner.model.wording import clipped, counted

_MAX_BYTES = 900_000  # GitHub takes 1 MiB a step
_MAX_ITEMS = 50
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$!@]|:(?=//)|(?<=www)\.")


def render(report: Report) -> str:
    head = [f"## {text(phrases.headline(report))}", text(phrases.gate_in_words(report) or "")]
    head += _unchecked(report)
    tail = [*_diagnostics(report), *_other_findings(report), *_setup(report)]
    room = _MAX_BYTES - sum(len(block.encode()) for block in head + tail)
    offered, origins = offers.by_finding(report.findings), Origins(report.runs)
    for shown, finding in enumerate(report.findings):
        block = _finding(finding, offered[finding.id], origins.of(finding))
        room -= len(block.encode())
        if room < 0:
            head.append(
                f"{counted(len(report.findings) - shown, 'more finding')} did not fit here."
            )
            break
        head.append(block)
    return "\n\n".join(filter(None, head + tail)) + "\n"


def render_finding(finding: Finding, origins: Sequence[str] = ()) -> str:
    """To stand alone."""
    return _finding(finding, offers.among([finding]), origins)


def _finding(finding: Finding, offered: list[Offer], origins: Sequence[str]) -> str:
    labels = ", ".join(filter(None, [finding.severity, finding.status]))
    where = code(place(finding.location)) + " · " if finding.location else ""
    blocks = [
        f"### {text(finding.title)}",
        f"{where}{labels} · id {code(finding.id)}",
        _source(finding.location, phrases.culprit(finding, finding.location)),
        _rows(phrases.facts(finding, origins)),
        _source(phrases.line_to_edit(finding)),
        *(block for offer in offered for block in _offer(offer, finding)),
        *map(prose, offers.tried(finding)),
        *(fenced(clipped(sample, 1500)) for sample in finding.samples[:1]),
    ]
    return "\n\n".join(filter(None, blocks))


def _rows(rows: list[tuple[str, str]]) -> str:
    return "\n".join(f"- **{label}:** {prose(words)}" for label, words in rows)


def _offer(offer: Offer, finding: Finding) -> Iterator[str]:
    if offer.lead is not finding:
        yield f"**Patch:** see {text(phrases.title_and_place(offer.lead))}, above."
    elif offer.is_choice:
        yield f"**Your choice:** {offers.question(offer)}"
        yield _rows(offers.scope(offer))
        for number, patch in enumerate(offer.patches, 1):
            yield from _patch(patch, f"choice {number}", [])
    else:
        yield from _patch(offer.patches[0], "patch", offers.scope(offer))


def _patch(patch: Patch, name: str, scope: list[tuple[str, str]]) -> Iterator[str]:
    yield f"**{text(f'{patch.status} {name}'.capitalize())}:** {prose(patch.summary)}"
    yield _rows([*scope, *offers.facts_beside_text(patch)])
    yield fenced(printable(patch.diff).removesuffix("\n"), "diff")


def text(words: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(printable(words).split()))


def code(words: str) -> str:
    words = " ".join(printable(words).split())
    ticks = "`" * (_longest_run_of_ticks(words) + 1)
    return f"{ticks} {words} {ticks}" if "`" in words else f"`{words}`" if words else ""


def prose(words: str) -> str:
    """Our own sentences, in which code stands between backticks."""
    pieces = re.split(r"`([^`]+)`", " ".join(printable(words).split()))
    return "".join(
        code(piece) if position % 2 else _MARKUP.sub(r"\\\g<0>", piece)
        for position, piece in enumerate(pieces)
    )


def fenced(lines: str, language: str = "text") -> str:
    fence = "`" * max(3, _longest_run_of_ticks(lines) + 1)
    return f"{fence}{language}\n{printable(lines)}\n{fence}"


def _longest_run_of_ticks(words: str) -> int:
    return max(map(len, re.findall("`+", words)), default=0)


def _source(location: Location | None, culprit: Culprit | None = None) -> str:
    if not location or not location.source:
        return ""
    lines = []
    for number, line in enumerate(location.source.lines, location.source.first_line):
        margin = f"{'>' if number == location.line else ' '}{number:5}  "
        lines.append(margin + line)
        if culprit and culprit.line == number:
            marks = _under(margin + culprit.before, " ") + _under(culprit.access, "^")
            lines.append(f"{marks} {culprit.note}".rstrip())
    return fenced("\n".join(lines), "python" if (location.file or "").endswith(".py") else "cpp")


def _under(code: str, sign: str) -> str:
    """As wide as the code, however wide the reader's tabs are."""
    return "".join(c if c == "\t" else sign * (1 + (east_asian_width(c) in "WF")) for c in code)


def _unchecked(report: Report) -> Iterator[str]:
    for each in phrases.unchecked(report)[:_MAX_ITEMS]:
        gap, runs = each.gap, f" ({text(each.where)})" if each.runs else ""
        yield f"**Not checked{runs}:** {prose(gap.message)} {prose(gap.remedy)}"
        if gap.detail:
            yield fenced(clipped(gap.detail, 1500))


def _diagnostics(report: Report) -> Iterator[str]:
    for each in (diagnostic for build in report.builds[:1] for diagnostic in build.diagnostics):
        where = code(place(each.location))
        yield f"**Compiler {each.severity}** {where}: {text(each.message)} {prose(each.hint or '')}"


def _other_findings(report: Report) -> Iterator[str]:
    lines = [
        f"- {'Fixed' if each.fixed else 'Not seen'}: {text(each.title)} "
        f"{code(place(each.location))} {prose(phrases.doubt(each))}".rstrip()
        for each in report.gone[:_MAX_ITEMS]
    ]
    lines += (
        f"- Set aside: {text(entry.finding.title)}. {text(entry.reason)}"
        for entry in report.set_aside[:_MAX_ITEMS]
    )
    lines += (f"- {prose(note)}" for note in phrases.notes(report)[:_MAX_ITEMS])
    if advice := offers.how_to_verify(report, offers.among(report.findings)):
        lines.append(f"- {prose(advice)}")
    if lines:
        yield "### Notes"
        yield "\n".join(lines)


def _setup(report: Report) -> Iterator[str]:
    found = report.environment
    first_pass = next((run.command for run in report.runs if run.command), [])
    rows = {
        "GPU": ", ".join(found.gpus),
        "Driver": found.driver,
        "Toolkit": found.toolkit,
        "Sanitizer": found.sanitizer,
        "Variables": " ".join(f"{name}={value}" for name, value in found.variables.items()),
        "Compiled with": shlex.join(report.builds[0].command) if report.builds else "",
        "Checked with": shlex.join(first_pass),
        "Reproduce with": shlex.join(report.command),
        "Triaged by": f"sanitize-runner {report.tool_version}",
    }
    yield "### Set-up"
    yield "\n".join(f"- {label}: {code(value)}" for label, value in rows.items() if value)
