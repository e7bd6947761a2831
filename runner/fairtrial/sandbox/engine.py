"""One run's connection to the Docker engine: its labels, its errors and its end."""

import contextlib
import http.client
import shutil
import socket
import tarfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import IO, Any

import docker
import requests
import urllib3
from docker.errors import APIError, DockerException, NotFound

from fairtrial.errors import ServiceError
from fairtrial.guards.text import one_line
from fairtrial.remedies import Remedy
from fairtrial.sandbox import company, labels, logins
from fairtrial.sandbox.base import BuildError
from fairtrial.sandbox.processes import Processes, closed_error

Json = dict[str, Any]
FAILURES = (
    DockerException,
    OSError,
    urllib3.exceptions.HTTPError,
    http.client.HTTPException,
    tarfile.TarError,
)
CALL_SECONDS = 300


def connect(environ: Mapping[str, str]) -> docker.APIClient:
    try:
        api = docker.from_env(environment=dict(environ), timeout=20).api
    except FAILURES as error:
        where = environ.get("DOCKER_HOST") or "its default socket"
        denied = "PermissionError" in str(error)
        raise ServiceError(
            f"{'This user may not use the' if denied else 'There is no'} Docker engine at {where}.",
            "Start Docker or set DOCKER_HOST. `sandbox: local` runs inline tasks, unisolated.",
        ) from error
    api.timeout = CALL_SECONDS
    api.trust_env = False  # The engine is never behind the proxy that is meant for the web.
    return api


@contextlib.contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        said = error.explanation if isinstance(error, APIError) and error.explanation else error
        raise ServiceError(
            f"Docker failed to {doing}: {one_line(str(said))}.",
            "Check that the engine is running and has free disk space.",
        ) from error


class Engine:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.api = connect(environ)
        self.environ = environ
        self.run = uuid.uuid4().hex[:12]
        self.programs = Processes()
        self.closed = False
        self._owner = {labels.RUN: self.run, **labels.owner(environ, self.is_running)}
        self._changed = threading.Condition()
        self._busy = 0

    @cached_property
    def info(self) -> Json:
        """What `docker info` shows."""
        with engine_errors("describe itself"):
            described: Json = self.api.info()
        return described

    @cached_property
    def version(self) -> Json:
        """What `docker version` shows of the server."""
        with engine_errors("describe itself"):
            described: Json = self.api.version()
        return described

    @cached_property
    def capacity(self) -> tuple[int, int]:
        return self.info["NCPU"], self.info["MemTotal"]

    @property
    def platform(self) -> str:
        """Its own, such as linux/arm64."""
        return f"{self.version['Os']}/{self.version['Arch']}"

    @property
    def is_podman(self) -> bool:
        return any("Podman" in part["Name"] for part in self.version.get("Components") or ())

    @property
    def unenforced(self) -> list[str]:
        """The `limits` that it lacks the control groups for, as a rootless engine often does."""
        if self.is_podman:
            return []  # It answers for cgroup v1, whichever it has.
        abilities = {"cpus": "CpuCfsQuota", "memory": "MemoryLimit", "processes": "PidsLimit"}
        return [limit for limit, key in abilities.items() if not self.info.get(key, True)]

    @property
    def is_on_this_machine(self) -> bool:
        return bool(self.info.get("Name") == socket.gethostname())

    @property
    def runs_us(self) -> bool:
        """Whether this process is in one of its containers."""
        return labels.RUNNER in self._owner

    def labels(self, seconds: float = 0) -> dict[str, str]:
        """For something that this run needs for that long."""
        return {**self._owner, labels.EXPIRES: str(int(time.time() + seconds))}

    def program(self) -> str:
        """The `docker` command, for what the client cannot do."""
        if found := shutil.which("docker", path=self.environ.get("PATH")):
            return found
        raise ServiceError(
            "The `docker` command was not found.", "Install it, with buildx. Podman needs it too."
        )

    def docker(
        self,
        what: str,
        words: list[str],
        seconds: float,
        stdin: IO[bytes] | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        """Make `what` with the `docker` command. Raises BuildError."""
        env = {name: value for name, value in self.environ.items() if not _is_unwanted(name)}
        env |= company.build_proxies(self.environ) if words[0] == "build" else {}
        for _, url in logins.proxies_with_logins(self.environ):  # A build's steps get these too.
            company.hide_login(url)
        env |= {"BUILDKIT_PROGRESS": "plain", "BUILDX_NO_DEFAULT_ATTESTATIONS": "1"}
        if env.get("FAIRTRIAL_BUILD_NETWORK", "") not in ("", "default", "host", "none"):
            env["DOCKER_BUILDKIT"] = "0"  # Only the older builder joins a named network.
        if self.is_podman:
            env["DOCKER_BUILDKIT"] = "0"  # Its own builder is behind the older interface.
        try:
            self.programs.build(
                what, [self.program(), *words], seconds, env, stdin=stdin, stop=stop
            )
        except BuildError as error:
            # If the engine is at fault, it is worth another try.
            if "no space left on device" in error.output.lower():
                raise ServiceError(error.cause, Remedy.MORE_DISK) from error
            with engine_errors(f"make {what}"):
                self.api.ping()
            raise

    def inspect_image(self, name: str) -> Json:
        described: Json = self.api.inspect_image(name)  # type: ignore[no-untyped-call]
        return described

    def new_name(self, kind: str) -> str:
        return f"fairtrial-{self.run}-{kind}-{uuid.uuid4().hex[:6]}"

    def request(self, method: str, path: str, **options: Any) -> requests.Response:
        """For the calls that the client lacks, or whose response it hides."""
        url = f"{self.api.base_url}/v{self.api.api_version}{path}"
        response = self.api.request(method, url, **{"timeout": CALL_SECONDS, **options})
        try:
            response.raise_for_status()
        except requests.HTTPError as error:
            docker.errors.create_api_error_from_http_exception(error)
        return response

    @contextlib.contextmanager
    def making(self) -> Iterator[None]:
        """Around each call that makes something, so that closing cannot miss it."""
        with self._changed:
            if self.closed:
                raise closed_error()
            self._busy += 1
        try:
            yield
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()

    def create(self, kind: str, config: Json, seconds: float = 0) -> str:
        labelled = {"Labels": self.labels(seconds), **config}
        with self.making(), engine_errors("create a container"):
            name = {"name": self.new_name(kind)}
            created = self.request("POST", "/containers/create", params=name, json=labelled)
            return str(created.json()["Id"])

    def is_running(self, container: str) -> bool:
        with engine_errors("inspect a container"), contextlib.suppress(NotFound):
            return bool(self.api.inspect_container(container)["State"]["Running"])
        return False

    def remove(self, container: str) -> None:
        """Returns once it is gone, even if it was already removing itself."""
        with engine_errors("remove a container"), contextlib.suppress(NotFound):
            if self.is_podman:  # Even by force, it first gives a container time to stop.
                with contextlib.suppress(APIError):
                    self.api.kill(container)
            try:
                self.api.remove_container(container, v=True, force=True)
            except APIError as error:
                if error.status_code != http.client.CONFLICT:
                    raise
                self.api.wait(container, timeout=60, condition="removed")

    def stop_making(self, seconds: float) -> None:
        with self._changed:
            self.closed = True
            self._changed.wait_for(lambda: not self._busy, seconds)
        self.programs.close()


def _is_unwanted(variable: str) -> bool:
    """Another builder would see none of the engine's images, and leave none there."""
    return variable == "BUILDX_BUILDER" or variable.startswith("COMPOSE_")


def in_background(work: Callable[[], object]) -> threading.Thread:
    """For clean-up. What it fails to remove, the end of this run or the next run removes."""

    def attempt() -> None:
        with contextlib.suppress(ServiceError, *FAILURES):
            work()

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    return thread
