"""The Docker sandbox. It shares no path with the engine, which may be on another machine."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from fairtrial.errors import ServiceError
from fairtrial.sandbox import confinement, disk, labels, leftovers, podman, retention, scripts
from fairtrial.sandbox.base import (
    Abilities,
    BoxSpec,
    Command,
    Image,
    ImageSpec,
    KeyUse,
    Network,
    Route,
    Tool,
)
from fairtrial.sandbox.compose import Composer
from fairtrial.sandbox.container import DockerBox, Made
from fairtrial.sandbox.engine import Engine, connect, engine_errors, in_background
from fairtrial.sandbox.execution import execute
from fairtrial.sandbox.images import Images
from fairtrial.sandbox.networks import Networks, Wiring
from fairtrial.sandbox.streams import Stream
from fairtrial.sandbox.tools import Tools

HURRIED_SECONDS = 6
"""For closing in the middle of trials: a cancelled job is killed soon, and owes a report."""
PATIENT_SECONDS = 60
LONGEST_SECONDS = 30 * 24 * 3600


def engine_is_running(environ: Mapping[str, str]) -> bool:
    try:
        connect(environ).close()
    except ServiceError:
        return False
    return True


class DockerSandbox:
    name = "docker"
    abilities = Abilities(
        isolates=True, restricts_network=True, limits_resources=True, runs_images=True
    )

    def __init__(self, environ: Mapping[str, str]) -> None:
        disk.reserve_bytes(environ)  # A wrong value is refused before any trial.
        self._engine = Engine(environ)
        podman.require_build_network(self._engine)
        self._images = Images(self._engine)
        self._tools = Tools(self._engine, self._images)
        self._networks = Networks(self._engine, self._images)
        self._composer = Composer(self._engine, self._images, self._tools)
        self._in_use: set[contextlib.ExitStack] = set()
        self._sweep = in_background(partial(leftovers.remove_dead_runs, self._engine))

    def capacity(self) -> tuple[int, int]:
        return self._engine.capacity

    def unenforced_limits(self) -> list[str]:
        return self._engine.unenforced

    def image(self, spec: ImageSpec) -> Image:
        return self._images.image(spec)

    def base_images(self, spec: ImageSpec, *, fetch: bool) -> dict[str, str]:
        return self._images.base_ids(spec, fetch=fetch)

    def install(self, tool: Tool) -> None:
        self._tools.volume(tool)

    def hold_key(
        self, upstream: str, key: str, network: Network, use: KeyUse | None = None
    ) -> Route:
        return self._networks.hold_key(upstream, key, network, use)

    @contextlib.contextmanager
    def open(self, spec: BoxSpec) -> Iterator[DockerBox]:
        spec = replace(spec, lifetime=min(spec.lifetime, LONGEST_SECONDS))
        if "cpus" in self._engine.unenforced:  # The engine refuses this one, and ignores others.
            spec = replace(spec, limits=replace(spec.limits, cpus=None))
        for tool in spec.tools:
            self._tools.volume(tool, self._images.info(spec.image).platform)
        disk.require_room_for_a_box(self._engine)
        ending = contextlib.ExitStack()
        self._in_use.add(ending)
        try:
            wiring = Wiring(self._networks, spec)
            # A network is used again only if what was on it has surely gone.
            ending.push(lambda failure, *_: None if failure else wiring.release())
            if spec.compose:
                made = self._composer.create(spec, spec.compose, wiring, ending)
            else:
                made = self._create(spec, wiring, ending)
            yield DockerBox(self._engine, spec, made, wiring)
        finally:
            self._in_use.remove(ending)
            in_background(ending.close)

    def close(self) -> None:
        seconds = HURRIED_SECONDS if self._in_use else PATIENT_SECONDS
        deadline = time.monotonic() + seconds
        self._engine.stop_making(seconds / 3)
        self._networks.close()
        ours = f"{labels.RUN}={self._engine.run}"
        chores = [in_background(partial(leftovers.remove_run, self._engine, ours, seconds))]
        if self._images.built_any:
            chores.append(in_background(partial(retention.remove_surplus, self._engine)))
        for chore in [*chores, self._sweep]:
            chore.join(max(0, deadline - time.monotonic()))

    def _create(self, spec: BoxSpec, wiring: Wiring, ending: contextlib.ExitStack) -> Made:
        engine, image = self._engine, self._images.info(spec.image)
        entrypoint = image.entrypoint if spec.keep_entrypoint else ()
        env = {**spec.env, **wiring.env(own=spec.env)} if entrypoint else {}
        host = {
            "NetworkMode": wiring.first,
            "ExtraHosts": wiring.hosts,
            "Mounts": [self._tools.mount(tool, image.platform) for tool in spec.tools],
        }
        config = confinement.tethered(
            confinement.with_defaults(spec.limits, engine.capacity),
            host,
            Image=image.id,
            Entrypoint=scripts.first_process(
                spec.lifetime, entrypoint and [*entrypoint, *scripts.IDLE]
            ),
            User=image.user if entrypoint else "0",
            WorkingDir=spec.image.workdir,
            Env=[f"{name}={value}" for name, value in env.items()],
        )
        container = engine.create("box", config, spec.lifetime)
        tethers = ending.enter_context(contextlib.ExitStack())
        ending.callback(engine.remove, container)
        wiring.adopt([container], on_first=True)

        def start() -> None:
            with engine_errors("start a container"):
                tethers.callback(Stream.attach(engine, container).close)
                engine.api.start(container)
            if entrypoint:
                execute(engine, container, Command(scripts.shell(scripts.AWAIT_IDLE), 60), "/")

        return Made(container, image, start)
