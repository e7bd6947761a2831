"""Reads a repository that may be read-only or belong to another user."""

import os
import re
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO

from fairtrial.guards.text import one_line
from fairtrial.repo.process import GitError, start_git

__all__ = ["Git", "GitError"]

# Owner, inode and ctime differ inside a container, where git would hash every file again.
_SETTINGS = ("core.fsmonitor=false", "core.checkStat=minimal", "core.trustctime=false")
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
_SMALL = 16 << 10
_MOST_REMEMBERED = 4096
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:(..)(..)([0-9a-f]{60})\n")


class Git:
    """One repository. Its folder is named outright, as git's own search refuses another user's."""

    def __init__(self, folder: Path, work_tree: Path | None = None) -> None:
        self.folder = folder
        self.work_tree = work_tree
        self._lock = threading.Lock()
        self._small: dict[str, bytes] = {}

    @classmethod
    def around(cls, directory: Path) -> "Git | None":
        """Return the repository that holds this directory."""
        for folder in (directory, *directory.parents):
            if (folder / ".git").is_file() or (folder / ".git/HEAD").is_file():
                return cls(folder / ".git", folder)
        return None

    def run(self, *args: str, seconds: float = 600) -> bytes:
        """Run a git command and return its output. Raises GitError if it fails."""
        with self._start(args, subprocess.DEVNULL, subprocess.PIPE) as process:
            try:
                output, complaint = process.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                process.kill()
                raise GitError(f"`git {args[0]}` took over {seconds:.0f} seconds.") from None
        if process.returncode:
            raise GitError(f"`git {args[0]}` failed: {one_line(os.fsdecode(complaint))}")
        return output

    def records(self, *args: str) -> list[str]:
        """Run a command that was given -z, and split its output."""
        return os.fsdecode(self.run(*args)).split("\0")[:-1]

    def commit(self, ref: str) -> str | None:
        """Return the id of the commit that a ref names, if this repository has it."""
        if ref.startswith("-") or "\0" in ref:
            return None
        try:
            return self.run("rev-parse", "--verify", "-q", ref + "^{commit}").decode().strip()
        except GitError:
            return None

    def fork_point(self, one: str, other: str) -> str | None:
        """Return the newest commit that two commits both descend from."""
        try:
            return self.run("merge-base", one, other).decode().strip()
        except GitError:
            return None

    @property
    def shallow(self) -> bool:
        return self.run("rev-parse", "--is-shallow-repository").strip() == b"true"

    def ignores(self, folder: str) -> bool:
        """Tell whether a folder is ignored and holds nothing that is tracked."""
        try:
            self.run("check-ignore", "-q", "--", "./" + folder)
        except GitError:
            return False
        return True

    def blob(self, name: str, limit: int | None = None) -> bytes | None:
        """Read an object by its id, through a process that stays open. None if over the limit."""
        if (known := self._small.get(name)) is not None and len(known) <= (limit or _SMALL):
            return known
        with self._lock:
            requests, replies = self._batch
            requests.write(name.encode() + b"\n")
            requests.flush()
            data = self._reply(replies, limit)
        # Both arms and all variants read mostly the same instructions and skills.
        if data is not None and len(data) <= _SMALL and len(self._small) < _MOST_REMEMBERED:
            self._small[name] = data
        return data

    def blobs(self, names: Sequence[str], limit: int | None = None) -> Iterator[bytes | None]:
        """Read many objects in order, with one in memory at a time."""
        with tempfile.TemporaryFile() as requests:
            requests.write("".join(name + "\n" for name in names).encode())
            requests.seek(0)
            with self._start(("cat-file", "--batch", "--buffer"), requests) as process:
                assert process.stdout
                for _ in names:
                    yield self._reply(process.stdout, limit)

    @cached_property
    def _batch(self) -> tuple[IO[bytes], IO[bytes]]:
        process = self._start(("cat-file", "--batch"), subprocess.PIPE)
        assert process.stdin and process.stdout
        weakref.finalize(self, _end, process)
        return process.stdin, process.stdout

    def _reply(self, stream: IO[bytes], limit: int | None) -> bytes | None:
        header = stream.readline().split()
        if len(header) != 3:
            raise GitError(
                f"Git cannot read an object of {self.work_tree or 'a fetched repository'}.",
                "Fetch it in full, without --filter, or repair it with `git fsck`.",
            )
        size = int(header[2])
        if limit is not None and size > limit:
            for start in range(0, size + 1, 1 << 20):
                stream.read(min(1 << 20, size + 1 - start))
            return None
        data = stream.read(size)
        stream.read(1)
        return self._from_lfs(data)

    def _from_lfs(self, data: bytes) -> bytes:
        """Return what a Git LFS pointer stands for, if that has been fetched."""
        if not (pointer := _LFS_POINTER.match(data)):
            return data
        first, second, rest = (part.decode(errors="replace") for part in pointer.groups())
        stored = self.folder / "lfs/objects" / first / second / (first + second + rest)
        return stored.read_bytes() if (first + second).isalnum() and stored.is_file() else data

    def _start(
        self, args: Sequence[str], stdin: int | IO[bytes], stderr: int = subprocess.DEVNULL
    ) -> subprocess.Popen[bytes]:
        command = [f"--git-dir={self.folder}"]
        if self.work_tree:
            command.append(f"--work-tree={self.work_tree}")
        for setting in _SETTINGS:
            command += ["-c", setting]
        env = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
        return start_git(
            [*command, *args],
            self.work_tree or self.folder,
            env,
            stdin=stdin,
            stderr=stderr,
            interruptible=args[0] != "cat-file",
        )


def _end(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()
