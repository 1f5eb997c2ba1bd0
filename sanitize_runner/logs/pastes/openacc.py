"""The fatal errors of NVIDIA's runtime for OpenACC and OpenMP, with the place under each."""

import re
from collections.abc import Iterator

from sanitize_runner.model.records import Event, Frame, Message, Record, Testimony

_FAILED_CALL = re.compile(
    r"call to (?P<api>cu\w{1,60}) returned error (?P<code>\d{1,9})(?: ?\((?P<error>\w{1,60})\))?"
    r": (?P<problem>.{0,200})"
)
_NOT_PRESENT = re.compile(
    r"FATAL ERROR: (?P<problem>[\w ]{1,80}(?:was not found|partially present) on)"
    r"[\w ]{1,20}: name=(?P<name>\S{1,100})"
)
_PLACES = (
    re.compile(
        r"File: (?P<file>.{1,1000})\n.{0,300}?Function: (?P<function>[^\s:]{1,300}).{0,12}\n"
        r".{0,300}?Line: (?P<line>\d{1,9})"
    ),
    re.compile(r"file:(?P<file>.{1,1000}) (?P<function>\S{1,300}) line:(?P<line>\d{1,9})"),
)


def read(lines: list[str]) -> Iterator[Event]:
    for position, line in enumerate(lines):
        if message := _message(line):
            text = "\n".join(lines[position : position + 4])
            if place := next(filter(None, (each.search(text) for each in _PLACES)), None):
                frame = Frame(place["function"], place["file"], int(place["line"]) or None)
                message.host_stack = (frame,)
            is_echo = not place  # clean-up calls repeat the error of the region
            yield Testimony(Record(message, text[: place.end()] if place else line), is_echo)


def _message(line: str) -> Message | None:
    message = Message("api-error", line, told_by="openacc")
    if found := _FAILED_CALL.search(line):
        message.api, message.error, message.problem = found.group("api", "error", "problem")
        message.code = int(found["code"])
    elif found := _NOT_PRESENT.search(line):
        state = "is only partly" if "partially" in found["problem"] else "is not"
        message.problem, message.flaw = f"{found['name']} {state} on the device", "not-present"
    return message if found else None
