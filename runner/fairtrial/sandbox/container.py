"""A box that is a Docker container."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fairtrial.errors import ConfigError, ServiceError
from fairtrial.files import File, Files
from fairtrial.guards.text import one_line
from fairtrial.remedies import Remedy
from fairtrial.sandbox import archives, scripts
from fairtrial.sandbox.base import BoxSpec, Command, Exit, Network, Tool
from fairtrial.sandbox.container_files import ContainerFiles
from fairtrial.sandbox.engine import Engine, engine_errors
from fairtrial.sandbox.execution import Execution, execute
from fairtrial.sandbox.images import ImageInfo
from fairtrial.sandbox.networks import Wiring
from fairtrial.sandbox.tools import tool_path
from fairtrial.sandbox.users import is_root

KILLED = 137
CHORE_SECONDS = 300


@dataclass(frozen=True)
class Made:
    """Containers that have been created, and are started when first needed."""

    container: str
    image: ImageInfo
    start: Callable[[], None]
    services: Mapping[str, str] = field(default_factory=dict)
    """The containers of side services, by name."""


class DockerBox:
    scratch = scripts.SCRATCH

    def __init__(self, engine: Engine, spec: BoxSpec, made: Made, wiring: Wiring) -> None:
        self.workdir = spec.image.workdir
        self._engine = engine
        self._spec = spec
        self._made = made
        self._wiring = wiring
        self._files = ContainerFiles(engine, made.container, made.image, self.workdir)
        self._pending = self._files.pending
        self._memory_kills = 0
        self.put({}, folders=[self.scratch], user="0")

    def tool_path(self, tool: Tool) -> str:
        return tool_path(tool)

    def put(
        self,
        files: Files,
        *,
        remove: Sequence[str] = (),
        folders: Sequence[str] = (),
        user: str | None = None,
    ) -> None:
        self._pending.add(files, remove, folders, user)

    def run(self, command: Command) -> Exit:
        self._start()
        if command.service not in (None, "main"):
            return self._run_beside(command)
        removal = self._remove_all_but_last(is_root(command.user or self._made.image.user))
        argv = scripts.wrapped(
            command.argv, self.workdir, removal, not command.leave_running, self._engine.is_podman
        )
        user = command.user or self._made.image.user or "0"
        env = {**self._spec.env, **command.env}
        env |= self._wiring.env(own=env)
        whole = replace(command, argv=argv, user=user, env=env)
        self._wiring.require_gateways()
        ended = execute(self._engine, self._made.container, whole, "/", self._signal)
        self._wiring.require_gateways()
        if ended.interrupted:
            self.stop_processes()
            return Exit(KILLED, ended.timed_out, ended.stopped)
        if ended.status is None:
            raise _not_started(ended)
        if _found_disk_full(ended):
            raise ServiceError("The engine's disk is full.", Remedy.CHECK_ENGINE)
        if ended.status < 128:
            return Exit(ended.status)
        # The wrapper may be what was killed, or the whole container, which this will show.
        starved = self._take_stock(end_processes=not command.leave_running)
        return Exit(ended.status, out_of_memory=starved and ended.status == KILLED)

    def read(self, path: str, *, service: str | None = None) -> Iterator[tuple[str, File | None]]:
        if service not in (None, "main"):
            return archives.receive(self._engine, self._service(service), path)
        self._settle(path)
        return self._files.read(path)

    def changed(self) -> Sequence[str] | None:
        volumes = self._made.image.volumes
        if any(archives.overlap(volume, self.workdir) for volume in volumes):
            return None
        self._settle(self.workdir)
        paths = self._files.changed()
        # The engine spoils names that are not UTF-8.
        return None if any("\ufffd" in path for path in paths) else paths

    def stop_processes(self) -> None:
        if self._files.touched:
            self._take_stock(end_processes=True)

    def connect(self, network: Network) -> None:
        self._wiring.change(network)

    def shell(self, user: str | None = None) -> int:
        self._start()
        self._remove_all_but_last(may_leave_one=False)
        env = {**self._spec.env, **self._wiring.env(own=self._spec.env)}
        options = ["-it" if sys.stdin.isatty() else "-i", f"--workdir={self.workdir}"]
        options.append(f"--user={user or self._made.image.user or 0}")
        best = scripts.shell("command -v bash >/dev/null && exec bash; exec sh")
        with tempfile.NamedTemporaryFile("w") as variables:
            variables.writelines(f"{name}={env[name]}\n" for name in env if "\n" not in env[name])
            variables.flush()
            words = ["exec", *options, f"--env-file={variables.name}", self._made.container, *best]
            return subprocess.call([self._engine.program(), *words], env=self._engine.environ)

    def _start(self) -> None:
        self._files.send()
        if not self._files.touched:
            self._made.start()
            self._files.touched = True

    def _settle(self, path: str) -> None:
        """Make the changes that reading this path would show."""
        if self._pending.writes_touch(path):
            self._files.send()
        if self._pending.removals_touch(path):
            self._start()
            self._remove_all_but_last(may_leave_one=False)

    def _remove_all_but_last(self, may_leave_one: bool) -> str:
        """Returns the command that is left for the next wrapper to run, if any."""
        commands = list(scripts.removals(sorted(self._pending.removals)))
        self._pending.removals.clear()
        left = commands.pop() if commands and may_leave_one else ""
        for script in commands:
            if (ended := self._as_root(script)).status != 0:
                raise ServiceError(f"Files could not be removed in a container: {_said(ended)}.")
        return left

    def _take_stock(self, end_processes: bool) -> bool:
        """Returns whether a process has been killed for its memory since this was last called."""
        script = f"{scripts.KILL_ALL if end_processes else ''}\n{scripts.COUNT_MEMORY_KILLS}"
        for pause in (0.05, 0.2, 0.5, 1, 2, 0):
            if (ended := self._as_root(script)).status == 0:
                before = self._memory_kills
                self._memory_kills = int(count) if (count := _said(ended)).isdecimal() else before
                return self._memory_kills > before
            self._signal()  # A flood of processes leaves no room for one more.
            time.sleep(pause)
        raise _not_started(ended)

    def _as_root(self, script: str) -> Execution:
        chore = Command(scripts.shell(script), CHORE_SECONDS, user="0")
        return execute(self._engine, self._made.container, chore, "/")

    def _signal(self) -> None:
        with engine_errors("end a container's processes"):
            self._engine.api.kill(self._made.container, scripts.END_PROCESSES)

    def _run_beside(self, command: Command) -> Exit:
        ended = execute(self._engine, self._service(command.service), command)
        status = KILLED if ended.interrupted else 127 if ended.status is None else ended.status
        return Exit(status, ended.timed_out, ended.stopped)

    def _service(self, name: str | None) -> str:
        if name is None or name not in self._made.services:
            known = ", ".join(["main", *self._made.services])
            raise ConfigError(f"The task has no service {name!r}.", f"Name one of: {known}.")
        return self._made.services[name]


def _said(ended: Execution) -> str:
    return one_line(ended.first_output.decode(errors="replace"))


def _found_disk_full(ended: Execution) -> bool:
    said = scripts.DISK_FULL.encode() in ended.last_error
    return said and ended.status == scripts.DISK_FULL_STATUS


def _not_started(ended: Execution) -> ServiceError:
    return ServiceError(
        f"A command could not start in its container: {_said(ended) or 'no reason was given'}.",
        "The image needs /bin/sh, and the user that the task names.",
    )
