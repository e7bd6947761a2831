"""What a company's network asks of the runner: its proxy and its private authorities."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.secret_parts import inner_secrets

_CERTIFICATE = re.compile("-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_LOOPBACK = re.compile(r"(\w+://)?(.*@)?(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/.*)?")
UNTRUSTED = re.compile(
    r"SELF_SIGNED_CERT|UNABLE_TO_(GET_ISSUER_CERT|VERIFY_LEAF)|CERTIFICATE_VERIFY_FAILED"
    r"|SSL certificate problem|certificate signed by unknown authority|UnknownIssuer"
    r"|407 (Proxy )?Authentication Required"
)
"""What installers say of an authority that they do not know, or of a proxy that wants a login."""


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


def authorities(environ: Mapping[str, str]) -> list[str]:
    """Return the certificates in the files that the runner's variables name."""
    bundle = environ.get("REQUESTS_CA_BUNDLE") or environ.get("SSL_CERT_FILE")
    found = []
    for path in filter(None, [bundle, environ.get("NODE_EXTRA_CA_CERTS")]):
        with suppress(OSError):  # OpenSSL passes over such a file too.
            found += certificates(Path(path).read_text("ascii", "ignore"))
    return list(dict.fromkeys(found))


def private_authorities(environ: Mapping[str, str]) -> list[str]:
    """Return those of the runner's authorities that the world at large does not trust."""
    return [each for each in authorities(environ) if each not in public_authorities()]


@cache
def public_authorities() -> list[str]:
    """Return the certificates that browsers trust."""
    from requests.utils import DEFAULT_CA_BUNDLE_PATH  # The local sandbox has no need to load it.

    return certificates(Path(DEFAULT_CA_BUNDLE_PATH).read_text("ascii", "ignore"))


def certificates(text: str) -> list[str]:
    """Return the certificates in a bundle."""
    return _CERTIFICATE.findall(text.replace("\r", ""))
