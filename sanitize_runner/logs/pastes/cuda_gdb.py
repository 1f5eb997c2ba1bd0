"""What cuda-gdb prints when a kernel raises an exception, live or from a core dump.

CUDA Exception: NAME
The exception was triggered at PC 0xPC  FUNCTION  (FILE:LINE)
Thread 1 "PROGRAM" received signal CUDA_EXCEPTION_14, NAME.
[Switching focus to CUDA kernel 0, grid 1, block (X,Y,Z), thread (X,Y,Z), ...]
0xPC in FUNCTION<<<GRID,BLOCK>>> (ARGUMENTS) at FILE:LINE
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from sanitize_runner.logs.draft import MAX_FRAMES, index3
from sanitize_runner.logs.flaws import flaw_in
from sanitize_runner.logs.grammar import HEX, INDEX
from sanitize_runner.logs.pastes.programs import named
from sanitize_runner.model.names import base_name
from sanitize_runner.model.records import Event, Frame, Invocation, Message, Record, Testimony
from sanitize_runner.model.vocabulary import Kind

# Programs print "CUDA Exception:" too, before any error's text.
_OF_THE_GPU = (
    r"(?:Warp|Lane|Device|Cluster) (?i:illegal|misaligned|out.of|invalid|hardware|assert|user"
    r"|syscall|target|stack)"
)
_EXCEPTION = re.compile(
    rf"(?:(?P<heading>CUDA Exception:)(?= {_OF_THE_GPU})|CUDA_EXCEPTION_\d+,) (?P<name>[\w -]+)"
)
_TRIGGER = re.compile(rf"triggered at PC {HEX} *(?P<rest>.*)")
_TRIGGER_PLACE = re.compile(r"\((?P<file>[^\s()]{1,1000}):(?P<line>\d{1,9})\)$")
_FOCUS = re.compile(rf"to CUDA kernel .{{0,80}}?block \(({INDEX})\), thread \(({INDEX})\)")
_ADDRESS = re.compile(rf"Illegal access to address \(@global\)({HEX})")
_MAIN_THREAD = re.compile(r'Thread 1 "([^"]{1,30})" received')
_FRAME_START = re.compile(rf"#(?P<depth>\d{{1,4}}) +(?:{HEX} in )?|{HEX} in ")
_CONTINUATION = re.compile(r"<<<|at \S+:\d+$|\((?:\)|\w+=)|\w+=")
_FUNCTION_END = re.compile(r"<<<| \((?:\)|\w+=|\.\.\.)")
_PLACE = re.compile(r" (?:at|(?:in (\S{1,1000}) )?inlined from) (\S{1,1000}):(\d{1,9})\b")
#: We keep no address, which changes from run to run, but a frame with one is on the device.
_SOME_PC = 0


def read_start(lines: list[str]) -> Iterator[Event]:
    for line in lines:
        yield Invocation(tuple(line.partition("Starting program: ")[2].split()))


def read(lines: list[str]) -> Iterator[Event]:
    lines = _rejoined([line.lstrip("> ") for line in lines])
    # A heading, and the signal that follows it within a few lines, tell of one exception.
    marks = [(n, found) for n, line in enumerate(lines) if (found := _EXCEPTION.search(line))]
    firsts = marks[:1] + [
        (n, found)
        for (before, earlier), (n, found) in pairwise(marks)
        if found["heading"] or not earlier["heading"] or n - before > 4
    ]
    focuses = [n for n, line in enumerate(lines) if _FOCUS.search(line)]
    ends = [*(n for n, _ in firsts[1:]), len(lines)]
    for (start, found), end in zip(firsts, ends, strict=False):
        # From a core dump, the focus is printed first. Live, an earlier one is a breakpoint's.
        is_live = any(" received signal " in line for line in lines[start:end])
        if not is_live and not any(start < n < end for n in focuses):
            start = max((n for n in focuses if n < start), default=start)
        yield from _exception(found["name"].strip(), lines[start:end])


def _rejoined(lines: list[str]) -> list[str]:
    """The debugger wraps a long frame."""
    joined = lines[:1]
    for line in lines[1:]:
        if _CONTINUATION.match(line):
            joined[-1] += f" {line}"
        else:
            joined.append(line)
    return joined


def _exception(name: str, lines: list[str]) -> Iterator[Event]:
    text = "\n".join(lines)
    kind: Kind = "device-assert" if "assert" in name.lower() else "hardware-exception"
    message = Message(kind, name, problem=name, flaw=flaw_in(kind, name), told_by="cuda-gdb")
    message.device_stack = tuple(_from_the_trigger(_frames(lines), text)[:MAX_FRAMES])
    record = Record(message, text)
    if focus := _FOCUS.search(text):
        record.block, record.thread = map(index3, focus.groups())
    if address := _ADDRESS.search(text):
        record.address = int(address[1], 16)
    yield Testimony(record, is_echo=kind == "device-assert")  # its own line says more
    if thread := _MAIN_THREAD.search(text):
        yield from named(thread[1])


def _frames(lines: list[str]) -> list[Frame]:
    """Of the first backtrace on the device, or else the one frame where the kernel stopped."""
    stacks: list[list[str]] = []
    for before, line in pairwise(["", *lines]):
        start = _FRAME_START.search(line, 0, 300)
        if start and start["depth"] not in (None, "0") and stacks:
            stacks[-1].append(line[start.end() :])
        elif start or (_FOCUS.search(before) and _FUNCTION_END.search(line)):
            stacks.append([line[start.end() :] if start else line])
    whole = (stack for stack in stacks if "<<<" in stack[-1])
    stopped = stacks[0] if stacks and not stacks[0][1:] else []
    return [frame for text in next(whole, stopped) for frame in _frame(text)]


def _frame(text: str) -> list[Frame]:
    """With the line that it was inlined from, if that is given."""
    function = _FUNCTION_END.split(text, maxsplit=1)[0].strip("? ") or None
    frames = [
        Frame(caller or function, file, int(line) or None, pc=_SOME_PC)
        for caller, file, line in _PLACE.findall(text)
    ]
    return frames or [Frame(function, pc=_SOME_PC)]


def _from_the_trigger(stack: list[Frame], text: str) -> list[Frame]:
    """The kernel stops a few instructions after the one that raised the exception."""
    if not (trigger := _TRIGGER.search(text)):
        return stack
    top = stack[0] if stack else Frame(pc=_SOME_PC)
    place = _TRIGGER_PLACE.search(trigger["rest"])
    function = trigger["rest"][: place.start() if place else None].strip(". ")
    top = top._replace(function=top.function or function or None)
    if not place:
        return [top, *stack[1:]] if top.function else stack
    if base_name(top.file or "") == base_name(place["file"]):
        return [top._replace(line=int(place["line"])), *stack[1:]]
    return [Frame(function or top.function, place["file"], int(place["line"]), pc=_SOME_PC), *stack]
