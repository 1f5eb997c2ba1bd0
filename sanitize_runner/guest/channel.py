"""Messages between pytest's processes and ours: one JSON object a line, over a Unix socket."""

from __future__ import annotations

import json
import os
import socket
from contextlib import suppress
from typing import Any

#: Holds the path of the socket on which we wait for a plugin.
ADDRESS = "SANITIZE_RUNNER_SOCKET"


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._lines = connection.makefile("rb")

    @classmethod
    def to(cls, address: str) -> Channel:
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(None)  # a conftest may have set a default
        connection.connect(address)
        channel = cls(connection)
        os.register_at_fork(after_in_child=channel._let_go)
        return channel

    def _let_go(self) -> None:
        """A child that held it open would hide the end of this process."""
        with suppress(OSError):
            os.close(self._connection.detach())

    def send(self, **message: Any) -> None:
        """That the other side has gone shows in the next `receive`."""
        with suppress(OSError):
            self._connection.sendall(
                json.dumps(message, default=str, skipkeys=True).encode() + b"\n"
            )

    def receive(self) -> dict[str, Any] | None:
        """None once the other side has gone."""
        with suppress(OSError, ValueError):
            message: dict[str, Any] = json.loads(self._lines.readline())
            return message
        return None

    def hang_up(self) -> None:
        """What the other side still sends can be received."""
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self._lines.close()
        self._connection.close()
