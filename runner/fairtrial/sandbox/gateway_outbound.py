"""A part of the gateway's program: its connections, direct or through the company's proxy."""

import base64
import contextlib
import http.client
import ipaddress
import socket
import ssl
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

CONNECT_SECONDS = 20
IDLE_SECONDS = 1800
BLOCKED = "the way out is blocked"
"""Opens the reason of a refusal that only another proxy or authority can mend."""

TRUST = ssl.create_default_context()
PROXIES: dict[str, str] = {}
"""The runner's proxies by scheme, and under `no` the hosts that need none."""


class RefusalError(Exception):
    def __init__(self, status: HTTPStatus, reason: str, lasting: bool = False) -> None:
        self.status = status
        self.reason = f"{BLOCKED}: {reason}" if lasting else reason
        self.lasting = lasting


class Proxy(NamedTuple):
    host: str
    port: int
    headers: Mapping[str, str]

    def connect(self) -> socket.socket:
        try:
            return dial(self.host, self.port)
        except OSError as error:
            reason = f"the proxy {self.host} could not be reached ({type(error).__name__})"
            lasting = isinstance(error, socket.gaierror) and error.errno == socket.EAI_NONAME
            raise RefusalError(HTTPStatus.BAD_GATEWAY, reason, lasting) from None

    def tunnel(self, host: str, port: int) -> socket.socket:
        """Return a connection that leads to a host."""
        place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        lines = [f"CONNECT {place} HTTP/1.1", f"host: {place}"]
        lines += [f"{name}: {value}" for name, value in self.headers.items()]
        with contextlib.ExitStack() as unless_granted:
            server = unless_granted.enter_context(self.connect())
            server.sendall("\r\n".join([*lines, "", ""]).encode())
            # Unbuffered, since what follows the head is the host's.
            with server.makefile("rb", buffering=0) as reply:
                status = int(b"".join(reply.readline(1000).split()[1:2]))
                while reply.readline(10_000).strip():
                    pass
            if status != HTTPStatus.OK:
                raise self.refusal(host, status)
            unless_granted.pop_all()
        return server

    def refusal(self, host: str, status: int) -> RefusalError:
        reason = f"the proxy {self.host} refused {host} (HTTP {status})"
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.PROXY_AUTHENTICATION_REQUIRED):
            reason = f"the proxy {self.host} wants a valid user and password in its URL"
        return RefusalError(HTTPStatus.BAD_GATEWAY, reason, 400 <= status < 500 and status != 429)


def proxy_for(scheme: str, host: str, port: int) -> Proxy | None:
    """Return the proxy that the runner's variables name for a host."""
    url = _proxy_url(scheme)
    # The runner's own loopback is out of a container's reach, so only the direct way can work.
    if not url or _is_loopback(url) or _is_exempt(host.lower().rstrip("."), port):
        return None
    if url.scheme != "http":
        reason = f"the proxy's URL starts with {url.scheme}://, and only http:// is supported"
        raise RefusalError(HTTPStatus.BAD_GATEWAY, reason, lasting=True)
    login = base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
    headers = {"proxy-authorization": f"Basic {login}"} if url.username else {}
    return Proxy(url.hostname or "", url.port or 80, headers)


def _proxy_url(scheme: str) -> SplitResult | None:
    if not (text := PROXIES.get(scheme)):
        return None
    try:
        url = urlsplit(text if "://" in text else f"http://{text}")
        if url.hostname and url.port != 0:
            return url
    except ValueError:
        pass
    raise RefusalError(HTTPStatus.BAD_GATEWAY, f"{scheme.upper()}_PROXY is no URL", lasting=True)


def _is_loopback(url: SplitResult | None) -> bool:
    return url is not None and url.hostname in ("localhost", "127.0.0.1", "::1")


def _is_exempt(host: str, port: int) -> bool:
    for entry in PROXIES.get("no", "").lower().replace(",", " ").split():
        name = entry.removesuffix(f":{port}").lstrip("*.")
        if entry == "*" or host == name or host.endswith(f".{name}"):
            return True
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False):
                return True
    return False


def dial(host: str, port: int) -> socket.socket:
    server = socket.create_connection((host, port), CONNECT_SECONDS)
    server.settimeout(IDLE_SECONDS)
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return server


@contextlib.contextmanager
def call(
    url: SplitResult, method: str, target: str, body: bytes, headers: Mapping[str, str]
) -> Iterator[http.client.HTTPResponse]:
    """Send a request to the host of `url`, and yield the reply. `headers` hold its `host`."""
    secure = url.scheme == "https"
    host, port = url.hostname or "", url.port or (443 if secure else 80)
    with contextlib.closing(http.client.HTTPConnection(host, port)) as connection:
        with reaching(host):
            proxy = proxy_for(url.scheme, host, port)
            if proxy and not secure:  # Few proxies allow a tunnel to a plain port.
                connection.sock = proxy.connect()
                target, headers = f"http://{headers['host']}{target}", {**headers, **proxy.headers}
            else:
                connection.sock = proxy.tunnel(host, port) if proxy else dial(host, port)
            if secure:
                connection.sock = TRUST.wrap_socket(connection.sock, server_hostname=host)
            connection.request(method, target, body or None, headers)
            reply = connection.getresponse()
        if proxy and reply.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            raise proxy.refusal(host, reply.status)
        yield reply


@contextlib.contextmanager
def reaching(host: str) -> Iterator[None]:
    """Turn a failure to reach a host into a refusal that says why."""
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        reason = (
            f"the certificate of {host} was refused ({error.verify_message}). "
            "Name a private authority's file in the runner's SSL_CERT_FILE"
        )
        raise RefusalError(HTTPStatus.BAD_GATEWAY, reason, lasting=True) from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        # Only the kind of error: its text may quote a header, and so the key.
        reason = f"{host} could not be reached ({type(error).__name__})"
        if local := _is_loopback(_proxy_url("https")):
            reason += ", nor can a proxy on the runner's loopback. Give an address of its machine"
        raise RefusalError(HTTPStatus.BAD_GATEWAY, reason, lasting=local) from None


def trust(authorities: list[str]) -> None:
    for certificate in authorities:
        with contextlib.suppress(ssl.SSLError):
            TRUST.load_verify_locations(cadata=certificate)
    # As curl and Node do. Many a proxy's authority lacks an extension that strictness demands.
    TRUST.verify_flags &= ~ssl.VERIFY_X509_STRICT
