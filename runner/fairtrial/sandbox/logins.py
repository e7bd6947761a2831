"""The image registries that the `docker` command is logged in to."""

import base64
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

DOCKER_HUB = "docker.io"
_HUB_NAMES = ("index.docker.io", "registry-1.docker.io")


def registry_of(image: str) -> str:
    """Return the host that an image's name is pulled from."""
    first, slash, _ = image.partition("/")
    if slash and (first == "localhost" or "." in first or ":" in first):
        return _host(first)
    return DOCKER_HUB


def logins(environ: Mapping[str, str]) -> list[str]:
    """Return the registries that the `docker` command has a login for. No secret is returned."""
    folder = environ.get("DOCKER_CONFIG") or Path(environ.get("HOME") or Path.home(), ".docker")
    try:
        config = _parsed(Path(folder, "config.json").read_text("utf-8-sig", "replace"))
    except OSError:
        return []
    # With a store, an entry only marks that the store holds the login.
    entries = _table(config, "auths") if config.get("credsStore") else _whole_logins(config)
    return sorted({_host(address) for address in [*entries, *_table(config, "credHelpers")]})


def portable_logins(config: str) -> tuple[str, list[str]]:
    """Return a config.json with only the logins that need no helper program, and their secrets."""
    auths = _whole_logins(_parsed(config))
    secrets = [secret for entry in auths.values() for secret in _secrets(entry)]
    return json.dumps({"auths": auths}), secrets


def _parsed(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(config := json.loads(text.removeprefix("\ufeff")), dict):
            return config
    return {}


def _table(config: dict[str, Any], key: str) -> dict[str, Any]:
    table = config.get(key)
    return table if isinstance(table, dict) else {}


def _whole_logins(config: dict[str, Any]) -> dict[str, Any]:
    entries = _table(config, "auths").items()
    return {name: entry for name, entry in entries if isinstance(entry, dict) and _secrets(entry)}


def _secrets(entry: dict[str, Any]) -> list[str]:
    def found() -> Iterator[object]:
        yield from map(entry.get, ("auth", "password", "identitytoken", "registrytoken"))
        with suppress(ValueError):
            yield base64.b64decode(str(entry.get("auth"))).decode().partition(":")[2]

    return [secret for secret in found() if secret and isinstance(secret, str)]


def _host(address: str) -> str:
    host = address.rpartition("://")[2].partition("/")[0]
    return DOCKER_HUB if host in _HUB_NAMES else host
