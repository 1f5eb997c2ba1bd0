"""What the guest and the check tell each other. A sign is an empty file: no crash loses it."""

from __future__ import annotations

import os
from contextlib import suppress

KEEP_POOLS = "keep-pools"
#: This is followed by a process id, and the rest by a module's name.
ENTERED = "entered"
IMPORTED, POOL_OFF, POOL_ON, GRAPHS_OFF = "imported", "pool-off", "pool-on", "graphs-off"


class Signs:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def has(self, sign: str) -> bool:
        return sign in os.listdir(self._folder)

    def give(self, sign: str, subject: object) -> None:
        with suppress(OSError):  # a daemon may outlive the check
            open(f"{self._folder}/{sign}.{subject}", "a").close()

    def pool_is_on(self, module: str) -> None:
        self.give(POOL_ON, module)
