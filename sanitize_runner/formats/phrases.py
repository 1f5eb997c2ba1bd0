"""The words that all formats use for the same facts."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sanitize_runner.formats import measurements
from sanitize_runner.formats.origins import Origins
from sanitize_runner.formats.places import place
from sanitize_runner.knowledge.topics import topic
from sanitize_runner.model.findings import Finding, GoneFinding, Occurrence, Rival
from sanitize_runner.model.location import Location
from sanitize_runner.model.names import display_name, kernel_name
from sanitize_runner.model.report import CHECKING, Gap, Report
from sanitize_runner.model.vocabulary import ENDS_THAT_A_FAULT_BRINGS
from sanitize_runner.model.wording import counted, listed

# Control characters, and those that reorder the text around them or that XML forbids.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_CAUSE_LABELS = {"certain": "Cause", "likely": "Likely cause", "possible": "Possible cause"}
_MAX_NAMES = 5
_ENDINGS = {"crashed", "failing-exit"}


class Unchecked(NamedTuple):
    """One reason why the check is incomplete, and the runs to which it applies."""

    gap: Gap
    #: Their names, where the report has others.
    runs: list[str]
    #: Whether the findings' own fixes are all the remedy that it needs.
    goes_with_the_findings: bool

    @property
    def where(self) -> str:
        runs = self.runs
        return "; ".join(runs) if len(runs) < 3 else f"{runs[0]}; {len(runs) - 1:,} others"


class Culprit(NamedTuple):
    """The faulting access, and the text before it on its line."""

    line: int
    before: str
    access: str
    note: str


def printable(text: str) -> str:
    """Text from a log or a program, with whatever could steer a display spelt out."""
    return _UNPRINTABLE.sub(lambda char: ascii(char[0])[1:-1], text.replace("\r\n", "\n"))


def is_printable(text: str) -> bool:
    return not _UNPRINTABLE.search(text.replace("\r\n", "\n"))


def headline(report: Report) -> str:
    if report.findings:
        found = counted(len(report.findings), "finding")
        errors = report.reported_errors
        return f"{found} from {counted(errors, 'sanitizer error')}" if errors else found
    if report.not_applicable and report.gate == "pass":
        return "Not applicable: no CUDA code ran"
    if report.verdict != "clean":
        return "Inconclusive: the check was not complete"
    if pools := report.pools_left_on:
        return f"Clean, but an overrun inside the memory pool of {listed(pools)} would not show"
    if report.set_aside:
        return f"Clean, with {counted(len(report.set_aside), 'finding')} set aside"
    if any(run.filtered for run in report.runs):
        return "Clean, in as much as the filters let through"
    if all(run.purpose == "log" for run in report.runs):
        return "Clean: the log reports no error, and that is all we know"
    if report.builds:
        return "Clean: not reproduced on this GPU and toolkit"
    return "Clean: no fault on this GPU with this input"


def gate_in_words(report: Report) -> str | None:
    """Only where the gate is not plain from the headline."""
    statuses = Counter(finding.status for finding in report.findings)
    fixed = sum(each.fixed for each in report.gone)
    counts = {"new": statuses["new"], "known": statuses["known"], "fixed": fixed}
    compared = ", ".join(f"{number:,} {word}" for word, number in counts.items() if number)
    if not compared and (report.gate == "fail" or not report.findings):
        return None
    gate = {
        "pass": "The gate passes.",
        "fail": "The gate fails.",
    }.get(report.gate, "No finding fails the gate, but the check was not complete.")
    return f"Against the baseline: {compared}. {gate}" if compared else gate


def doubt(gone: GoneFinding) -> str:
    return "" if gone.fixed else f"It may still be there. {gone.doubt or ''}".rstrip()


def known_last(report: Report) -> list[Finding]:
    """Stable, so the worst still come first among the new ones and among the known."""
    return sorted(report.findings, key=lambda finding: finding.status == "known")


def best_place(finding: Finding) -> Location | None:
    """For services that show nothing without a file."""
    places = finding.location, finding.launched_at, finding.allocated_at
    return next((each for each in places if each and each.file), None)


def path_in_repository(location: Location | None) -> str:
    path = (location and location.path) or "unknown"
    return path.replace("\\", "/").removeprefix("./")


def cause_label(finding: Finding) -> str:
    diagnosis = finding.diagnosis
    return (
        "Cause"
        if diagnosis.cause == "unknown"
        else _CAUSE_LABELS.get(diagnosis.confidence, _CAUSE_LABELS["possible"])
    )


def cause(finding: Finding) -> str:
    diagnosis = finding.diagnosis
    title = "Not known" if diagnosis.cause == "unknown" else topic("causes", diagnosis.cause).title
    return f"{title}. {diagnosis.summary}"


def led_to(finding: Finding) -> str | None:
    calls = [each for each in finding.consequences if each.kind == "api-error"]
    others = [each for each in finding.consequences if each.kind != "api-error"]
    parts = []
    if failed := sum(each.count for each in calls if each.code is not None):
        codes = ", ".join(dict.fromkeys(str(each.code) for each in calls if each.code is not None))
        parts.append(f"{counted(failed, 'failed API call')} (error {codes})")
    if leaks := sum(each.count for each in others if each.kind == "leak"):
        parts.append(f"{counted(leaks, 'buffer')} left unfreed")
    parts += (f"the {each.title.lower()}" for each in others[:_MAX_NAMES] if each.kind != "leak")
    return f"{listed(parts)}; no separate fix is needed" if parts else None


def line_to_edit(finding: Finding) -> Location | None:
    """Where that is not the faulty line itself."""
    fix_at = finding.diagnosis.fix_at
    return fix_at if place(fix_at) != place(finding.location) else None


def culprit(finding: Finding, location: Location | None) -> Culprit | None:
    """Where the location's excerpt holds the finding's caret."""
    caret, own = finding.diagnosis.caret, finding.location
    if not (caret and own and location and location.source and location.file == own.file):
        return None
    line = dict(enumerate(location.source.lines, location.source.first_line)).get(caret.line, "")
    before, rest = line[: caret.column - 1], line[caret.column - 1 :]
    parts = before, rest[: caret.length], caret.note or ""
    return Culprit(caret.line, *(printable(p).replace("\n", " ") for p in parts)) if rest else None


def rival_in_words(rival: Rival) -> str:
    at = f" ({place(rival.fix_at)})" if rival.fix_at else ""
    return f"{rival.summary} {rival.fix}{at}"


def title_and_place(finding: Finding) -> str:
    return " at ".join(filter(None, [finding.title, place(finding.location)]))


def same_root(finding: Finding) -> str:
    members = [f"{each.title} at {place(each.location) or '?'}" for each in finding.members]
    return f"{some_of(members)}; check again once this is fixed" if members else ""


def facts(finding: Finding, origins: Sequence[str] = ()) -> list[tuple[str, str]]:
    """What every format says of a finding, as labels and texts. Code is in backticks."""
    diagnosis = finding.diagnosis
    rows = [
        (cause_label(finding), cause(finding)),
        ("Evidence", " ".join(diagnosis.evidence)),
        ("Fix", diagnosis.fix),
        ("Edit", place(line_to_edit(finding))),
        *(("Or else", rival_in_words(rival)) for rival in diagnosis.rivals),
        ("Kernel", _kernel(finding)),
        *measurements.rows(finding),
        ("Allocated at", place(finding.allocated_at)),
        ("Freed at", place(finding.freed_at)),
        ("Launched at", place(finding.launched_at)),
        ("Between", ", ".join(f"{s.access} at {place(s.location)}" for s in finding.race)),
        ("Led to", led_to(finding) or ""),
        ("Same root", same_root(finding)),
        ("Found in", some_of(origins)),
        ("Ranks", some_of([str(rank) for rank in finding.ranks])),
        ("Tests", some_of(finding.tests)),
        *(("Note", note) for note in notes_on(finding)),
    ]
    return [(label, text) for label, text in rows if text]


def _kernel(finding: Finding) -> str:
    """Where the title does not say it all, and with its own line where that is a library's."""
    if not finding.kernel or not finding.device_stack:
        return ""
    is_own = any(frame.own for frame in finding.device_stack)
    is_named = finding.launch or display_name(finding.kernel) in finding.title
    if is_named and (is_own or finding.kind == "device-assert"):
        return ""
    lines = [] if is_own else [f"{f.file}:{f.line}" for f in finding.device_stack if f.line]
    return " at ".join([f"`{kernel_name(finding.kernel)}`", *lines[:1]])


def notes_on(finding: Finding) -> list[str]:
    after = "Found after an earlier fault, which may have caused it. Fix that one first."
    notes = [after] if finding.after_earlier_fault else []
    unexcused = [each for each in finding.occurrences if not each.is_excused]
    if 0 < len(unexcused) < len(finding.occurrences):
        ways = some_of(list(dict.fromkeys(map(_way_in, unexcused))))
        notes.append(f"Only some of its callers are excused. It also shows {ways}.")
    return notes + finding.notes


def _way_in(occurrence: Occurrence) -> str:
    if occurrence.program:
        return f"in {occurrence.program.split()[0]}"
    access = f"as a {occurrence.access} " if occurrence.access else ""
    return (
        access + "by way of " + " from ".join((occurrence.lines or occurrence.calls)[:3] or ["?"])
    )


def in_full(finding: Finding) -> str:
    """A finding as plain text, for formats that have one field for it."""
    return printable("\n".join(f"{label}: {text}" for label, text in facts(finding)))


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(names[:_MAX_NAMES]) + more


def gaps(report: Report) -> list[Gap]:
    """An ending that a finding led to has no remedy of its own, as that finding says."""
    ended = {
        run
        for finding in (*report.unfolded, *(entry.finding for entry in report.set_aside))
        if any(each.kind == "target-failure" for each in finding.consequences)
        for run in finding.runs
    }
    explained = {"remedy": "Fix the finding that led to this, and run again."}
    return [
        gap.model_copy(update=explained) if gap.reason in _ENDINGS and gap.run in ended else gap
        for gap in report.gaps
    ]


def unchecked(report: Report) -> list[Unchecked]:
    """The gaps, each said once. First those of runs with no finding, which nothing else shows."""
    origins = Origins(report.runs)
    names = {r.id: origins.run_name(r) for r in report.runs if r.purpose in CHECKING}
    faulty = {run for finding in report.unfolded for run in finding.runs}
    failing = {run for each in report.unfolded if report.fails_gate(each) for run in each.runs}
    alike: dict[object, list[Gap]] = {}
    reasons = [*dict.fromkeys(gap.reason for gap in report.gaps)]
    for gap in sorted(gaps(report), key=lambda g: (g.run in faulty, reasons.index(g.reason))):
        alike.setdefault((gap.message, gap.remedy, gap.detail), []).append(gap)
    return [
        Unchecked(
            same[0],
            [names[gap.run] for gap in same if gap.run in names and len(names) > 1],
            all(gap.reason in ENDS_THAT_A_FAULT_BRINGS and gap.run in failing for gap in same),
        )
        for same in alike.values()
    ]


def notes(report: Report) -> list[str]:
    return [*report.notes, *report.stale_suppressions]
