"""The line that the driver prints for each thread whose `assert` fails."""

import re
from collections.abc import Iterator

from sanitize_runner.logs.draft import index3
from sanitize_runner.logs.grammar import INDEX
from sanitize_runner.model.records import Assertion, Event, Frame, Message, Record, Testimony
from sanitize_runner.model.vocabulary import Index3

CUE = "] Assertion "
# Rendered Markdown has lost the backticks.
_FAILURE = re.compile(
    rf": block: \[(?P<block>{INDEX})\], thread: \[(?P<thread>{INDEX}){re.escape(CUE)}[`']?"
)
_ENDING = re.compile(r"[`']? failed\.")
# A time, a rank or a progress bar may be glued to its front. Only a full path may hold a space.
_FULL_PATH = r"(?:\b[A-Za-z]:[\\/]|(?<![\w.])/)(?:(?! /)[^:\[\]|]){1,400}?"
_FILE = rf"<[\w .]{{1,60}}>|(?:{_FULL_PATH}|[^\s:\[\]|]{{1,400}})\.[A-Za-z]\w{{0,3}}"
_PLACE = re.compile(rf"(?P<file>{_FILE}):(?P<line>\d{{1,9}}): ")


def read(lines: list[str]) -> Iterator[Event]:
    """A flood's lines differ only in their threads, so each assertion's come as one record."""
    alike: dict[tuple[str, str], tuple[str, list[tuple[Index3, Index3]]]] = {}
    for failure in filter(None, map(_FAILURE.search, lines)):
        line = failure.string
        _, threads = alike.setdefault(
            (line[: failure.start() + 2], line[failure.end() :]), (line, [])
        )
        threads.append((index3(failure["block"]), index3(failure["thread"])))
    for (head, tail), (line, [(block, thread), *others]) in alike.items():
        condition = _ENDING.split(tail, maxsplit=1)[0]
        if message := _message(head, condition):
            repeats = [(*each, None, None) for each in others]
            yield Assertion(message.device_stack[0], block, thread, condition)
            yield Testimony(Record(message, line, thread, block), repeats=repeats)


def _message(head: str, condition: str) -> Message | None:
    if not (place := _PLACE.search(head, 0, 1000)):
        return None
    function = head[place.end() : -2].partition(" [with ")[0]
    name = None if function in ("", "unknown") else function  # Triton's word for no name
    frame = Frame(name, place["file"], int(place["line"]) or None)
    return Message(
        "device-assert", "Assertion", problem=condition, device_stack=(frame,), told_by="assert"
    )
