"""Keeps the start and the end of a stream of any length."""

from collections.abc import Callable

from fairtrial.guards import limits
from fairtrial.guards.redaction import SECRETS, RedactingStream


class Capture:
    """Redacts before it cuts, so that a cut cannot leave half a secret.

    `listener` hears the whole stream, redacted. `keep_unredacted` is for what is to be graded.
    """

    def __init__(
        self,
        limit: int = limits.OUTPUT_BYTES,
        listener: Callable[[bytes], None] | None = None,
        keep_unredacted: bool = False,
    ) -> None:
        self._unredacted = bytearray() if keep_unredacted else None
        self._listener = listener
        self._half = limit // 2
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0
        self._stream = RedactingStream(SECRETS, self._keep)

    def write(self, chunk: bytes) -> None:
        self._stream.write(chunk)
        if self._unredacted is not None:
            self._unredacted += chunk
            if len(self._unredacted) > 2 * self._half:
                self._unredacted = None

    def unredacted(self) -> bytes:
        """Return the stream as it came, or `data` if it is too long. Never write or show it."""
        return self.data() if self._unredacted is None else bytes(self._unredacted)

    def data(self) -> bytes:
        self._stream.close()
        mark = f"\n[fairtrial cut {self._dropped:,} bytes here]\n" if self._dropped else ""
        return bytes(self._head + mark.encode() + self._tail)

    def text(self) -> str:
        return self.data().decode(errors="replace")

    def _keep(self, chunk: bytes) -> None:
        if self._listener and chunk:
            self._listener(chunk)
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        excess = len(self._tail) - self._half
        if excess > 0:
            del self._tail[:excess]
            self._dropped += excess
