"""Keeps the images that fairtrial built from piling up on an engine that lives long."""

import contextlib
import time
from collections.abc import Mapping
from datetime import datetime

from docker.errors import APIError

from fairtrial.sandbox.engine import Engine, Json

REPOSITORY = "fairtrial-cache"
KEPT = 30
IDLE_SECONDS = 12 * 3600
"""Longer than a run, so that none loses an image that it is using."""


def is_ours(name: str) -> bool:
    return name.startswith(f"{REPOSITORY}:")


def note_use(engine: Engine, name: str, image: Json) -> None:
    """The engine remembers when an image was last tagged, and nothing about its use."""
    if is_ours(name) and time.time() - _last_use(image) > 3600:
        engine.api.tag(image["Id"], REPOSITORY, name.partition(":")[2])


def surplus(last_uses: Mapping[str, float], now: float, kept: int = KEPT) -> list[str]:
    """The tags beyond the most recently used, if they are idle."""
    latest_first = sorted(last_uses, key=lambda tag: -last_uses[tag])
    return [tag for tag in latest_first[kept:] if now - last_uses[tag] > IDLE_SECONDS]


def remove_surplus(engine: Engine) -> None:
    remove_idle(engine, KEPT)


def remove_idle(engine: Engine, kept: int) -> None:
    """Remove the idle images that fairtrial built, except the `kept` last used."""
    listed = [tag for image in engine.api.images(REPOSITORY) for tag in image["RepoTags"] or ()]
    tags = list(filter(is_ours, listed))
    if len(tags) > kept:
        last_uses = {tag: _last_use(engine.inspect_image(tag)) for tag in tags}
        for tag in surplus(last_uses, time.time(), kept):
            with contextlib.suppress(APIError):  # A container still uses it.
                engine.api.remove_image(tag)


def _last_use(image: Json) -> float:
    tagged = (image.get("Metadata") or {}).get("LastTagTime") or ""
    when = tagged if tagged > "1970" else image.get("Created") or ""  # Podman keeps no such time.
    return datetime.fromisoformat(when).timestamp() if when > "1970" else 0
