"""Stops before the engine's disk is full, since a machine with none left cannot even report."""

import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from fairtrial.errors import ConfigError, ServiceError
from fairtrial.guards.limits import MB
from fairtrial.remedies import Remedy
from fairtrial.sandbox import retention
from fairtrial.sandbox.base import BuildError
from fairtrial.sandbox.engine import Engine, engine_errors

RESERVE_VARIABLE = "FAIRTRIAL_DISK_RESERVE_MB"
RESERVE_MB = 1500
"""What pulls and builds leave free. Trials may use two thirds of it."""
WATCH_SECONDS = 0.5


def free_bytes(engine: Engine) -> int | None:
    """Return the free space where the engine keeps images, or None if it is on another machine."""
    if engine.runs_us:
        folder = "/"  # A container's own files lie there too.
    elif engine.is_on_this_machine:
        folder = engine.info.get("DockerRootDir") or ""
    else:
        return None
    with suppress(OSError):
        return shutil.disk_usage(folder).free
    return None


def reserve_bytes(environ: Mapping[str, str]) -> int:
    """Return how much of the disk pulls and builds must leave free."""
    given = environ.get(RESERVE_VARIABLE, "").strip() or str(RESERVE_MB)
    if not given.isdecimal():
        raise ConfigError(f"{RESERVE_VARIABLE} is {given!r}.", "Set it to a whole number of MB.")
    return int(given) * MB


def require_room_for_a_box(engine: Engine) -> None:
    """Raise ServiceError if the disk is too full to start a container."""
    _require(engine, reserve_bytes(engine.environ) // 3, "start a trial")


@contextmanager
def watching(engine: Engine, what: str) -> Iterator[threading.Event]:
    """Guard the making of `what`. Give an event that is set once it has reached the reserve."""
    reserve, doing = reserve_bytes(engine.environ), f"make {what}"
    _require(engine, reserve, doing)
    full, done = threading.Event(), threading.Event()

    def watch() -> None:
        while not done.wait(WATCH_SECONDS):
            if _is_below(engine, reserve):
                return full.set()
        return None

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield full
    except BuildError as error:
        if full.is_set():
            raise _too_full(reserve, doing) from error
        raise
    finally:
        done.set()


def _require(engine: Engine, needed: int, doing: str) -> None:
    if not _is_below(engine, needed):
        return
    with engine_errors("remove idle images"):
        retention.remove_idle(engine, kept=0)
    if _is_below(engine, needed):
        raise _too_full(needed, doing)


def _is_below(engine: Engine, needed: int) -> bool:
    free = free_bytes(engine)
    return free is not None and free < needed


def _too_full(needed: int, doing: str) -> ServiceError:
    return ServiceError(
        f"The engine's disk is too full to {doing}: less than {needed // MB:,} MB would be left.",
        Remedy.MORE_DISK,
    )
