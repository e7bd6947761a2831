"""The scripted model's HTTP server. It needs only the standard library; model.py has the script."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

if __package__:
    from tests.support import model_protocols
else:
    import model_protocols

LOG = "requests.jsonl"
ERROR_TYPES = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error"}


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def fits(rule, call):
    text = "\n".join(strings(call.body))
    return (
        rule.get("times", 1) > 0
        and rule.get("judge", call.judge) == call.judge
        and rule.get("model", call.model) == call.model
        and all(part in text for part in strings(rule.get("when")))
        and not any(part in text for part in strings(rule.get("unless")))
    )


def mcp_reply(message):
    if "id" not in message:
        return 202, {}
    tool = {"name": "look_up", "description": "Looks up.", "inputSchema": {"type": "object"}}
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "scripted", "version": "1"},
        },
        "tools/list": {"tools": [tool]},
    }
    result = results.get(message["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
    return 200, {"jsonrpc": "2.0", "id": message["id"], **reply}


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, address, folder):
        self.rules = json.loads((folder / "script.json").read_text())
        self.log = folder / LOG
        self.log.touch()
        self.lock = threading.Lock()
        self.grants = 0
        super().__init__(address, Handler)

    def choose(self, call):
        with self.lock:
            for rule in self.rules:
                if fits(rule, call):
                    if "times" in rule:
                        rule["times"] -= 1
                    return rule["replies"][min(call.turn, len(rule["replies"])) - 1]
        return {"status": 400, "message": "No rule of the script fits this request."}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        if self.path == "/oauth2.ts":
            self.send(
                200, "const OAUTH_CLIENT_ID =\n  'id-1';\nconst OAUTH_CLIENT_SECRET = 'pw-1';"
            )
        else:
            self.send(405 if self.path.endswith("/mcp") else 404, {})

    def do_POST(self):
        data = self.read_body().decode()
        body = json.loads(data) if data.startswith("{") else dict(parse_qsl(data))
        call = model_protocols.recognise(self.path, body)
        if call is None:
            self.record(body)
            self.send(*self.side_route(body))
            return
        reply = self.server.choose(call)
        silent = "status" in reply or "sleep" in reply
        self.record(body, call.judge, {} if silent else call.usage)
        time.sleep(reply.get("sleep", 0))
        if status := reply.get("status"):
            kind = reply.get("code", ERROR_TYPES.get(status, "api_error"))
            error = call.error(status, kind, reply.get("message", f"Scripted error {status}"))
            self.send(status, error, reply.get("headers", {}))
        else:
            self.send(200, call.answer(reply), reply.get("headers", {}))

    def side_route(self, body):
        if self.path.endswith("/mcp"):
            return mcp_reply(body)
        if self.path.endswith(":loadCodeAssist"):
            return 200, {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "p-1"}
        if self.path == "/token" and body.get("refresh_token", "").startswith("revoked"):
            return 400, {"error": "invalid_grant"}
        if self.path == "/token":
            with self.server.lock:
                self.server.grants += 1
                token = f"refreshed-token-{self.server.grants}"
            return 200, {"access_token": token, "expires_in": 3599}
        return 404, {}

    def read_body(self):
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        data = b""
        while size := int(self.rfile.readline(), 16):
            data += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return data

    def record(self, body, judge=False, usage=None):
        headers = {name.lower(): value for name, value in self.headers.items()}
        entry = {"path": self.path, "headers": headers, "body": body, "judge": judge}
        with self.server.lock, self.server.log.open("a") as log:
            log.write(json.dumps({**entry, "usage": usage or {}}) + "\n")

    def send(self, status, content, headers=None):
        """Text goes out as an event stream, bytes as AWS's, and anything else as JSON."""
        if isinstance(content, bytes):
            kind, data = "application/vnd.amazon.eventstream", content
        elif isinstance(content, str):
            kind, data = "text/event-stream", content.encode()
        else:
            kind, data = "application/json", json.dumps(content).encode()
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(data)))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        with contextlib.suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    Server(("", 8080), Path.cwd()).serve_forever()
