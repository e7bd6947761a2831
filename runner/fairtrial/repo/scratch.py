"""A scratch git repository on the runner, which ignores the user's and the workspace's settings."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from fairtrial.files import File
from fairtrial.repo.process import run_isolated

Edit = tuple[str, File | None]
"""A path with its new content, or with None to delete it."""

_CONFIG = b"""\
[core]
\trepositoryformatversion = 0
\tquotepath = false
[user]
\tname = Agent
\temail = agent@example.com
[gc]
\tauto = 0
"""
SKELETON = {"HEAD": File(b"ref: refs/heads/main\n"), "config": File(_CONFIG)}


class ScratchRepository:
    """A new bare repository. With `borrow`, it sees another's objects and holds only its own."""

    def __init__(self, parent: Path, borrow: "ScratchRepository | None" = None) -> None:
        self.path = Path(tempfile.mkdtemp(dir=parent))
        for name in ("objects/pack", "refs/heads"):
            (self.path / name).mkdir(parents=True)
        for name, file in SKELETON.items():
            (self.path / name).write_bytes(file.data)
        self._env = {"GIT_DIR": str(self.path)}
        if borrow:
            self._env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = str(borrow.path / "objects")

    def commit(self, *commits: Iterable[Edit], tree: str | None = None) -> None:
        """Start the branch `main` from `tree`, or from nothing, with these commits."""
        # Packs are small, so that one can be replaced cheaply to take an object out of it.
        self.run(
            *("-c", "fastimport.unpackLimit=0", "-c", "pack.compression=1"),
            *("fast-import", "--quiet", "--max-pack-size=2m"),
            stdin=_import_stream(commits, tree),
        )

    def run(self, *args: str, stdin: Iterable[bytes] = ()) -> bytes:
        """Run a git command here, and return its output."""
        return run_isolated(args, self.path, self._env, stdin)


def is_git_path(path: str) -> bool:
    """Tell whether a path lies in a repository's own data, which no commit can hold."""
    return ".git" in path.lower().split("/")


def _import_stream(commits: Iterable[Iterable[Edit]], tree: str | None) -> Iterator[bytes]:
    for edits in commits:
        yield b"commit refs/heads/main\ncommitter Task <task@example.com> 1700000000 +0000\n"
        yield b"data 15\nStart the task\n"
        if tree:
            yield b'M 040000 %s ""\n' % tree.encode()
        for path, file in edits:
            if is_git_path(path):
                continue
            if file is None:
                yield b"D %s\n" % _quoted(path)
            else:
                mode = file.mode.encode()
                yield b"M %s inline %s\ndata %d\n" % (mode, _quoted(path), len(file.data))
                yield file.data
                yield b"\n"


def _quoted(path: str) -> bytes:
    raw = os.fsencode(path)
    return b'"%s"' % raw.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
