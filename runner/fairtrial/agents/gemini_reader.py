"""Reads Gemini CLI's event stream and chat files."""

import re
from collections.abc import Mapping
from typing import ClassVar

from fairtrial.agents.base import (
    Ending,
    Settings,
)
from fairtrial.agents.events import Fields, events_in
from fairtrial.agents.provider_errors import excerpt, provider_failure
from fairtrial.agents.reader import MODELS, StreamReader
from fairtrial.agents.transcript import ANSWER, NAME, Transcript
from fairtrial.guards import limits
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import end_of
from fairtrial.records.failure import Failure
from fairtrial.records.trace import ToolKind, Turn
from fairtrial.records.usage import Usage

NO_LOGIN = 41
STATUS_BY_EXIT = {status % 256: status for status in (401, 403, 429, 500, 502, 503, 504)}
LOG = ".gemini/debug.log"
"""Only here does it name an MCP server that failed."""

_SERVER_FAILED = re.compile(r"\[MCP error\] Error during discovery for MCP server '(.+?)': (.*)")
_RETRYING = re.compile(rb"^Attempt \d+ failed.*", re.MULTILINE)
_EXITED_BADLY = re.compile(r"^Exit Code: [1-9]", re.MULTILINE)
_WRAPPING = re.compile(
    r"\A<untrusted_context>\n(Output: )?|(\nProcess Group PGID: \d+)?\n</untrusted_context>\Z"
)


class GeminiReader(StreamReader):
    caps_itself = True
    tool_kinds: ClassVar[Mapping[str, ToolKind]] = {
        "run_shell_command": "shell",
        "activate_skill": "skill",
        "invoke_agent": "agent",
        **dict.fromkeys(["read_file", "read_many_files"], "read"),
        **dict.fromkeys(["glob", "grep_search", "list_directory", "google_web_search"], "search"),
        **dict.fromkeys(["write_file", "replace"], "edit"),
    }

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._turn: Turn | None = None
        self._answer = bytearray()
        self._error = Fields()
        self._stderr = b""

    def feed_errors(self, chunk: bytes) -> None:
        lines, _, rest = (self._stderr + chunk).rpartition(b"\n")
        self._stderr = rest[: 64 * limits.KB]
        for line in _RETRYING.findall(lines)[-1:]:
            self.waiting.begin(_refusal(line.decode(errors="replace")))

    def read(self, event: Fields) -> None:
        if event.text("type") != "init" and event.text("role") != "user":
            self.waiting.end()
        match event.text("type"):
            case "message" if event.text("role") == "assistant":
                self.transcript.say(self._current_turn(), event.text("content"))
                self._answer += event.text("content").encode()
                if len(self._answer) > 2 * ANSWER:
                    self._answer = bytearray(SECRETS.data(bytes(self._answer))[-ANSWER:])
            case "tool_use":
                call_id, name = event.text("tool_id"), event.text("tool_name")
                self.transcript.call(self._current_turn(), call_id, name, event["parameters"])
            case "tool_result":
                output = event["error"].text("message") or event.text("output")
                failed = event.text("status") == "error"
                self.transcript.result(event.text("tool_id"), output, failed)
                self._turn = None
            case "result":
                self._read_result(event)

    def _current_turn(self) -> Turn:
        if self._turn is None:
            self._turn, self._answer = self.transcript.turn(), bytearray()
        return self._turn

    def _read_result(self, result: Fields) -> None:
        self.ended, self.trace.usage_by_model = True, {}
        for model, stats in result["stats"]["models"].entries()[:MODELS]:
            self.add_usage(model, _usage(stats, "_tokens"))
        error = result["error"]
        if error.text("type") == "FatalTurnLimitedError":
            self.trace.capped = "turns"
        elif result.text("status") != "success":
            self._error = error or Fields({"message": "Gemini CLI reported an error."})

    def conclude(self, ending: Ending) -> None:
        self.trace.answer = self._answer.decode(errors="ignore")
        self._read_chats(ending)
        if log := ending.collected.get(LOG):
            for name, why in _SERVER_FAILED.findall(log.text):
                self.failed_to_load("mcp", name, why)
        self.trace.failure = self._failure(ending)

    def _failure(self, ending: Ending) -> Failure | None:
        said = self._error.text("message")
        if said.startswith("[API Error") or self._error.text("type") == "INVALID_STREAM":
            # Its exit status is the provider's HTTP status, modulo 256.
            return provider_failure(STATUS_BY_EXIT.get(ending.status), said)
        if self._error:
            return Failure.of("credential" if ending.status == NO_LOGIN else "crash", excerpt(said))
        if self.ended or self.transcript.turns:
            return None
        if retrying := re.search(r"^Attempt \d+ failed.*", ending.stderr, re.MULTILINE):
            return _refusal(retrying[0])
        refused = ending.status == NO_LOGIN
        return Failure.of("credential", end_of(ending.stderr)) if refused else None

    def _read_chats(self, ending: Ending) -> None:
        """Its chat files also hold sub-agents, exit codes and a killed run's tokens."""
        chats, turns = Transcript(self.tool_kinds), dict[str, Turn]()
        for path, file in sorted(ending.collected.items(), reverse=True):
            # A reply is written again whenever one of its calls moves on.
            for reply in events_in(file.data, b'"gemini"') if "/chats/" in path else ():
                key = reply.text("id")[:NAME]
                if reply.text("type") != "gemini" or not chats.has_room():
                    continue
                if key not in turns:
                    turns[key] = chats.turn(reply.text("model"), "/chats/session-" not in path)
                    chats.say(turns[key], reply.content())
                if reply["tokens"]:
                    turns[key].usage = _usage(reply["tokens"], "")
                for call in reply.each("toolCalls"):
                    chats.call(turns[key], call.text("id"), call.text("name"), call["args"])
                    chats.result(call.text("id"), *_outcome(call))
        if turns:
            self.transcript = chats
        for turn in () if self.ended else turns.values():
            self.add_usage(turn.model or "", turn.usage or Usage())


def _refusal(line: str) -> Failure:
    """Classify the line in which it says that it will try again."""
    return provider_failure(429 if " 429" in line else None, line)


def _outcome(call: Fields) -> tuple[str, bool]:
    responses = (part["functionResponse"]["response"] for part in call.each("result"))
    text = "\n".join(each.text("error") or each.text("output") for each in responses)
    exited = call.text("name") == "run_shell_command" and _EXITED_BADLY.search(text[-300:])
    return _WRAPPING.sub("", text), bool(exited) or call.text("status") == "error"


def _usage(counts: Fields, suffix: str) -> Usage:
    """`input` includes what was cached, and `output` leaves out the reasoning."""
    prompt, visible = counts.count(f"input{suffix}"), counts.count(f"output{suffix}")
    output = max(visible, counts.count(f"total{suffix}") - prompt)
    cached = counts.count("cached")
    return Usage(
        input=max(0, prompt - cached),
        cache_read=cached,
        cache_write=0,
        output=output,
        reasoning=output - visible,
    )
