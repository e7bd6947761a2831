"""An inline task's workspace as a new repository with one commit, and no other history."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from fairtrial.files import Bundle, File, Files, fingerprint
from fairtrial.repo.scratch import SKELETON, ScratchRepository


class Export:
    """The tree goes into the image once. A variant then adds only the few objects that differ."""

    def __init__(self, tree: Bundle, scratch: Path) -> None:
        self._tree = tree
        self._scratch = scratch
        self._repository = ScratchRepository(scratch)
        self._repository.commit(tree)
        self._tree_id = self._repository.run("rev-parse", "main^{tree}").decode().strip()
        self.bundle = Bundle(fingerprint("one commit", tree.digest), self._read)

    def amend(self, files: Files, removed: Sequence[str]) -> Files:
        """The files under .git that make the one commit hold these changes."""
        amended = ScratchRepository(self._scratch, borrow=self._repository)
        amended.commit([*((path, None) for path in removed), *files.items()], tree=self._tree_id)
        return dict(_git_files(amended))

    def _read(self) -> Iterator[tuple[str, File]]:
        yield from self._tree
        yield from ((f".git/{name}", file) for name, file in SKELETON.items())
        yield from _git_files(self._repository)


def _git_files(repository: ScratchRepository) -> Iterator[tuple[str, File]]:
    root = repository.path
    if not (root / "index").exists():
        repository.run("read-tree", "main")
    for path in (root / "index", root / "refs/heads/main", *sorted(root.glob("objects/pack/*"))):
        yield f".git/{path.relative_to(root).as_posix()}", File(path.read_bytes())
