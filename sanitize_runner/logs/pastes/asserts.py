"""The line that the driver prints for each thread whose `assert` fails."""

import re
from collections.abc import Iterator
from functools import lru_cache

from sanitize_runner.logs.draft import index3
from sanitize_runner.logs.grammar import INDEX
from sanitize_runner.model.records import Assertion, Event, Frame, Message, Record, Testimony

CUE = "] Assertion "
# Rendered Markdown has lost the backticks.
_FAILURE = re.compile(
    rf": block: \[(?P<block>{INDEX})\], thread: \[(?P<thread>{INDEX}){re.escape(CUE)}[`']?"
)
_ENDING = re.compile(r"[`']? failed\.")
# A file does not end in a digit, as the minutes of a time do.
_PLACE = re.compile(r"(?P<file>(?:[A-Za-z]:|<frozen )?[^\s:]{1,400})(?<!\d):(?P<line>\d{1,9}): ")


def read(lines: list[str]) -> Iterator[Event]:
    for line in lines:
        if not (failure := _FAILURE.search(line)):
            continue
        condition = _ENDING.split(line[failure.end() :], maxsplit=1)[0]
        if message := _message(line[: failure.start() + 2], condition):
            block, thread = index3(failure["block"]), index3(failure["thread"])
            yield Assertion(message.device_stack[0], block, thread, condition)
            yield Testimony(Record(message, line, thread, block))


@lru_cache(maxsize=64)
def _message(head: str, condition: str) -> Message | None:
    if not (place := _PLACE.search(head, 0, 1000)):
        return None
    function = head[place.end() : -2].partition(" [with ")[0]
    name = None if function in ("", "unknown") else function  # Triton's word for no name
    frame = Frame(name, place["file"], int(place["line"]) or None)
    return Message(
        "device-assert", "Assertion", problem=condition, device_stack=(frame,), told_by="assert"
    )
