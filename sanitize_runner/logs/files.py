"""A saved log in any container (file, stdin, gzip; text or XML) -> batches of events."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import webencodings

from sanitize_runner.errors import InputError, reason
from sanitize_runner.folders import visible_files
from sanitize_runner.logs.grammar import MARKER, XML_ROOT
from sanitize_runner.logs.reader import UNMARKED, TextReader
from sanitize_runner.model.names import RECORDING_SUFFIX
from sanitize_runner.model.records import Banner, Batch, remark
from sanitize_runner.model.vocabulary import GapReason
from sanitize_runner.model.wording import clipped

STDIN = Path("-")
CHUNK = 1 << 17  # with more, the C library gives memory back and faults it in again for each chunk
# A flood with deep stacks packs about 120 to 1; deflate's own ceiling is 1,030 to 1.
MAX_EXPANSION = 400
_EXPANSION_ALLOWANCE = 16 << 20
_STRAY_NULLS = 4
_GZIP_MAGIC = b"\x1f\x8b"
_NOT_TEXT = "This is a binary file, or text that is neither UTF-8 nor UTF-16 with a byte order mark"


class _UnreadableError(Exception):
    def __init__(self, gap: GapReason, text: str) -> None:
        self.batch = Batch(UNMARKED, [remark(gap, text)])


def logs_in(paths: Iterable[Path]) -> list[Path]:
    """The paths with folders opened up, and each file once however often it is named."""
    logs: dict[Path, Path] = {}
    for path in paths:
        if "\n" in str(path) and MARKER in str(path):
            raise InputError("Give the path of a log, not its text.")
        if path != STDIN and not os.path.exists(path):  # noqa: PTH110 (never raises)
            raise InputError(f"Cannot read {clipped(str(path), 500)}: no such file or folder.")
        found = sorted(visible_files(path)) if path != STDIN and path.is_dir() else [path]
        if not found:
            raise InputError(f"The folder {path} holds no files.")
        for log in found:
            logs.setdefault(log.resolve(), log)
    recordings = {recording_of(log) for log in logs.values() if log.suffix != RECORDING_SUFFIX}
    return [log for log in logs.values() if log not in recordings]


def recording_of(log: Path) -> Path:
    """Where the recording of this log's pass lies, if it was kept."""
    return Path(str(log).removesuffix(".gz")).with_suffix(RECORDING_SUFFIX)


def is_xml(path: Path) -> bool:
    first = next((event for batch in read_log(path) for event in batch.events), None)
    return first == Banner("xml")


def read_log(
    path: Path, on_read: Callable[[int], object] = lambda size: None, *, packs_floods: bool = False
) -> Iterator[Batch]:
    """`on_read` hears of the bytes taken from the file, for a progress display."""
    reader = TextReader(packs_floods=packs_floods)
    try:
        head, chunks = _peek(_file_chunks(path, on_read))
        if head.startswith(_GZIP_MAGIC):
            head, chunks = _peek(_unzipped(chunks))
        start, _ = webencodings.decode(head, "utf-8")
        if XML_ROOT in start and MARKER not in start:
            from sanitize_runner.logs.xml import read_xml

            yield from read_xml(chunks)
            return
        if start.count("\0", 0, 1024) > _STRAY_NULLS and MARKER not in start:
            raise _UnreadableError("no-sanitizer-output", _NOT_TEXT)
        for chunk in chunks:
            yield from reader.feed(chunk)
    except _UnreadableError as flaw:
        yield flaw.batch
    yield from reader.finish()


def _file_chunks(path: Path, on_read: Callable[[int], object]) -> Iterator[bytes]:
    try:
        with open(0 if path == STDIN else path, "rb", closefd=path != STDIN) as file:
            while chunk := file.read(CHUNK):
                on_read(len(chunk))
                yield chunk
    except OSError as error:
        raise InputError(f"Cannot read {path}: {reason(error)}.") from error


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = next(chunks, b"")
    return head, chain([head], chunks)


def _unzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Unlike the gzip module, this gives all that a cut file holds, and watches the ratio."""
    inflater, allowance = zlib.decompressobj(wbits=31), _EXPANSION_ALLOWANCE
    for packed in chunks:
        while packed:
            if inflater.eof:  # `cat a.gz b.gz` is a gzip file too
                inflater = zlib.decompressobj(wbits=31)
            try:
                data = inflater.decompress(packed, CHUNK)
            except zlib.error as error:
                raise _UnreadableError("cut-log", "The gzip data is damaged") from error
            rest = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            allowance += MAX_EXPANSION * (len(packed) - len(rest)) - len(data)
            if allowance < 0:
                text = f"The gzip data expands over {MAX_EXPANSION} times; unpack it if it is a log"
                raise _UnreadableError("over-limit", text)
            packed = rest
            if data:
                yield data
    yield inflater.flush()
    if not inflater.eof:
        raise _UnreadableError("cut-log", "The gzip data ends early")
