"""The words for a finding's buffer, launch and values."""

import re
from collections.abc import Iterable

from sanitize_runner.formats.places import place
from sanitize_runner.model.circumstances import Buffer, BufferEvent, Launch, NamedValue
from sanitize_runner.model.findings import Finding
from sanitize_runner.model.names import simple_name
from sanitize_runner.model.wording import coordinates, counted, listed

_MAX_VALUES = 6
_MAX_WRITES = 3
_WRITERS = {"copied": "a copy", "set": "a memset"}


def rows(finding: Finding) -> list[tuple[str, str]]:
    """In brief; the page and the JSON hold every value."""
    buffer = finding.buffer
    is_unset = finding.kind == "uninitialized-read"
    return [
        ("Buffer", buffer_in_words(buffer) if buffer else ""),
        ("Host wrote", writes_in_words(buffer) if buffer and is_unset else ""),
        ("Launch", _launch_in_brief(finding)),
        ("Values", _values_in_brief(finding)),
    ]


def buffer_in_words(buffer: Buffer) -> str:
    parts = [f"`{buffer.name}`" if buffer.name else "", _extent(buffer)]
    if buffer.passed_as and buffer.passed_as != buffer.name:
        parts.append(f"passed as `{buffer.passed_as}`")
    if buffer.is_freed:
        parts.append("already freed")
    return ", ".join(filter(None, parts))


def _extent(buffer: Buffer) -> str:
    memory = f"{buffer.kind} memory" if buffer.kind not in (None, "plain") else ""
    if buffer.size is None:
        return memory
    extent, each = counted(buffer.size, "byte"), buffer.element_size
    if buffer.element_type and each and buffer.size % each == 0:
        shape = buffer.shape or f"[{buffer.size // each:,}]"
        extent = f"{buffer.element_type}{shape} ({extent})"
    return f"{extent} of {memory}" if memory else extent


def writes_in_words(buffer: Buffer) -> str:
    writes = [event for event in buffer.life if event.what in _WRITERS]
    if not writes:
        return "None of it, by copy or memset" if buffer.has_all_writes else ""
    parts = [write_in_words(each, buffer) + _at(each) for each in writes[:_MAX_WRITES]]
    if len(writes) > _MAX_WRITES or not buffer.has_all_writes:
        parts.append("more")
    return listed(parts)


def write_in_words(write: BufferEvent, buffer: Buffer) -> str:
    start, end = write.start or 0, write.end or 0
    if end - start == buffer.size:
        return f"all of it, by {_WRITERS[write.what]}"
    where = f" from offset {start:,}" if start else ""
    share = f"{end - start:,} of its {counted(buffer.size or 0, 'byte')}"
    return f"{share}{where}, by {_WRITERS[write.what]}"


def _at(event: BufferEvent) -> str:
    return f" at {place(event.location)}" if event.location else ""


def launch_in_words(launch: Launch, kernel: str | None) -> str:
    parts = []
    if launch.number_of_kernel:
        name = f"`{simple_name(kernel)}`" if kernel else "this kernel"
        overall = f" ({launch.number:,} of all)" if launch.number != launch.number_of_kernel else ""
        parts.append(
            f"Number {launch.number_of_kernel:,} of {name}{overall if launch.number else ''}"
        )
    if launch.grid and launch.block:
        parts.append(f"{_shape(launch.grid, 'block')} of {_shape(launch.block, 'thread')}")
    if launch.shared_bytes:
        parts.append(f"{counted(launch.shared_bytes, 'byte')} of dynamic shared memory")
    return ", ".join(parts)


def _shape(extents: tuple[int, int, int], noun: str) -> str:
    if extents[1:] == (1, 1):
        return counted(extents[0], noun)
    shown = extents[:2] if extents[2] == 1 else extents
    return " x ".join(f"{each:,}" for each in shown) + f" {noun}s"


def _launch_in_brief(finding: Finding) -> str:
    if not (launch := finding.launch):
        return ""
    parts = launch_in_words(launch, finding.kernel), _some(launch.arguments, finding)
    return ": ".join(filter(None, parts))


def _values_in_brief(finding: Finding) -> str:
    if not finding.values:
        return ""
    passed = finding.launch.arguments if finding.launch else []
    shown = _some((each for each in finding.values.values if each not in passed), finding)
    block, thread = coordinates(finding.values.block), coordinates(finding.values.thread)
    return f"{shown} in thread {thread} of block {block}" if shown else ""


def _some(values: Iterable[NamedValue], finding: Finding) -> str:
    """Numbers only, since an address tells a reader nothing. Those of the faulty line first."""
    words = set(re.findall(r"\w+", _faulty_line(finding)))
    numbers = [each for each in values if not isinstance(each.value, str) and "#" not in each.name]
    numbers.sort(key=lambda each: words.isdisjoint(re.findall(r"\w+", each.name)[-1:]))
    shown = [f"`{each.name} = {each.value}`" for each in numbers[:_MAX_VALUES]]
    return ", ".join([*shown, "…"] if numbers[_MAX_VALUES:] else shown)


def _faulty_line(finding: Finding) -> str:
    where = finding.location
    if not (where and where.source and where.line):
        return ""
    return "".join(where.source.lines[where.line - where.source.first_line :][:1])
