"""The gateway's program. It runs alone in a container, with only the standard library.

It does two things for a box that has no other way out. A request with a placeholder goes to that
placeholder's upstream with the real key. A proxy request goes through if the box's subnet may reach
the host. Keys and rules arrive as lines of JSON on its input, and it ends when that input does.
The two parts that it imports are sent along with it.
"""

import contextlib
import http.client
import ipaddress
import json
import os
import re
import socket
import sys
import threading
from collections.abc import Iterator
from datetime import UTC, datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import NamedTuple
from urllib.parse import urlsplit

from fairtrial.sandbox.gateway_aws import signed_headers
from fairtrial.sandbox.gateway_outbound import (
    IDLE_SECONDS,
    PROXIES,
    Proxy,
    RefusalError,
    call,
    dial,
    proxy_for,
    reaching,
    trust,
)

KEY_HEADERS = ("x-api-key", "x-goog-api-key", "api-key", "authorization")
HOP_HEADERS = (
    *("connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "trailer"),
    *("transfer-encoding", "upgrade", "content-length", "expect", "host"),
)
SHORTEST_SECRET = 12
BODY_BYTES = 64 << 20
CHUNK_BYTES = 64 << 10

Subnet = ipaddress.IPv4Network | ipaddress.IPv6Network


class Held(NamedTuple):
    placeholder: str
    upstream: str
    key: str
    aws: dict[str, str] | None = None

    @property
    def secrets(self) -> list[str]:
        """Local servers take a word such as "test" for a key, and a reply may well contain that."""
        values = [self.key, (self.aws or {}).get("session", "")]
        return [value for value in values if len(value) >= SHORTEST_SECRET]


class Rule:
    """What one subnet may reach."""

    def __init__(self, allowed: list[str]) -> None:
        self.names = [entry.lower().rstrip(".") for entry in allowed]
        self.ranges: list[Subnet] = []
        self.clients: set[socket.socket] = set()
        for entry in allowed:
            with contextlib.suppress(ValueError):
                self.ranges.append(ipaddress.ip_network(entry, strict=False))

    def names_host(self, host: str) -> bool:
        host = host.lower().rstrip(".")
        return any(
            host.endswith(name[1:]) if name.startswith("*.") else host == name
            for name in self.names
        )

    def addresses(self, host: str) -> list[str]:
        host, named = host.lower().rstrip("."), self.names_host(host)
        if not named and not self.ranges:
            return []  # Even looking a name up would carry its letters out.
        found = {str(one[4][0]) for one in socket.getaddrinfo(host, None)}
        return sorted((one for one in found if self._permits(one, named)), key=lambda a: ":" in a)

    def _permits(self, text: str, named: bool) -> bool:
        address = ipaddress.ip_address(text)
        address = getattr(address, "ipv4_mapped", None) or address
        inward = address.is_loopback or address.is_unspecified
        if inward or any(address in subnet for subnet in list(RULES)):
            return False
        listed = any(address in subnet for subnet in self.ranges)
        return listed or (named and not address.is_link_local)


KEYS: dict[str, Held] = {}
RULES: dict[Subnet, Rule] = {}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = IDLE_SECONDS
    disable_nagle_algorithm = True

    def answer(self) -> None:
        self.close_connection = True
        try:
            if self.path.startswith("/"):
                self._call_with_key()
            else:
                self._proxy()
        except RefusalError as refusal:
            message = f"fairtrial's gateway: {refusal.reason}"
            body = json.dumps({"error": {"type": "gateway_error", "message": message}}).encode()
            headers = [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
            if refusal.lasting:
                headers.append(("x-should-retry", "false"))
            self._begin(refusal.status, headers)
            self.wfile.write(body)

    do_CONNECT = do_DELETE = do_GET = do_HEAD = answer
    do_OPTIONS = do_PATCH = do_POST = do_PUT = answer

    def _call_with_key(self) -> None:
        body = self._body()
        offered = (word for name in KEY_HEADERS for word in self.headers.get(name, "").split())
        held = next((KEYS[word] for word in offered if word in KEYS), None)
        if held is None:
            raise RefusalError(HTTPStatus.UNAUTHORIZED, "this key is not one of this run's")
        headers = {
            name: value.replace(held.placeholder, held.key) if name in KEY_HEADERS else value
            for name, value in self._passed_on()
        }
        headers["accept-encoding"] = "identity"  # So that a key in the reply can be seen.
        url, target = urlsplit(held.upstream), self.path
        headers["host"] = url.netloc.rpartition("@")[2]
        if url.query:
            target += f"{'&' if '?' in target else '?'}{url.query}"
        if held.aws:
            headers = {name: value for name, value in headers.items() if name not in KEY_HEADERS}
            request = self.command, headers["host"], target, body
            headers |= signed_headers(*request, held.key, held.aws, datetime.now(UTC))
        with call(url, self.command, target, body, headers) as reply:
            self._relay(reply, held)

    def _relay(self, reply: http.client.HTTPResponse, held: Held) -> None:
        """A redirect goes back to the box, which can follow it only with its placeholder."""
        headers = [(n, v) for n, v in reply.getheaders() if n.lower() not in HOP_HEADERS]
        chunks: Iterator[bytes] = iter(lambda: reply.read1(CHUNK_BYTES), b"")
        for secret in held.secrets:
            headers = [(name, value.replace(secret, held.placeholder)) for name, value in headers]
            chunks = without(secret.encode(), held.placeholder.encode(), chunks)
        if self.command == "HEAD" or reply.status in (204, 304):
            self._begin(reply.status, headers)
            return
        self._begin(reply.status, [*headers, ("Transfer-Encoding", "chunked")])
        for chunk in chunks:
            if chunk:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        if not reply.length:  # Otherwise it was cut short, and must look so.
            self.wfile.write(b"0\r\n\r\n")

    def _proxy(self) -> None:
        tunnel = self.command == "CONNECT"
        url = urlsplit(f"//{self.path}" if tunnel else self.path)
        client = ipaddress.ip_address(self.client_address[0])
        rule = next((rule for net, rule in list(RULES.items()) if client in net), Rule([]))
        rule.clients.add(self.connection)
        try:
            body = b"" if tunnel else self._body()
            host, port = url.hostname or "", url.port or 80
            proxy = proxy_for("https" if tunnel else "http", host, port)
            server, host = _dial(rule, host, port, proxy, tunnel)
            with server:
                if tunnel:
                    self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
                    threading.Thread(target=self._upload, args=[server], daemon=True).start()
                else:
                    target = url._replace(scheme="", netloc="", path=url.path or "/").geturl()
                    # Spelled anew, so that a proxy cannot read another host into it.
                    origin = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
                    target = f"http://{origin}{target}" if proxy else target
                    server.sendall(self._head(target, url.netloc, len(body), proxy) + body)
                while data := server.recv(CHUNK_BYTES):
                    self.wfile.write(data)
        finally:
            rule.clients.discard(self.connection)
            with contextlib.suppress(OSError):
                self.connection.shutdown(socket.SHUT_RD)  # Frees the thread that uploads.

    def _upload(self, server: socket.socket) -> None:
        with contextlib.suppress(OSError, ValueError):
            while data := self.rfile.read1(CHUNK_BYTES):
                server.sendall(data)
            server.shutdown(socket.SHUT_WR)

    def _head(self, target: str, host: str, length: int, proxy: Proxy | None) -> bytes:
        headers = [("host", host), ("connection", "close"), *self._passed_on()]
        headers += proxy.headers.items() if proxy else ()
        if length or "content-length" in self.headers:
            headers.append(("content-length", str(length)))
        lines = [f"{self.command} {target} HTTP/1.1", *(f"{n}: {v}" for n, v in headers), "", ""]
        return "\r\n".join(lines).encode("latin-1")

    def _passed_on(self) -> list[tuple[str, str]]:
        lowered = ((name.lower(), value) for name, value in self.headers.items())
        return [(name, value) for name, value in lowered if name not in HOP_HEADERS]

    def _body(self) -> bytes:
        if "chunked" not in self.headers.get("transfer-encoding", "").lower():
            return self._take(int(self.headers.get("content-length", 0)), BODY_BYTES)
        body = bytearray()
        while size := int(re.split(b"[;\r\n]", self.rfile.readline(200))[0], 16):
            body += self._take(size, BODY_BYTES - len(body))
            self.rfile.readline(2)
        self.rfile.readline(2)
        return bytes(body)

    def _take(self, size: int, room: int) -> bytes:
        if not 0 <= size <= room:
            raise RefusalError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "a request is over 64 MB")
        return self.rfile.read(size)

    def _begin(self, status: int, headers: list[tuple[str, str]]) -> None:
        self.send_response_only(status)
        for name, value in [*headers, ("Connection", "close")]:
            self.send_header(name, value)
        self.end_headers()


def without(secret: bytes, stand_in: bytes, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Holds back only an end that could be the secret's start, so that events are not delayed."""
    held = b""
    for chunk in chunks:
        *before, rest = (held + chunk).split(secret)
        sizes = range(min(len(rest), len(secret) - 1), 0, -1)
        cut = len(rest) - next((size for size in sizes if rest.endswith(secret[:size])), 0)
        held = rest[cut:]
        yield stand_in.join([*before, rest[:cut]])
    yield held


def _dial(
    rule: Rule, host: str, port: int, proxy: Proxy | None, tunnel: bool
) -> tuple[socket.socket, str]:
    """Connect to a host that the rule allows, or for a plain request to the proxy before it.

    Also return what to call the host there: its checked address, unless the rule has its name.
    """
    with reaching(host):
        try:
            addresses = rule.addresses(host)
        except socket.gaierror:
            # Behind a mandatory proxy, often only the proxy can look names up.
            if not (proxy and rule.names_host(host) and re.fullmatch(r"[\w.-]+", host, re.ASCII)):
                raise
            addresses = [host]
        if not addresses:
            raise RefusalError(HTTPStatus.FORBIDDEN, f"{host} is not among the allowed hosts")
        if proxy:
            place = host if rule.names_host(host) else addresses[0]
            return proxy.tunnel(place, port) if tunnel else proxy.connect(), place
        for address in addresses:
            with contextlib.suppress(OSError):
                return dial(address, port), address
        raise ConnectionError


def _set_rule(subnet: Subnet, rule: Rule) -> None:
    old, RULES[subnet] = RULES.get(subnet, Rule([])), rule
    for client in list(old.clients):
        with contextlib.suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)


def main() -> None:
    ThreadingTCPServer.request_queue_size = 256
    server = ThreadingTCPServer(("", int(sys.argv[1])), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # A traceback could quote a key.
    os.write(1, b".")
    for line in sys.stdin:
        order = json.loads(line)
        if "key" in order:
            KEYS[order["placeholder"]] = Held(**order)
        elif "authorities" in order:
            trust(order["authorities"])
            PROXIES.update(order["proxies"])
        else:
            _set_rule(ipaddress.ip_network(order["subnet"]), Rule(order["allowed"]))
        os.write(1, b".")
    os._exit(0)


if __name__ == "__main__":
    main()
