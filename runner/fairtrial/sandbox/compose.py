"""Runs a box as the service `main` of a Compose project, beside its side services."""

import contextlib
import json
import math
import tempfile
from dataclasses import replace
from functools import cached_property, partial

from docker.utils import version_gte

from fairtrial.errors import ConfigError
from fairtrial.files import fingerprint
from fairtrial.once import Once
from fairtrial.sandbox import archives, confinement, leftovers, logins, podman
from fairtrial.sandbox.base import BoxSpec, BuildError, Command, Compose, Limits
from fairtrial.sandbox.compose_confinement import confined, host_names, make_main, outward_services
from fairtrial.sandbox.compose_project import MAIN, Project, Resolver, plain
from fairtrial.sandbox.container import Made
from fairtrial.sandbox.engine import Engine, Json, engine_errors, in_background
from fairtrial.sandbox.images import ImageInfo, Images
from fairtrial.sandbox.networks import Wiring
from fairtrial.sandbox.tools import Tools

STARTING_SECONDS = 600
_PROJECT = "com.docker.compose.project"
_SERVICE = "com.docker.compose.service"


class Composer:
    def __init__(self, engine: Engine, images: Images, tools: Tools) -> None:
        self._engine = engine
        self._images = images
        self._tools = tools
        self._projects: Once[str, Project] = Once(BuildError, ConfigError)

    def create(
        self, spec: BoxSpec, compose: Compose, wiring: Wiring, ending: contextlib.ExitStack
    ) -> Made:
        engine, image = self._engine, self._images.info(spec.image)
        project = self._project(compose, image, spec.limits)
        main = plain(project.config["services"][MAIN])
        mounted = [*image.volumes, *(mount["target"] for mount in main["volumes"])]
        mounted += [each.partition(":")[0] for each in main.get("tmpfs", ())]
        image = replace(image, user=main.get("user") or image.user, volumes=mounted)
        config = self._config(spec, compose, project, image, wiring)
        name = engine.new_name("compose")
        ending.callback(leftovers.remove_run, engine, f"{_PROJECT}={name}", 60)
        with engine.making():
            self._compose(name, config, "create", "--no-build", "--pull=never")
        containers = self._containers(name)
        for container, service in containers.items():
            if project.copies[service]:
                archives.send(engine, container, project.copies[service])
        outward = outward_services(project)
        wired = [container for container, service in containers.items() if service in outward]
        wiring.adopt(wired, on_first=False, neighbours=host_names(config))
        services = {service: container for container, service in containers.items()}
        box = services.pop(MAIN)

        def start() -> None:
            with podman.checking_health(engine, containers):
                self._compose(name, config, "up", "--wait", "--no-recreate", "--no-build")
            for container in containers.keys() - {box}:
                in_background(partial(self._end_after, container, spec.lifetime))

        return Made(box, image, start, services)

    def _project(self, compose: Compose, image: ImageInfo, limits: Limits) -> Project:
        limits = confinement.with_defaults(limits, self._engine.capacity)
        parts = compose.context.digest, compose.file, dict(compose.env), compose.trusted
        resolver = Resolver(self._engine, self._images, self._plugin, compose)
        key = fingerprint(parts, image.id, repr(limits))
        return self._projects.get(key, lambda: resolver.resolve(image, limits))

    def _config(
        self, spec: BoxSpec, compose: Compose, project: Project, image: ImageInfo, wiring: Wiring
    ) -> Json:
        capacity = self._engine.capacity
        defaults = confinement.with_defaults(Limits(cpus=capacity[0]), capacity)
        config = confined(project, self._engine.labels(spec.lifetime), defaults, compose.trusted)
        mounts = [self._tools.mount(tool, image.platform) for tool in spec.tools]
        make_main(config, spec, image, mounts)
        main, own = config["services"][MAIN], confinement.with_defaults(spec.limits, capacity)
        if spec.limits.memory:
            main["mem_limit"] = main["memswap_limit"] = own.memory
        if spec.limits.cpus:
            main["cpus"] = own.cpus
        if spec.limits.processes:
            main["pids_limit"] = own.processes
        if "cpus" in self._engine.unenforced:
            for service in config["services"].values():
                service.pop("cpus", None)
        for name in outward_services(project):
            service = config["services"][name]
            service["environment"] |= wiring.env(host_names(config), service["environment"])
            service["extra_hosts"] = [*service.get("extra_hosts", ()), *wiring.hosts]
        # Compose gives each service the proxies of Docker's config, unless it has its own.
        blank = {name: "" for name, _ in logins.proxies_with_logins(self._engine.environ)}
        for service in config["services"].values():
            service["environment"] = blank | service["environment"]
        return config

    def _compose(self, name: str, config: Json, *words: str) -> None:
        # An empty folder, so that no `.env` of the runner's is read.
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as given:
            given.write(json.dumps(config).encode())
            given.seek(0)
            options = [f"--project-name={name}", f"--project-directory={folder}", "--file=-"]
            self._engine.docker(
                "the task's Compose services",
                ["compose", *options, *words],
                STARTING_SECONDS,
                given,
            )

    def _containers(self, name: str) -> dict[str, str]:
        """Each with its service's name."""
        with engine_errors("list a task's services"):
            listed = self._engine.api.containers(all=True, filters={"label": f"{_PROJECT}={name}"})
        return {container["Id"]: container["Labels"][_SERVICE] for container in listed}

    def _end_after(self, container: str, seconds: float) -> None:
        """The engine sends a signal that does nothing, waits and kills, even if we are gone."""
        # Podman runs no command in a container that it has been asked to stop.
        if version_gte(self._engine.api.api_version, "1.43") and not self._engine.is_podman:
            patient = {"signal": "SIGCONT", "t": math.ceil(seconds)}
            self._engine.request("POST", f"/containers/{container}/stop", params=patient, timeout=5)

    @cached_property
    def _plugin(self) -> str:
        output = bytearray()
        argv = [self._engine.program(), "info", "--format={{json .ClientInfo.Plugins}}"]
        command = Command(argv, 60, self._engine.environ, stdout=output.extend)
        self._engine.programs.run(command, None)
        with contextlib.suppress(ValueError):
            for plugin in json.loads(output) or ():
                if plugin["Name"] == "compose":
                    return str(plugin["Path"])
        raise BuildError("The task needs Docker Compose, which was not found.", "Install it.")
