"""Removes what a run made: this run's at its end, and dead runs' at its start."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from fairtrial.errors import ServiceError
from fairtrial.sandbox import labels
from fairtrial.sandbox.engine import Engine, in_background

GRACE_SECONDS = 3600
"""Past its time, for what was made by a runner that cannot be seen from here."""


@dataclass(frozen=True)
class DockerResource:
    """A container, network or volume that a run made."""

    labels: dict[str, str]
    remove: Callable[[], object]
    is_container: bool = False
    running: bool = False


def remove_run(engine: Engine, label: str, seconds: float) -> None:
    """Remove all that has this `name=value` label, trying for that long."""
    deadline = time.monotonic() + seconds
    # What is removing itself, or is still being made, takes another round.
    for pause in (0, 0, 0.2, 0.5, 1):
        time.sleep(pause)
        if not (resources := _find(engine, label)):
            return
        if time.monotonic() > deadline:
            break
        _remove(resources, deadline)
    raise ServiceError(f"Docker did not remove all that has the label {label}.")


def remove_dead_runs(engine: Engine) -> None:
    """Remove what other runs left behind, if they have ended."""
    runs = defaultdict(list)
    for resource in _find(engine, labels.RUN):
        runs[resource.labels[labels.RUN]].append(resource)
    runs.pop(engine.run, None)
    dead = []
    for resources in runs.values():
        if _is_dead(engine, resources):
            dead += resources
    _remove(dead, time.monotonic() + 60)


def _is_dead(engine: Engine, resources: list[DockerResource]) -> bool:
    lives = labels.owner_lives(resources[0].labels, engine.is_running)
    if lives is not None:
        return not lives
    return all(not resource.running and _is_overdue(resource) for resource in resources)


def _is_overdue(resource: DockerResource) -> bool:
    expires = resource.labels.get(labels.EXPIRES, "")
    return expires.isdecimal() and int(expires) + GRACE_SECONDS < time.time()


def _find(engine: Engine, label: str) -> list[DockerResource]:
    api, only = engine.api, {"label": label}
    containers = [
        DockerResource(
            one["Labels"],
            partial(engine.remove, one["Id"]),
            is_container=True,
            running=one["State"] == "running",
        )
        for one in api.containers(all=True, filters=only)
    ]
    networks = [
        DockerResource(one["Labels"], partial(api.remove_network, one["Id"]))
        for one in api.networks(filters=only)
    ]
    volumes = [
        DockerResource(one["Labels"], partial(api.remove_volume, one["Name"]))
        for one in api.volumes(filters=only)["Volumes"] or ()
    ]
    return containers + networks + volumes


def _remove(resources: list[DockerResource], deadline: float) -> None:
    """Remove the containers first, since they hold on to the networks and volumes."""
    _at_once((resource for resource in resources if resource.is_container), deadline)
    _at_once((resource for resource in resources if not resource.is_container), deadline)


def _at_once(resources: Iterable[DockerResource], deadline: float) -> None:
    for thread in [in_background(resource.remove) for resource in resources]:
        thread.join(max(0, deadline - time.monotonic()))
