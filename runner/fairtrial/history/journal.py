"""A suite's runs, one JSON line each, in numbered files of a size that one request can fetch."""

from collections.abc import Callable
from itertools import count

from pydantic import Field

from fairtrial.errors import ConfigError
from fairtrial.history.store import Read
from fairtrial.records.base import SCHEMA, Record
from fairtrial.records.folder import parse_record
from fairtrial.records.history import PastRun

FILE_BYTES = 900_000


class Index(Record):
    """Saves looking for the newest file."""

    schema_version: int = Field(default=SCHEMA, alias="schema")
    newest: int = Field(ge=1, le=1_000_000)


class Journal:
    """`skipped` is told of each file that is damaged or of a newer format."""

    def __init__(self, read: Read, folder: str, skipped: Callable[[ConfigError], None]) -> None:
        self._read = read
        self._folder = folder
        self._index = f"{folder}/index.json"
        self._skipped = skipped

    def recent(self, limit: int | None) -> list[PastRun]:
        runs: dict[str, PastRun] = {}
        for number in range(self._newest()[0], 0, -1):
            if limit is not None and len(runs) >= limit:
                break
            lines = (self._read(self._path(number)) or b"").splitlines()
            wanted = None if limit is None else limit - len(runs)
            for run in self._parse(number, lines, wanted)[0]:
                runs.setdefault(run.id, run)
        return sorted(runs.values(), key=lambda run: run.time.timestamp(), reverse=True)[::-1]

    def with_run(self, run: PastRun) -> dict[str, bytes]:
        """Return the files to write. A resumed run replaces its own line."""
        newest, index_is_ours = self._newest()
        line = run.model_dump_json(exclude_none=True).encode()
        for number in count(max(newest, 1)):
            lines = (self._read(self._path(number)) or b"").splitlines()
            runs, sound = self._parse(number, lines, None)
            if sound and (not lines or sum(map(len, lines)) + len(line) <= FILE_BYTES):
                break
        filled = filter(bytes.strip, lines)
        kept = [old for old, each in zip(filled, reversed(runs), strict=True) if each.id != run.id]
        files = {self._path(number): b"\n".join([*kept, line, b""])}
        if index_is_ours:
            files[self._index] = Index(newest=number).model_dump_json().encode() + b"\n"
        return files

    def _path(self, number: int) -> str:
        return f"{self._folder}/runs-{number:05}.jsonl"

    def _parse(
        self, number: int, lines: list[bytes], wanted: int | None
    ) -> tuple[list[PastRun], bool]:
        """Return the last runs of a file, newest first, and whether every line read was sound."""
        runs: list[PastRun] = []
        sound = True
        for row, line in reversed(list(enumerate(lines, 1))):
            if len(runs) == wanted:
                break
            try:
                if line.strip():
                    runs.append(parse_record(PastRun, line, f"{self._path(number)}, line {row},"))
            except ConfigError as error:
                if sound:
                    self._skipped(error)
                sound = False
        return runs, sound

    def _newest(self) -> tuple[int, bool]:
        """Return the number of the newest file, and whether the index may be written."""
        data = self._read(self._index)
        if data is None:
            return self._search(), True
        try:
            return parse_record(Index, data, self._index).newest, True
        except ConfigError as error:
            self._skipped(error)
            return self._search(), False

    def _search(self) -> int:
        """Find the number of the newest file by doubling, then halving."""
        found, absent = 0, 1
        while self._read(self._path(absent)) is not None:
            found, absent = absent, 2 * absent
        while absent - found > 1:
            middle = (found + absent) // 2
            if self._read(self._path(middle)) is None:
                absent = middle
            else:
                found = middle
        return found
