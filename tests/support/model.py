"""A scripted model for real agent CLIs and API judges, in a container or on loopback.

    model = ScriptedModel(network, [             # or None for a server on 127.0.0.1
        {"judge": True, "replies": [{"json": {"dimensions": [...]}}]},
        {"when": "Always write 42", "replies": [{"shell": "echo 42 > a"}, {"text": "Done."}]},
        {"replies": [{"text": "I give up."}]},
    ])
    variant = {"agent": "claude", "base_url": model.url}      # with `network: network.name`
    # Codex and OpenAI-compatible clients take model.url + "/v1".
    model.requests()    # [Request], oldest first; model.usage(requests) adds up what was sent
    model.stop()        # or use it in a `with`

The first rule that fits a request answers it. A rule may have:

    when, unless   Text, or a list, that must all (must not) occur in the request's strings.
    judge          True fits only requests that ask for a schema-bound reply; False only others.
    model          Fits only this model.
    times          Fits only so many requests, then is passed over.
    replies        One for each model turn of a conversation; the last one repeats.

A reply may have any of:

    text           What the model says. Without a tool call, it ends the run.
    shell          A command, or a list of them to run in parallel.
    write          {absolute path: content}
    skill          The name of a skill to load, in the way that this CLI does it.
    tool           [name, arguments], as is.
    json           The schema-bound reply: a tool call where the client offers one, else text.
    status         An HTTP error, with optional `message`, `code` and `headers`.
    model          The model to answer as.
    stop           `length` or `refusal`: why the reply ends early. Not for Gemini.
    sleep          Seconds to wait first. Such a reply is left out of `usage`.

Turn n of a conversation uses 100n uncached input tokens, 1000n cache reads, 10n cache writes
(Anthropic only; for an hour if the request asks) and 25n output tokens, of which 5n are reasoning.

It speaks Anthropic Messages (also as Bedrock and Vertex), OpenAI Responses and chat completions,
and Gemini (also as Vertex and Code Assist), streamed or not.
`/mcp` is an MCP server with one tool. `/token` grants
`refreshed-token-N` unless the refresh token starts with `revoked`; `/oauth2.ts` names its client.
"""

import json
import tempfile
import threading
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tests.support import model_protocols, model_server


@dataclass
class Request:
    path: str
    headers: dict
    """With names in lower case."""
    body: dict
    judge: bool
    usage: dict
    """What the reply reported, by the names of report.json. Empty if it was not a model's reply."""

    @property
    def text(self):
        return "\n".join(model_server.strings(self.body))


class ScriptedModel:
    def __init__(self, network, script):
        self._folder = tempfile.TemporaryDirectory()
        self._container = self._server = None
        folder = Path(self._folder.name)
        (folder / "script.json").write_text(json.dumps(script))
        if network is None:
            self._server = model_server.Server(("127.0.0.1", 0), folder)
            threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
            self.url = f"http://127.0.0.1:{self._server.server_port}"
        else:
            alias = f"model-{uuid.uuid4().hex[:8]}"
            sources = [folder / "script.json", model_server.__file__, model_protocols.__file__]
            self._container = network.serve(alias, sources, ["python", "model_server.py"], 8080)
            self.url = f"http://{alias}:8080"

    def requests(self):
        if self._container:
            log = self._container.exec_run(["cat", f"/srv/{model_server.LOG}"]).output
        else:
            log = Path(self._folder.name, model_server.LOG).read_bytes()
        return [Request(**json.loads(line)) for line in log.splitlines()]

    def usage(self, requests=None):
        total = Counter()
        for request in self.requests() if requests is None else requests:
            total.update(request.usage)
        return dict(total)

    def stop(self):
        if self._container:
            self._container.kill()
        else:
            self._server.shutdown()
            self._server.server_close()
        self._folder.cleanup()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
