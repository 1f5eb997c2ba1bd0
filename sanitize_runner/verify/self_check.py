"""Whether the program would notice a wrong result, so that its good exit speaks for a patch."""

from sanitize_runner.fixes.edits import Edit, changes_by
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.names import simple_name
from sanitize_runner.model.vocabulary import FATAL_KINDS
from sanitize_runner.sources.forms import Function
from sanitize_runner.sources.program import program_of
from sanitize_runner.verify.attempts import Attempt, Bench


def notices_wrong_results(bench: Bench, attempt: Attempt) -> bool:
    """With a guessed-at kernel made to do nothing, it must still run, and exit with a failure."""
    kernels = {_kernel_of(step.finding, attempt) for step in attempt.steps if not step.follows}
    bodies = [each.body.span for each in kernels if each and each.body.span.text.startswith("{")]
    if len(bodies) < len(kernels):
        return False
    edits = (Edit.after(body._replace(end=body.start + 1), " return;") for body in bodies)
    emptied = ({path: each.after for path, each in changes_by([e]).items()} for e in edits)
    return all(
        map(_has_noticed, bench.run([(attempt.steps, {**attempt.files, **e}) for e in emptied]))
    )


def _has_noticed(probe: Attempt) -> bool:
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
