"""Makes up for what Podman leaves to systemd, and refuses what it would silently ignore."""

import contextlib
import threading
from collections.abc import Iterable, Iterator
from functools import partial

from fairtrial.errors import ConfigError
from fairtrial.sandbox.engine import Engine, in_background

SHORTEST_SECONDS = 0.5


def require_build_network(engine: Engine) -> None:
    """Raise ConfigError if builds are to be kept on a network, and the engine would not do it."""
    network = engine.environ.get("FAIRTRIAL_BUILD_NETWORK", "")
    if network not in ("", "default", "host") and engine.is_podman:
        raise ConfigError(
            f"FAIRTRIAL_BUILD_NETWORK is {network!r}, but Podman builds on its machine's network.",
            "Unset the variable, or use Docker.",
        )


@contextlib.contextmanager
def checking_health(engine: Engine, containers: Iterable[str]) -> Iterator[None]:
    """Run these containers' health checks, if the engine does not, so that Compose can go on."""
    done = threading.Event()
    for container in containers if engine.is_podman else ():
        in_background(partial(_check_health, engine, container, done))
    try:
        yield
    finally:
        done.set()


def _check_health(engine: Engine, container: str, done: threading.Event) -> None:
    check = engine.api.inspect_container(container)["Config"].get("Healthcheck") or {}
    if check.get("Test", ["NONE"]) == ["NONE"]:
        return
    seconds, last = max(check.get("Interval", 30e9) / 1e9, SHORTEST_SECONDS), None
    while not done.wait(seconds):
        running, log = _health(engine, container)
        if running and log == last:  # No timer has run it in the meantime.
            engine.request("GET", f"/libpod/containers/{container}/healthcheck")
        last = _health(engine, container)[1]


def _health(engine: Engine, container: str) -> tuple[bool, object]:
    state = engine.api.inspect_container(container)["State"]
    return state["Running"], (state.get("Health") or {}).get("Log") or None
