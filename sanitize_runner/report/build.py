"""Results -> the report, which is built here and nowhere else."""

from datetime import date

from sanitize_runner.model.options import GateOptions
from sanitize_runner.model.report import Report, Results, fails
from sanitize_runner.report.baseline import Comparison, compare
from sanitize_runner.report.known import with_true_status
from sanitize_runner.report.merge import merged, merged_set_aside
from sanitize_runner.report.redact import redacted
from sanitize_runner.report.roots import folded
from sanitize_runner.report.suppress import suppress
from sanitize_runner.report.verdict import gaps_of, gate_of, verdict_of


def build_report(
    results: Results, options: GateOptions, baseline: Results | None, today: date
) -> Report:
    # A saved report is judged by today's suppressions, not by its own day's.
    counts_again = {"noise": options.keep_noise, "suppression": bool(options.suppressions)}
    returning = [entry.finding for entry in results.set_aside if counts_again.get(entry.by)]
    staying = [entry for entry in results.set_aside if not counts_again.get(entry.by)]
    findings, set_aside, stale = suppress(
        merged([*results.unfolded, *returning]),
        merged_set_aside(staying),
        options.suppressions,
        today,
    )
    if baseline:
        comparison = compare(findings, set_aside, results, baseline)
    else:
        present = {each.id for each in [*findings, *(entry.finding for entry in set_aside)]}
        gone = [each for each in results.gone if each.id not in present]
        comparison = Comparison(list(map(with_true_status, findings)), gone, [])
    fail_on = options.fail_on or results.fail_on
    gaps = gaps_of(results, has_failed=any(fails(each, fail_on) for each in comparison.findings))
    is_complete = bool(results.runs) and not gaps
    judged = {
        "verdict": verdict_of(findings, was_checked=is_complete and not results.not_applicable),
        "gate": gate_of(comparison.findings, fail_on, is_complete=is_complete),
        "fail_on": fail_on,
        "gaps": gaps,
        "findings": folded(comparison.findings, gaps, results.runs),
        "set_aside": set_aside,
        "gone": comparison.gone,
        "notes": list(dict.fromkeys([*results.notes, *comparison.notes])),
        "stale_suppressions": stale if options.suppressions else results.stale_suppressions,
    }
    report = Report.model_validate(dict(results) | judged)
    return redacted(report) if options.redact or results.redacted else report
