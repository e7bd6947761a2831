"""Reads Claude Code's event stream."""

import posixpath
import re
from collections.abc import Mapping
from typing import ClassVar

from fairtrial.agents.base import (
    Ending,
    Settings,
)
from fairtrial.agents.events import Fields, events_in, storable
from fairtrial.agents.provider_errors import excerpt, provider_failure
from fairtrial.agents.reader import CANNOT_EXECUTE, MODELS, StreamReader
from fairtrial.agents.transcript import ENTRIES, NAME
from fairtrial.guards.text import end_of
from fairtrial.records.failure import Cause, Failure
from fairtrial.records.trace import ToolKind, Turn
from fairtrial.records.usage import Usage, known_sum

CAUSES: dict[str, Cause] = {
    "authentication_failed": "credential",
    "billing_error": "quota",
    "model_not_found": "unknown-model",
}
CAPS = {"error_max_turns": "turns", "error_max_budget_usd": "cost"}
OWN_LIMITS = ("max_output_tokens", "prompt_too_long", "error_max_structured_output_retries")
"""Endings that the model brought about: what it left is graded."""
MCP_FAILURES = {"failed": "It could not be started or reached.", "needs-auth": "It needs a login."}
NO_SCRIPT = re.compile(
    r"\S*sh: (\d+: )?(cannot|Can't) open |\S*python\S*: can't open file "
    r"|(?s:node:internal.{0,200}Cannot find module )"
)
"""How interpreters say that their script is missing, without exiting 127."""
LAST_HOOK_FAILED = re.compile(
    r"^SessionEnd hook \[.{0,500}\] failed: (.{0,300}(not found|Permission denied))$", re.MULTILINE
)
"""This hook runs after the last event, so only stderr tells of it."""


class ClaudeReader(StreamReader):
    caps_itself = True
    tool_kinds: ClassVar[Mapping[str, ToolKind]] = {
        "Bash": "shell",
        "Read": "read",
        "Skill": "skill",
        **dict.fromkeys(["Grep", "Glob", "WebSearch"], "search"),
        **dict.fromkeys(["Edit", "MultiEdit", "NotebookEdit", "Write"], "edit"),
        **dict.fromkeys(["Agent", "Task"], "agent"),
    }

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._messages: dict[str, Turn] = {}
        self._streamed = 0
        self._error = ""

    @property
    def tokens(self) -> int:
        return max(self._streamed, super().tokens)

    def read(self, event: Fields) -> None:
        match event.text("type"), event.text("subtype"):
            case "assistant", _ if event.text("error"):
                self._error = event.text("error")
            case "assistant", _:
                self._read_message(event["message"], bool(event.text("parent_tool_use_id")))
            case "user", _:
                for block in event["message"].each("content"):
                    call_id = block.text("tool_use_id")
                    self.transcript.result(call_id, block.content(), block.flag("is_error"))
            case "system", "init":
                self._read_loaded(event)
            case "system", "hook_response":
                self._read_hook(event)
            case "system", "api_retry":
                status = event.known("error_status")
                said = (
                    f"The provider answered {status}" if status else "The provider was not reached"
                )
                self.trace.failure = _failure(event.text("error"), status, f"{said}.")
                self.waiting.begin(self.trace.failure, event.count("retry_delay_ms") / 1000)
            case "result", _:
                self._read_result(event)

    def _read_loaded(self, init: Fields) -> None:
        self.trace.skills_loaded = init.texts("skills")[:ENTRIES]
        self.trace.plugins_loaded = [each.text("name") for each in init.each("plugins")][:ENTRIES]
        for error in init.each("plugin_errors"):
            name, at, _ = error.text("plugin").partition("@")
            if not at:  # Its manifest could not be read, so it goes by its folder.
                name = posixpath.basename(error.text("path")) or name
            self.failed_to_load("plugin", name, error.text("message"))
        for server in init.each("mcp_servers"):
            if why := MCP_FAILURES.get(server.text("status")):
                self.failed_to_load("mcp", re.sub(r"^plugin:[^:]+:", "", server.text("name")), why)

    def _read_hook(self, hook: Fields) -> None:
        """A hook that runs and then blocks or fails is doing what it was written to do."""
        status, said = hook.known("exit_code"), hook.text("stderr")
        if status in CANNOT_EXECUTE or (status and NO_SCRIPT.match(said)):
            self.failed_to_load("hook", hook.text("hook_event"), f"It exited {status}. {said}")

    def _read_message(self, message: Fields, subagent: bool) -> None:
        """Each block of a message comes as an event of its own, with the usage repeated."""
        key = message.text("id")[:NAME]
        turn = self._messages.get(key) or self.transcript.turn(message.text("model"), subagent)
        if self.transcript.has_room():
            self._messages[key] = turn
        self._count(turn, message["usage"])
        for block in message.each("content"):
            self.transcript.say(turn, block.text("text"), block.text("thinking"))
            if block.text("type") == "tool_use":
                self.transcript.call(turn, block.text("id"), block.text("name"), block["input"])
        if not subagent:
            self.trace.answer = message.content() or self.trace.answer
        self.trace.failure, self._error = None, ""

    def _count(self, turn: Turn, usage: Fields) -> None:
        before = (turn.usage and turn.usage.tokens) or 0
        turn.usage = Usage(
            input=usage.count("input_tokens"),
            cache_read=usage.count("cache_read_input_tokens"),
            cache_write=usage.count("cache_creation_input_tokens"),
            output=usage.count("output_tokens"),
            reasoning=usage["output_tokens_details"].known("thinking_tokens"),
            cache_write_1h=usage["cache_creation"].known("ephemeral_1h_input_tokens") or None,
        )
        self._streamed += (turn.usage.tokens or 0) - before

    def _read_result(self, result: Fields) -> None:
        """Background sub-agents bring several results. `modelUsage` is cumulative."""
        trace, subtype, reason = self.trace, result.text("subtype"), result.text("terminal_reason")
        self.ended, trace.failure, trace.capped = True, None, CAPS.get(subtype)
        trace.usage_by_model = {}
        for model, usage in result["modelUsage"].entries()[:MODELS]:
            self.add_usage(model, _model_usage(usage))
        said = result.text("result") or " ".join(result.texts("errors"))
        status = result.known("api_error_status")
        judging = self.settings.reply_schema is not None
        if judging and result.text("stop_reason") == "refusal":
            trace.failure = Failure.of("refusal", excerpt(f"The model refused. {said}"))
        elif judging and self._error == "max_output_tokens":
            trace.failure = Failure.of("cut-off", excerpt(said))
        elif not result.flag("is_error"):
            trace.answer = said or trace.answer
            trace.structured = storable(result.raw.get("structured_output"))
        elif trace.capped or {subtype, reason, self._error} & set(OWN_LIMITS):
            return
        elif result.text("api_error") == "usage_limit_reached":
            trace.failure = Failure.of("quota", excerpt(said))
        elif status or self._error or reason == "api_error":
            trace.failure = _failure(self._error, status, said)
        else:
            failure = provider_failure(None, said)
            crash = Failure.of("crash", excerpt(f"Claude Code reported an error. {said}"))
            trace.failure = crash if failure.cause == "provider" else failure

    def conclude(self, ending: Ending) -> None:
        trace = self.trace
        if trace.failure and trace.failure.cause == "crash":
            trace.failure.detail += f" {end_of(ending.stderr, 400)}".rstrip()
        if last_hook := LAST_HOOK_FAILED.search(ending.stderr):
            self.failed_to_load("hook", "SessionEnd", last_hook[1])
        if not self.ended or ending.stopped:
            self._read_sessions(ending)
        if self._streamed > super().tokens:
            trace.usage_by_model = {}
            for turn in self._messages.values():
                self.add_usage(turn.model or "", turn.usage or Usage())
        elif self.ended:
            self._add_long_cache_writes()
            # The stream gives each message's usage as it was before any output.
            for turn in self._messages.values():
                turn.usage = turn.usage and turn.usage.model_copy(update={"output": None})

    def _add_long_cache_writes(self) -> None:
        """Add to each model's total what only its messages tell."""
        for model, total in self.trace.usage_by_model.items():
            name = model.partition("[")[0]
            own = [t.usage for t in self._messages.values() if t.usage and t.model == name]
            total.cache_write_1h = known_sum(usage.cache_write_1h for usage in own)

    def _read_sessions(self, ending: Ending) -> None:
        """A killed run prints no totals, but its session files have each message's final usage."""
        for path, file in ending.collected.items():
            for event in events_in(file.data, b'"usage"') if path.endswith(".jsonl") else ():
                message = event["message"]
                key = message.text("id")[:NAME]
                if key and len(self._messages) < 2 * ENTRIES:
                    unseen = Turn(model=message.text("model")[:NAME])
                    self._count(self._messages.setdefault(key, unseen), message["usage"])


def _failure(error: str, status: int | None, message: str) -> Failure:
    """Return what the provider's own words tell, or else Claude Code's name for the error."""
    failure, cause = provider_failure(status, message), CAUSES.get(error)
    if not cause or failure.cause in (cause, "unknown-model", "outdated-cli", "network"):
        return failure
    return Failure.of(cause, excerpt(message))


def _model_usage(usage: Fields) -> Usage:
    cost = None if usage.text("costBasis") == "unknown" else usage.number("costUSD")
    return Usage(
        input=usage.count("inputTokens"),
        cache_read=usage.count("cacheReadInputTokens"),
        cache_write=usage.count("cacheCreationInputTokens"),
        output=usage.count("outputTokens"),
        reasoning=usage.known("thinkingTokens"),
        cost_usd=cost,
        priced_by=None if cost is None else "Claude Code",
    )
