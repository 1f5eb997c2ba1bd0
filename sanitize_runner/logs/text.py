"""One stream of marked lines -> records.

A flood repeats one message with new threads and addresses. So the text is split into blocks, the
changing lines are lifted out of each, and what remains is parsed once and remembered.
"""

import re

from sanitize_runner.logs import grammar
from sanitize_runner.logs.draft import Draft, allocation, index3
from sanitize_runner.logs.grammar import ADDRESS, MARKER, NEAREST, THREAD
from sanitize_runner.model.records import Event, Message, Record, remark

MAX_RECORD = 4 << 20
BLANK_LINE = f"\n{MARKER} "
_ACCESS_KINDS = {"invalid-access", "uninitialized-read"}
_MAX_REMEMBERED = 8 << 20  # characters

# Every line here starts with the marker and a space; `streams.py` restores lost indentation.
_BLOCK_START = re.compile(rf"\n(?={MARKER}  ?[^ \n])")
_NEXT_LINE = rf"\n{MARKER} +"
TARGET = rf"{_NEXT_LINE}{ADDRESS}(?:{_NEXT_LINE}{NEAREST}|)"
_CHANGING = re.compile(rf"{THREAD}(?:{TARGET}|)", re.ASCII)


#: A record's text before the changing lines, what they say of the address, and the text after.
_Shape = tuple[str, str | None, str]


class Shapes:
    """Messages already parsed, by their unchanging text. The streams of a log share one."""

    def __init__(self) -> None:
        self._messages: dict[_Shape, Message] = {}
        #: Those of them that may be packed.
        self.accesses: dict[_Shape, Message] = {}
        self._characters = 0

    def events(self, blocks: list[str]) -> list[Event]:
        events: list[Event] = []
        for text in blocks:
            if not (lifted := _CHANGING.search(text)):
                events += _parse(text)
                continue
            tail = text[lifted.end() :].removesuffix(BLANK_LINE)
            shape = text[: lifted.start()], lifted["state"], tail
            if message := self._messages.get(shape):
                events.append(_record(message, text, lifted))
            else:
                events += self._learn(shape, text, lifted)
        return events

    def _learn(self, shape: _Shape, text: str, lifted: re.Match[str]) -> list[Event]:
        events = _parse(text)
        match events:
            # Only where the lifted lines hold all that the record has beside its message.
            case [Record() as record] if record == _record(record.message, text, lifted):
                if self._characters > _MAX_REMEMBERED:
                    self._messages.clear()
                    self.accesses.clear()
                    self._characters = 0
                self._messages[shape] = message = record.message
                if message.kind in _ACCESS_KINDS and not message.is_headless:
                    self.accesses[shape] = message
                self._characters += len(text)
        return events


def _record(message: Message, text: str, lifted: re.Match[str]) -> Record:
    thread, block, address, _, base, extent = lifted.groups()
    return Record(
        message,
        text,
        index3(thread),
        index3(block),
        int(address, 16) if address else None,
        allocation(base, extent),
    )


class TextStream:
    """Holds back the last block of each chunk, since more of it may follow."""

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._unfinished = ""
        self._skipping = False

    def feed(self, lines: str) -> list[Event]:
        blocks = _BLOCK_START.split(self._unfinished + lines)
        self._unfinished = blocks.pop()
        if self._skipping and blocks:
            self._skipping = False
            del blocks[0]
        events = self._shapes.events(blocks)
        if len(self._unfinished) > MAX_RECORD:
            if not self._skipping:
                events += _parse(self._unfinished[:MAX_RECORD].rpartition("\n")[0])
                events.append(
                    remark("over-limit", f"A record of over {MAX_RECORD >> 20} MB was cut")
                )
            self._unfinished, self._skipping = "\n", True
        return events

    def is_between_records(self) -> bool:
        return self._unfinished.endswith(BLANK_LINE + "\n")

    def flush(self) -> list[Event]:
        text = "" if self._skipping else self._unfinished.removesuffix("\n")
        self._unfinished, self._skipping = "", False
        return self._shapes.events([text]) if text else []


def _parse(text: str) -> list[Event]:
    """The events of a block: as a rule one, but odd indentation can hide a headline in it."""
    events: list[Event] = []
    draft: Draft | None = None
    lines = text.split("\n")
    start = 0
    for position, marked in enumerate(lines):
        line = marked[len(MARKER) :].strip()
        if not line:
            continue
        if found := grammar.detail(line):
            if not draft:
                draft, start = Draft(None), position
            if found.re is grammar.AT and draft.device_stack:
                events.append(remark("cut-log", "The lines of several processes are mixed"))
            draft.add(found.groupdict())
            continue
        boundary = grammar.boundary(line)
        following = None if boundary else Draft(line)
        is_in_a_record = draft and (draft.message.kind != "notice" or draft.message.launched)
        if is_in_a_record and following and following.message.gap:
            continue  # an indented line that we do not know belongs to the record, as text
        if draft:
            events.append(draft.finish("\n".join(lines[start:position])))
        if boundary:
            events.append(boundary)
        draft, start = following, position
    if draft:
        events.append(draft.finish("\n".join(lines[start:])))
    return events
