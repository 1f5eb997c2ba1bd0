"""Makes the sentences of a diagnosis, last of all. Code stands between backticks."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from sanitize_runner.aggregate.sites import error_of
from sanitize_runner.diagnosis import addresses, culprit
from sanitize_runner.diagnosis.case import Case
from sanitize_runner.diagnosis.explanation import Code, Culprit, Detail, Hypothesis, reasons
from sanitize_runner.knowledge.topics import topic
from sanitize_runner.model.findings import Caret, Diagnosis, Rival
from sanitize_runner.model.location import Location
from sanitize_runner.model.wording import clipped, coordinates, counted, listed
from sanitize_runner.replay.matching import Logged, Match
from sanitize_runner.replay.terms import Term
from sanitize_runner.sources.forms import Span

_MAX_CODE = 80
_ACCESSES = ("invalid-access", "uninitialized-read")


def diagnosis(case: Case, hypotheses: tuple[Hypothesis, ...], buffer: Culprit | None) -> Diagnosis:
    is_an_access = case.message.kind in _ACCESSES
    access = culprit.faulting_access(case) if is_an_access else None
    shown = access or (case.match.access if is_an_access and case.match else None)
    common: dict[str, Detail] = {
        "buffer": _name_of(buffer),
        "access": shown.span if shown else "the access",
        "size": buffer.size if buffer else None,
        "holds": _capacity(buffer),
    }
    chosen, *rivals = (_worded(case, each, common) for each in hypotheses)
    evidence = (
        _filled(each, hypotheses[0], common) for each in reasons()[hypotheses[0].reason].evidence
    )
    return Diagnosis(
        **dict(chosen),
        evidence=[*_facts(case, buffer), *filter(None, evidence)],
        caret=_caret(case, access.span) if access else None,
        rivals=rivals,
    )


def _worded(case: Case, hypothesis: Hypothesis, common: Mapping[str, Detail]) -> Rival:
    reason, textbook = reasons()[hypothesis.reason], topic("causes", hypothesis.cause)
    fix = reason.fix_in_python if reason.fix_in_python and case.is_in_python else reason.fix
    return Rival(
        cause=hypothesis.cause,
        confidence=hypothesis.confidence,
        summary=_filled(reason.summary, hypothesis, common) or textbook.meaning,
        fix=_filled(fix, hypothesis, common) or textbook.advice,
        fix_at=_location(case, hypothesis.fix_at),
    )


def _name_of(buffer: Culprit | None) -> Detail:
    if buffer and buffer.space == "dynamic-shared":
        return "the dynamic shared memory"
    name = (buffer.host_name or buffer.name) if buffer else None
    return Code(name) if name else "the buffer"


def _filled(template: str, hypothesis: Hypothesis, common: Mapping[str, Detail]) -> str | None:
    """Of the alternatives between `|`, the first whose details are all known."""
    at = hypothesis.fix_at
    details = {**common, "fix_line": at.line if at else None, **hypothesis.details}
    words = {name: _spelled(detail) for name, detail in details.items() if detail is not None}
    for each in template.split(" | "):
        with suppress(KeyError):
            return _polished(each.format_map(words))
    return None


def _polished(sentence: str) -> str:
    sentence = re.sub(r"(?<![\d,])\b1 (allocation|byte|hazard)s\b", r"1 \1", sentence)
    return sentence[:1].upper() + sentence[1:]


def _spelled(detail: Detail) -> str:
    if isinstance(detail, Span | Term | Code):
        text = detail if isinstance(detail, Code) else detail.text
        return f"`{clipped(text.replace('`', ''), _MAX_CODE)}`"
    return f"{detail:,}" if isinstance(detail, int) else str(detail)


def _location(case: Case, span: Span | None) -> Location | None:
    if not span:
        return None
    function = case.program.function_at(span.source, span.line)
    return case.stacks.tree.location_in(span.source, span.line, function.name if function else None)


def _caret(case: Case, span: Span) -> Caret | None:
    """Only on the line that the finding shows, or in its statement."""
    if not case.device_lines or span.source is not case.device_lines[0].source:
        return None
    start, end = span.source.span(span.line)
    match = case.match
    note = _reached(match, case.message.size or 1) if match and match.access.span == span else None
    length = min(span.end, end) - span.start
    return Caret(line=span.line, column=span.start - start + 1, length=length, note=note)


def _capacity(buffer: Culprit | None) -> str | None:
    if not buffer or buffer.size is None:
        return None
    if buffer.element_size and buffer.element_size > 1 and not buffer.size % buffer.element_size:
        count = counted(buffer.size // buffer.element_size, "element")
        return f"{count} of {buffer.element_size} bytes"
    return counted(buffer.size, "byte")


def _reached(match: Match, width: int) -> str:
    """`element 68 of 64`. In bytes, where the elements do not divide the buffer."""
    declared = match.region.element
    unit = declared.size if match.region.size and declared.name != "void" else None
    unit = unit or match.access.pointer.target.size or width
    is_whole = unit > 1 and not (match.size or 0) % unit
    noun, unit = ("element", unit) if is_whole else ("byte", 1)
    is_stated = match.allocation or match.region.measured or match.region.space.endswith("shared")
    whole = f" of {match.size // unit:,}" if match.size is not None and is_stated else ""
    return f"{noun} {match.offset // unit:,}{whole}"


def _who(logged: Logged) -> str:
    return f"Thread {coordinates(logged.thread)} of block {coordinates(logged.block)}"


def _facts(case: Case, buffer: Culprit | None) -> Iterator[str]:
    if case.message.kind == "api-error":
        yield from _the_error(case)
    elif (
        case.message.kind in _ACCESSES and case.fault.evidence.reaches and case.message.device_stack
    ):
        yield from _the_access(case, buffer)
    elif case.fault.evidence.hits and case.message.kind != "race":
        block, thread, address, _ = case.fault.evidence.hits[0]
        if case.message.told_by and address is not None:
            yield f"It names a bad {case.message.access or 'access'} at or near {address:#x}."
        times = f"{case.fault.count:,} times, first " if case.fault.count > 1 else ""
        if block and thread:
            yield f"Reported {times}for thread {coordinates(thread)} of block {coordinates(block)}."


def _the_access(case: Case, buffer: Culprit | None) -> Iterator[str]:
    verb = {"read": "reads", "write": "writes"}.get(case.message.access or "", "accesses")
    match, near = case.match, addresses.neighbour(case)
    if match and (case.is_ambiguous or culprit.faulting_access(case) is match.access):
        reached = _reached(match, case.message.size or 1)
        yield f"{_who(match.logged)} {verb} {reached}, through {_spelled(match.access.span)}."
        for other in (each for each in case.matches if each.region is not match.region):
            yield f"{_spelled(other.access.span)} would give the same address."
        if others := [_spelled(each.span) for each in culprit.overruns_beside(case, match)]:
            yield f"For that thread, {listed(others)} would be out of bounds too."
        return
    reach = (
        near.reach if near else min(case.fault.evidence.reaches.values(), key=lambda r: r.lowest)
    )
    who = _who(Logged(reach.block, reach.thread, 0)) if reach.block and reach.thread else "It"
    if near and (not buffer or buffer.allocation == near.allocation):
        which = "a buffer" if buffer else "the nearest allocation, a buffer"
        whole = counted(near.allocation.size, "byte")
        yield f"{who} {verb} at byte {near.offset:,} of {which} of {whole}."
        width = case.message.size or 1
        if 0 < (beyond := near.offset + width - near.allocation.size) < width:
            yield f"It takes {width:,} bytes, the last {beyond:,} of them beyond the end."
    else:
        yield f"{who} {verb} address {reach.lowest:#x}."
    if case.suspects and not match and not (buffer and buffer.space in ("host", "null")):
        yield "A replay of the line could not arrive at that address."


def _the_error(case: Case) -> Iterator[str]:
    """The error itself, and whatever the driver added about the same call."""
    message, error = case.message, error_of(case.message)
    if message.code is not None:
        name = f"{error.name} ({message.code})" if error else f"error {message.code}"
        yield f"{f'`{message.api}`' if message.api else 'The call'} returned {name}."
    followers = [each.message for site in case.fault.sites for each in site.followers.values()]
    remarks = [m.problem for m in (message, *followers) if m.kind == "api-error" and not m.code]
    for remark in list(dict.fromkeys(remarks))[:2]:
        yield f"The driver says: {remark}."
