"""Whether the program would notice a wrong result, so that its good exit speaks for a patch."""

from sanitize_runner.fixes.edits import Edit, changes_by
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.names import simple_name
from sanitize_runner.model.vocabulary import FATAL_KINDS
from sanitize_runner.sources.forms import Function
from sanitize_runner.sources.program import program_of
from sanitize_runner.verify.attempts import Attempt, Bench

_MANY_WAYS = 4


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


def any_would_do(attempt: Attempt, attempts: list[Attempt]) -> bool:
    """A check that passes every way to treat an edge does not look at that edge.

    That a tool objects to some of the ways is no word on the others. Nor does a further edit help.
    """
    mended = [step.mends for step in attempt.steps]
    for count in range(1, len(mended) + 1):
        ways = (a for a in attempts if [step.mends for step in a.steps] == mended[:count])
        verdicts = [each for each in map(_has_noticed, ways) if each is not None]
        if len(verdicts) >= _MANY_WAYS and not any(verdicts):
            return True
    return False


def _has_noticed(probe: Attempt) -> bool | None:
    """None where the program did not get as far as its check."""
    first = next(iter(probe.report.checks), None) if probe.is_built else None
    if not first or any(f.kind in (*FATAL_KINDS, "api-error") for f in probe.report.findings):
        return None
    reasons = {gap.reason for gap in probe.report.gaps if gap.run == first.id}
    return bool(reasons) if reasons <= {"failing-exit"} else None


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
