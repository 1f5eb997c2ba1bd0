"""Finds the sanitizer's lines among everything else, and sorts them by who wrote them.

Whatever stands before the marker is a prefix. With its times taken out it is a tag, and lines
with one tag are one stream. A new tag is a new rank or test only where the stream at hand could
not have written the line; otherwise it is a line number, or program output glued to the front.
"""

import json
import re
from dataclasses import dataclass, field
from io import BytesIO
from itertools import islice
from operator import itemgetter

from sanitize_runner.logs import grammar
from sanitize_runner.logs.grammar import MARKER
from sanitize_runner.model.records import Banner, Summary
from sanitize_runner.model.vocabulary import STATUS_KINDS

MAX_STREAMS = 20_000
_MAX_TAG = 300
_LEAD = MARKER + " "
_INDENT = "    "

_TIME = re.compile(
    r"\d(?:\d{3}[-/]\d\d[-/]\d\d|\d?:\d\d:\d\d(?:[.,]\d{1,9})?"
    r"|(?<![\d.]\d)\d{0,12}\.\d{1,9}(?![.\d]))"
)
_ANY_DIGIT = str.maketrans(dict.fromkeys("0123456789", "\0"))  # decoded text holds no NUL
_RANK = re.compile(r"(?i)rank ?(\d{1,9})|\[\d{1,9},(\d{1,9})\]")
_EXACT_MARKER = re.compile(rf"(?<!=){MARKER}(?:\s|$)")
_LOOSE_MARKER = re.compile(r"={5,}")
_INSTRUCTION = re.compile(r"at (?:0x\w+ in |.*\+0x)")
# Lines that routing would leave as they are: indented, blank, or a headline that floods.
_REGULAR_LINES = re.compile(
    rf"(?:{_LEAD}(?:(?:  |Invalid |Program hit |Leaked |Uninitialized __|Barrier error )"
    r".*(?<!=)(?<!=.))?\n)+"
)


@dataclass(eq=False)
class Stream:
    number: int
    tag: str
    rank: int | None
    last_line: str = ""
    lines: list[str] = field(default_factory=list)

    def is_inside_a_record(self) -> bool:
        line = self.last_line.strip()
        if grammar.detail(line):
            return not line.startswith("The application may")
        return _is_fault_headline(line)


class Router:
    def __init__(self) -> None:
        self._by_tag: dict[str, Stream] = {}
        self._tag_lengths: set[int] = set()
        self._count = 0
        self._latest: Stream | None = None
        self._touched: dict[Stream, None] = {}
        #: An unmarked first line. It counts only if a detail follows, as prose can quote one too.
        self._clipped: str | None = None
        self._marker_is_lost = False
        self.is_over_limit = False

    def stream_with(self, prefix: str) -> Stream | None:
        return self._by_tag.get(_TIME.sub("", prefix))

    def split_off_prefix(self, text: str) -> tuple[str, str]:
        """Most chunks of a large log have one writer, whose prefix differs only in its times."""
        prefix = text[: max(0, text.find(_LEAD, 0, _MAX_TAG))]
        if not prefix or "\n" in prefix or prefix[-1] in '"=' or not self.stream_with(prefix):
            return "", text
        lines = BytesIO(text.encode()).readlines()
        if not _all_start_with(lines, prefix):
            return "", text
        after_the_prefix = itemgetter(slice(len(prefix.encode()), None))
        return prefix, b"".join(map(after_the_prefix, lines)).decode()

    def route(self, text: str, prefix: str) -> tuple[dict[Stream, str], list[str]]:
        """Each stream's lines, with a bare marker in front, and the lines of no stream.

        `prefix` is what was split off all the lines.
        """
        others: list[str] = []
        stream = None if self._clipped or self._marker_is_lost else self.stream_with(prefix)
        if stream and _REGULAR_LINES.fullmatch(text):
            stream.last_line = text[text.rfind("\n", 0, -1) + 1 + len(_LEAD) : -1]
            self._latest = stream
            return {stream: text}, others
        lines = text.split("\n")
        self._route_lines([prefix + line for line in lines if line] if prefix else lines, others)
        routed = {
            stream: _LEAD + f"\n{_LEAD}".join(stream.lines) + "\n" for stream in self._touched
        }
        for stream in self._touched:
            stream.lines.clear()
        self._touched.clear()
        return routed, others

    def _route_lines(self, lines: list[str], others: list[str]) -> None:
        for line in lines:
            prefix, marker, body = line.partition(_LEAD)
            if not marker or "=" in prefix[-1:] or "=" in body[-2:]:
                if not line:
                    continue
                if not (split := _split_at_odd_marker(line)):
                    others.append(line)
                    self._take_unmarked(line.strip())
                    continue
                prefix, body = split
            if prefix.endswith('"') and '\\n"' in body:
                body = _unquoted(body)
            if not body.startswith("  "):
                body = _reindented(body)
            stream = self._by_tag.get(prefix) or self._stream_for(prefix, body)
            if self._clipped and body.startswith("  "):
                self._append(stream, self._clipped)
            self._clipped, self._marker_is_lost = None, False
            self._append(stream, body)

    def _append(self, stream: Stream, body: str) -> None:
        stream.lines.append(body)
        stream.last_line = body
        self._touched[stream] = None
        self._latest = stream

    def _take_unmarked(self, line: str) -> None:
        if not line:
            return
        if (self._clipped or self._marker_is_lost) and grammar.detail(line):
            stream = self._latest or self._open("")
            if self._clipped:
                self._append(stream, self._clipped)
            self._append(stream, _INDENT + line)
            self._clipped, self._marker_is_lost = None, True
            return
        self._marker_is_lost = False
        if "SUMMARY" in line and isinstance(end := grammar.boundary(line), Summary) and end.total:
            self._append(self._latest or self._open(""), line)  # errors, however they were pasted
        self._clipped = _reindented(line) if _may_be_clipped(line) else None

    def _stream_for(self, prefix: str, body: str) -> Stream:
        tag = _TIME.sub("", prefix[:_MAX_TAG])
        if stream := self._by_tag.get(tag):
            return stream
        line = body.strip()
        extended = (tag[:length] for length in sorted(self._tag_lengths, reverse=True))
        host = next((self._by_tag[start] for start in extended if start in self._by_tag), None)
        stream = host or self._latest
        if not stream or isinstance(grammar.boundary(line), Banner):
            return self._open(tag)
        if stream.rank is not None and _rank_in(tag) not in (None, stream.rank):
            return self._open(tag)
        if line and not body.startswith("  ") and stream.is_inside_a_record():
            return self._open(tag)
        if not host:
            self._by_tag.pop(stream.tag, None)
            self._register(stream, tag)
        return stream

    def _open(self, tag: str) -> Stream:
        if self._latest and self._count >= MAX_STREAMS:
            self.is_over_limit = True
            return self._latest
        self._count += 1
        return self._register(Stream(self._count, tag, _rank_in(tag)), tag)

    def _register(self, stream: Stream, tag: str) -> Stream:
        stream.tag = tag
        self._by_tag[tag] = stream
        self._tag_lengths.add(len(tag))
        return stream


def _rank_in(tag: str) -> int | None:
    found = _RANK.search(tag)
    return int(found[1] or found[2]) if found else None


def _unquoted(body: str) -> str:
    """Docker's log files and notebooks hold each line as a JSON string."""
    try:
        text: str = json.JSONDecoder().raw_decode(f'"{body}')[0]
    except ValueError:
        return body
    return text.rstrip("\r\n").replace("\n", " ").encode(errors="replace").decode()


def _all_start_with(lines: list[bytes], prefix: str) -> bool:
    """With this prefix at any time, and the marker. Column by column is the quickest way to see."""
    model = (_TIME.sub(lambda time: time[0].translate(_ANY_DIGIT), prefix) + MARKER).encode()
    starts = b"".join(map(itemgetter(slice(len(model))), lines))
    columns = (starts[position :: len(model)] for position in range(len(model)))
    return len(starts) == len(model) * len(lines) and all(
        column == bytes([byte]) * len(lines) if byte else column.isdigit()
        for byte, column in zip(model, columns, strict=True)
    )


def _reindented(body: str) -> str:
    line = body.lstrip()
    is_detail = body.startswith("\t") or grammar.detail(line.rstrip())
    return _INDENT + line if line and is_detail else line


def _split_at_odd_marker(line: str) -> tuple[str, str] | None:
    """Prefix and body where the marker is bare, has lost or gained signs, or is no marker."""
    if "=====" not in line:
        return None
    if found := _EXACT_MARKER.search(line):
        body = line[found.end() :]
        if not body.rstrip().endswith("=="):
            return line[: found.start()], body
    for found in islice(_LOOSE_MARKER.finditer(line), 3):
        body = line[found.end() : found.end() + 300].strip()
        # A program may print `===== Error: ...` too, but hardly with nine signs or more.
        is_headline = grammar.headline(body) if len(found[0]) >= 9 else _is_unmistakable(body)
        is_ours = grammar.boundary(body) or is_headline
        if (is_ours or grammar.detail(body)) and not line.rstrip().endswith("=="):
            return line[: found.start()], line[found.end() :].removeprefix(" ")
    return None


def _is_fault_headline(line: str) -> bool:
    known = grammar.headline(line)
    return known is not None and known[0].kind not in STATUS_KINDS


def _is_unmistakable(line: str) -> bool:
    known = grammar.headline(line)
    return known is not None and known[0].kind not in ("tool-error", "notice")


def _may_be_clipped(line: str) -> bool:
    return _is_fault_headline(line) if line[0].isupper() else bool(_INSTRUCTION.match(line))
