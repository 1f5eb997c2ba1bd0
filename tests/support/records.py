"""Logs as records, in the form that `--records` prints."""

import json
from pathlib import Path

from sanitize_runner.formats.records import render
from sanitize_runner.logs.files import read_log
from sanitize_runner.logs.reader import TextReader


def as_dicts(batches):
    return [json.loads(line) for batch in batches for line in render(batch).splitlines()]


def records_in(log):
    """Of a file, or of text or bytes."""
    if not isinstance(log, Path):
        Path("records.log").write_bytes(log if isinstance(log, bytes) else log.encode())
        log = Path("records.log")
    return as_dicts(read_log(log))


def read_in_pieces(data, size):
    reader = TextReader()
    pieces = (data[start : start + size] for start in range(0, len(data), size))
    batches = [batch for piece in pieces for batch in reader.feed(piece)] + reader.finish()
    return as_dicts(sorted(batches, key=lambda batch: batch.stream))


def facts(records, fields="kind space access size file line thread block address api code"):
    return [tuple(str(record.get(field)) for field in fields.split()) for record in records]
