"""Whether a Docker engine is fit for trials: its parts, disk, processor and registries."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from fairtrial.errors import ServiceError
from fairtrial.guards.limits import MB
from fairtrial.guards.text import counted
from fairtrial.records.symptom import Symptom, observed
from fairtrial.remedies import Remedy
from fairtrial.sandbox import company, disk, gateway, logins, platforms, tools
from fairtrial.sandbox.base import ImageSpec
from fairtrial.sandbox.engine import Engine
from fairtrial.sandbox.images import Images, base_names

LITTLE_ROOM = 5000 * MB
"""Less than this beyond the reserve may not hold an agent and a few tasks' images."""
_OWN_IMAGES = (gateway.IMAGE, tools.NODE_IMAGE)


def examine_engine(environ: Mapping[str, str], specs: Sequence[ImageSpec]) -> Iterator[Symptom]:
    """Look the engine over. Of the images that it lacks, one is pulled from each registry."""
    try:
        engine = Engine(environ)
    except ServiceError as error:
        yield Symptom.of("engine", error)
        return
    images = Images(engine)
    names = list(dict.fromkeys([*_OWN_IMAGES, *(n for spec in specs for n in base_names(spec))]))
    try:
        yield observed("engine", partial(_engine, engine))
        yield observed("disk", partial(_disk, engine))
        for host in dict.fromkeys(map(logins.registry_of, names)):
            its = [name for name in names if logins.registry_of(name) == host]
            yield observed("registry", partial(_registry, images, host, its, environ))
        yield observed("architecture", partial(_architecture, engine, images, names))
        if proxies := company.proxies(environ).keys() - {"no"}:
            yield Symptom("proxy", f"Set for {' and '.join(sorted(proxies))}.")
    finally:
        engine.stop_making(0)


def _engine(engine: Engine) -> Symptom:
    engine.program()
    processors, memory = engine.capacity
    name = "Podman" if engine.is_podman else "Docker"
    facts = (
        f"{name} {engine.version['Version']}, {engine.info.get('Driver')}, "
        f"{counted(processors, 'processor')}, {_gigabytes(memory)} of memory."
    )
    if engine.unenforced:
        facts += f" It cannot limit {' or '.join(engine.unenforced)}."
    return Symptom("engine", facts, "warning" if engine.unenforced else "ok")


def _disk(engine: Engine) -> Symptom:
    free, reserve = disk.free_bytes(engine), disk.reserve_bytes(engine.environ)
    if free is None:
        return Symptom("disk", "The engine's disk cannot be seen from here.", "skipped")
    facts = f"{_gigabytes(free)} free, and builds stop at {_gigabytes(reserve)}."
    if free < reserve:
        raise ServiceError(facts, Remedy.MORE_DISK)
    if free < reserve + LITTLE_ROOM:
        return Symptom("disk", facts, "warning", Remedy.MORE_DISK)
    return Symptom("disk", facts)


def _registry(images: Images, host: str, names: list[str], environ: Mapping[str, str]) -> Symptom:
    logged_in = host in logins.logins(environ)
    facts = f"{host}: {'has a login' if logged_in else 'no login'}; "
    if absent := [name for name in names if not _is_here(images, name)]:
        images.pulled(absent[0])
        facts += f"pulled {absent[0]}."
    else:
        facts += "not asked, since the engine has its images."
    if absent and host == logins.DOCKER_HUB and not logged_in:
        facts += " It limits anonymous pulls."
        return Symptom("registry", facts, "warning", Remedy.LOG_IN_TO_REGISTRY)
    return Symptom("registry", facts)


def _architecture(engine: Engine, images: Images, names: list[str]) -> Symptom:
    if not engine.platform.startswith("linux/"):
        raise ServiceError(f"The engine is {engine.platform}.", "Switch it to Linux containers.")
    emulated = []
    for image in [images.pulled(name) for name in names if _is_here(images, name)]:
        if image.platform:
            platforms.require_emulation(engine, image.id, image.name, image.platform)
            emulated.append(image.name)
    if emulated:
        facts = f"{engine.platform}. It has to emulate {', '.join(emulated)}, which is slow."
        return Symptom("architecture", facts, "warning", "Allow for that in each `timeout`.")
    return Symptom("architecture", f"{engine.platform}.")


def _is_here(images: Images, name: str) -> bool:
    return bool(images.base_ids(ImageSpec(base=name), fetch=False))


def _gigabytes(size: int) -> str:
    return f"{size / MB / 1024:.1f} GB"
