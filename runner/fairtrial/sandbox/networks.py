"""Decides which Docker networks a box is on, and what the gateway lets it reach."""

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from docker.errors import NotFound

from fairtrial.errors import ConfigError, FairtrialError
from fairtrial.once import Once
from fairtrial.sandbox import company
from fairtrial.sandbox.base import BoxSpec, KeyUse, Network, Route
from fairtrial.sandbox.engine import Engine, engine_errors
from fairtrial.sandbox.gateway import PORT, Gateway, new_route
from fairtrial.sandbox.images import Images

NO_HOST_ADDRESS = {"com.docker.network.bridge.inhibit_ipv4": "true"}
"""Without it, even an internal network reaches the servers of the engine's machine."""
RENEWAL_SECONDS = 1
"""How often a short-lived key is asked for. Its login fetches a new one only when it is due."""
AFTER_A_FAILURE_SECONDS = 15


@dataclass
class _HeldKey:
    way: str
    route: Route
    upstream: str
    key: str = field(repr=False)
    use: KeyUse

    def give_to(self, gateway: Gateway) -> None:
        gateway.hold(self.route, self.upstream, self.key, self.use.aws)


@dataclass(frozen=True)
class InternalNetwork:
    """An internal network for one box at a time, with the gateways' addresses on it."""

    name: str
    subnet: str
    gateways: dict[Gateway, str]


class Networks:
    def __init__(self, engine: Engine, images: Images) -> None:
        self.engine = engine
        self._images = images
        self._lock = threading.RLock()
        self._ways: Once[str, str] = Once()
        self._gateways: dict[str, Gateway] = {}
        self._held: dict[Hashable, _HeldKey] = {}
        self._closed = threading.Event()
        self._idle: list[InternalNetwork] = []

    def way_out(self, name: str) -> str:
        """Return the engine's name for a network of the config."""
        return self._ways.get(name, lambda: self._find(name))

    def hold_key(
        self, upstream: str, key: str, network: Network, use: KeyUse | None = None
    ) -> Route:
        if network.name == "none":
            raise ConfigError(
                "Under `network: none` an agent cannot reach its model.",
                "Use `network: model-only`.",
            )
        use = use or KeyUse()
        which = network.name, upstream, use.renew or key, *use.aws.values()
        with self._lock:
            gateway = self.gateway(network.name)
            if which not in self._held:
                route = new_route(gateway.host, upstream)
                held = self._held[which] = _HeldKey(network.name, route, upstream, key, use)
                held.give_to(gateway)
                if use.renew:
                    threading.Thread(
                        target=self._renew, args=[held, use.renew], daemon=True
                    ).start()
            return self._held[which].route

    def _renew(self, held: _HeldKey, current: Callable[[], str]) -> None:
        """Keep a short-lived key fresh behind its placeholder, so that a trial can outlast it."""
        while not self._closed.wait(RENEWAL_SECONDS):
            try:
                key = current()
            except FairtrialError:  # The next trial asks too, and reports it.
                self._closed.wait(AFTER_A_FAILURE_SECONDS)
                continue
            with self._lock:
                if key != held.key:
                    held.key = key
                    held.give_to(self._gateways[held.way])

    def way_of(self, route: Route) -> str:
        with self._lock:
            return next(held.way for held in self._held.values() if held.route == route)

    def gateway(self, way: str) -> Gateway:
        """Return the gateway to a network, and start it if need be.

        One that has ended is replaced by one with the same name and keys.
        """
        with self._lock:
            old = self._gateways.get(way)
            if old and not old.ended:
                return old
            host = old.host if old else f"fairtrial-gateway-{len(self._gateways) + 1}"
            gateway = Gateway(self.engine, self._images, host, self.way_out(way))
            for held in self._held.values():
                if held.way == way:
                    held.give_to(gateway)
            self._gateways[way] = gateway
            return gateway

    def take_internal(self, gateways: Sequence[Gateway]) -> InternalNetwork:
        """Return an idle internal network that has these gateways, or make one.

        Making a network costs as much as a trivial trial, so they are used again.
        """
        with self._lock:
            for network in self._idle:
                if set(network.gateways) == set(gateways):
                    self._idle.remove(network)
                    return network
        name, api = self.engine.new_name("network"), self.engine.api
        with self.engine.making(), engine_errors("create a network"):
            labels = self.engine.labels()
            api.create_network(name, "bridge", NO_HOST_ADDRESS, internal=True, labels=labels)
            subnet = api.inspect_network(name)["IPAM"]["Config"][0]["Subnet"]
        for gateway in gateways:
            gateway.allow(subnet, ())
        return InternalNetwork(name, subnet, {gateway: gateway.join(name) for gateway in gateways})

    def return_internal(self, network: InternalNetwork) -> None:
        """Keep an internal network for the next box."""
        with self._lock:
            self._idle.append(network)

    def close(self) -> None:
        self._closed.set()
        for gateway in list(self._gateways.values()):
            gateway.close()

    def _find(self, name: str) -> str:
        if name in ("open", "none"):
            return "bridge" if name == "open" else name
        fix = "Set `network` to open, model-only, none, or a name from `docker network ls`."
        with engine_errors("inspect a network"):
            try:
                found = self.engine.api.inspect_network(name)
            except NotFound:
                raise ConfigError(f"Docker has no network named {name!r}.", fix) from None
        if found["Driver"] == "host":
            raise ConfigError("Trials cannot share the network of the engine's machine.", fix)
        return str(found["Name"])

    # Released names.
    take_cell = take_internal

    def give_back(self, cell: InternalNetwork) -> None:
        self.return_internal(cell)


class Wiring:
    """The networks of one box, and of its side services."""

    def __init__(self, networks: Networks, spec: BoxSpec) -> None:
        self._networks = networks
        self._current = spec.network
        self._containers: Sequence[str] = ()
        self._neighbours: Sequence[str] = ()
        self._joined: set[str] = set()
        wanted = {spec.network, *spec.later_networks}
        ways = {networks.way_of(route) for route in spec.routes}
        ways |= {network.name for network in wanted if _is_filtered(network)}
        self._gateways = {way: networks.gateway(way) for way in ways}
        fixed = len(wanted) == 1 and spec.network.allowed is None
        direct = fixed and ways <= {spec.network.name}
        self._internal: InternalNetwork | None = None
        if not direct:
            self._internal = networks.take_internal(list(self._gateways.values()))

    @property
    def first(self) -> str:
        """The network to create a container on."""
        if self._internal:
            return self._internal.name
        return self._networks.way_out(self._current.name)

    @property
    def hosts(self) -> list[str]:
        """The gateways' names, as entries for /etc/hosts."""
        return [f"{one.host}:{self._address(one)}" for one in self._gateways.values()]

    def adopt(
        self, containers: Sequence[str], *, on_first: bool, neighbours: Sequence[str] = ()
    ) -> None:
        """Put containers on the box's networks.

        `neighbours` are the names that they reach without the gateway.
        """
        self._containers, self._neighbours = containers, neighbours
        self._joined = {self.first} if on_first else set()
        self._apply()

    def change(self, network: Network) -> None:
        if network != self._current:
            self._current = network
            self._apply()

    def env(self, neighbours: Sequence[str] = (), own: Iterable[str] = ()) -> dict[str, str]:
        """Return the variables that lead to a proxy. `own` names those that the box has already."""
        gateways = [gateway.host for gateway in self._gateways.values()]
        direct = ["localhost", "127.0.0.1", "::1", *gateways, *(neighbours or self._neighbours)]
        env = {}
        if _is_filtered(self._current):
            proxy = f"http://{self._address(self._gateways[self._current.name])}:{PORT}"
            env = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": ",".join(direct)}
            env |= {name.upper(): value for name, value in env.items()}
        elif self._current == Network("open") and not any(map(_names_a_proxy, own)):
            env = company.trial_proxies(self._networks.engine.environ, direct)
        return env and {**env, "NODE_USE_ENV_PROXY": "1"}

    def require_gateways(self) -> None:
        """Raise an error if a gateway is down.

        What an agent did without its gateway says nothing about the agent.
        """
        for gateway in self._gateways.values():
            gateway.wait()

    def release(self) -> None:
        """Hand back the internal network. Call this once the box's containers are gone."""
        if self._internal:
            self._networks.return_internal(self._internal)

    def _address(self, gateway: Gateway) -> str:
        return self._internal.gateways[gateway] if self._internal else gateway.address

    def _apply(self) -> None:
        wanted = {self.first}
        if self._current.allowed is None:
            wanted.add(self._networks.way_out(self._current.name))
        wanted.discard("none")
        api = self._networks.engine.api
        with engine_errors("change a container's network"):
            for container in self._containers:
                for name in self._joined - wanted - {"none"}:
                    api.disconnect_container_from_network(container, name)
                for name in sorted(wanted - self._joined):
                    api.connect_container_to_network(container, name)
        self._joined = wanted
        if self._internal:
            for way, gateway in self._gateways.items():
                allowed = self._current.allowed if way == self._current.name else None
                gateway.allow(self._internal.subnet, allowed or ())


def _is_filtered(network: Network) -> bool:
    return bool(network.allowed) and network.name != "none"


def _names_a_proxy(variable: str) -> bool:
    return variable.lower() in ("http_proxy", "https_proxy")
