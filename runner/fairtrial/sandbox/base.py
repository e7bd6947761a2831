"""What a sandbox provides. Docker and local implement it; nothing here knows of agents."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from fairtrial.errors import ServiceError
from fairtrial.files import Bundle, File, Files


class BuildError(ServiceError):
    """An image, its setup or a tool could not be made. Trying again would not help."""

    output = ""
    """The end of what the step that failed printed."""


class OverdueError(BuildError):
    """Making it took too long, so its output does not end with a reason."""


@dataclass(frozen=True)
class ImageSpec:
    """`base` or a Dockerfile's image, with `workspace` copied in and `setup` run, once."""

    base: str | None = None
    context: Bundle | None = None
    dockerfile: str = "Dockerfile"
    """Its path in `context`."""
    workspace: Bundle | None = None
    """Copied to the working directory, owned by the image's user."""
    workdir: str | None = None
    """None means the image's own."""
    setup: str | None = None
    build_seconds: float = 1800


@dataclass(frozen=True)
class Image:
    id: str
    workdir: str


@dataclass(frozen=True)
class Tool:
    """A `sh` script, run once with Node and npm, that fills $PREFIX. Boxes get it read-only."""

    name: str
    version: str
    script: str
    seconds: float = 1800


@dataclass(frozen=True)
class Network:
    name: str = "open"
    """`open`, `none`, or the name of a Docker network: the way out."""
    allowed: tuple[str, ...] | None = None
    """If set, only these hosts, `*.suffix`es, addresses and CIDR ranges can be reached that way."""


@dataclass(frozen=True)
class Limits:
    memory: int | None = None
    """Bytes."""
    cpus: float | None = None
    processes: int | None = None


@dataclass(frozen=True)
class Compose:
    """A Compose overlay, already checked, whose service `main` is the box."""

    context: Bundle
    file: str
    """Its path in `context`."""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The variables that it may read, besides Harbor's own."""
    trusted: bool = False
    """Whether it may mount the host and gain privileges."""


@dataclass(frozen=True)
class Route:
    """Stands in for an API key: the gateway at `url` swaps `placeholder` for the real one."""

    url: str
    placeholder: str = field(repr=False)


@dataclass(frozen=True)
class KeyUse:
    """What a key needs besides being put in its placeholder's place."""

    aws: Mapping[str, str] = field(default_factory=dict, repr=False)
    """If it is an AWS secret key, the `key_id`, `session` and `region` to sign requests with."""
    renew: Callable[[], str] | None = field(default=None, repr=False)
    """For a short-lived key, returns the one to use now. It is asked again and again."""


@dataclass(frozen=True)
class BoxSpec:
    image: Image
    lifetime: float
    """Seconds after which it ends by itself, even if the runner is killed."""
    tools: tuple[Tool, ...] = ()
    network: Network = Network()
    later_networks: tuple[Network, ...] = ()
    """Those that `Box.connect` will be asked for."""
    routes: tuple[Route, ...] = ()
    """Reachable whatever the network allows."""
    limits: Limits = Limits()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    compose: Compose | None = None
    keep_entrypoint: bool = False


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    seconds: float
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Never shown in a command line or kept in the container's own configuration."""
    stdin: bytes = field(default=b"", repr=False)
    user: str | None = None
    """None means the image's user."""
    service: str | None = None
    """A Compose side service to run in, in place of the box."""
    stdout: Callable[[bytes], None] | None = None
    stderr: Callable[[bytes], None] | None = None
    stop: threading.Event | None = None
    """Set it to end the command early."""
    leave_running: bool = False
    """If not, or after a timeout or a stop, every process in the box ends with it."""
    extra_seconds: Callable[[], float] | None = None
    """Returns what to add to `seconds`. It is asked again and again, from any thread."""

    def is_overdue(self, began: float) -> bool:
        """Return whether its time is up, given the `time.monotonic()` at which it began."""
        extra = self.extra_seconds() if self.extra_seconds else 0
        return time.monotonic() > began + self.seconds + extra


@dataclass(frozen=True)
class Exit:
    status: int
    timed_out: bool = False
    stopped: bool = False
    out_of_memory: bool = False


class Box(Protocol):
    """One container, or one folder. Paths are absolute. A lost engine raises ServiceError."""

    @property
    def workdir(self) -> str: ...

    @property
    def scratch(self) -> str:
        """A folder outside the workspace that every user can write to."""

    def tool_path(self, tool: Tool) -> str: ...

    def put(
        self,
        files: Files,
        *,
        remove: Sequence[str] = (),
        folders: Sequence[str] = (),
        user: str | None = None,
    ) -> None:
        """Remove paths, make folders that all can write to, then write files owned by `user`.

        It may wait until the next `run` or `read`, to save calls. Parent folders that are missing
        are made, and those that exist keep their owner and mode.
        """

    def run(self, command: Command) -> Exit:
        """Run in the working directory."""

    def read(self, path: str, *, service: str | None = None) -> Iterator[tuple[str, File | None]]:
        """The files at or under `path`, if any, without trusting any program in the box.

        Links are not followed. A file over `guards.limits.FILE_BYTES` comes as None. Finish or
        drop the iterator before the next call: the engine locks the container meanwhile.
        """

    def changed(self) -> Sequence[str] | None:
        """Paths that were added, altered or removed since the image, or None if unknown."""

    def stop_processes(self) -> None: ...

    def connect(self, network: Network) -> None:
        """Change to one of the spec's networks."""

    def shell(self, user: str | None = None) -> int:
        """Hand the terminal to a shell in the working directory."""


@dataclass(frozen=True)
class Abilities:
    """What a sandbox can enforce. A suite that asks for more is refused before it starts."""

    isolates: bool = False
    """Whether a box is kept from the runner's machine, and so has a home folder of its own."""
    restricts_network: bool = False
    limits_resources: bool = False
    runs_images: bool = False


class Sandbox(Protocol):
    """Thread-safe. Each image, tool and route is made once, however many ask at the same time."""

    @property
    def name(self) -> str: ...

    @property
    def abilities(self) -> Abilities: ...

    def capacity(self) -> tuple[int, int]:
        """The processors and the bytes of memory."""

    def unenforced_limits(self) -> Sequence[str]:
        """Return the fields of `Limits` that this machine turns out to have no means for."""

    def image(self, spec: ImageSpec) -> Image:
        """Raises BuildError."""

    def base_images(self, spec: ImageSpec, *, fetch: bool) -> dict[str, str]:
        """Return the id that each image named by `spec` has now, as far as it can be found."""

    def install(self, tool: Tool) -> None:
        """Raises BuildError. `open` does this too, for the spec's tools."""

    def hold_key(
        self, upstream: str, key: str, network: Network, use: KeyUse | None = None
    ) -> Route:
        """Keep an API key out of the boxes. `network` is the way to `upstream`."""

    def open(self, spec: BoxSpec) -> AbstractContextManager[Box]: ...

    def close(self) -> None:
        """Remove all that this run started, at once, even while other threads are using it."""
