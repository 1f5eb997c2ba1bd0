"""The verdict and the gate. Nothing else may call a report clean."""

from sanitize_runner.model.report import Report


def judge(report: Report) -> None:
    is_complete = bool(report.runs) and not report.gaps
    if report.findings:
        report.verdict = "findings"
    else:
        was_checked = is_complete and not report.not_applicable
        report.verdict = "clean" if was_checked else "inconclusive"
    if any(report.fails_gate(finding) for finding in report.findings):
        report.gate = "fail"
    else:
        report.gate = "pass" if is_complete else "incomplete"
