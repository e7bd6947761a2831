"""Fits a resolved Compose project to one trial: its names, labels, limits and networks."""

import copy
from collections.abc import Mapping, Sequence

from fairtrial.sandbox import confinement, scripts
from fairtrial.sandbox.base import BoxSpec, Limits
from fairtrial.sandbox.compose_project import MAIN, Project, escaped, plain
from fairtrial.sandbox.engine import Json
from fairtrial.sandbox.images import ImageInfo
from fairtrial.sandbox.networks import NO_HOST_ADDRESS


def confined(project: Project, labels: Mapping[str, str], defaults: Limits, trusted: bool) -> Json:
    """Its own networks lead nowhere: the way out is added to each container afterwards."""
    config = copy.deepcopy(project.config)
    config = {kind: config.get(kind) or {} for kind in ("services", "networks", "volumes")}
    for part in (*config["networks"].values(), *config["volumes"].values()):
        if not part.get("external"):
            part.pop("name", None)
            part["labels"] = escaped(labels)
    for network in config["networks"].values():
        if not network.get("external"):
            network |= {"internal": True, "enable_ipv6": False, "driver_opts": NO_HOST_ADDRESS}
    for name, service in config["services"].items():
        _make_unique(service)
        _limit(service, defaults)
        service["labels"] = escaped(labels)
        # A name with no value would be looked up again, in the runner's own environment.
        variables = (service.get("environment") or {}).items()
        service["environment"] = {key: value for key, value in variables if value is not None}
        if project.copies[name] or name == MAIN:
            service.pop("read_only", None)
        if not trusted:
            dropped = {each.removeprefix("CAP_") for each in service.get("cap_drop", ())}
            kept = [each for each in confinement.CAPABILITIES if dropped.isdisjoint([each, "ALL"])]
            service |= {"cap_drop": ["ALL"], "cap_add": kept, "security_opt": confinement.SECURITY}
    return config


def make_main(config: Json, spec: BoxSpec, image: ImageInfo, mounts: Sequence[Json]) -> None:
    """Give `main` a box's first process, which then starts what `main` would have run."""
    main = config["services"][MAIN]
    entrypoint, command = plain(main.get("entrypoint")), plain(main.get("command"))
    start = [*(image.entrypoint if entrypoint is None else entrypoint)]
    if start or command:
        start += command or scripts.IDLE
    for key in ("tty", "restart", "deploy", "scale"):
        main.pop(key, None)
    main |= {
        "entrypoint": escaped(scripts.first_process(spec.lifetime, start)),
        "command": [],
        "user": (start and image.user) or "0",
        "working_dir": escaped(spec.image.workdir),
        "stdin_open": True,
        "init": False,
    }
    main["environment"] |= escaped(dict(spec.env))
    for number, mount in enumerate(mounts):
        volume = f"fairtrial-tool-{number}"
        config["volumes"][volume] = {"name": mount["Source"], "external": True}
        place = {"source": volume, "target": mount["Target"], "read_only": True}
        main["volumes"].append({"type": "volume", **place, "volume": {"nocopy": True}})


def outward_services(project: Project) -> list[str]:
    """Those that the file itself does not cut off from the outside."""
    networks = project.config.get("networks") or {}
    return [
        name
        for name, service in project.config["services"].items()
        if any(not networks[each].get("internal") for each in service.get("networks") or ())
    ]


def host_names(config: Json) -> list[str]:
    """Every name by which the services can call each other."""
    names = []
    for name, service in config["services"].items():
        names += [name, *filter(None, [service.get("hostname")])]
        for joined in (service.get("networks") or {}).values():
            names += (joined or {}).get("aliases", [])
    return names


def _make_unique(service: Json) -> None:
    """Several trials of one task run at once, so none can have a fixed name or a host's port."""
    service.pop("ports", None)
    if name := service.pop("container_name", None):
        for network, joined in (service.get("networks") or {}).items():
            aliases = [*(joined or {}).get("aliases", ()), name]
            service["networks"][network] = {**(joined or {}), "aliases": aliases}


def _limit(service: Json, defaults: Limits) -> None:
    asked = service.get("deploy", {}).get("resources", {}).pop("limits", {})
    memory = asked.get("memory") or service.get("mem_limit") or defaults.memory
    processes = asked.get("pids") or service.get("pids_limit") or 0
    service["mem_limit"] = service["memswap_limit"] = memory
    service["pids_limit"] = processes if processes > 0 else defaults.processes
    if cpus := float(asked.get("cpus") or service.get("cpus") or 0):
        service["cpus"] = min(cpus, defaults.cpus or cpus)
