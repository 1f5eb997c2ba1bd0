"""Waits for a plugin to call."""

import os
import select
import socket
from collections.abc import Callable
from pathlib import Path

from sanitize_runner.guest.channel import ADDRESS, Channel
from sanitize_runner.model.report import new_id

_TICK_SECONDS = 0.05


class Listener:
    """`folder` must be private: whoever can call can have tests run."""

    def __init__(self, folder: Path) -> None:
        # A socket's path may have only 107 bytes, and the temporary folder alone may have more.
        self._folder = os.open(folder, os.O_PATH)
        address = f"/proc/{os.getpid()}/fd/{self._folder}/{new_id()}"
        self._socket = socket.create_server(address, family=socket.AF_UNIX)
        #: For the process that is to call.
        self.variables = {ADDRESS: address}

    def __enter__(self) -> "Listener":
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()
        os.close(self._folder)

    def accept(self, is_in_vain: Callable[[], bool]) -> Channel | None:
        while not is_in_vain():
            if select.select([self._socket], [], [], _TICK_SECONDS)[0]:
                return Channel(self._socket.accept()[0])
        return None
