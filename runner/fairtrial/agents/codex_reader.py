"""Reads Codex's event stream."""

import re
import shlex

from fairtrial.agents.base import (
    Ending,
    Settings,
)
from fairtrial.agents.codex_rollouts import TOOL_KINDS, Rollouts, mcp_name, outcome, usage_of
from fairtrial.agents.events import Fields, storable
from fairtrial.agents.provider_errors import provider_failure
from fairtrial.agents.reader import StreamReader
from fairtrial.agents.transcript import NAME
from fairtrial.records.failure import Cause, Failure
from fairtrial.records.trace import Turn

CALLS = ("command_execution", "file_change", "web_search", "collab_tool_call", "mcp_tool_call")
SERVER_FAILED = re.compile(
    r'MCP server (?:startup failed|unavailable) server_name="(.+?)" \w+=(.*)'
)
INCOMPLETE = re.compile(r"Incomplete response.{0,40}(max_output_tokens|content_filter)")
SKILL_FAILED = re.compile(r"failed to load skill .*?/([^/]+)/SKILL\.md: (.*)")


class CodexReader(StreamReader):
    tool_kinds = TOOL_KINDS

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._turn: Turn | None = None
        self._running: set[str] = set()

    def read(self, event: Fields) -> None:
        match event.text("type"):
            case "item.started" | "item.completed" as stage:
                self._read_item(event["item"], stage == "item.completed")
            case "error":
                failure = self._fail(event.text("message"))
                if event.text("message").startswith("Reconnecting"):
                    self.waiting.begin(failure)
            case "turn.failed":
                self.ended = True
                self._fail(event["error"].text("message"))
            case "turn.completed":
                self.ended, self.trace.failure = True, None
                self.waiting.end()
                self.add_usage("", usage_of(event["usage"]))

    def _fail(self, message: str) -> Failure:
        status = re.search(r'status"?:? ?(\d{3})\b', message)
        self.trace.failure = provider_failure(int(status[1]) if status else None, message)
        if self.settings.reply_schema is not None and (reason := INCOMPLETE.search(message)):
            cause: Cause = "refusal" if reason[1] == "content_filter" else "cut-off"
            self.trace.failure = Failure.of(cause, self.trace.failure.detail)
        return self.trace.failure

    def _read_item(self, item: Fields, completed: bool) -> None:
        kind, text = item.text("type"), item.text("text")
        if kind == "error":
            if moved := re.match(r"model rerouted: \S+ -> (\S+)", item.text("message")):
                self.trace.model = moved[1][:NAME]
            return
        self.trace.failure = None
        self.waiting.end()
        if kind == "agent_message" and completed:
            self.transcript.say(self._current_turn(), text)
            self.trace.answer = text
        elif kind == "reasoning" and completed:
            self.transcript.say(self._current_turn(), reasoning=text)
        elif kind in CALLS:
            self._read_call(item, completed)

    def _current_turn(self) -> Turn:
        self._turn = self._turn or self.transcript.turn()
        return self._turn

    def _read_call(self, item: Fields, completed: bool) -> None:
        """The stream marks no turns: calls that overlap are taken as one."""
        call_id = item.text("id")[:NAME]
        if call_id not in self._running:
            paths = [change.text("path") for change in item.each("changes")]
            self.transcript.call(self._current_turn(), call_id, *_as_called(item), paths)
        if completed:
            self.transcript.result(call_id, *outcome(item))
            self._running.discard(call_id)
            self._turn = None
        elif self.transcript.has_room():
            self._running.add(call_id)

    def conclude(self, ending: Ending) -> None:
        rollouts = Rollouts(ending.collected)
        self.trace.skills_loaded = rollouts.skills
        self.trace.skills_used = rollouts.skills_invoked
        for name, why in SERVER_FAILED.findall(ending.stderr):
            self.failed_to_load("mcp", name, why.strip('"'))
        for name, why in SKILL_FAILED.findall(ending.stderr):
            self.failed_to_load("skill", name, why)
        if sum(usage.tokens or 0 for _, usage in rollouts.responses) >= max(self.tokens, 1):
            self.trace.capped = self.capped if ending.stopped else None
            self.transcript, self.trace.usage_by_model = rollouts.transcript, {}
            for model, usage in rollouts.responses:
                self.add_usage(model, usage)
        if self.settings.reply_schema is not None:
            self.trace.structured = storable(Fields.parse(self.trace.answer).raw) or None


def _as_called(item: Fields) -> tuple[str, Fields]:
    match item.text("type"):
        case "command_execution":
            return "exec_command", Fields({"cmd": _unwrapped(item.text("command"))})
        case "file_change":
            return "apply_patch", Fields({"changes": item.raw.get("changes")})
        case "web_search":
            return "web_search", Fields({"query": item.text("query")})
        case "mcp_tool_call":
            return mcp_name(item), item["arguments"]
    return item.text("tool"), Fields({"prompt": item.text("prompt")})


def _unwrapped(command: str) -> str:
    """The model's own command, out of `bash -c '...'`."""
    try:
        words = shlex.split(command) if len(command) < 20_000 else []
    except ValueError:
        return command
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else command
