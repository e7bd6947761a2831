"""Reads a task's Compose file, and refuses one that reaches for the host."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from fairtrial.config.document import parse
from fairtrial.errors import ConfigError
from fairtrial.formats.harbor.compose_rules import HARBOR_VARIABLES, Rules, as_list, as_mapping
from fairtrial.formats.harbor.folder import Folder
from fairtrial.guards.limits import CONFIG_BYTES
from fairtrial.repo.trees import join

COMPOSE_FILE = "docker-compose.yaml"

_VARIABLE = re.compile(r"\$\$|\$\{?([A-Za-z_]\w*)(:?[-+])?")
# Compose runs on the host with these variables, so a task must not choose the ones that steer it.
_STEERING = re.compile(r"(COMPOSE|DOCKER|BUILDX|LD|DYLD|GCONV)_.*|PATH|HOME")
_SERVICES = TypeAdapter(dict[Any, dict[Any, Any] | None], config=ConfigDict(defer_build=True))


@dataclass(frozen=True)
class ComposeFile:
    env: Mapping[str, str]
    """The variables that it reads and may have."""
    image: str | None
    dockerfile: str | None
    """These two are what it says of the service `main`, if anything."""


def read_compose(folder: Folder, task_env: Mapping[str, str]) -> ComposeFile:
    """Read a folder's Compose file. Raises ConfigError for one that could reach the host."""
    path = folder.of(COMPOSE_FILE)
    document = _parse(folder, path)
    try:
        services = _SERVICES.validate_python(document.get("services") or {})
    except ValidationError as error:
        cause = f"{path}: `services` is not a mapping of services."
        raise ConfigError(cause, "Correct it.") from error
    if not folder.context.trust_compose and (key := next(Rules(folder).broken_by(document), None)):
        raise ConfigError(
            f"{path}: `{key}` could reach the host or gain privileges.",
            "Remove it. If you trust every task, put `allow: {compose_privileges: true}` "
            "in fairtrial.yml.",
        )
    main = services.get("main") or {}
    image = main.get("image")
    return ComposeFile(
        env=_variables(folder, document, task_env),
        image=image if isinstance(image, str) and "$" not in image else None,
        dockerfile=_dockerfile(main.get("build"), path),
    )


def _parse(folder: Folder, path: str) -> dict[Any, Any]:
    file = folder.tree.read(path, CONFIG_BYTES)
    if file is None:
        return {}
    document = parse(file.data, path).data or {}
    if not isinstance(document, dict):
        raise ConfigError(f"{path} is not a mapping.", "Start it with `services:`.")
    return document


def _dockerfile(build: object, path: str) -> str | None:
    """Return the Dockerfile that the `build` of `main` names, and refuse its other options.

    The trial's image is built like any other, so only the file's name can apply.
    """
    options = {"context": build} if isinstance(build, str) else as_mapping(build)
    if str(options.pop("context", ".")).rstrip("/") not in (".", "${CONTEXT_DIR}"):
        options["context"] = None
    dockerfile = options.pop("dockerfile", None)
    options.pop("network", None)
    if options:
        raise ConfigError(
            f"{path}: `services.main.build.{next(iter(options))}` is not supported.",
            "Build `main` from a Dockerfile in this folder, and give its arguments defaults there.",
        )
    return join("", str(dockerfile)) if dockerfile else None


def _variables(folder: Folder, document: Any, task_env: Mapping[str, str]) -> dict[str, str]:
    """Return the values of the variables that the file reads and may have."""
    env = {}
    for name, optional in _mentions(document):
        if name in HARBOR_VARIABLES or _STEERING.fullmatch(name):
            continue
        value = task_env.get(name, folder.context.lookup(name))
        if value is not None:
            env[name] = value
        elif not optional:
            folder.context.warn(
                folder.of(COMPOSE_FILE),
                f"${{{name}}} stays empty, since it is not set or not under `allow.env`.",
            )
    return env


def _mentions(document: dict[Any, Any]) -> Iterator[tuple[str, bool]]:
    """Yield each variable that the file reads, and whether it says what to do without it."""
    for match in _VARIABLE.finditer(json.dumps(document)):
        if match[1]:
            yield match[1], bool(match[2])
    for service in as_mapping(document.get("services")).values():
        entries = as_mapping(service).get("environment")
        if isinstance(entries, dict):
            entries = [name for name, value in entries.items() if value is None]
        for name in as_list(entries):
            if "=" not in str(name):
                yield str(name), True
