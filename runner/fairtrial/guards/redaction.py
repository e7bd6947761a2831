"""Removes secrets, in the encodings that tools commonly give them, from text and streams."""

import base64
import json
import re
import threading
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin
from urllib.parse import quote, quote_plus

from pydantic import BaseModel

from fairtrial.guards.secret_parts import inner_secrets

MASK = b"[redacted]"
SHORTEST = 6
"""A shorter value would match ordinary text, and is no secret worth the name."""

_EVENT_END = b"}\n"

# Fields of login files that are no secret, and whose values occur in ordinary text.
_PUBLIC_FIELDS = frozenset(
    {"auth_mode", "last_refresh", "scope", "scopes", "token_type", "type", "subscriptionType"}
)

Json = TypeVar("Json")
Model = TypeVar("Model", bound=BaseModel)


class Redactor:
    """Thread-safe. Secrets can be added while it is in use, as tokens are refreshed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._values: set[str] = set()
        self._forms: frozenset[bytes] = frozenset()
        self._wrappable: frozenset[bytes] = frozenset()
        self._openings: tuple[bytes, ...] = ()
        """The starts of secrets, up to a line that ends as an event does."""
        self._watchers: list[Callable[[str], None]] = []

    def add(self, *secrets: str) -> None:
        """Add values, the fields of those that are JSON, and passwords or tokens inside them."""
        with self._lock:
            fresh = {part for secret in secrets for part in _parts(secret)} - self._values
            self._values |= fresh
            self._forms |= {form for value in fresh for form in _encodings(value)}
            self._wrappable |= {form for value in fresh for form in _base64(value)}
            self._openings = tuple(
                form[: end.end()] for form in self._forms for end in re.finditer(_EVENT_END, form)
            )
            for watcher in self._watchers:
                for value in sorted(fresh):
                    watcher(value)

    def watch(self, watcher: Callable[[str], None]) -> None:
        """Call `watcher` with each value, now and as more are added: for masking in Actions."""
        with self._lock:
            self._watchers.append(watcher)
            for value in sorted(self._values):
                watcher(value)

    def data(self, data: bytes) -> bytes:
        return _masked(data, self._spans(data))

    def text(self, text: str) -> str:
        return self.data(text.encode(errors="replace")).decode(errors="replace")

    def json(self, value: Json) -> Json:
        """A JSON value with each of its strings redacted."""
        clean: Any = value
        if isinstance(value, str):
            clean = self.text(value)
        elif isinstance(value, list):
            clean = [self.json(item) for item in value]
        elif isinstance(value, dict):
            clean = {self.json(key): self.json(item) for key, item in value.items()}
        elif isinstance(value, BaseModel):
            clean = self.record(value)
        result: Json = clean
        return result

    def record(self, record: Model) -> Model:
        """Return a copy of a record with its texts redacted.

        Field names and fixed choices stay, so it is valid even if a secret is such a word.
        """
        names = _free_fields(type(record))
        return record.model_copy(update={name: self.json(getattr(record, name)) for name in names})

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """A stream's buffer as the part that is safe to pass on, redacted, and the rest."""
        longest = 2 * max(map(len, self._forms | self._wrappable), default=0)
        cut = max(0, len(data) - longest)
        # An event must not wait for more output, unless it may be the first lines of a secret.
        events = b"".join(data.rpartition(_EVENT_END)[:2])
        if not events.endswith(self._openings):
            cut = max(cut, len(events))
        spans = self._spans(data)
        cut = next((start for start, end in spans if start < cut < end), cut)
        return _masked(data[:cut], [span for span in spans if span[1] <= cut]), data[cut:]

    def _spans(self, data: bytes) -> list[tuple[int, int]]:
        """Where secrets lie, with overlapping ones joined."""
        found = []
        for form in self._forms:
            start = data.find(form)
            while start >= 0:
                found.append((start, start + len(form)))
                start = data.find(form, start + len(form))
        for form in self._wrappable:
            # A line break can spoil one of these two probes, but not both.
            size = min(16, len(form) // 2)
            if form[:size] in data or form[size : 2 * size] in data:
                found += [match.span() for match in _wrapped(form).finditer(data)]
        spans: list[tuple[int, int]] = []
        for start, end in sorted(found):
            if spans and start < spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        return spans


class RedactingStream:
    """Passes chunks on, holding back as much as could be the start of a secret."""

    def __init__(self, redactor: Redactor, write: Callable[[bytes], None]) -> None:
        self._redactor = redactor
        self._write = write
        self._held = b""

    def write(self, chunk: bytes) -> None:
        ready, self._held = self._redactor.split(self._held + chunk)
        self._write(ready)

    def close(self) -> None:
        self._write(self._redactor.data(self._held))
        self._held = b""


@cache
def _free_fields(model: type[BaseModel]) -> list[str]:
    """Return the fields of a record that are not one of a few fixed words."""
    return [
        name
        for name, field in model.model_fields.items()
        if Literal not in map(get_origin, (field.annotation, *get_args(field.annotation)))
    ]


def _masked(data: bytes, spans: list[tuple[int, int]]) -> bytes:
    pieces, position = [], 0
    for start, end in spans:
        pieces += [data[position:start], MASK]
        position = end
    return b"".join([*pieces, data[position:]])


def _parts(secret: str) -> Iterator[str]:
    parts = [secret.strip()]
    try:
        parts += _strings(json.loads(secret))
    except ValueError:
        parts += [line.strip() for line in secret.splitlines() if len(line.strip()) >= 16]
    parts += [inner for part in parts for inner in inner_secrets(part)]
    return (part for part in parts if len(part) >= SHORTEST)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if key not in _PUBLIC_FIELDS])


def _encodings(value: str) -> Iterator[bytes]:
    raw = value.encode(errors="replace")
    escaped = json.dumps(value)[1:-1]
    url = quote(raw, safe="")
    yield raw
    yield from (
        text.encode(errors="replace")
        for text in (
            escaped,
            escaped.replace("/", "\\/"),
            re.sub("[&<>]", lambda match: f"\\u{ord(match[0]):04x}", escaped),  # As Go writes it.
            json.dumps(value, ensure_ascii=False)[1:-1],
            json.dumps(escaped)[1:-1],
            url,
            re.sub("%..", lambda match: match[0].lower(), url),
            quote(raw),
            quote(raw, safe="!*'()"),  # As JavaScript writes it.
            quote_plus(raw),
            raw.hex(),
        )
    )
    yield value.encode("utf-16-le", errors="replace")[:-1]


def _base64(value: str) -> Iterator[bytes]:
    raw = value.encode(errors="replace")
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(raw)
        # Inside longer data the secret starts at any of three offsets. These are the characters
        # that depend on it alone.
        for offset in range(3):
            yield encode(bytes(offset) + raw)[-(-offset * 4 // 3) : (offset + len(raw)) * 4 // 3]


@cache
def _wrapped(form: bytes) -> re.Pattern[bytes]:
    """Matches base64 that was wrapped into lines, also inside a JSON string or a diff."""
    gap = rb"(?:\r?\n[+ -]?|(?:\\r)?\\n)?"
    return re.compile(gap.join(re.escape(bytes([byte])) for byte in form))


SECRETS = Redactor()
"""The secrets of this process. It is global so that no writer, nor the last error, can miss one."""
