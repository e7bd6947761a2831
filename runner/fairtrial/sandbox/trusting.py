"""A layer that makes an image trust the company's private authorities, as the runner does."""

import re
from collections.abc import Iterator, Mapping, Sequence

from fairtrial.files import File
from fairtrial.guards.authorities import certificates, public_authorities
from fairtrial.sandbox import archives
from fairtrial.sandbox.archives import Entry
from fairtrial.sandbox.engine import Engine

BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)
_RED_HAT_BUNDLE = "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"


def recipe(base: str) -> str:
    """Return the layer's Dockerfile. Its second step outlasts `update-ca-certificates`."""
    steps = [
        f"FROM {base}",
        f"COPY bundle {BUNDLE}",
        "COPY private/ /usr/local/share/ca-certificates/",
        "ENV " + " ".join(f"{name}={BUNDLE}" for name in VARIABLES),
    ]
    return "\n".join(steps)


def files(engine: Engine, image: str, private: Sequence[str]) -> Iterator[Entry]:
    """Yield the layer's files. The image goes on trusting what it did."""
    own = _trusted_by(engine, image)
    yield Entry("bundle", File("\n".join([*dict.fromkeys([*own, *private]), ""]).encode()))
    for number, certificate in enumerate(private):
        yield Entry(f"private/fairtrial-{number}.crt", File(f"{certificate}\n".encode()))


def rebased(dockerfile: bytes, bases: Mapping[str, str]) -> bytes:
    """Return a Dockerfile with other images in those FROM lines that name no platform."""
    for name, other in bases.items():
        line = rb"(?m)^((?:\xef\xbb\xbf)?\s*(?i:FROM)\s+)%s(?=\s|$)" % re.escape(name.encode())
        dockerfile = re.sub(line, rb"\g<1>" + other.encode(), dockerfile)
    return dockerfile


def _trusted_by(engine: Engine, image: str) -> list[str]:
    """Return an image's authorities, with the public ones if it has no store of its own."""
    env = (each.partition("=") for each in engine.inspect_image(image)["Config"].get("Env") or ())
    named = {path for name, _, path in env if name in VARIABLES and path.startswith("/")}
    config = {"Image": image, "Cmd": ["true"], "HostConfig": {"NetworkMode": "none"}}
    container = engine.create("probe", config, 60)

    def read(*paths: str) -> list[str]:
        found = (file for path in paths for _, file in archives.receive(engine, container, path))
        return certificates("".join(file.text for file in found if file))

    try:
        system = read(BUNDLE, _RED_HAT_BUNDLE) or public_authorities()
        return [*system, *read(*sorted(named - {BUNDLE}))]
    finally:
        engine.remove(container)
