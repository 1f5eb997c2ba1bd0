"""Explanations of a free that failed."""

import re
from collections.abc import Iterator

from sanitize_runner.diagnosis import culprit, pointer
from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import Code, Culprit, Hypothesis, suppose
from sanitize_runner.model.measured import MeasuredCall
from sanitize_runner.model.records import Stack
from sanitize_runner.model.vocabulary import Confidence
from sanitize_runner.replay.events import Free
from sanitize_runner.replay.terms import Valuation

_LETS_GO = re.compile(r"nullptr|NULL|exchange|swap|cudaMalloc")


def is_a_failed_free(case: Case) -> bool:
    return case.is_error("InvalidValue InvalidDevicePointer", r"cudaFree|cuMemFree")


def freed(case: Case) -> Culprit | None:
    call, measured = case.host.call, case.measured.call or MeasuredCall()
    traced = call.pointer if isinstance(call, Free) else None
    return culprit.of_a_pointer(case, traced, measured.destination)


def bad_free(case: Case) -> Iterator[Hypothesis]:
    if not is_a_failed_free(case):
        return
    buffer, at, call = freed(case), case.call_at, case.host.call
    measured = buffer.measured if buffer else None
    address = case.measured.call.destination if case.measured.call else None
    offset = Valuation()(call.pointer.offset) if isinstance(call, Free) else None
    offset = address - measured.address if address and measured else offset
    first = buffer.freed_at if buffer else None
    is_freed = measured.freed_by is not None if measured else first is not None
    confidence: Confidence = "certain" if measured else "likely"
    owner = _destructor_in(case.callers)
    earlier_owner = _destructor_in(case.stacks.own(measured.freed_by or ())) if measured else owner
    if offset:
        yield suppose("moved-pointer", confidence, at, offset=offset)
    elif owner and earlier_owner and (is_freed or not measured):
        yield _two_owners(case, owner, "certain" if measured else "possible")
    elif owner and is_freed:
        yield suppose("freed-before-its-owner", confidence, first, owner=Code(owner))
    elif is_freed:
        yield suppose("freed-twice", confidence, at, line=first.line if first else None)
    elif buffer and buffer.space != ("pinned" if "Host" in (case.message.api or "") else "device"):
        yield suppose("wrong-free", "likely", at, space=buffer.space, api=Code(case.message.api))
    else:
        yield suppose("bad-free", "possible", at)


def _destructor_in(stack: Stack) -> str | None:
    return next(filter(None, map(pointer.destructor_of, stack)), None)


def _two_owners(case: Case, name: str, confidence: Confidence) -> Hypothesis:
    """The edit belongs where the object is copied, or in the method that copies it."""
    struct, owner = case.program.structs.get(name), Code(name)
    copying = [
        each.span
        for each in (*case.program.methods(name, name), *case.program.methods(name, "operator="))
        if len(each.parameters) == 1 and getattr(each.parameters[0].type, "name", None) == name
    ]
    copying.sort(key=lambda span: not _LETS_GO.search(span.text))
    if copying:
        return suppose("owner-keeps-pointer", confidence, copying[-1], owner=owner)
    head = struct.span._replace(end=struct.span.start + 1) if struct else None
    by_value = pointer.taken_by_value(case, name)
    return suppose("owner-is-copied", confidence, by_value or head, owner=owner, parameter=by_value)
