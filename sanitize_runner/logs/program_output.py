"""What a program's own output says about a fault: failed assertions and CUDA error texts."""

import re
from collections.abc import Iterable

from sanitize_runner.knowledge import cuda_errors
from sanitize_runner.logs.draft import index3
from sanitize_runner.logs.grammar import INDEX
from sanitize_runner.model.records import Assertion, Complaint, Event, Frame

_MAX_LINE = 20_000
_ASSERTION = re.compile(
    rf": block: \[(?P<block>{INDEX})\], thread: \[(?P<thread>{INDEX})\] Assertion `"
)
_PLACE = re.compile(r"(?P<file>(?:[A-Za-z]:)?[^\s:]{1,400}):(?P<line>\d{1,9}): ")
_MAY_COMPLAIN = re.compile(r"(?i)cuda|gpu|illegal|launch|device|misaligned|signal|segm|kernel")
_SYMPTOMS = {
    re.compile(r"cudaError_enum|cudaError at memory location"): (
        "The debugger saw an exception that CUDA throws and catches inside itself. It stands for "
        "a failed CUDA call, often one that follows a kernel's fault."
    ),
    re.compile(r"(?i)signal 11\b|segmentation fault|SIGSEGV"): (
        "The host side of the program touched memory that is not its own, often through a "
        "device pointer."
    ),
}


class OutputScanner:
    """Keeps only the first complaint: the later ones nearly always repeat it."""

    def __init__(self) -> None:
        self._has_complained = False

    def scan(self, lines: Iterable[str]) -> list[Event]:
        events: list[Event] = []
        for line in lines:
            if "Assertion `" in line and (assertion := _assertion(line[:_MAX_LINE])):
                events.append(assertion)
            if not self._has_complained and (meaning := _meaning(line[:500])):
                self._has_complained = True
                events.append(Complaint(line[:500].strip(), meaning))
        return events


def assertions_in(text: str) -> list[Event]:
    lines = text.split("\n") if "Assertion `" in text else []
    return [found for line in lines if (found := _assertion(line[:_MAX_LINE]))]


def _assertion(line: str) -> Assertion | None:
    failure = _ASSERTION.search(line)
    place = failure and _PLACE.search(line, 0, min(failure.start() + 2, 1000))
    if not failure or not place:
        return None
    function = line[place.end() : failure.start()].partition(" [with ")[0]
    return Assertion(
        Frame(function or None, place["file"], int(place["line"]) or None),
        index3(failure["block"]),
        index3(failure["thread"]),
        line[failure.end() :].rstrip().removesuffix("` failed."),
    )


def _meaning(line: str) -> str | None:
    if not _MAY_COMPLAIN.search(line):
        return None
    for symptom, meaning in _SYMPTOMS.items():
        if symptom.search(line):
            return meaning
    if "Assertion `" in line:
        line = "cudaErrorAssert"
    error = cuda_errors.mentioned_in(line)
    return f"That is {error.name} ({error.code}). {error.meaning}" if error else None
