"""The certificate authorities that the runner trusts: the public ones, and a company's own."""

import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

_CERTIFICATE = re.compile("-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def named_authorities(environ: Mapping[str, str]) -> list[str]:
    """Return the certificates in the files that the runner's variables name."""
    bundle = environ.get("REQUESTS_CA_BUNDLE") or environ.get("SSL_CERT_FILE")
    found = []
    for path in filter(None, [bundle, environ.get("NODE_EXTRA_CA_CERTS")]):
        with suppress(OSError):  # OpenSSL passes over such a file too.
            found += certificates(Path(path).read_text("ascii", "ignore"))
    return list(dict.fromkeys(found))


def private_authorities(environ: Mapping[str, str]) -> list[str]:
    """Return those of the runner's authorities that the world at large does not trust."""
    return [each for each in named_authorities(environ) if each not in public_authorities()]


@cache
def public_authorities() -> list[str]:
    """Return the certificates that browsers trust."""
    from requests.utils import DEFAULT_CA_BUNDLE_PATH  # Many commands have no need to load it.

    return certificates(Path(DEFAULT_CA_BUNDLE_PATH).read_text("ascii", "ignore"))


def certificates(text: str) -> list[str]:
    """Return the certificates in a bundle."""
    return _CERTIFICATE.findall(text.replace("\r", ""))


def trusted(environ: Mapping[str, str]) -> str | bool:
    """Return the `verify` for `requests`, with which the private authorities add to the public."""
    private = private_authorities(environ)
    return _bundle(*private).name if private else True


@cache
def _bundle(*private: str) -> IO[str]:
    """Return a file of all trusted certificates, which lasts as long as this process."""
    file = tempfile.NamedTemporaryFile("w", prefix="fairtrial-", suffix=".pem")  # noqa: SIM115
    print(*public_authorities(), *private, sep="\n", file=file, flush=True)
    return file
