"""Follows a log as the sanitizer writes it."""

import time
from pathlib import Path

from sanitize_runner.logs.files import CHUNK
from sanitize_runner.logs.reader import TextReader
from sanitize_runner.model.records import Batch
from sanitize_runner.triage.intake import Intake

_QUIET_SECONDS = 2.0
_CHUNKS_AT_A_TIME = 16


class Watch:
    def __init__(self, log: Path, intake: Intake) -> None:
        self._log = log
        self.intake = intake
        self._reader = TextReader(packs_floods=True)
        self._position = 0
        self._grew_at = time.monotonic()

    def poll(self) -> bool:
        """True where the log has grown."""
        start = self._position
        try:
            with self._log.open("rb") as file:
                file.seek(start)
                for _ in range(_CHUNKS_AT_A_TIME):
                    if self.intake.is_full or not (data := file.read(CHUNK)):
                        break
                    self._position += len(data)
                    self._add(self._reader.feed(data))
        except FileNotFoundError:
            return False
        if self._position > start:
            self._grew_at = time.monotonic()
        else:
            self._add(self._reader.catch_up())
        return self._position > start

    def finish(self) -> None:
        while self.poll():
            pass
        self._add(self._reader.finish())

    @property
    def lingers_after_a_fault(self) -> bool:
        is_quiet = time.monotonic() - self._grew_at > _QUIET_SECONDS
        return is_quiet and self.intake.fault is not None

    def _add(self, batches: list[Batch]) -> None:
        for batch in batches:
            self.intake.add(batch)
