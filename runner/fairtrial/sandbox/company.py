"""What a company's network asks of the runner: its proxy and its private authorities."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.secret_parts import inner_secrets

_CERTIFICATE = re.compile("-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def proxies(environ: Mapping[str, str]) -> dict[str, str]:
    """Return the proxy for `http` and for `https`, and under `no` the hosts that need none."""
    found = {}
    for kind in ("http", "https", "no"):
        name = f"{kind}_proxy"
        if value := (environ.get(name) or environ.get(name.upper(), "")).strip():
            found[kind] = value
            if "@" in value:
                SECRETS.add(*inner_secrets(f"http://{value.rpartition('://')[2]}"))
    return found


def authorities(environ: Mapping[str, str]) -> list[str]:
    """Return the certificates in the files that the runner's variables name."""
    bundle = environ.get("REQUESTS_CA_BUNDLE") or environ.get("SSL_CERT_FILE")
    found = []
    for path in filter(None, [bundle, environ.get("NODE_EXTRA_CA_CERTS")]):
        with suppress(OSError):  # OpenSSL passes over such a file too.
            found += _CERTIFICATE.findall(Path(path).read_text("ascii", "ignore"))
    return list(dict.fromkeys(found))
