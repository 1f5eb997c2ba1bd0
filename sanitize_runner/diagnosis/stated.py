"""Faults whose cause the sanitizer as good as states."""

from collections.abc import Iterator

from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import Code, Hypothesis, suppose
from sanitize_runner.knowledge.libraries import is_python
from sanitize_runner.knowledge.topics import topics
from sanitize_runner.knowledge.torch_operations import limit_in, operation_named
from sanitize_runner.knowledge.xids import xid
from sanitize_runner.model.names import base_name
from sanitize_runner.model.records import Flaw
from sanitize_runner.model.vocabulary import Confidence
from sanitize_runner.replay.events import Free

_EXCEPTIONS: dict[Flaw | None, tuple[str, Confidence]] = {
    "stack-overflow": ("stack-overflow", "certain"),
    "trap": ("trap", "likely"),
    "misaligned": ("misaligned-exception", "certain"),
    "out-of-bounds": ("out-of-range-exception", "possible"),
    "illegal-address": ("illegal-address", "possible"),
    "illegal-instruction": ("illegal-instruction", "possible"),
}
_BARRIERS: dict[Flaw | None, str] = {
    "wrong-mask": "wrong-mask",
    "divergent-block": "divergent-barrier",
    "missing-wait": "missing-wait",
    "missing-init": "missing-init",
    "second-init": "second-init",
    "too-many-arrivals": "too-many-arrivals",
    "warpgroup": "warpgroup",
    "deadlock": "deadlock",
}


def heap_misuse(case: Case) -> Iterator[Hypothesis]:
    flaw, problem = case.message.flaw, case.message.problem
    if flaw not in ("double-free", "invalid-free"):
        reason = "corrupt-heap" if flaw == "heap-corruption" else "heap-trouble"
        yield suppose(reason, "possible", problem=problem)
    elif not case.stacks.own(case.message.device_stack):
        yield suppose(f"unplaced-heap-{flaw}", "possible", problem=problem.lower())
    else:
        frees = [
            each for each in (case.kernel.events if case.kernel else ()) if isinstance(each, Free)
        ]
        here = next((each for each in frees if each.context.follows(case.device_lines[:1])), None)
        earlier = frees[: frees.index(here)] if here else []
        lines = [
            each.span.line
            for each in earlier
            if here and each.pointer.region is here.pointer.region
        ]
        yield suppose(
            f"heap-{flaw}", "certain", here.span if here else None, line=next(iter(lines), None)
        )


def stream_order(case: Case) -> Iterator[Hypothesis]:
    is_late = case.message.flaw == "used-after-free"
    reason = "unordered-free" if is_late else "unordered-allocation"
    yield suppose(reason, "certain", whole=case.message.size)


def _measured_limit(case: Case) -> int | None:
    """Only where the lookup that Python was in is the one that failed."""
    lookup = case.measured.launch and case.measured.launch.lookup
    is_it = lookup and operation_named(lookup.operation) == case.torch_operation
    return lookup.limit if lookup and is_it else None


def assertion(case: Case) -> Iterator[Hypothesis]:
    told = case.fault.assertion
    if operation := case.torch_operation:
        written = told.frame if told and told.frame.function and not is_python(told.frame) else None
        yield suppose(
            "torch-assertion",
            "certain" if told else "likely",
            wrong=operation.wrong,
            advice=operation.advice,
            limit=(limit_in(told) if told else None) or _measured_limit(case),
            condition=Code(told.condition) if told else None,
            place=f"{base_name(written.file or '')}:{written.line}" if written else None,
        )
    elif told:
        yield suppose("assertion", "certain", condition=Code(told.condition))
    else:
        yield suppose("untold-assertion", "certain")


def hardware_exception(case: Case) -> Iterator[Hypothesis]:
    message, reaches = case.message, case.fault.evidence.reaches.values()
    if message.flaw == "illegal-address" and any(each.lowest == 0 for each in reaches):
        yield suppose("null-pointer", "likely")
    elif message.flaw in _EXCEPTIONS:
        yield suppose(*_EXCEPTIONS[message.flaw])
    elif message.told_by == "xid":
        known = xid(message.code or 0)
        yield suppose("xid", "possible", meaning=known.meaning, advice=known.advice)
    elif any("__trap" in case.span_of(line).text for line in case.device_lines[:1]):
        yield suppose("trap", "likely")


def not_present(case: Case) -> Iterator[Hypothesis]:
    if case.message.flaw == "not-present":
        yield suppose("not-present", "certain")


def barrier(case: Case) -> Iterator[Hypothesis]:
    message = case.message
    reason = _BARRIERS.get(message.flaw, "barrier-misuse")
    # Only an mbarrier has an address, and its arguments are counts and not a mask.
    if message.space and reason in ("barrier-misuse", "wrong-mask"):
        reason = "mbarrier-misuse"
    yield suppose(reason, "certain", case.own_line, problem=message.problem or None)


def host_crash(case: Case) -> Iterator[Hypothesis]:
    if case.fault.where:
        yield suppose("host-crash", "certain", problem=case.message.problem or None)
    else:
        yield suppose("unplaced-host-crash", "likely")


def unknown(case: Case) -> Hypothesis:
    topic = topics("kinds")[case.message.kind]
    return suppose(
        "unknown",
        "possible",
        meaning=topic.meaning,
        problem=case.message.problem or None,
        causes=topic.causes,
        advice=topic.advice,
    )
