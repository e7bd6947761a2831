"""What a folder held when the agent started, and what the agent changed in it.

All of it is read through the sandbox and compared on the runner. The image needs no git, and
nothing that the agent does to its own repository or tools can hide a change.
"""

import posixpath
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import IO

from fairtrial.files import File, Files
from fairtrial.guards.limits import MB
from fairtrial.repo.scratch import is_git_path
from fairtrial.sandbox.base import Box

# Up to this size, copying a folder out whole is quicker than asking the engine what changed.
SMALL_FILES = 1_500
SMALL_BYTES = 4 * MB
# Above this many paths, one pass over the folder is quicker than a call for each.
FEW_PATHS = 40
_TOO_LARGE = "too large"


def _signature(file: File | None) -> str:
    return f"{file.mode} {file.blob_id}" if file else _TOO_LARGE


@dataclass(frozen=True)
class Snapshot:
    folder: str | None
    """An absolute path, or None for the working directory."""
    signatures: Mapping[str, str] | None
    """By relative path. None when the root is `/`, which is too much to list."""
    contents: Files
    """All files of a small folder; of a large one, only those laid over the image."""
    small: bool
    pristine: Callable[[], AbstractContextManager[Box]]
    """Opens an untouched box of the same image."""

    @classmethod
    def take(
        cls, box: Box, folder: str | None, pristine: Callable[[], AbstractContextManager[Box]]
    ) -> "Snapshot":
        root = folder or box.workdir
        if root == "/":
            return cls(folder, None, {}, False, pristine)
        signatures: dict[str, str] = {}
        contents: dict[str, File] = {}
        count = size = 0
        for path, file in read_under(box, root):
            count, size = count + 1, size + (len(file.data) if file else SMALL_BYTES)
            if not is_git_path(path):
                signatures[path] = _signature(file)
                if file and count <= SMALL_FILES and size < SMALL_BYTES:
                    contents[path] = file
        small = count <= SMALL_FILES and size < SMALL_BYTES
        return cls(folder, signatures, contents if small else {}, small, pristine)

    def overlaid(self, files: Files, removed: Collection[str] = ()) -> "Snapshot":
        gone = set(removed)
        signatures = None
        if self.signatures is not None:
            signatures = {path: mark for path, mark in self.signatures.items() if path not in gone}
            signatures |= {path: _signature(file) for path, file in files.items()}
        contents = {path: file for path, file in self.contents.items() if path not in gone}
        return Snapshot(self.folder, signatures, {**contents, **files}, self.small, self.pristine)

    def originals(self, paths: Collection[str]) -> dict[str, File]:
        """The starting content of those paths that had any."""
        found = {path: self.contents[path] for path in paths if path in self.contents}
        wanted = {p for p in paths if self.signatures is None or p in self.signatures} - {*found}
        if wanted and not self.small:
            with self.pristine() as box:
                root = self.folder or box.workdir
                found |= {p: file for p, file in _read_paths(box, root, wanted) if file}
        return found


@dataclass
class Changes:
    """Added and altered files wait on disk, since an agent may have installed gigabytes."""

    deleted: list[str] = field(default_factory=list)
    too_large: list[str] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)
    _places: dict[str, tuple[int, bool, bool]] = field(default_factory=dict)
    _spool: IO[bytes] = field(default_factory=lambda: tempfile.SpooledTemporaryFile(SMALL_BYTES))  # noqa: SIM115

    @property
    def paths(self) -> list[str]:
        return sorted([*self.sizes, *self.deleted, *self.too_large])

    def add(self, path: str, file: File | None) -> None:
        if file is None:
            self.too_large.append(path)
            return
        self._places[path] = self._spool.seek(0, 2), file.executable, file.link
        self.sizes[path] = self._spool.write(file.data)

    def is_link(self, path: str) -> bool:
        return path in self._places and self._places[path][2]

    def file(self, path: str) -> File | None:
        if path not in self._places:
            return None
        offset, executable, link = self._places[path]
        self._spool.seek(offset)
        return File(self._spool.read(self.sizes[path]), executable, link)


def changes_since(start: Snapshot, box: Box, ignore: Collection[str] = ()) -> Changes:
    """`ignore` holds absolute folders that are ours, for when the workspace is all of `/`."""
    root = start.folder or box.workdir
    touched = None if start.small else box.changed()
    if touched is not None:
        skipped = tuple(f"{folder}/" for folder in ignore if not root.startswith(folder))
        touched = [path for path in touched if not f"{path}/".startswith(skipped)]
    scope = None if touched is None else _scope(start, root, touched)
    before = start.signatures
    if before is None:
        before = {p: _signature(file) for p, file in start.originals(scope or ()).items()}
    changes, seen = Changes(), set()
    for path, file in read_under(box, root) if scope is None else _read_paths(box, root, scope):
        if not is_git_path(path):
            seen.add(path)
            if before.get(path) != _signature(file):
                changes.add(path, file)
    changes.deleted = [p for p in before if p not in seen and (scope is None or _within(p, scope))]
    return changes


def read_under(box: Box, root: str, part: str = "") -> Iterator[tuple[str, File | None]]:
    """The files in a folder, or in one part of it, by their paths relative to the folder."""
    prefix = root.rstrip("/") + "/"
    for path, file in box.read(prefix + part if part else root):
        if path.startswith(prefix):
            yield path.removeprefix(prefix), file


def _scope(start: Snapshot, root: str, touched: Collection[str]) -> set[str]:
    """The engine lists a changed file's folders too, which would make us read them whole."""
    prefix = root.rstrip("/") + "/"
    paths = {path.removeprefix(prefix) for path in touched if path.startswith(prefix)}
    folders = {posixpath.dirname(path) for path in paths} - {*(start.signatures or ())}
    return {path for path in paths - folders if not is_git_path(path)} | {*start.contents}


def _within(path: str, scope: Collection[str]) -> bool:
    while path and path not in scope:
        path = posixpath.dirname(path)
    return bool(path)


def _read_paths(box: Box, root: str, paths: Collection[str]) -> Iterator[tuple[str, File | None]]:
    """The files at or under each path, in a bounded number of calls."""
    calls = {path for path in paths if not _within(posixpath.dirname(path), paths)}
    while len(calls) > FEW_PATHS and (depth := max(path.count("/") for path in calls)):
        calls = {"/".join(path.split("/")[:depth]) for path in calls}
    calls = {path for path in calls if not _within(posixpath.dirname(path), calls)}
    for part in [""] if len(calls) > FEW_PATHS else sorted(calls):
        yield from (entry for entry in read_under(box, root, part) if _within(entry[0], paths))
