"""The runner's private npm registries, for installing agents."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fairtrial.guards.redaction import SECRETS
from fairtrial.sandbox import company

JOB_FILE = "FAIRTRIAL_JOB_NPMRC"
"""The text of the job's .npmrc, which the Action hands over like its other logins."""
_SETTING = re.compile(r"(?m)^\s*([^#;=\s][^=\s]*)\s*=\s*[\"']?(.*?)[\"']?\s*$")
_LOGIN = re.compile(r"//([^/]+)/.*:(_authToken|_auth|_password|username)")
_PUBLIC = re.compile(r"registry\.(npmjs\.\w+|yarnpkg\.com)")


def npmrc(environ: Mapping[str, str]) -> str:
    """Return an .npmrc with the private registries and their logins, and nothing else."""
    settings = {key: _expanded(value, environ) for key, value in _SETTING.findall(_text(environ))}
    for name in ("FAIRTRIAL_JOB_NPM_CONFIG_REGISTRY", "NPM_CONFIG_REGISTRY", "npm_config_registry"):
        if environ.get(name):
            settings["registry"] = environ[name].strip()
    registries = {
        key: url
        for key, url in settings.items()
        if re.fullmatch(r"(@[^:]+:)?registry", key)
        and not _PUBLIC.fullmatch(_host(url))
        and company.is_in_reach_of_builds(url, environ)
    }
    hosts = set(map(_host, registries.values()))
    logins = {
        key: value
        for key, value in settings.items()
        if (login := _LOGIN.fullmatch(key)) and login[1] in hosts
    }
    SECRETS.add(*(value for key, value in logins.items() if not key.endswith("username")))
    for url in registries.values():
        company.hide_login(url)
    return "".join(f"{key}={value}\n" for key, value in (registries | logins).items())


def _text(environ: Mapping[str, str]) -> str:
    named = environ.get("NPM_CONFIG_USERCONFIG") or environ.get("npm_config_userconfig")
    with suppress(OSError):
        return Path(named or f"{environ.get('HOME')}/.npmrc").read_text("utf-8-sig", "replace")
    return environ.get(JOB_FILE, "").removeprefix("\ufeff")


def _expanded(value: str, environ: Mapping[str, str]) -> str:
    def variable(found: re.Match[str]) -> str:
        return (environ.get(found[1]) or environ.get(f"FAIRTRIAL_JOB_{found[1]}", "")).strip()

    return re.sub(r"\$\{(\w+)\??\}", variable, value)


def _host(url: str) -> str:
    return url.partition("//")[2].partition("/")[0].rpartition("@")[2]
