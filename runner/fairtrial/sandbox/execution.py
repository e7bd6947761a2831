"""Runs one process in a running container."""

import contextlib
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from fairtrial.errors import ServiceError
from fairtrial.sandbox.base import Command
from fairtrial.sandbox.engine import FAILURES, Engine, engine_errors
from fairtrial.sandbox.processes import POLL_SECONDS
from fairtrial.sandbox.streams import STDOUT, Stream

ENDING_SECONDS = 30
_PODMAN_COULD_NOT_START = re.compile(rb"Error: .*(runc|crun|OCI runtime)")


@dataclass
class Execution:
    status: int | None = None
    """None if it was abandoned, or never started."""
    timed_out: bool = False
    stopped: bool = False
    first_output: bytes = b""
    last_error: bytes = b""

    @property
    def interrupted(self) -> bool:
        return self.timed_out or self.stopped


def execute(
    engine: Engine,
    container: str,
    command: Command,
    workdir: str | None = None,
    interrupt: Callable[[], None] | None = None,
) -> Execution:
    """At a timeout or a stop, `interrupt` is called until it ends. With none, it is abandoned."""
    result, done = Execution(), threading.Event()
    with engine_errors("run a command"):
        process = engine.api.exec_create(
            container,
            list(command.argv),
            stdin=bool(command.stdin),
            user=command.user or "",
            environment=[f"{name}={value}" for name, value in command.env.items()],
            workdir=workdir,
        )["Id"]
        stream = Stream(engine, f"/exec/{process}/start", json={})

    def watch() -> None:
        began = time.monotonic()
        while not result.interrupted:
            if done.wait(POLL_SECONDS):
                return
            result.stopped = bool(command.stop and command.stop.is_set())
            result.timed_out = not result.stopped and command.is_overdue(began)
        if not (interrupt and _insist(interrupt, done)):
            stream.abort()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        with engine_errors("pass on a command's output"):
            if command.stdin:
                stream.send_last(command.stdin)
            for descriptor, data in stream.frames():
                result.first_output = result.first_output or data
                if descriptor != STDOUT:
                    result.last_error = data
                if sink := command.stdout if descriptor == STDOUT else command.stderr:
                    sink(data)
    finally:
        done.set()
        watcher.join()
        stream.close()
    if not result.interrupted:
        result.status = _status(engine, process, result.first_output)
    return result


def _insist(interrupt: Callable[[], None], done: threading.Event) -> bool:
    """More than once, because the first time the process may not have started yet."""
    deadline = time.monotonic() + ENDING_SECONDS
    with contextlib.suppress(ServiceError, *FAILURES):
        while time.monotonic() < deadline:
            interrupt()
            if done.wait(0.5):
                return True
    return False


def _status(engine: Engine, process: str, first_output: bytes) -> int | None:
    """Return how a command ended, or None if it never started."""
    deadline = time.monotonic() + ENDING_SECONDS
    while time.monotonic() < deadline:
        with engine_errors("tell how a command ended"):
            state = engine.api.exec_inspect(process)
        if not state["Running"] and state["ExitCode"] is not None:
            status = int(state["ExitCode"])
            if engine.is_podman:  # It forgets the id of a process that has ended.
                return None if status and _PODMAN_COULD_NOT_START.match(first_output) else status
            return status if state["Pid"] else None
        time.sleep(POLL_SECONDS)
    raise ServiceError("The connection to a running command was lost.", "Check the Docker engine.")
