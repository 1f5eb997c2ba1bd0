"""Whether a leak is the source's own doing, or may only follow from an early end."""

from collections.abc import Iterator

from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import Hypothesis, suppose
from sanitize_runner.model.names import base_name
from sanitize_runner.model.wording import listed
from sanitize_runner.replay.events import Allocate, Free
from sanitize_runner.sources import forms
from sanitize_runner.sources.forms import Span


def never_freed(case: Case) -> Iterator[Hypothesis]:
    message = case.message
    reason = "leaked-handle" if message.problem else "leak"
    reason = "forgotten-free" if is_forgotten(case) else reason
    # Where a helper allocates, it is the caller that tells which buffer is meant.
    paths = (case.stacks.own_callers(site.message) for site in case.fault.sites)
    callers = {(base_name(f.file), f.line) for path in paths for f in path[1:2] if f.file}
    places = [f"{file}:{line}" for file, line in sorted(callers, key=str)[:5]]
    early = next(iter(returns_before_the_free(case)), None)
    yield suppose(
        "device-heap-leak" if message.flaw == "on-the-device-heap" else reason,
        "certain",
        (_last_free(case) if reason == "forgotten-free" else early) or case.own_line,
        early=early.line if early else None,
        total=sum(site.bytes_in_all for site in case.fault.sites) or None,
        count=case.fault.count,
        callers=listed(places) if places else None,
        handle=message.problem,
    )


def _last_free(case: Case) -> Span | None:
    """Of those that the allocating function does make: the missing one belongs beside it."""
    line = case.own_line
    function = line and case.program.function_at(line.source, line.line)
    frees = (each.span for each in reversed(case.whole_host.all(Free)) if each.name != "free")
    return next((each for each in frees if function and function.span.covers_all(each)), None)


def returns_before_the_free(case: Case) -> list[Span]:
    """Not those of `main`: there an early return is a failure, and the leak follows from it."""
    call, function_at = case.host.call, case.program.function_at
    made = case.whole_host.twin_of(call) if isinstance(call, Allocate) else None
    frees = (f.span for f in case.whole_host.all(Free) if made and f.pointer.region is made.region)
    if not (made and (free := next(frees, None))):
        return []
    function = function_at(free.source, free.line)
    start = next((s for s in made.context.stack if function_at(s.source, s.line) is function), None)
    if not (function and start) or function.name == "main":
        return []
    nodes = list(forms.walk(function))
    lambdas = [each.span for each in nodes if isinstance(each, forms.Lambda)]
    returns = (
        each.span for each in nodes if isinstance(each, forms.Jump) and each.kind == "return"
    )
    left_out = [*lambdas, *_checks_of(start, nodes)]
    own = (each for each in returns if not any(span.covers_all(each) for span in left_out))
    return [each for each in own if start.end < each.start < free.start]


def _checks_of(call: Span, nodes: list[forms.Expression | forms.Statement]) -> list[Span]:
    """The first `if` that tests the allocation's result: where that failed, nothing can leak."""
    holders = (n for n in nodes if isinstance(n, forms.Variable | forms.Assign))
    names = {forms.name_set_by(n) for n in holders if n.value and call.covers_all(n.value.span)}
    for each in (n for n in nodes if isinstance(n, forms.If) and n.span.end > call.end):
        parts = [part.span for part in forms.walk(each.condition)]
        if any(part.covers_all(call) or part.text in names for part in parts):
            return [each.span]
    return []


def is_forgotten(case: Case) -> bool:
    """The program frees its other buffers, and none of its frees can be of this one."""
    if not (isinstance(call := case.host.call, Allocate) and call.name.startswith("cuda")):
        return False
    whole = case.whole_host
    made, freed = whole.twin_of(call), [f.pointer for f in whole.all(Free) if f.name != "free"]
    if not (made and freed and whole.saw_every_free):
        return False
    # One turn of a loop cannot show which of two swapped buffers a free is of, so names count too.
    names = {step.name for pointer in freed for step in pointer.trail[-1:]}
    is_told = all(each.region.space not in ("unknown", "null") for each in freed)
    return (
        is_told
        and made.region.name not in names
        and all(p.region is not made.region for p in freed)
    )
