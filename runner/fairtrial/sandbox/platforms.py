"""Images that are made for another processor than the engine's."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from docker.errors import APIError

from fairtrial.errors import ServiceError
from fairtrial.sandbox import scripts
from fairtrial.sandbox.base import BuildError
from fairtrial.sandbox.engine import Engine, Json, engine_errors

USUAL = "linux/amd64"
"""What an image that has only one platform is nearly always made for."""
_PROBE_SECONDS = 120


class EmulationError(ServiceError):
    """The engine cannot run another processor's programs."""


def foreign_platform(engine: Engine, image: Json) -> str | None:
    """Return an inspected image's platform, such as linux/amd64, or None if it is the engine's."""
    architecture = image.get("Architecture")
    if not architecture or f"linux/{architecture}" == engine.platform:
        return None
    return f"linux/{architecture}"


def require_emulation(engine: Engine, image: str, name: str, platform: str) -> None:
    """Raise EmulationError unless the engine can run this image of another platform."""
    config = {
        "Image": image,
        "Entrypoint": scripts.shell("exit 0"),
        "Cmd": [],
        "User": "0",
        "HostConfig": {"NetworkMode": "none", "CapDrop": ["ALL"]},
    }
    container, status = engine.create("probe", config, _PROBE_SECONDS), None
    try:
        with engine_errors(f"try the image {name}"), suppress(APIError):
            engine.api.start(container)
            status = engine.api.wait(container, timeout=_PROBE_SECONDS)["StatusCode"]
    finally:
        engine.remove(container)
    if status != 0:
        raise _cannot_run(engine, f"The image {name}", platform)


@contextmanager
def blaming_emulation(engine: Engine, dockerfile: str, platform: str | None) -> Iterator[None]:
    """Raise EmulationError for a build of another platform whose steps cannot start."""
    try:
        yield
    except BuildError as error:
        if platform and "exec format error" in error.output.lower():
            raise _cannot_run(engine, f"A base image of {dockerfile}", platform) from error
        raise


def _cannot_run(engine: Engine, what: str, platform: str) -> EmulationError:
    return EmulationError(
        f"{what} is for {platform}, and this {engine.platform} engine cannot run it.",
        f"Use a {platform} machine, or install QEMU's emulators on this one.",
    )
