"""The findings of one test, as the text of its failure in pytest."""

from sanitize_runner.formats import phrases, terminal
from sanitize_runner.model.report import Report


def render(report: Report) -> str:
    """Empty where each finding has an excuse. pytest's summary shows the first line alone."""
    if not (findings := [each for each in report.findings if each.status != "known"]):
        return ""
    summary = "; ".join(map(phrases.title_and_place, findings))
    _, _, body = terminal.render(Report(findings=findings, gate="fail")).plain.partition("\n\n")
    return f"{phrases.printable(summary)}\n\n{body}"
