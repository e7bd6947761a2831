"""An inline task's workspace as a new repository with one commit, and no other history."""

import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from fairtrial.files import Bundle, File, Files, fingerprint
from fairtrial.repo.scratch import SKELETON, ScratchRepository

_PACKS = "objects/pack"
_PACK_FILES = ("pack", "idx", "rev")


class Export:
    """The tree goes into the image once. A variant then replaces only the packs that differ."""

    def __init__(self, tree: Bundle, scratch: Path) -> None:
        self._tree = tree
        self._scratch = scratch
        self._repository = ScratchRepository(scratch)
        self._indexing = threading.Lock()
        self._repository.commit(tree)
        self._tree_id = self._repository.run("rev-parse", "main^{tree}").decode().strip()
        self._indexes = sorted(self._repository.path.glob(f"{_PACKS}/*.idx"))
        # Packs are removed by name, so an image whose packs have other names cannot be reused.
        packs = [index.stem for index in self._indexes]
        self.bundle = Bundle(fingerprint("one commit", tree.digest, packs), self._read)

    def amend(self, files: Files, removed: Sequence[str]) -> Files:
        """Return the files under .git that make the one commit hold these changes."""
        return self.rewrite(files, removed)[0]

    def rewrite(self, files: Files, removed: Sequence[str]) -> tuple[Files, list[str]]:
        """Return the files to write and to delete under .git, so that it holds these changes.

        No object of a removed or replaced file is left, where an agent could still read it.
        """
        amended = ScratchRepository(self._scratch, borrow=self._repository)
        amended.commit([*((path, None) for path in removed), *files.items()], tree=self._tree_id)
        wanted = set(amended.run("rev-list", "--objects", "--no-object-names", "main").split())
        stale = {pack: objects for pack, objects in self._objects.items() if objects - wanted}
        if kept := wanted & set().union(*stale.values()):
            names = (name + b"\n" for name in sorted(kept))
            amended.run("pack-objects", "--quiet", "--window=0", f"{_PACKS}/pack", stdin=names)
        amended.run("read-tree", "main")
        written = dict(_git_files(amended))
        return written, [f".git/{_PACKS}/{pack}.{end}" for pack in stale for end in _PACK_FILES]

    @cached_property
    def _objects(self) -> dict[str, set[bytes]]:
        """Map each pack's name to the ids of its objects."""
        found = {}
        for index in self._indexes:
            rows = self._repository.run("show-index", stdin=[index.read_bytes()]).splitlines()
            found[index.stem] = {row.split()[1] for row in rows}
        return found

    def _read(self) -> Iterator[tuple[str, File]]:
        yield from self._tree
        yield from ((f".git/{name}", file) for name, file in SKELETON.items())
        with self._indexing:  # Tasks with one workspace may be built at once.
            if not (self._repository.path / "index").exists():
                self._repository.run("read-tree", "main")
        yield from _git_files(self._repository)


def _git_files(repository: ScratchRepository) -> Iterator[tuple[str, File]]:
    root = repository.path
    for path in (root / "index", root / "refs/heads/main", *sorted(root.glob(f"{_PACKS}/*"))):
        yield f".git/{path.relative_to(root).as_posix()}", File(path.read_bytes())
