"""The server behind FakeGitHub. It needs only the standard library, so any container can run it.

It enforces what the OpenAPI description leaves out: sizes, permissions, pages and fast-forwards.
"""

import base64
import hashlib
import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

REPOSITORY = "acme/shop"
TOKEN = "ghs_madeUpToken0123456789"
BOT = "github-actions[bot]"
API = "/api/v3"


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        self.reply = status, {"message": message}, headers or {}


class Hub:
    def __init__(self):
        self.permissions = {"contents": "write", "pull-requests": "write"}
        self.user = None
        self.protected = False
        self.pulls, self.refs, self.objects = {}, {}, {}
        self.comments, self.faults, self.requests = [], [], []

    def answer(self, verb, target, authorization, body):
        url = urlsplit(target)
        path, query = unquote(url.path).removeprefix(API), dict(parse_qsl(url.query))
        fault = next((f for f in self.faults if self._strikes(f, verb, path)), None)
        try:
            if authorization not in (f"token {TOKEN}", f"Bearer {TOKEN}"):
                raise Refusal(401, "Bad credentials")
            if fault and fault["lands"]:
                self._route(verb, path, query, body)
            if fault:
                raise Refusal(fault["status"], fault["message"], fault["headers"])
            reply = self._route(verb, path, query, body)
        except Refusal as refusal:
            reply = refusal.reply
        seen = {"verb": verb, "path": path, "query": query, "body": body}
        self.requests.append({**seen, "status": reply[0], "reply": reply[1]})
        return reply

    def _strikes(self, fault, verb, path):
        strikes = fault["times"] and re.search(fault["request"], f"{verb} {path}")
        fault["times"] -= bool(strikes)
        return strikes

    def _route(self, verb, path, query, body):
        if (verb, path) == ("GET", "/user") and self.user:
            return 200, {"login": self.user}, {}
        request = f"{verb} {path.removeprefix(f'/repos/{REPOSITORY}/')}"
        for pattern, scope, handler in ROUTES:
            if match := re.fullmatch(pattern, request):
                enough = ("read", "write") if verb == "GET" else ("write",)
                if self.permissions.get(scope) not in enough:
                    break
                reply = handler(self, *match.groups(), **query, **(body or {}))
                status = {"POST": 201, "DELETE": 204}.get(verb, 200)
                return (status, *reply) if isinstance(reply, tuple) else (status, reply, {})
        raise Refusal(403, "Resource not accessible by integration")

    def pull(self, number):
        return _found(self.pulls.get(number))

    def list_pulls(self, state="open"):
        return [{"number": int(number), **pull} for number, pull in reversed(self.pulls.items())]

    def list_comments(self, number, per_page="30", page="1"):
        size = min(int(per_page), 100)
        ours = [each for each in self.comments if each["issue_url"].endswith(f"/{number}")]
        more = {"Link": f'<{API}/next?page={int(page) + 1}>; rel="next"'}
        end = int(page) * size
        return ours[end - size : end], more if end < len(ours) else {}

    def add_comment(self, number, body):
        self.pull(number)
        self.comments.append(comment(len(self.requests) + 1000, number, _fitting(body), self.user))
        return dict(self.comments[-1])

    def edit_comment(self, number, body):
        self._comment(number)["body"] = _fitting(body)
        return dict(self._comment(number))

    def delete_comment(self, number):
        self.comments.remove(self._comment(number))

    def _comment(self, number):
        return _found(next((each for each in self.comments if each["id"] == int(number)), None))

    def read_file(self, path, ref):
        tree = self.objects[_found(self.objects.get(ref))["tree"]]
        inside = [each for each in tree if each.rpartition("/")[0] == path]
        if inside:
            return [self._listed(each, tree[each]) for each in inside]
        blob = self.blob(_found(tree.get(path)))
        large = {"content": "", "encoding": "none"} if blob["size"] > 1 << 20 else {}
        return {**blob, "type": "file", "path": path, **large}

    def _listed(self, path, sha):
        name, size = path.rpartition("/")[2], self.blob(sha)["size"]
        return {"type": "file", "name": name, "path": path, "sha": sha, "size": size}

    def blob(self, sha):
        data = base64.b64decode(_found(self.objects.get(sha)))
        content = base64.encodebytes(data).decode()
        return {"sha": sha, "size": len(data), "content": content, "encoding": "base64"}

    def add_blob(self, content, encoding="utf-8"):
        return self._store(
            content if encoding == "base64" else base64.b64encode(content.encode()).decode()
        )

    def add_tree(self, tree, base_tree=None):
        files = dict(self._known(base_tree)) if base_tree else {}
        for entry in tree:
            if entry.get("sha", "") is None:
                _found(files.pop(entry["path"], None))
                continue
            files[entry["path"]] = entry.get("sha") or self.add_blob(entry["content"])["sha"]
            self._known(files[entry["path"]])
        return self._store(files)

    def add_commit(self, message, tree, parents):
        for sha in (tree, *parents):
            self._known(sha)
        return self._store({"message": message, "tree": tree, "parents": parents})

    def commit(self, sha):
        return {"sha": sha, "tree": {"sha": _found(self.objects.get(sha))["tree"]}}

    def ref(self, name):
        return {"ref": f"refs/heads/{name}", "object": {"sha": _found(self.refs.get(name))}}

    def add_ref(self, ref, sha):
        name = ref.removeprefix("refs/heads/")
        if name in self.refs:
            raise Refusal(422, "Reference already exists")
        return self._point(name, sha)

    def move_ref(self, name, sha, force=False):
        if not (force or self._descends(sha, _found(self.refs.get(name)))):
            raise Refusal(422, "Update is not a fast forward")
        return self._point(name, sha)

    def _point(self, name, sha):
        if self.protected:
            raise Refusal(422, "Repository rule violations found")
        self._known(sha)
        self.refs[name] = sha
        return self.ref(name)

    def _descends(self, sha, ancestor):
        parents = self._known(sha)["parents"]
        return sha == ancestor or any(self._descends(parent, ancestor) for parent in parents)

    def _known(self, sha):
        if sha not in self.objects:
            raise Refusal(422, "Object does not exist")
        return self.objects[sha]

    def _store(self, value):
        sha = hashlib.sha1(json.dumps(value, sort_keys=True).encode()).hexdigest()
        self.objects[sha] = value
        return {"sha": sha}


ROUTES = [
    (r"GET pulls", "pull-requests", Hub.list_pulls),
    (r"GET pulls/(\d+)", "pull-requests", Hub.pull),
    (r"GET issues/(\d+)/comments", "pull-requests", Hub.list_comments),
    (r"POST issues/(\d+)/comments", "pull-requests", Hub.add_comment),
    (r"PATCH issues/comments/(\d+)", "pull-requests", Hub.edit_comment),
    (r"DELETE issues/comments/(\d+)", "pull-requests", Hub.delete_comment),
    (r"GET contents/(.+)", "contents", Hub.read_file),
    (r"GET git/blobs/(\w+)", "contents", Hub.blob),
    (r"POST git/blobs", "contents", Hub.add_blob),
    (r"POST git/trees", "contents", Hub.add_tree),
    (r"GET git/commits/(\w+)", "contents", Hub.commit),
    (r"POST git/commits", "contents", Hub.add_commit),
    (r"GET git/ref/heads/(.+)", "contents", Hub.ref),
    (r"POST git/refs", "contents", Hub.add_ref),
    (r"PATCH git/refs/heads/(.+)", "contents", Hub.move_ref),
]


def comment(number, pull, body, author=None):
    page = f"https://git.example.com/{REPOSITORY}/pull/{pull}"
    return {
        "id": number,
        "body": body,
        "user": {"login": author or BOT},
        "issue_url": page,
        "html_url": f"{page}#issuecomment-{number}",
    }


def _found(value):
    if value is None:
        raise Refusal(404, "Not Found")
    return value


def _fitting(body):
    if len(body) > 65_536:
        raise Refusal(422, "Body is too long (maximum is 65536 characters)")
    return body


def make_server(address):
    hub, lock = Hub(), threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def serve(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = json.loads(sent) if sent else None
            with lock:
                if self.path == "/state":
                    vars(hub).update(body)
                    status, reply, headers = 200, vars(hub), {}
                else:
                    authorization = self.headers["Authorization"]
                    status, reply, headers = hub.answer(
                        self.command, self.path, authorization, body
                    )
                data = b"" if reply is None else json.dumps(reply).encode()
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(data)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST = do_PATCH = do_DELETE = serve

        def log_message(self, *args):
            pass

    return ThreadingHTTPServer(address, Handler)


if __name__ == "__main__":
    make_server(("", int(sys.argv[1]))).serve_forever()
