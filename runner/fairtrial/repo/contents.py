"""Reads the files that a listing names, from git or from disk."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from fairtrial.errors import ConfigError
from fairtrial.files import File
from fairtrial.guards.limits import MB
from fairtrial.repo.listings import EXECUTABLE, LINK, Entry, Listing

LARGEST_FILE = 512 * MB
"""A workspace's files pass through the runner's memory, one at a time."""
_MANY = 100


def read(root: Path, path: str, entry: Entry, limit: int = LARGEST_FILE) -> File:
    """Return one file, or refuse it if it is over the limit."""
    if entry.data is not None:
        return _as_file(path, entry, entry.data, limit)
    try:
        data = entry.git.blob(entry.id, limit) if entry.git else _on_disk(root, path, entry, limit)
    except MemoryError:
        raise ConfigError(
            f"{path} does not fit in the runner's memory.", "Move it away, or git-ignore it."
        ) from None
    return _as_file(path, entry, data, limit)


def stream(root: Path, entries: Listing, start: int) -> Iterator[tuple[str, File]]:
    """Yield files one at a time, by their paths without the first `start` characters."""
    for git, group in groupby(entries.items(), lambda item: item[1].git):
        run = list(group)
        if git and len(run) > _MANY:
            blobs = git.blobs([entry.id for _, entry in run], LARGEST_FILE)
            for (path, entry), data in zip(run, blobs, strict=True):
                yield path[start:], _as_file(path, entry, data, LARGEST_FILE)
        else:
            yield from ((path[start:], read(root, path, entry)) for path, entry in run)


def _as_file(path: str, entry: Entry, data: bytes | None, limit: int) -> File:
    if data is None:
        fix = "Move it away, or git-ignore it." if limit == LARGEST_FILE else "Shorten it."
        raise ConfigError(f"{path} is larger than the limit of {limit:,} bytes.", fix)
    return File(data, entry.mode == EXECUTABLE, entry.mode == LINK)


def _on_disk(root: Path, path: str, entry: Entry, limit: int) -> bytes | None:
    file = root / path
    try:
        if entry.mode == LINK:
            return bytes(file.readlink())
        return None if file.stat().st_size > limit else file.read_bytes()
    except OSError as error:
        raise ConfigError(
            f"{path} cannot be read: {error.strerror}.", "Make it readable, or git-ignore it."
        ) from None
