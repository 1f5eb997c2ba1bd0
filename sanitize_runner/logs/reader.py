"""A text log, fed in chunks of any size -> batches of events. Serves files and live logs alike."""

from sanitize_runner.logs.decode import MAX_LINE, LineDecoder
from sanitize_runner.logs.floods import stretch_in
from sanitize_runner.logs.program_output import OutputScanner
from sanitize_runner.logs.streams import MAX_STREAMS, Router, Stream
from sanitize_runner.logs.text import Shapes, TextStream
from sanitize_runner.model.records import Batch, remark

#: The stream of what no sanitizer wrote: program output, and our own remarks.
UNMARKED = 0


class TextReader:
    """With `packs_floods`, a stretch of like records comes as one `Flood`."""

    def __init__(self, *, packs_floods: bool = False) -> None:
        self._packs_floods = packs_floods
        self._decoder = LineDecoder()
        self._router = Router()
        self._scanner = OutputScanner()
        self._shapes = Shapes()
        self._streams: dict[Stream, TextStream] = {}

    def feed(self, data: bytes) -> list[Batch]:
        return self._read(self._decoder.feed(data))

    def catch_up(self) -> list[Batch]:
        """Give out the records that have visibly ended, without waiting for the next one."""
        return [
            Batch(stream.number, text.flush(), stream.rank)
            for stream, text in self._streams.items()
            if text.is_between_records()
        ]

    def finish(self) -> list[Batch]:
        batches = self._read(self._decoder.finish())
        batches += [Batch(UNMARKED, events)] if (events := self._scanner.finish()) else []
        batches += (
            Batch(key.number, text.flush(), key.rank) for key, text in self._streams.items()
        )
        limits = {
            f"A line of over {MAX_LINE >> 20} MB was cut": self._decoder.cut_a_line,
            f"Over {MAX_STREAMS:,} ranks or tests write to this log": self._router.is_over_limit,
        }
        passed = [text for text, is_passed in limits.items() if is_passed]
        return batches + [Batch(UNMARKED, [remark("over-limit", text)]) for text in passed]

    def _read(self, text: str) -> list[Batch]:
        prefix, text = self._router.split_off_prefix(text)
        stream = self._router.stream_with(prefix)
        if not (stream and self._packs_floods and (stretch := stretch_in(text, self._shapes))):
            return self._route(text, prefix)
        batches = self._route(stretch.before, prefix)
        events = [*self._streams[stream].flush(), stretch.flood]
        batches.append(Batch(stream.number, events, stream.rank))
        return batches + self._route(stretch.after, prefix)

    def _route(self, text: str, prefix: str) -> list[Batch]:
        routed, others = self._router.route(text, prefix)
        batches = [Batch(UNMARKED, events)] if (events := self._scanner.scan(others)) else []
        for stream, lines in routed.items():
            if stream not in self._streams:
                self._streams[stream] = TextStream(self._shapes)
            batches.append(Batch(stream.number, self._streams[stream].feed(lines), stream.rank))
        return batches
