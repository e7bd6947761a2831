"""Files as values, so that git trees, folders and containers can hand them to each other."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

INSTALLED_FOLDERS = ("node_modules", ".venv", "__pycache__")
"""Folders that tools fill, and that never hold a project's own source."""


@dataclass(frozen=True, slots=True)
class File:
    """A regular file, or a symbolic link whose target is `data`."""

    data: bytes = field(repr=False)
    executable: bool = False
    link: bool = False

    @property
    def mode(self) -> str:
        """The mode as git writes it."""
        return "120000" if self.link else "100755" if self.executable else "100644"

    @property
    def blob_id(self) -> str:
        """The id that git gives this content."""
        header = b"blob %d\0" % len(self.data)
        return hashlib.sha1(header + self.data, usedforsecurity=False).hexdigest()

    @property
    def text(self) -> str:
        return self.data.decode("utf-8-sig", errors="replace")

    @property
    def text_as_saved(self) -> str:
        """The text with its byte order mark, which some CLIs cannot read past."""
        return self.data.decode(errors="replace")


Files = Mapping[str, File]
"""Files by POSIX path."""


@dataclass(frozen=True)
class Bundle:
    """A folder that may be too large to hold: its digest is known, its files are read on demand."""

    digest: str
    read: Callable[[], Iterable[tuple[str, File]]] = field(compare=False, repr=False)

    def __iter__(self) -> Iterator[tuple[str, File]]:
        return iter(self.read())

    @classmethod
    def of(cls, files: Files) -> "Bundle":
        listing = sorted((path, file.mode, file.blob_id) for path, file in files.items())
        return cls(fingerprint(listing), files.items)


def fingerprint(*parts: object) -> str:
    """A short, stable digest of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def spelled_tuple(items: Sequence[str]) -> str:
    """Join items as Python writes a tuple, which is the form that stored fingerprints hash."""
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"
