"""Reads Copilot CLI's event stream, and its tokens from the files that it leaves."""

from collections.abc import Mapping
from typing import ClassVar

from fairtrial.agents.base import Ending, Settings
from fairtrial.agents.events import Fields, events_in
from fairtrial.agents.provider_errors import excerpt, provider_failure
from fairtrial.agents.reader import MODELS, StreamReader
from fairtrial.agents.transcript import ENTRIES, NAME, patched_paths
from fairtrial.guards.text import end_of
from fairtrial.records.failure import Failure
from fairtrial.records.trace import ToolKind, Turn
from fairtrial.records.usage import Usage

USAGE = ".copilot/usage.json"
"""Its totals, written as it ends."""
SESSIONS = ".copilot/session-state"
"""Its log of events, which alone has each request's tokens."""


class CopilotReader(StreamReader):
    tool_kinds: ClassVar[Mapping[str, ToolKind]] = {
        "bash": "shell",
        "view": "read",
        "skill": "skill",
        "task": "agent",
        **dict.fromkeys(["grep", "rg", "glob"], "search"),
        **dict.fromkeys(["create", "edit", "apply_patch"], "edit"),
    }

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._turns: dict[str, Turn] = {}
        """By the provider's id of the response."""
        self._refusal: Failure | None = None
        """The provider's own words for the latest request, if it failed."""

    @property
    def capped(self) -> str | None:
        """`turns` as it asks for one too many. A later stop would lose that reply's tokens."""
        return self.trace.capped

    def read(self, event: Fields) -> None:
        data, subagent = event["data"], bool(event.text("agentId"))
        match event.text("type"):
            case "assistant.message":
                self._read_reply(data, subagent)
            case "tool.execution_complete":
                failed = not data.flag("success") or data["shellExecution"].count("exitCode") > 0
                output = data["error"].text("message") or data["result"].text("content")
                self.transcript.result(data.text("toolCallId"), output, failed)
            case "model.call_start":
                if 0 < (self.settings.max_turns or 0) <= len(self.transcript.turns):
                    self.trace.capped = "turns"
            case "model.call_failure":
                self._read_refusal(data, subagent)
            case "model.call_final_result":
                self.waiting.end()
            case "session.error" if not subagent:
                said = provider_failure(data.known("statusCode"), data.text("message"))
                self.trace.failure = self._refusal or said
            case "session.skills_loaded" if not subagent:
                skills = [each for each in data.each("skills") if each.flag("enabled")]
                self.trace.skills_loaded = [each.text("name")[:NAME] for each in skills[:ENTRIES]]
            case "session.mcp_server_status_changed":
                self._read_server(data.text("serverName"), data)
            case "session.mcp_servers_loaded":
                for server in data.each("servers"):
                    self._read_server(server.text("name"), server)
            case "result":
                self.ended = True

    def _read_reply(self, reply: Fields, subagent: bool) -> None:
        key = reply.text("apiCallId")[:NAME]
        turn = self._turns.get(key) or self.transcript.turn(reply.text("model"), subagent)
        if key and self.transcript.has_room():
            self._turns[key] = turn
        self.transcript.say(turn, reply.text("content"), reply.text("reasoningText"))
        for call in reply.each("toolRequests"):
            patch = call.text("arguments")
            arguments = Fields({"patch": patch}) if patch else call["arguments"]
            call_id, name = call.text("toolCallId"), call.text("name")
            self.transcript.call(turn, call_id, name, arguments, patched_paths(patch))
        if not subagent:
            self._refusal = self.trace.failure = None
            self.trace.answer = reply.text("content") or self.trace.answer

    def _read_refusal(self, call: Fields, subagent: bool) -> None:
        """Note a failed request. The CLI would try again even with a bad key or a spent quota."""
        failure = provider_failure(call.known("statusCode"), call.text("errorMessage"))
        self.waiting.begin(failure)
        if not subagent:
            self._refusal = failure
            self.trace.failure = failure if failure.fatal else None

    def _read_server(self, name: str, state: Fields) -> None:
        if state.text("status") in ("failed", "needs-auth"):
            self.failed_to_load("mcp", name, state.text("error") or "It needs a login.")

    def conclude(self, ending: Ending) -> None:
        self._read_requests(ending)
        if file := ending.collected.get(USAGE):
            totals = Fields.parse(file.data)["modelMetrics"].entries()[:MODELS]
            if totals:
                self.trace.usage_by_model = {}
            for model, metrics in totals:
                self.add_usage(model, _usage(metrics["usage"]))
        if self.ended and ending.status and not ending.stopped and not self.trace.failure:
            said = excerpt(end_of(ending.stderr, 400))
            detail = f"copilot exited with {ending.status}. {said}"
            self.trace.failure = Failure.of("crash", detail.strip())

    def _read_requests(self, ending: Ending) -> None:
        """Give each turn its tokens. Their sum stands in for the totals of a killed run."""
        for path, file in ending.collected.items():
            records = events_in(file.data, b'"session.usage_record"')
            for record in records if path.endswith("/events.jsonl") else ():
                if record.text("type") != "session.usage_record":
                    continue
                request = record["data"]["usage"]
                self.add_usage(request.text("model"), _usage(request))
                if turn := self._turns.get(request.text("apiCallId")[:NAME]):
                    turn.usage = _usage(request)


def _usage(counts: Fields) -> Usage:
    """Return its counts apart: its input includes what was read from or written to the cache."""
    read, written = counts.count("cacheReadTokens"), counts.count("cacheWriteTokens")
    return Usage(
        input=max(0, counts.count("inputTokens") - read - written),
        cache_read=read,
        cache_write=written,
        output=counts.count("outputTokens"),
        reasoning=counts.known("reasoningTokens"),
    )
