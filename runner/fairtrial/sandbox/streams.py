"""A two-way connection to a process in a container."""

import contextlib
import socket
import struct
import threading
from collections.abc import Iterator
from typing import Any

from fairtrial.guards.limits import KB
from fairtrial.sandbox.engine import Engine

STDOUT = 1
_HEADER = struct.Struct(">BxxxL")


class Stream:
    def __init__(self, engine: Engine, path: str, **options: Any) -> None:
        upgrade = {"Connection": "Upgrade", "Upgrade": "tcp"}
        self._response = engine.request("POST", path, headers=upgrade, stream=True, **options)
        raw: Any = self._response.raw
        self._socket: socket.socket = raw.connection.sock
        # Output that arrived with the headers is already in this reader's buffer, so reading the
        # bare socket, as the client's `attach_socket` does, would lose it. Nothing public leads to
        # the reader, which is why pyproject.toml bounds the versions of docker and urllib3.
        self._reader = raw._fp.fp
        self._socket.settimeout(None)

    @classmethod
    def attach(cls, engine: Engine, container: str, *, output: bool = False) -> "Stream":
        """Connect to a container's first process, whose input ends when this process does."""
        wanted = {"stream": 1, "stdin": 1, "stdout": int(output), "stderr": int(output)}
        return cls(engine, f"/containers/{container}/attach", params=wanted)

    def frames(self) -> Iterator[tuple[int, bytes]]:
        """Yield the pieces of output, each with its file descriptor."""
        # The engine resets the connection when the process ends with some of its input unread.
        with contextlib.suppress(ConnectionResetError):
            while len(header := self._reader.read(_HEADER.size)) == _HEADER.size:
                descriptor, size = _HEADER.unpack(header)
                yield descriptor, self._reader.read(size)

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def send_last(self, data: bytes) -> None:
        """Send the whole input, without waiting for the process to read it."""

        def send() -> None:
            with contextlib.suppress(OSError):
                self.send(data)
                self._shut(socket.SHUT_WR)

        if len(data) <= 8 * KB:
            send()
        else:
            threading.Thread(target=send, daemon=True).start()

    def abort(self) -> None:
        """End `frames`, from another thread."""
        with contextlib.suppress(OSError):
            self._shut(socket.SHUT_RDWR)

    def close(self) -> None:
        self.abort()
        self._response.close()

    def _shut(self, how: int) -> None:
        # A TLS socket's own method would drop the session, with output still to come.
        socket.socket.shutdown(self._socket, how)
