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
_MAX_REMEMBERED = 8 << 20  # characters

# Every line here starts with the marker and a space; `streams.py` restores lost indentation.
_BLOCK_START = re.compile(rf"\n(?={MARKER}  ?[^ \n])")
_NEXT_LINE = rf"\n{MARKER} +"
_CHANGING = re.compile(rf"{THREAD}(?:{_NEXT_LINE}{ADDRESS}(?:{_NEXT_LINE}{NEAREST})?)?", re.ASCII)


class Shapes:
    """Messages already parsed, by their unchanging text. The streams of a log share one."""

    def __init__(self) -> None:
        self._messages: dict[tuple[str, str | None, str], Message] = {}
        self._characters = 0

    def events(self, blocks: list[str]) -> list[Event]:
        events: list[Event] = []
        messages, split = self._messages, _CHANGING.split
        for text in blocks:
            parts = split(text, 1)
            if len(parts) == 1:
                events += _parse(text)
                continue
            head, thread, block, address, state, base, extent, tail = parts
            message = messages.get((head, state, tail))
            if message is None:
                events += self._learn((head, state, tail), text, address)
                continue
            events.append(
                Record(
                    message,
                    text,
                    index3(thread),
                    index3(block),
                    int(address, 16) if address else None,
                    allocation(base, extent) if base else None,
                )
            )
        return events

    def _learn(
        self, shape: tuple[str, str | None, str], text: str, address: str | None
    ) -> list[Event]:
        events = _parse(text)
        match events:
            # Only where the lifted lines hold all that the record has beside its message.
            case [Record() as record] if _is_described_by(record, text, address):
                if self._characters > _MAX_REMEMBERED:
                    self._messages.clear()
                    self._characters = 0
                self._messages[shape] = record.message
                self._characters += len(text)
        return events


def _is_described_by(record: Record, text: str, address: str | None) -> bool:
    lifted = _CHANGING.search(text)
    return (
        lifted is not None
        and (record.thread, record.block) == (index3(lifted["thread"]), index3(lifted["block"]))
        and record.address == (int(address, 16) if address else None)
        and (record.allocation is None) == (lifted["base"] is None)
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
        return self._unfinished.endswith(f"\n{MARKER} \n")

    def flush(self) -> list[Event]:
        text, self._unfinished = self._unfinished.removesuffix("\n"), ""
        return self._shapes.events([text]) if text and not self._skipping else []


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
                draft, start = _orphan(), position
            if found.re is grammar.AT and draft.device_stack:
                events.append(remark("cut-log", "The lines of several processes are mixed"))
            draft.add(found.groupdict())
            continue
        boundary, following = grammar.boundary(line), Draft(line)
        is_in_a_record = draft and (draft.message.kind != "notice" or draft.message.launched)
        if is_in_a_record and not boundary and following.message.gap:
            continue  # an indented line that we do not know belongs to the record, as text
        if draft:
            events.append(draft.finish("\n".join(lines[start:position])))
        if boundary:
            events.append(boundary)
        draft, start = None if boundary else following, position
    if draft:
        events.append(draft.finish("\n".join(lines[start:])))
    return events


def _orphan() -> Draft:
    draft = Draft("A record has lost its first lines")
    draft.message.kind, draft.message.gap = "notice", "cut-log"
    return draft
