"""Whether the program would notice a wrong result, so that its good exit speaks for a patch."""

from sanitize_runner.fixes.edits import Edit, changes_by
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.names import simple_name
from sanitize_runner.model.vocabulary import FATAL_KINDS
from sanitize_runner.sources.forms import Function
from sanitize_runner.sources.program import program_of
from sanitize_runner.verify.attempts import Attempt, Bench


def notices_wrong_results(bench: Bench, attempt: Attempt) -> bool:
    """With the faulting kernel made to do nothing, it must still run, and exit with a failure."""
    findings = (bench.start.left.get(step.mends) for step in attempt.steps)
    kernel = next(filter(None, (_kernel_of(each, attempt) for each in findings if each)), None)
    body = kernel.body.span if kernel else None
    if not (body and body.text.startswith("{")):
        return False
    changes = changes_by([Edit.after(body._replace(end=body.start + 1), " return;")])
    emptied = {path: change.after for path, change in changes.items()}
    (probe,) = bench.run([(attempt.steps, {**attempt.files, **emptied})])
    first = next(iter(probe.report.checks), None) if probe.is_built else None
    reasons = {gap.reason for gap in probe.report.gaps if first and gap.run == first.id}
    has_faults = any(each.kind in (*FATAL_KINDS, "api-error") for each in probe.report.findings)
    return reasons == {"failing-exit"} and not has_faults


def _kernel_of(finding: Finding, attempt: Attempt) -> Function | None:
    tree, name = attempt.trial.tree, simple_name(finding.kernel or "")
    files = [each.file for each in (*finding.device_stack, *finding.host_stack) if each.own]
    files += [finding.location.file if finding.location else None, *map(str, attempt.files)]
    sources = map(tree.find, files)
    functions = program_of(tree, filter(None, sources)).functions
    kernels = [each for named in functions.values() for each in named if each.is_kernel]
    # A finding on the host names no kernel, but a program may have only one.
    fitting = [each for each in kernels if each.name == name or not name]
    return fitting[0] if len(fitting) == 1 else None
