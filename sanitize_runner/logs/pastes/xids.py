"""The driver's Xid lines in the kernel log."""

import re
from collections.abc import Iterator

from sanitize_runner.knowledge.xids import xid
from sanitize_runner.logs.flaws import flaw_in
from sanitize_runner.logs.pastes.programs import named
from sanitize_runner.model.records import Event, Message, Record, Testimony

_LINE = re.compile(r"Xid \([\w:.]{1,30}\): (?P<number>\d{1,4})\b")
_PROCESS = re.compile(r"\bname=([^,<]{1,30}),")
_EXCEPTION = re.compile(r"Warp Exception on \([^)]{1,60}\): ([\w -]{1,80})")
_ADDRESS = re.compile(r"faulted @ (0x[0-9a-f]{1,8})_([0-9a-f]{8})")
_ACCESS = re.compile(r"ACCESS_TYPE_(?:VIRT_)?(READ|WRITE|ATOMIC)")


def read(lines: list[str]) -> Iterator[Event]:
    for line in lines:
        if not (found := _LINE.search(line)):
            continue
        number = int(found["number"])
        known, exception = xid(number), _EXCEPTION.search(line)
        what = exception[1].strip() if exception else known.title
        message = Message(
            "hardware-exception", what, problem=f"Xid {number}: {what}", code=number, told_by="xid"
        )
        message.flaw = flaw_in(message.kind, what)
        record = Record(message, line)
        if address := _ADDRESS.search(line):
            record.address = int(address[1] + address[2], 16)
        if access := _ACCESS.search(line):
            message.access = access[1].lower()
        yield Testimony(record, is_echo=known.is_echo and not exception)
        if process := _PROCESS.search(line):
            yield from named(process[1])
