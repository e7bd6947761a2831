"""The `docker` command's logins, to image registries and to proxies."""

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
    config = _saved(environ)
    # With a store, an entry only marks that the store holds the login.
    entries = _table(config, "auths") if config.get("credsStore") else _whole_logins(config)
    return sorted({_host(address) for address in [*entries, *_table(config, "credHelpers")]})


def portable_logins(config: str) -> tuple[str, list[str]]:
    """Return a config.json with only the logins that need no helper program, and their secrets."""
    auths = _whole_logins(_parsed(config))
    secrets = [secret for entry in auths.values() for secret in _secrets(entry)]
    return json.dumps({"auths": auths}), secrets


def proxies_with_logins(environ: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return the variables, with values, by which `docker` would hand out a proxy's password."""
    engines = _table(_saved(environ), "proxies")
    return [
        (name, url)
        for engine in engines
        for key, url in _table(engines, engine).items()
        if isinstance(url, str) and "@" in url
        for name in (key.lower().replace("proxy", "_proxy"), key.upper().replace("PROXY", "_PROXY"))
    ]


def _saved(environ: Mapping[str, str]) -> dict[str, Any]:
    folder = environ.get("DOCKER_CONFIG") or Path(environ.get("HOME") or Path.home(), ".docker")
    try:
        return _parsed(Path(folder, "config.json").read_text("utf-8-sig", "replace"))
    except OSError:
        return {}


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
