"""The container that holds API keys and is the only way out of a restricted network."""

import json
import secrets
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from importlib.resources import files
from urllib.parse import urlsplit

from fairtrial.errors import ConfigError, ServiceError
from fairtrial.guards.authorities import named_authorities
from fairtrial.guards.limits import MB
from fairtrial.sandbox import company, confinement
from fairtrial.sandbox.base import Limits, Route
from fairtrial.sandbox.engine import FAILURES, Engine, Json, engine_errors
from fairtrial.sandbox.images import Images
from fairtrial.sandbox.streams import STDOUT, Stream

IMAGE = "python:3.13-slim"
PORT = 8080
_LIMITS = Limits(memory=1024 * MB, processes=2048)
# Its program comes as the first line of its input, like the keys after it.
_COMMAND = ["python3", "-ISc", "import json; exec(json.loads(input()))", str(PORT)]
_PARTS = ("gateway_aws", "gateway_outbound")
_LOADER = """import sys, types
for name, source in {parts!r}.items():
    sys.modules[name] = types.ModuleType(name)
    exec(source, vars(sys.modules[name]))
"""


class Gateway:
    """One container, on the network `way_out`. Only its memory holds the keys."""

    def __init__(self, engine: Engine, images: Images, host: str, way_out: str) -> None:
        self.host = host
        self._engine = engine
        self._changed = threading.Condition()
        self._unconfirmed = 0
        self.ended = False
        host_config = {
            "NetworkMode": way_out,
            "ReadonlyRootfs": True,
            "CapAdd": [],
            "Sysctls": {"net.ipv4.ip_forward": "0"},
        }
        config = confinement.tethered(
            _LIMITS, host_config, Image=images.pulled(IMAGE).id, Entrypoint=_COMMAND, User="65534"
        )
        self._container = engine.create("gateway", config)
        with engine_errors("start the gateway"):
            self._stream = Stream.attach(engine, self._container, output=True)
            engine.api.start(self._container)
        threading.Thread(target=self._listen, daemon=True).start()
        self._tell(_program())
        authorities, proxies = named_authorities(engine.environ), company.proxies(engine.environ)
        self._tell({"authorities": authorities, "proxies": proxies})
        self.address = self._address_on(way_out)

    def wait(self) -> None:
        """Until it has done all that it was told. It starts up while the first box does."""
        with self._changed:
            ready = self._changed.wait_for(lambda: self.ended or not self._unconfirmed, 120)
        if self.ended or not ready:
            raise ServiceError("The gateway's container has ended.", "Check the Docker engine.")

    def hold(
        self, route: Route, upstream: str, key: str, aws: Mapping[str, str] | None = None
    ) -> None:
        held = {"placeholder": route.placeholder, "upstream": upstream, "key": key}
        self._tell({**held, "aws": dict(aws or {})})

    def join(self, network: str) -> str:
        """Returns its address there."""
        with engine_errors("connect the gateway"):
            self._engine.api.connect_container_to_network(self._container, network)
        return self._address_on(network)

    def allow(self, subnet: str, hosts: Sequence[str]) -> None:
        """Set what a subnet may reach, and cut the connections that it has."""
        self._tell({"subnet": subnet, "allowed": list(hosts)})
        self.wait()

    def close(self) -> None:
        self._stream.abort()

    def _address_on(self, network: str) -> str:
        with engine_errors("inspect the gateway"):
            settings = self._engine.api.inspect_container(self._container)["NetworkSettings"]
        joined: Json = settings["Networks"]
        return str((joined.get(network) or next(iter(joined.values())))["IPAddress"])

    def _tell(self, message: Json | str) -> None:
        with self._changed, suppress(OSError):  # If it has ended, `wait` says so.
            self._unconfirmed += 1
            self._stream.send(json.dumps(message).encode() + b"\n")

    def _listen(self) -> None:
        """It prints one byte for each line that it has acted on."""
        with suppress(*FAILURES), closing(self._stream):
            for descriptor, data in self._stream.frames():
                with self._changed:
                    self._unconfirmed -= len(data) if descriptor == STDOUT else 0
                    self._changed.notify_all()
        with self._changed:
            self.ended = True
            self._changed.notify_all()


def _program() -> str:
    """Return the program as one text, which first makes its parts importable."""
    folder = files(__package__)
    parts = {f"{__package__}.{name}": folder.joinpath(f"{name}.py").read_text() for name in _PARTS}
    return _LOADER.format(parts=parts) + folder.joinpath("gateway_program.py").read_text()


def new_route(host: str, upstream: str) -> Route:
    url = urlsplit(upstream)
    if url.scheme not in ("http", "https") or not url.hostname:
        raise ConfigError(
            f"The base URL {upstream!r} is not an http or https address.", "Correct `base_url`."
        )
    return Route(f"http://{host}:{PORT}{url.path}", f"fairtrial-{secrets.token_hex(20)}")
