"""Reads what `guest/notebook.py` wrote: the tensors behind buffers, and what launches meant."""

import json
import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sanitize_runner.guest.notebook import SUFFIX
from sanitize_runner.model.recording import Buffer, Launch, Process
from sanitize_runner.model.records import Frame
from sanitize_runner.model.values import Lookup, Pointee, Tensor, Value


class _TensorNote(NamedTuple):
    #: The moments before and after the line.
    since: int
    until: int
    name: str
    address: int
    shape: list[int]
    dtype: str
    element_size: int
    file: str
    line: int
    function: str


class _LaunchNote(NamedTuple):
    since: int
    until: int
    arguments: list[tuple[str, int, str | None, int | None]]


class _LookupNote(NamedTuple):
    since: int
    until: int
    operation: str
    limit: int


class PythonNotes:
    """Of one process."""

    def __init__(self, folder: Path, pid: int) -> None:
        self._tensors: dict[int, list[_TensorNote]] = defaultdict(list)
        self._launches: list[_LaunchNote] = []
        self._lookups: list[_LookupNote] = []
        for path in folder.glob(f"{pid}.*{SUFFIX}"):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # the last may be cut
                    self._add(*json.loads(line))

    def _add(self, kind: str, *fields: object) -> None:
        if kind == "launch":
            self._launches.append(_LaunchNote._make(fields))
        elif kind == "lookup":
            self._lookups.append(_LookupNote._make(fields))
        else:
            note = _TensorNote._make(fields)
            self._tensors[note.address].append(note)

    def added_to(self, process: Process) -> Process:
        buffers = (replace(each, tensor=self._tensor(each)) for each in process.buffers)
        launches = (replace(each, lookup=self._lookup(each)) for each in process.launches)
        return replace(process, buffers=tuple(buffers), launches=tuple(launches))

    def _lookup(self, launch: Launch) -> Lookup | None:
        """The innermost, where a line that has one calls another."""
        around = (each for each in self._lookups if each.since < launch.moment <= each.until)
        note = min(around, key=lambda each: each.until - each.since, default=None)
        return Lookup(note.operation, note.limit) if note else None

    def _tensor(self, buffer: Buffer) -> Tensor | None:
        """The first that fills it. A slice, or a tensor in a pool, says nothing of its end."""
        for note in sorted(self._tensors[buffer.address], key=lambda note: note.until):
            is_live = buffer.allocated <= note.until < (buffer.freed or math.inf)
            if is_live and math.prod(note.shape) * note.element_size == buffer.size:
                is_its_maker = note.since < buffer.allocated
                maker = (Frame(note.function, note.file, note.line),) * is_its_maker
                return Tensor(note.name, tuple(note.shape), note.dtype, note.element_size, maker)
        return None

    def arguments_of(self, launch: Launch) -> tuple[Value, ...] | None:
        """None too where two threads were launching at once."""
        around = [each for each in self._launches if each.since < launch.moment <= each.until]
        return tuple(_value(*each) for each in around[0].arguments) if len(around) == 1 else None


def _value(name: str, number: int, dtype: str | None, element_size: int | None) -> Value:
    if dtype:
        return Value(name, f"{dtype} *", hex(number), number, 8, Pointee(dtype, element_size))
    return Value(name, "int", str(number), number)
