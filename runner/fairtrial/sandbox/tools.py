"""Installs each tool once on an engine, into a volume that boxes mount read-only.

A volume cannot be renamed or relabelled when it is complete. So each attempt fills a volume of its
own, and then creates an empty one, named after the tool, whose label points there. The engine
creates a name only once, so of two runs that race one wins, and nobody mounts a half-filled volume.
"""

import contextlib
import re
import time
import uuid
from datetime import datetime

from docker.errors import APIError, NotFound

from fairtrial.files import File, fingerprint
from fairtrial.once import Once
from fairtrial.sandbox import npm_settings
from fairtrial.sandbox.archives import Entry
from fairtrial.sandbox.base import BuildError, Tool
from fairtrial.sandbox.engine import CALL_SECONDS, Engine, Json, engine_errors
from fairtrial.sandbox.images import ImageInfo, Images, run_step

NODE_IMAGE = "node:22-slim"
FILLED_FOR = "fairtrial.tool"
POINTS_TO = "fairtrial.files"
ABANDONED_SECONDS = 3600
_PREFIX = "/fairtrial-tool"


def tool_path(tool: Tool) -> str:
    return f"/fairtrial/tools/{_name(tool)}"


def _name(tool: Tool) -> str:
    return re.sub(r"[^A-Za-z0-9.-]", "-", f"{tool.name}-{tool.version}")


class Tools:
    def __init__(self, engine: Engine, images: Images) -> None:
        self._engine = engine
        self._images = images
        self._volumes: Once[tuple[Tool, str | None], str] = Once(BuildError)

    def volume(self, tool: Tool, platform: str | None = None) -> str:
        """Return the volume that holds a tool, for a platform or else for the engine's own."""
        return self._volumes.get((tool, platform), lambda: self._find_or_fill(tool, platform))

    def mount(self, tool: Tool, platform: str | None = None) -> Json:
        return {
            **_mount(self.volume(tool, platform), tool_path(tool)),
            "ReadOnly": True,
            "VolumeOptions": {"NoCopy": True},
        }

    def _find_or_fill(self, tool: Tool, platform: str | None) -> str:
        pointer = f"fairtrial-tool-{_name(tool)}-{fingerprint(tool.script)}"
        if platform:
            pointer += f"-{platform.rpartition('/')[2]}"
        with engine_errors(f"install {tool.name}"):
            if volume := self._labels(pointer).get(POINTS_TO):
                if self._labels(volume).get(FILLED_FOR) == pointer:
                    return volume
                self._remove(pointer)
            filled = self._fill(self._image(tool, platform), pointer)
            created = self._engine.api.create_volume(pointer, labels={POINTS_TO: filled})
            winner: str = created["Labels"][POINTS_TO]
            if winner != filled:
                self._remove(filled)
            self._remove_abandoned(pointer, winner)
        return winner

    def _image(self, tool: Tool, platform: str | None) -> ImageInfo:
        script = f'mkdir "$PREFIX" /build; cd /build\n(\n{tool.script}\n)\nchmod -R a+rX "$PREFIX"'
        recipe, files = self._recipe(run_step(script, "-ec"))
        what = f"{tool.name} {tool.version}" + (f" for {platform}" if platform else "")
        wanted = platform or self._engine.platform
        try:
            return self._images.from_recipe(
                what, recipe, platform or (), tool.seconds, files, wanted
            )
        except BuildError as error:
            fix = error.remedy or "Check the agent's `version`, and that builds can reach npm."
            raise BuildError(error.cause, fix) from error

    def _recipe(self, step: str) -> tuple[str, list[Entry]]:
        """Return an install's Dockerfile and its files. The company's stay in the first stage."""
        settings = npm_settings.npmrc(self._engine.environ)
        private = "\n".join(self._images.private_authorities)
        if not (settings or private):
            return f"FROM {NODE_IMAGE}\nENV PREFIX={_PREFIX}\n{step}", []
        steps = [
            f"FROM {NODE_IMAGE} AS install",
            "COPY npmrc authorities.pem /company/",
            f"ENV PREFIX={_PREFIX} NPM_CONFIG_USERCONFIG=/company/npmrc",
            "ENV NODE_EXTRA_CA_CERTS=/company/authorities.pem" if private else "",
            step,
            f"FROM {NODE_IMAGE}",
            f"COPY --from=install {_PREFIX} {_PREFIX}",
        ]
        files = {"npmrc": settings, "authorities.pem": private}
        return "\n".join(steps), [Entry(name, File(text.encode())) for name, text in files.items()]

    def _fill(self, image: ImageInfo, pointer: str) -> str:
        volume = f"{pointer}-{uuid.uuid4().hex[:8]}"
        self._engine.api.create_volume(volume, labels={FILLED_FOR: pointer})
        # Creating a container copies what its image has at a mount point into an empty volume.
        host = {"Mounts": [_mount(volume, _PREFIX)], "NetworkMode": "none"}
        config = {"Image": image.id, "Cmd": ["true"], "HostConfig": host}
        container = self._engine.create("tool", config)
        try:
            if self._engine.is_podman:  # It makes the copy only when the container starts.
                self._engine.api.start(container)
                self._engine.api.wait(container, timeout=CALL_SECONDS)
        finally:
            self._engine.remove(container)
        return volume

    def _remove_abandoned(self, pointer: str, kept: str) -> None:
        listed = self._engine.api.volumes({"label": f"{FILLED_FOR}={pointer}"})
        for volume in listed["Volumes"] or ():
            age = time.time() - datetime.fromisoformat(volume["CreatedAt"]).timestamp()
            if volume["Name"] != kept and age > ABANDONED_SECONDS:
                self._remove(volume["Name"])

    def _labels(self, volume: str) -> dict[str, str]:
        with contextlib.suppress(NotFound):
            return self._engine.api.inspect_volume(volume)["Labels"] or {}
        return {}

    def _remove(self, volume: str) -> None:
        with contextlib.suppress(APIError):
            self._engine.api.remove_volume(volume)


def _mount(volume: str, path: str) -> Json:
    return {"Type": "volume", "Source": volume, "Target": path}
