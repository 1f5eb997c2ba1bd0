"""A Capture -> results that are ready to be judged. Each pass is analysed once."""

from sanitize_runner.analysis import notes
from sanitize_runner.analysis.later_passes import with_confirmed_lines, with_hidden_faults
from sanitize_runner.analysis.other_tools import echoes_in
from sanitize_runner.analysis.unfinished import with_unfinished_kernel
from sanitize_runner.capture import Capture, Observation
from sanitize_runner.knowledge.pools import CAPTURE_ERRORS
from sanitize_runner.model.findings import Finding, SetAside
from sanitize_runner.model.report import Gap, Purpose, Results, errors_reported_by, new_id
from sanitize_runner.sources.tree import SourceTree


def analyse(capture: Capture, tree: SourceTree) -> Results:
    findings, set_aside = _findings(capture, tree)
    if any(each.reason == "allocator-conflict" for each in capture.gaps):
        reason = "Graph capture cannot allocate, and we had turned the memory pool off."
        ours = [finding for finding in findings if finding.error in CAPTURE_ERRORS]
        findings = [finding for finding in findings if finding.error not in CAPTURE_ERRORS]
        set_aside += (SetAside(by="noise", reason=reason, finding=each) for each in ours)
    report = new_id()
    return Results(
        id=report,
        not_applicable=capture.used_no_cuda,
        command=list(capture.command),
        reported_errors=errors_reported_by(capture.runs),
        findings=notes.with_where_they_show(findings, capture),
        set_aside=set_aside,
        gaps=[_explained(each, capture, tree) for each in capture.gaps],
        notes=[*notes.on_the_check(capture, has_findings=bool(findings)), *capture.notes],
        runs=[run.model_copy(update={"report": report}) for run in capture.runs],
        builds=list(capture.builds),
        environment=capture.environment,
        tools_left=notes.tools_left(capture),
        pools_left_on=list(capture.pools.left_on),
    )


def _findings(capture: Capture, tree: SourceTree) -> tuple[list[Finding], list[SetAside]]:
    from sanitize_runner.analysis.findings import findings_in  # slow to import

    def made_for(*purposes: Purpose) -> list[Observation]:
        return [each for each in capture.observations if each.runs[0].purpose in purposes]

    checks = made_for("log", "check")
    firsts = [each for each in checks if each.runs[0].tool == checks[0].runs[0].tool]
    by_first_tool = [findings_in(each, capture, tree) for each in firsts]
    by_others = [
        findings_in(each, capture, tree, echoes_in(each, firsts))
        for each in (*made_for("bounds"), *checks[len(firsts) :])
    ]
    findings = [finding for found in by_first_tool for finding in found.findings]
    for each in made_for("hidden-faults"):
        findings = with_hidden_faults(findings, findings_in(each, capture, tree).findings, each)
    for each in made_for("confirm-lines"):
        findings = with_confirmed_lines(findings, findings_in(each, capture, tree).findings, each)
    findings += (finding for found in by_others for finding in found.findings)
    return findings, [entry for found in by_first_tool + by_others for entry in found.noise]


def _explained(gap: Gap, capture: Capture, tree: SourceTree) -> Gap:
    if gap.reason != "context-ended" or all(r.purpose != "hidden-faults" for r in capture.runs):
        return with_unfinished_kernel(gap, capture.recordings.get(gap.run or ""), tree)
    message = "A fault ended the first pass; a further one looked only for more faults."
    return gap.model_copy(update={"message": message, "remedy": "Fix the findings and run again."})
