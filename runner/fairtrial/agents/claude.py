"""Claude Code."""

import json
from collections.abc import Iterable, Mapping
from typing import ClassVar

from fairtrial.agents import claude_pointers, logins, npm
from fairtrial.agents.base import (
    Credential,
    Ending,
    Launch,
    Login,
    McpServer,
    Place,
    Pointer,
    ReadText,
    Secret,
    Settings,
)
from fairtrial.agents.events import Fields, events_in, storable
from fairtrial.agents.reader import MODELS, StreamReader, provider_failure
from fairtrial.agents.transcript import ENTRIES, NAME
from fairtrial.agents.vendor import VendorAgent, json_file, needing_bash, option, skill_files
from fairtrial.files import File
from fairtrial.guards.text import end_of, one_line
from fairtrial.records.failure import Cause, Failure
from fairtrial.records.trace import ToolKind, Turn
from fairtrial.records.usage import Usage

TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
NEW_TOKEN = f"run `claude setup-token` and put its token in {TOKEN}"
QUIET = {
    "IS_SANDBOX": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_AUTOUPDATER": "1",
}
READ_ONLY = [
    *("--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk", "--safe-mode"),
    *("--setting-sources", "", "--strict-mcp-config"),
]
CAUSES: dict[str, Cause] = {
    "authentication_failed": "credential",
    "billing_error": "quota",
    "model_not_found": "unknown-model",
}
CAPS = {"error_max_turns": "turns", "error_max_budget_usd": "cost"}
OWN_LIMITS = ("max_output_tokens", "prompt_too_long", "error_max_structured_output_retries")
"""Endings that the model brought about: what it left is graded."""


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
                self.trace.skills_loaded = event.texts("skills")[:ENTRIES]
            case "system", "api_retry":
                status = event.known("error_status")
                said = (
                    f"The provider answered {status}" if status else "The provider was not reached"
                )
                self.trace.failure = _failure(event.text("error"), status, f"{said}.")
            case "result", _:
                self._read_result(event)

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
        if not result.flag("is_error"):
            trace.answer = said or trace.answer
            trace.structured = storable(result.raw.get("structured_output"))
        elif trace.capped or {subtype, reason, self._error} & set(OWN_LIMITS):
            return
        elif result.text("api_error") == "usage_limit_reached":
            trace.failure = Failure.of("quota", one_line(said))
        elif status or self._error or reason == "api_error":
            trace.failure = _failure(self._error, status, said)
        else:
            failure = provider_failure(None, said)
            crash = Failure.of("crash", one_line(f"Claude Code reported an error. {said}"))
            trace.failure = crash if failure.cause == "provider" else failure

    def conclude(self, ending: Ending) -> None:
        trace = self.trace
        if trace.failure and trace.failure.cause == "crash":
            trace.failure.detail += f" {end_of(ending.stderr, 400)}".rstrip()
        if not self.ended or ending.stopped:
            self._read_sessions(ending)
        if self._streamed > super().tokens:
            trace.usage_by_model = {}
            for turn in self._messages.values():
                self.add_usage(turn.model or "", turn.usage or Usage())
        elif self.ended:
            # The stream gives each message's usage as it was before any output.
            for turn in self._messages.values():
                turn.usage = turn.usage and turn.usage.model_copy(update={"output": None})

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
    cause = CAUSES.get(error)
    return Failure.of(cause, one_line(message)) if cause else provider_failure(status, message)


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


class Claude(VendorAgent):
    name = "claude"
    vendor = "anthropic"
    version = "2.1.358"
    efforts = ("low", "medium", "high", "xhigh", "max")
    reads = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude", "/.mcp.json")
    skill_folders = (".claude/skills",)
    install_script = npm.fetch(f"@anthropic-ai/claude-code-{npm.PLATFORM}@@VERSION@")
    secrets = (
        Secret(TOKEN, subscription=True, source="claude setup-token"),
        Secret("ANTHROPIC_API_KEY", source="https://platform.claude.com/settings/keys"),
        Secret("ANTHROPIC_AUTH_TOKEN", in_action=False),
    )
    default_model = "claude-sonnet-4-6"
    instruction_file = "CLAUDE.md"
    loads_plugins = True

    def find_pointers(self, path: str, text: str, read: ReadText) -> Iterable[Pointer]:
        return claude_pointers.find(path, text, read)

    def reader(self, settings: Settings) -> ClaudeReader:
        return ClaudeReader(settings)

    def login(self, settings: Settings, environ: Mapping[str, str]) -> Login:
        url = logins.endpoint(settings, environ, "https://api.anthropic.com", "ANTHROPIC_BASE_URL")
        return logins.choose(
            settings,
            logins.Way(lambda: _key(settings, environ, url), "set ANTHROPIC_API_KEY"),
            logins.Way(lambda: _subscription(environ, url), NEW_TOKEN),
        )

    def launch(self, settings: Settings, credential: Credential, place: Place) -> Launch:
        argv = [f"{npm.package_folder(place)}/claude", "-p", "--verbose"]
        argv += ["--output-format", "stream-json", *option("--model", settings.model)]
        argv += [*option("--effort", settings.effort), *option("--max-turns", settings.max_turns)]
        files = skill_files(settings, ".claude/skills")
        if settings.system_prompt:
            files[".claude/extra-prompt.md"] = File(settings.system_prompt.encode())
            argv += ["--append-system-prompt-file", f"{place.home}/.claude/extra-prompt.md"]
        if settings.mcp_servers:
            servers = {server.name: _mcp(server) for server in settings.mcp_servers}
            files[".claude/mcp.json"] = json_file({"mcpServers": servers})
            argv += ["--mcp-config", f"{place.home}/.claude/mcp.json"]
        if settings.reply_schema is None:
            argv = needing_bash([*argv, "--dangerously-skip-permissions"])
        else:
            argv += [*READ_ONLY, "--json-schema", json.dumps(settings.reply_schema)]
        env = {
            **QUIET,
            "CLAUDE_CONFIG_DIR": f"{place.home}/.claude",
            "ANTHROPIC_BASE_URL": credential.endpoint,
            credential.details.get("variable", TOKEN): credential.secret,
        }
        return Launch(argv, env, files, collect=[".claude/projects"], slash_commands=True)


def _key(settings: Settings, environ: Mapping[str, str], url: str) -> Login | None:
    name = logins.key_variable(settings, environ, "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    if not name:
        return None
    key = logins.variable(environ, name)
    # Other providers take their keys as bearer tokens.
    own = name == "ANTHROPIC_API_KEY" or key.startswith("sk-ant-")
    variable = "ANTHROPIC_API_KEY" if own else "ANTHROPIC_AUTH_TOKEN"
    return logins.key_login(name, key, url, variable=variable)


def _subscription(environ: Mapping[str, str], url: str) -> Login | None:
    if token := logins.variable(environ, TOKEN):
        credential = Credential("subscription", logins.one_token(TOKEN, token), url)
        return logins.FixedLogin(credential, TOKEN)
    file = logins.user_file(environ, "CLAUDE_CONFIG_DIR", ".claude", ".credentials.json")
    saved = logins.saved_login(environ, None, file)
    if not saved or not (oauth := saved.fields["claudeAiOauth"]).text("accessToken"):
        return None
    return logins.FixedLogin(
        Credential("subscription", oauth.text("accessToken"), url),
        saved.source,
        [oauth.text("refreshToken")],
        expires=oauth.count("expiresAt") / 1000,
        remedy=f"Start `claude` once to renew it, or {NEW_TOKEN}.",
    )


def _mcp(server: McpServer) -> dict[str, object]:
    if server.transport == "stdio":
        return {"command": server.command, "args": server.args, "env": dict(server.env)}
    return {"type": server.transport, "url": server.url, "headers": dict(server.headers)}


PROVIDES = [Claude()]
