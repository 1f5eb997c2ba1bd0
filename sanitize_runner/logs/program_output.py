"""What a program's own output says about a fault: the forms of `pastes`, and CUDA error texts."""

import re

from sanitize_runner.knowledge import cuda_errors
from sanitize_runner.knowledge.cuda_errors import CudaError
from sanitize_runner.logs.pastes import PasteReader, asserts
from sanitize_runner.logs.pastes.programs import PYTHON
from sanitize_runner.model.records import Assertion, Complaint, Event

_MAX_EVENTS = 2000
_QUOTE = 500
_PYTHONS_ERROR = re.compile(
    r"\bRuntimeError: |\b(?:torch|cupy\w*|numba|pycuda|jaxlib)\.[\w.]*Error\b"
)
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
    """Of complaints it gives the first, and the first that tells of a fault; the rest repeat."""

    def __init__(self) -> None:
        self._pastes = PasteReader()
        self._has_a_complaint = False
        self._has_a_fault = False

    def scan(self, lines: list[str]) -> list[Event]:
        events = self._pastes.feed(lines)
        # One look at all the lines is far quicker than one at each.
        for line in lines if self._news_in("\n".join(lines)) else ():
            if complaint := self._news_in(line, _QUOTE):
                self._has_a_complaint, self._has_a_fault = True, complaint.tells_of_a_fault
                events.append(complaint)
                events += [PYTHON] if _PYTHONS_ERROR.search(complaint.line) else []
        self._has_a_fault |= any(isinstance(event, Assertion) for event in events)
        return events

    def _news_in(self, text: str, length: int | None = None) -> Complaint | None:
        if not text or self._has_a_fault:
            return None
        return _fault(text) or (
            None if self._has_a_complaint else _complaint(text[:length].strip())
        )

    def finish(self) -> list[Event]:
        return self._pastes.finish()


class LiveOutput:
    """Keeps what all of a running program's output says of GPU faults, in bounded space."""

    def __init__(self) -> None:
        self._scanner = OutputScanner()
        self.events: list[Event] = []

    def feed(self, lines: bytes) -> None:
        text = lines.decode(errors="replace")
        if len(self.events) < _MAX_EVENTS and (asserts.CUE in text or cuda_errors.sticky_in(text)):
            self.events += self._scanner.scan(text.splitlines()) + self._scanner.finish()


def _complaint(line: str) -> Complaint | None:
    if not _MAY_COMPLAIN.search(line):
        return None
    for symptom, meaning in _SYMPTOMS.items():
        if symptom.search(line):
            return Complaint(line, meaning)
    error = cuda_errors.mentioned_in(line)
    return Complaint(line, _meaning(error)) if error else None


def _fault(line: str) -> Complaint | None:
    error = cuda_errors.sticky_in(line)
    return Complaint(line[:_QUOTE].strip(), _meaning(error), True) if error else None


def _meaning(error: CudaError) -> str:
    return f"That is {error.name} ({error.code}). {error.meaning}"
