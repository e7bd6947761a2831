"""Runs programs on the runner's machine, and ends them with all that they started."""

import contextlib
import os
import selectors
import signal
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import IO

from fairtrial.errors import ServiceError
from fairtrial.guards.capture import Capture
from fairtrial.guards.limits import KB
from fairtrial.guards.text import last_lines, printable
from fairtrial.sandbox.base import BuildError, Command, Exit, OverdueError

POLL_SECONDS = 0.02
LOG_LINES = 30
_MARK = "FAIRTRIAL_PROCESSES"
# Leaves a watcher in the group, which ends it when the pipe $0 closes: when the runner has gone.
_TETHERED = '( ({ read -r _; kill -9 0; } <"$0") >/dev/null 2>&1 & ); exec "$@"'


@cache
def _lifeline() -> int:
    """A pipe to read, whose other end this process holds for as long as it lives."""
    return os.pipe()[0]


def closed_error() -> ServiceError:
    return ServiceError("The run is ending, and its sandbox has been closed.")


class Processes:
    """A family of processes, known by their groups and by a mark in their environment."""

    def __init__(self) -> None:
        self._mark = uuid.uuid4().hex
        self._lock = threading.Lock()
        self._leaders: set[subprocess.Popen[bytes]] = set()
        self._closed = False
        self._used = False

    def run(self, command: Command, folder: Path | None, stdin: IO[bytes] | None = None) -> Exit:
        """`command.env` is the whole environment."""
        with tempfile.TemporaryFile() as given:
            given.write(command.stdin)
            given.seek(0)
            process = self._start(command, folder, stdin or given)
        with process:
            try:
                timed_out, stopped = _follow(process, command)
            except BaseException:
                self._end(process)
                raise
            if timed_out or stopped or not command.leave_running:
                self._end(process)
        if self._closed:
            raise closed_error()
        status = process.returncode
        return Exit(status if status >= 0 else 128 - status, timed_out, stopped)

    def build(
        self,
        what: str,
        argv: Sequence[str],
        seconds: float,
        env: Mapping[str, str],
        folder: Path | None = None,
        stdin: IO[bytes] | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        """Run a step that makes `what`. Raises BuildError with the end of its output."""
        log = Capture(64 * KB)
        command = Command(argv, seconds, env, stdout=log.write, stderr=log.write, stop=stop)
        ended = self.run(command, folder, stdin)
        if ended.timed_out or ended.status:
            how = f"took over {seconds:g} s" if ended.timed_out else "failed"
            tail = "\n".join(last_lines(printable(log.text()), LOG_LINES, 2 * KB))
            kind = OverdueError if ended.timed_out else BuildError
            error = kind(f"Making {what} {how}:\n{tail}")
            error.output = tail
            raise error

    def stop(self) -> None:
        for process in list(self._leaders):
            self._end(process)
        # A process can leave its group. It may also fork while the list is being read.
        deadline = time.monotonic() + 3
        while self._used and time.monotonic() < deadline and (strays := list(self._marked())):
            for pid in strays:
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self.stop()

    def _start(
        self, command: Command, folder: Path | None, stdin: IO[bytes]
    ) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise closed_error()
            lifeline = _lifeline()
            process = subprocess.Popen(
                ["/bin/sh", "-c", _TETHERED, f"/dev/fd/{lifeline}", *command.argv],
                pass_fds=[lifeline],
                cwd=folder,
                env={**command.env, _MARK: self._mark},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
            self._leaders.add(process)
            self._used = True
        return process

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        with self._lock, contextlib.suppress(OSError, KeyError):
            self._leaders.remove(process)
            os.killpg(process.pid, signal.SIGKILL)

    def _marked(self) -> Iterator[int]:
        mark = f"{_MARK}={self._mark}".encode()
        for path in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if mark in (path / "environ").read_bytes():
                    yield int(path.name)


def _follow(process: subprocess.Popen[bytes], command: Command) -> tuple[bool, bool]:
    """Pass output on until the process ends. Returns whether it timed out, or was stopped."""
    began = time.monotonic()
    with selectors.DefaultSelector() as pipes:
        for pipe, sink in ((process.stdout, command.stdout), (process.stderr, command.stderr)):
            assert pipe
            pipes.register(pipe, selectors.EVENT_READ, sink)
        while process.poll() is None:
            if command.stop and command.stop.is_set():
                return False, True
            if command.is_overdue(began):
                return True, False
            if pipes.get_map():
                _pass_on(pipes, POLL_SECONDS)
            else:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_SECONDS)
        # One read empties a pipe. What comes later is from processes that it left behind.
        _pass_on(pipes, 0)
    return False, False


def _pass_on(pipes: selectors.BaseSelector, seconds: float) -> None:
    for key, _ in pipes.select(seconds):
        sink: Callable[[bytes], None] | None = key.data
        if not (chunk := os.read(key.fd, 1024 * KB)):
            pipes.unregister(key.fileobj)
        elif sink:
            sink(chunk)
