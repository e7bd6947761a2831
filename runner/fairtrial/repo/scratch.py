"""A scratch git repository on the runner, deaf to the user's and the workspace's settings."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from fairtrial.errors import ServiceError
from fairtrial.files import File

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
    """With `borrow`, it sees another's objects and holds only those that it adds."""

    def __init__(self, parent: Path, borrow: "ScratchRepository | None" = None) -> None:
        self.path = Path(tempfile.mkdtemp(dir=parent))
        for name in ("objects/pack", "refs/heads"):
            (self.path / name).mkdir(parents=True)
        for name, file in SKELETON.items():
            (self.path / name).write_bytes(file.data)
        self._env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": str(self.path),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        if borrow:
            self._env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = str(borrow.path / "objects")

    def commit(self, *commits: Iterable[Edit], tree: str | None = None) -> None:
        """Start the branch `main` from `tree`, or from nothing, with these commits."""
        self.run(
            *("-c", "fastimport.unpackLimit=0", "-c", "pack.compression=1"),
            *("fast-import", "--quiet", "--max-pack-size=24m"),
            stdin=_import_stream(commits, tree),
        )

    def run(self, *args: str, stdin: Iterable[bytes] = ()) -> bytes:
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            with subprocess.Popen(
                ["git", *args],
                cwd=self.path,
                env=self._env,
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            ) as process:
                assert process.stdin
                with suppress(BrokenPipeError), process.stdin:
                    process.stdin.writelines(stdin)
            stream = stderr if process.returncode else stdout
            stream.seek(0)
            output = stream.read()
        if process.returncode:
            raise ServiceError(f"git failed: {output.decode(errors='replace').strip()}")
        return output


def is_git_path(path: str) -> bool:
    """Whether a path lies in a repository's own data, which no commit can hold."""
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
