"""Codex's session files. Unlike its stream, they hold turns, sub-agents and every token."""

import re

from fairtrial.agents.events import Fields, events_in
from fairtrial.agents.transcript import ENTRIES, NAME, Transcript, patched_paths
from fairtrial.files import Files
from fairtrial.records.trace import ToolKind, Turn
from fairtrial.records.usage import Usage

TOOL_KINDS: dict[str, ToolKind] = {
    "exec_command": "shell",
    "apply_patch": "edit",
    "web_search": "search",
    "spawn_agent": "agent",
}
SCRIPT = "exec"
"""Code mode's tool. The calls that a script makes stand in its place."""

_SKILL = re.compile(r"^- ([^\s:]{1,200}): .*\(file: ", re.MULTILINE)
_INVOKED = re.compile(r"\A<skill>\n<name>([^<]{1,200})</name>")
_FAILED = re.compile(r"Script failed|unsupported |failed to |(\w+ ){1,2}failed|Exit code: [1-9]")


class Rollouts:
    def __init__(self, files: Files) -> None:
        self.transcript = Transcript(TOOL_KINDS)
        self.skills: list[str] | None = None
        self.skills_invoked: list[str] = []
        """Those that a prompt named, and whose text Codex then added to it."""
        self._tier = ""
        self.responses: list[tuple[str, Usage]] = []
        self._seen: set[str] = set()
        # Their names start with the time, so a parent comes before its sub-agents.
        for number, path in enumerate(sorted(files)):
            self._subagent = number > 0
            self._model = ""
            self._turn: Turn | None = None
            self._last = Turn()
            self._script: Fields | None = None
            for event in events_in(files[path].data):
                self._read(event.text("type"), event["payload"])

    def _read(self, kind: str, payload: Fields) -> None:
        match kind, payload.text("type"):
            case "turn_context", _:
                self._model = payload.text("model")[:NAME]
            case "event_msg", "thread_settings_applied":
                self._tier = payload["thread_settings"].text("service_tier")[:NAME]
            case "response_item", "message" if payload.text("role") == "user":
                if len(self.skills_invoked) < ENTRIES:
                    self.skills_invoked += _INVOKED.findall(payload.content())
            case "token_usage_record", _ if self._is_new(payload.text("response_id")):
                turn, self._turn = self._open_turn(), None
                turn.usage = usage_of(payload["usage"])
                turn.usage.service_tier = self._tier or None
                self.responses.append((self._model, turn.usage))
            case "response_item", "message" if payload.text("role") == "developer":
                if self.skills is None and "<skills_instructions>" in payload.content():
                    self.skills = _SKILL.findall(payload.content())[:ENTRIES]
            case "response_item", "message" if payload.text("role") == "assistant":
                if self._is_new(payload.text("id")):
                    self.transcript.say(self._open_turn(), payload.content())
            case "response_item", "reasoning" if self._is_new(payload.text("id")):
                self.transcript.say(self._open_turn(), reasoning=payload.content("summary"))
            case "response_item", "function_call" | "custom_tool_call":
                if self._is_new(payload.text("call_id")):
                    self._read_call(payload)
            case "response_item", "function_call_output" | "custom_tool_call_output":
                self._read_output(payload.text("call_id"), payload.content("output"))
            case "event_msg", "item_completed":
                self._read_item(payload["item"])

    def _is_new(self, key: str) -> bool:
        """A sub-agent's file starts with a copy of its parent's history."""
        if key[:NAME] in self._seen or len(self._seen) >= 10 * ENTRIES:
            return False
        self._seen.update([key[:NAME]] if key else [])
        return True

    def _open_turn(self) -> Turn:
        self._turn = self._last = self._turn or self.transcript.turn(self._model, self._subagent)
        return self._turn

    def _read_call(self, call: Fields) -> None:
        turn, name, text = self._open_turn(), call.text("name"), call.text("input")
        if name == SCRIPT:
            self._script = call
            return
        if (server := call.text("namespace")).startswith("mcp__"):
            name = f"{server.removesuffix('__')}__{name}"
        arguments = Fields({"input": text}) if text else Fields.parse(call.text("arguments"))
        self.transcript.call(turn, call.text("call_id"), name, arguments, patched_paths(text))

    def _read_output(self, call_id: str, output: str) -> None:
        failed = bool(_FAILED.match(output))
        if self._script and self._script.text("call_id") == call_id:
            script = Fields({"input": self._script.text("input")})
            self.transcript.call(self._last, call_id, SCRIPT, script)
        if self._is_new(f"result {call_id}"):
            self.transcript.result(call_id, output, failed)

    def _read_item(self, item: Fields) -> None:
        """What really ran, whether the model called it directly or from a script."""
        paths = [path for path, _ in item["changes"].entries()]
        match item.text("type"):
            case "CommandExecution":
                name, arguments = (
                    "exec_command",
                    Fields({"cmd": "".join(item.texts("command")[-1:])}),
                )
            case "FileChange":
                name, arguments = "apply_patch", Fields({"paths": paths})
            case "McpToolCall":
                name, arguments = mcp_name(item), item["arguments"]
            case "WebSearch":
                name, arguments = "web_search", Fields({"query": item.text("query")})
            case _:
                return
        self._script = None
        self._is_new(f"result {item.text('id')}")
        self.transcript.call(self._last, item.text("id"), name, arguments, paths)
        self.transcript.result(item.text("id"), *outcome(item))


def mcp_name(item: Fields) -> str:
    return f"mcp__{item.text('server')}__{item.text('tool')}"


def outcome(item: Fields) -> tuple[str, bool]:
    """A finished item's output, and whether it failed."""
    output = item.text("aggregated_output") or item["result"].content()
    return output or item["error"].text("message"), item.text("status") in ("failed", "declined")


def usage_of(usage: Fields) -> Usage:
    """Its input includes the cached tokens, and its output the reasoning."""
    read, written = usage.count("cached_input_tokens"), usage.count("cache_write_input_tokens")
    return Usage(
        input=max(0, usage.count("input_tokens") - read - written),
        cache_read=read,
        cache_write=written,
        output=usage.count("output_tokens"),
        reasoning=usage.known("reasoning_output_tokens"),
    )
