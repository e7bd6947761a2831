"""The one place that starts git."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from fairtrial.errors import ConfigError, ServiceError
from fairtrial.guards.text import one_line


class GitError(ServiceError):
    """A git command failed."""


def start_git(
    args: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    *,
    stdin: int | IO[bytes],
    stdout: int | IO[bytes] = subprocess.PIPE,
    stderr: int | IO[bytes] = subprocess.DEVNULL,
    interruptible: bool = False,
) -> subprocess.Popen[bytes]:
    """Start git in a folder.

    Unless it is `interruptible`, Ctrl-C goes to the runner alone, which may still need files and
    patches as it winds down.
    """
    try:
        return subprocess.Popen(
            ["git", *args],
            cwd=folder,
            env=env,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=not interruptible,
        )
    except FileNotFoundError:
        raise ConfigError("git is not installed.", "Install it, or put it on PATH.") from None


def run_isolated(
    args: Sequence[str],
    folder: Path,
    env: Mapping[str, str] | None = None,
    stdin: Iterable[bytes] = (),
) -> bytes:
    """Run git without the user's settings, such as signing and hooks, and return its output."""
    isolated = {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        **(env or {}),
    }
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        with start_git(
            args, folder, isolated, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr
        ) as process:
            assert process.stdin
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.writelines(stdin)
        if process.returncode:
            stderr.seek(0)
            raise GitError(f"git failed: {one_line(stderr.read().decode(errors='replace'))}")
        stdout.seek(0)
        return stdout.read()
