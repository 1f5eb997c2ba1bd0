"""JUnit XML: a case for each finding, and one for whether each job was checked to its end."""

from collections import defaultdict
from collections.abc import Iterator

from lxml import etree

from sanitize_runner.formats import offers, phrases
from sanitize_runner.formats.phrases import printable
from sanitize_runner.formats.places import place
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.report import Gap, Report

Element = etree._Element


def render(report: Report) -> str:
    root = etree.Element("testsuites")
    suite = etree.SubElement(root, "testsuite", name="sanitize-runner")
    for finding in report.findings:
        excuse = "Known from the baseline" if finding.status == "known" else "Below --fail-on"
        _add_finding(suite, finding, None if report.fails_gate(finding) else excuse)
    for entry in report.set_aside:
        _add_finding(suite, entry.finding, entry.reason)
    for job, gaps in _gaps_by_job(report).items():
        _add_check(suite, report, job, gaps)
    counts = {"tests": "", "failures": "/failure", "errors": "/error", "skipped": "/skipped"}
    for name, path in counts.items():
        suite.set(name, str(len(suite.findall(f"testcase{path}"))))
    suite.set("time", f"{sum(run.seconds or 0 for run in report.runs):.2f}")
    suite.set("timestamp", report.created.strftime("%Y-%m-%dT%H:%M:%S"))
    return etree.tostring(root, encoding="utf-8", xml_declaration=True, pretty_print=True).decode()


def _add_finding(suite: Element, finding: Finding, excuse: str | None) -> None:
    # GitLab drops cases of one name, and a line number would make each edit a new case.
    name = printable(f"{finding.title} [{finding.id}]")
    case = etree.SubElement(suite, "testcase", classname=finding.kind, name=name)
    if finding.location and finding.location.file:
        case.set("file", printable(phrases.path_in_repository(finding.location)))
    where = printable(f"{finding.title} {place(finding.location)}".strip())
    if excuse:
        etree.SubElement(case, "skipped", message=printable(excuse))
    else:
        failure = etree.SubElement(case, "failure", type=finding.kind, message=where)
        failure.text = f"{where}\n{phrases.in_full(finding)}" + printable(
            "".join(_patches(finding))
        )


def _patches(finding: Finding) -> Iterator[str]:
    """A case is read by itself, so each holds its patch in full."""
    yield from (f"\n{words}" for words in offers.tried(finding))
    for offer in offers.among([finding]):
        if offer.is_choice:
            yield f"\n\n{offers.question(offer)}"
        for patch in offer.patches:
            yield f"\n\n{offers.caption(patch)}\n"
            yield from (f"{label}: {words}\n" for label, words in offers.facts_beside_text(patch))
            yield patch.diff


def _gaps_by_job(report: Report) -> dict[str, list[Gap]]:
    jobs = {run.id: run.test or "the program" for run in report.runs}
    gaps: dict[str, list[Gap]] = defaultdict(list, {job: [] for job in jobs.values()})
    for gap in phrases.gaps(report):
        gaps[jobs.get(gap.run or "", "all reports")].append(gap)
    return gaps


def _add_check(suite: Element, report: Report, job: str, gaps: list[Gap]) -> None:
    name = printable(f"{job}: checked to the end")
    case = etree.SubElement(suite, "testcase", classname="sanitize-runner", name=name)
    runs = [run for run in report.runs if (run.test or "the program") == job]
    failing = {name for f in report.findings if report.fails_gate(f) for name in f.runs}
    if gaps and any(run.id in failing for run in runs):
        etree.SubElement(case, "skipped", message=printable(gaps[0].message))
    elif gaps:
        error = etree.SubElement(case, "error", type=gaps[0].reason)
        error.set("message", printable(gaps[0].message))
        parts = (text for gap in gaps for text in (gap.message, gap.detail, gap.remedy) if text)
        error.text = printable("\n".join(parts))
    elif not any(run.complete for run in runs):
        etree.SubElement(case, "skipped", message="Not applicable: no CUDA code ran")
