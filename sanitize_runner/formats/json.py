"""The report itself."""

from sanitize_runner.model.report import Report


def render(report: Report) -> str:
    return report.model_dump_json() + "\n"
