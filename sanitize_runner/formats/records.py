"""Records as JSON lines, for `parse --records`. A fact that the log does not state is left out."""

import json
from functools import lru_cache

from sanitize_runner.model.records import Batch, Frame, Message, Record


def render(batch: Batch) -> str:
    records = (event for event in batch.events if isinstance(event, Record))
    return "".join(json.dumps(_record(record, batch.rank)) + "\n" for record in records)


def _stated(**facts: object) -> dict[str, object]:
    return {name: value for name, value in facts.items() if value not in (None, "", [])}


def _hex(number: int | None) -> str | None:
    return None if number is None else hex(number)


def _record(record: Record, rank: int | None) -> dict[str, object]:
    nearest = record.allocation
    return _message(record.message) | _stated(
        thread=record.thread,
        block=record.block,
        address=_hex(record.address),
        nearest_allocation=nearest and {"address": hex(nearest.base), "size": nearest.size},
        rank=rank,
        text=record.text.rstrip("= \n"),
    )


@lru_cache(maxsize=256)
def _message(message: Message) -> dict[str, object]:
    top = message.device_stack[0] if message.device_stack else Frame()
    return _stated(
        kind=message.kind,
        severity=message.severity,
        problem=message.problem,
        space=message.space,
        access=message.access,
        size=message.size,
        function=top.function,
        file=top.file,
        line=top.line,
        api=message.api,
        error=message.error,
        code=message.code,
        race=[
            _stated(access=s.access, thread=s.thread, hazards=s.hazards) | _frame(s.frame)
            for s in message.race
        ],
        device_stack=[_frame(frame) for frame in message.device_stack],
        host_stack=[_frame(frame) for frame in message.host_stack],
        other_host_stack=[_frame(frame) for frame in message.other_stack],
    )


def _frame(frame: Frame) -> dict[str, object]:
    function, file, line, module, pc, _ = frame
    return _stated(function=function, file=file, line=line, module=module, pc=_hex(pc))
