"""JSON events out of bytes that nobody vouches for."""

import json
import math
from collections.abc import Iterator
from typing import Any

from fairtrial.guards import limits

DEPTH = 32


class Fields:
    """A JSON object in which a field that is absent, or of the wrong type, reads as empty."""

    __slots__ = ("raw",)

    def __init__(self, value: object = None) -> None:
        self.raw: dict[str, Any] = value if isinstance(value, dict) else {}

    @classmethod
    def parse(cls, data: bytes | bytearray | str) -> "Fields":
        try:
            return cls(json.loads(data if isinstance(data, str) else data.decode(errors="replace")))
        except (ValueError, RecursionError):
            return cls()

    def __bool__(self) -> bool:
        return bool(self.raw)

    def __getitem__(self, key: str) -> "Fields":
        return Fields(self.raw.get(key))

    def text(self, key: str) -> str:
        value = self.raw.get(key)
        return encodable(value) if isinstance(value, str) else ""

    def flag(self, key: str) -> bool:
        return self.raw.get(key) is True

    def number(self, key: str) -> float | None:
        value: Any = self.raw.get(key)
        return float(value) if type(value) in (int, float) and 0 <= value < 1e15 else None

    def known(self, key: str) -> int | None:
        number = self.number(key)
        return None if number is None else int(number)

    def count(self, key: str) -> int:
        return self.known(key) or 0

    def each(self, key: str) -> list["Fields"]:
        return [Fields(item) for item in self._list(key) if isinstance(item, dict)]

    def texts(self, key: str) -> list[str]:
        return [encodable(item) for item in self._list(key) if isinstance(item, str)]

    def entries(self) -> list[tuple[str, "Fields"]]:
        return [(encodable(key), Fields(value)) for key, value in self.raw.items()]

    def content(self, key: str = "content") -> str:
        """The text of a message, which is a string or a list of blocks."""
        blocks = (block.text("text") for block in self.each(key))
        return self.text(key) or "\n".join(filter(None, blocks))

    def _list(self, key: str) -> list[object]:
        value = self.raw.get(key)
        return value if isinstance(value, list) else []


class EventStream:
    """Splits chunks into events. Other lines, and those over the limit, are passed over."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._overlong = False

    def feed(self, chunk: bytes) -> Iterator[Fields]:
        first, last = chunk.find(b"\n"), chunk.rfind(b"\n")
        if first >= 0:
            self._hold(chunk[:first])
            yield from self.close()
            yield from events_in(chunk[first:last])
        self._hold(chunk[last + 1 :])

    def close(self) -> Iterator[Fields]:
        line, self._line, self._overlong = self._line, bytearray(), False
        return events_in(line)

    def _hold(self, piece: bytes) -> None:
        self._overlong = self._overlong or len(self._line) + len(piece) > limits.EVENT_BYTES
        if self._overlong:
            self._line.clear()
        else:
            self._line += piece


def events_in(lines: bytes | bytearray, mark: bytes = b'"type"') -> Iterator[Fields]:
    """The JSON lines that hold `mark`. Searching for it spares a step for each line of junk."""
    end = 0
    while (found := lines.find(mark, end)) >= 0:
        start = lines.rfind(b"\n", 0, found) + 1
        end = lines.find(b"\n", found)
        end = len(lines) if end < 0 else end
        plausible = lines.startswith(b"{", start) and end - start <= limits.EVENT_BYTES
        if plausible and (event := Fields.parse(lines[start:end])):
            yield event


def encodable(text: str) -> str:
    """Without the lone surrogates that JSON can spell and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def storable(value: Any, depth: int = DEPTH) -> Any:
    """A JSON value that can be written out again."""
    if isinstance(value, str):
        return encodable(value)
    if depth == 0 or (isinstance(value, float) and not math.isfinite(value)):
        return None
    if isinstance(value, list):
        return [storable(item, depth - 1) for item in value]
    if isinstance(value, dict):
        return {encodable(key): storable(item, depth - 1) for key, item in value.items()}
    return value
