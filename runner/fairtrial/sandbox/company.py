"""What a company's proxy asks of builds and trials, and how it shows in a failed build."""

import re
from collections.abc import Mapping

from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.secret_parts import inner_secrets

_LOOPBACK = re.compile(r"(\w+://)?(.*@)?(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/.*)?")
_BLOCKED = re.compile(
    r"SELF_SIGNED_CERT|UNABLE_TO_(GET_ISSUER_CERT|VERIFY_LEAF)|CERTIFICATE_VERIFY_FAILED"
    r"|SSL certificate problem|certificate signed by unknown authority|UnknownIssuer"
    r"|407 (Proxy )?Authentication Required|(?i:tunnel (connection )?failed)\D+40[37]"
    r"|Could not resolve proxy|(Cannot|Unable to) connect to proxy|proxyconnect tcp"
)
"""What installers say of an authority that they do not know, or of a proxy that stops them."""
_UNREACHED = r"(resolv\w+|connect to|getaddrinfo \w+|connect E\w+) '?"
"""Others name only the host or the address that they could not reach."""


def proxies(environ: Mapping[str, str]) -> dict[str, str]:
    """Return the proxy for `http` and for `https`, and under `no` the hosts that need none."""
    found = {}
    for kind in ("http", "https", "no"):
        name = f"{kind}_proxy"
        if value := (environ.get(name) or environ.get(name.upper(), "")).strip():
            found[kind] = value
            hide_login(value)
    return found


def hide_login(url: str) -> None:
    """Have the password in a URL redacted."""
    if "@" in url:
        SECRETS.add(*inner_secrets(f"http://{url.rpartition('://')[2]}"))


def is_in_reach_of_builds(url: str, environ: Mapping[str, str]) -> bool:
    """Return False for the runner's loopback, unless builds share its network."""
    return environ.get("FAIRTRIAL_BUILD_NETWORK") == "host" or not _LOOPBACK.fullmatch(url)


def build_proxies(environ: Mapping[str, str]) -> dict[str, str]:
    """Return the proxy's variables for a build. Docker keeps these out of images and caches."""
    found = proxies(environ)
    urls = {k: url for k, url in found.items() if k != "no" and is_in_reach_of_builds(url, environ)}
    return _variables(urls, found.get("no", ""))


def trial_proxies(environ: Mapping[str, str], direct: list[str]) -> dict[str, str]:
    """Return the proxy's variables for a trial, which is never given a proxy's password."""
    found = proxies(environ)
    urls = {
        kind: url
        for kind, url in found.items()
        if kind != "no" and "@" not in url and not _LOOPBACK.fullmatch(url)
    }
    return _variables(urls, ",".join(filter(None, [*direct, found.get("no")])))


def _variables(urls: Mapping[str, str], exempt: str) -> dict[str, str]:
    env = {f"{kind}_proxy": url for kind, url in urls.items()}
    if env and exempt:
        env["no_proxy"] = exempt
    return env | {name.upper(): value for name, value in env.items()}


def stopped_a_build(log: str, environ: Mapping[str, str]) -> bool:
    """Return whether a failed step's output blames the proxy, or an authority."""
    if _BLOCKED.search(log):
        return True
    urls = [url for kind, url in proxies(environ).items() if kind != "no"]
    return any(re.search(_UNREACHED + _as_logged(url), log) for url in urls)


def _as_logged(proxy: str) -> str:
    """Return a pattern for a proxy's host, or for an address off the loopback with its port."""
    place = proxy.rpartition("://")[2].rpartition("@")[2].partition("/")[0]
    host, _, port = map(re.escape, place.partition(":"))
    return rf"({host}(?![\w.-])|(?!127\.)[\d.]+:{port or 80}\b)"
