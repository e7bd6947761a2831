"""An image registry on loopback, which the engine trusts without TLS. Its images are empty."""

import base64
import hashlib
import json
import threading
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import engine

MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
PASSWORD = "made-up-registry-password"
AUTH = base64.b64encode(f"someone:{PASSWORD}".encode()).decode()
CODES = {401: "UNAUTHORIZED", 404: "MANIFEST_UNKNOWN", 429: "TOOMANYREQUESTS"}


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


class Registry(ThreadingHTTPServer):
    def __init__(self, private):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.private = private
        self.failing = {}
        """By repository: the status with which it answers."""
        self.served = set()
        layer = bytes(1024)
        config = {
            "architecture": engine.client().version()["Arch"],
            "os": "linux",
            "config": {"Labels": {"fairtrial-test": uuid.uuid4().hex}},
            "rootfs": {"type": "layers", "diff_ids": [digest(layer)]},
        }
        config = json.dumps(config).encode()
        self.blobs = {digest(blob): blob for blob in (config, layer)}
        kinds = "container.image.v1+json", "image.rootfs.diff.tar"
        described = [
            {"mediaType": f"application/vnd.docker.{kind}", "size": len(blob), "digest": name}
            for kind, (name, blob) in zip(kinds, self.blobs.items(), strict=True)
        ]
        manifest = {"schemaVersion": 2, "mediaType": MANIFEST, "config": described[0]}
        self.manifest = json.dumps({**manifest, "layers": described[1:]}).encode()

    def login(self):
        """The part of Docker's config.json that `docker login` would write."""
        return {"auths": {self.host: {"auth": AUTH}}}


class _Handler(BaseHTTPRequestHandler):
    # containerd tries TLS first, and falls back only if the refusal starts with a status line.
    default_request_version = "HTTP/1.0"

    def do_GET(self):
        registry = self.server
        _, _, repository, kind, name = [*self.path.split("?")[0].split("/"), "", ""][:5]
        status = registry.failing.get(repository, 200)
        if registry.private and self.headers["Authorization"] != f"Basic {AUTH}":
            status = 401
        if status != 200:
            errors = [{"code": CODES.get(status), "message": "Not now."}]
            body = json.dumps({"errors": errors}).encode() if status in CODES else b"<html>"
            return self._send(status, "application/json" if status in CODES else "text/html", body)
        if kind == "manifests":
            registry.served.add(repository)
            return self._send(200, MANIFEST, registry.manifest)
        return self._send(200, "application/octet-stream", registry.blobs.get(name, b"{}"))

    do_HEAD = do_GET

    def _send(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Docker-Content-Digest", digest(body))
        self.send_header("WWW-Authenticate", 'Basic realm="test"')
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def registry(private=False):
    with Registry(private) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
            for repository in server.served:
                with suppress(OSError):
                    engine.client().api.remove_image(f"{server.host}/{repository}:latest")
