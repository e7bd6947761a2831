"""Reads OpenCode's errors, and the events that opencode_plugin.js adds to its stream."""

import re
from collections.abc import Mapping
from typing import ClassVar

from fairtrial.agents.base import Ending, Settings
from fairtrial.agents.events import Fields
from fairtrial.agents.provider_errors import excerpt, provider_failure
from fairtrial.agents.reader import StreamReader
from fairtrial.agents.transcript import ENTRIES, NAME, patched_paths
from fairtrial.records.failure import Failure
from fairtrial.records.trace import ToolKind, Turn
from fairtrial.records.usage import Usage

_PLUGIN_FAILED = re.compile(r'message="failed to load plugin" path=(\S+) error=(.*)')
_BAD_CONFIG = re.compile(r"(Configuration is invalid at|Config file at) .*", re.DOTALL)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_FROM_THE_PROVIDER = ("APIError", "ProviderAuthError", "ContextOverflowError")


class OpenCodeReader(StreamReader):
    caps_itself = True
    tool_kinds: ClassVar[Mapping[str, ToolKind]] = {
        "bash": "shell",
        "read": "read",
        "skill": "skill",
        "task": "agent",
        **dict.fromkeys(["grep", "glob", "websearch"], "search"),
        **dict.fromkeys(["write", "edit", "apply_patch"], "edit"),
    }

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._turns: dict[str, Turn] = {}
        """The latest turn of each session."""

    @property
    def capped(self) -> str | None:
        """`turns` once our plugin holds back a request."""
        return self.trace.capped

    def read(self, event: Fields) -> None:
        match event.text("type"):
            case "fairtrial.part":
                self._read_part(event["part"], event.text("model"), event.flag("subagent"))
            case "fairtrial.loaded":
                self._read_loaded(event)
            case "fairtrial.plugin":
                self._plugin_failed(event.text("plugin"), event.text("error"))
            case "fairtrial.retry":
                failure = provider_failure(None, event.text("message"))
                self.waiting.begin(failure, event.count("milliseconds") / 1000)
                self.trace.failure = failure if failure.fatal else self.trace.failure
            case "fairtrial.unknown-effort":
                self.trace.failure = self._unknown_effort(event.texts("efforts"))
            case "fairtrial.capped":
                self.trace.capped = "turns"
            case "fairtrial.idle":
                self.ended = True
            case "error":
                self.trace.failure = self.trace.failure or _failure(event["error"])

    def _read_part(self, part: Fields, model: str, subagent: bool) -> None:
        session, kind = part.text("sessionID")[:NAME], part.text("type")
        if kind == "step-start" or session not in self._turns:
            if not self.transcript.has_room():
                self._turns.clear()
            self._turns[session] = self.transcript.turn(model, subagent)
        turn = self._turns[session]
        match kind:
            case "step-start" if not subagent:
                # It goes on after some errors, such as a full context that it compacts.
                self.ended, self.trace.failure = False, None
            case "text":
                self.transcript.say(turn, part.text("text"))
                if not subagent:
                    self.trace.answer = part.text("text") or self.trace.answer
            case "reasoning":
                self.transcript.say(turn, reasoning=part.text("text"))
            case "tool":
                self._read_call(turn, part.text("callID"), part.text("tool"), part["state"])
            case "step-finish":
                turn.usage = _usage(part["tokens"])
                self.add_usage(model, turn.usage)
                if not subagent:
                    self.ended = part.text("reason") not in ("tool-calls", "unknown")

    def _read_call(self, turn: Turn, call_id: str, name: str, state: Fields) -> None:
        arguments = state["input"]
        paths = [arguments.text("filePath"), *patched_paths(arguments.text("patchText"))]
        self.transcript.call(turn, call_id, name, arguments, paths)
        if state.text("status") != "running":
            # A command that was killed has no exit status.
            exited_badly = name == "bash" and state["metadata"].known("exit") != 0
            failed = exited_badly or state.text("status") == "error"
            self.transcript.result(call_id, state.text("error") or state.text("output"), failed)

    def _read_loaded(self, loaded: Fields) -> None:
        if "skills" in loaded.raw:
            self.trace.skills_loaded = [name[:NAME] for name in loaded.texts("skills")[:ENTRIES]]
        for name, server in loaded["servers"].entries():
            if server.text("status") not in ("connected", "disabled"):
                self.failed_to_load("mcp", name, server.text("error") or "It needs a login.")

    def _unknown_effort(self, known: list[str]) -> Failure:
        effort, model = self.settings.effort, self.settings.model
        return Failure.of(
            "unknown-model",
            f"OpenCode has no effort {effort} for {model}, and would ignore it.",
            f"Use one of: {excerpt(', '.join(known))}." if known else "Remove `effort`.",
        )

    def _plugin_failed(self, address: str, why: str) -> None:
        _, folder, inside = address.rpartition("/.opencode/")
        self.failed_to_load("plugin", f".opencode/{inside}" if folder else address, why)

    def conclude(self, ending: Ending) -> None:
        stderr = _COLOUR.sub("", ending.stderr)
        for address, why in _PLUGIN_FAILED.findall(stderr):
            self._plugin_failed(address, why)
        if not self.transcript.turns and (invalid := _BAD_CONFIG.search(stderr)):
            fix = "Correct that file: OpenCode does not start with it."
            self.trace.failure = Failure.of("crash", excerpt(invalid[0]), fix)


def _failure(error: Fields) -> Failure:
    data, name = error["data"], error.text("name")
    if name not in _FROM_THE_PROVIDER:
        return Failure.of("crash", excerpt(f"{name}: {data.text('message')}"))
    said = data.text("responseBody") or data.text("message")
    return provider_failure(data.known("statusCode"), said)


def _usage(tokens: Fields) -> Usage:
    """Return its counts, whose output leaves out the reasoning."""
    return Usage(
        input=tokens.count("input"),
        cache_read=tokens["cache"].count("read"),
        cache_write=tokens["cache"].count("write"),
        output=tokens.count("output") + tokens.count("reasoning"),
        reasoning=tokens.known("reasoning"),
    )
