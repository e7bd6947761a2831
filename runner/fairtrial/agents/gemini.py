"""Google's Gemini CLI."""

import re
from collections.abc import Iterable, Mapping
from typing import ClassVar

from fairtrial.agents import logins, npm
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
from fairtrial.agents.events import Fields, events_in
from fairtrial.agents.google_login import NEW_LOGIN, GoogleLogin
from fairtrial.agents.pointers import Origin, definition, folder_above, one_or_many, parse_json
from fairtrial.agents.reader import MODELS, StreamReader, provider_failure
from fairtrial.agents.transcript import ANSWER, NAME, Transcript
from fairtrial.agents.vendor import VendorAgent, json_file, needing_bash, option, skill_files
from fairtrial.errors import ConfigError
from fairtrial.files import File
from fairtrial.guards import limits
from fairtrial.guards.text import end_of, one_line
from fairtrial.records.failure import Failure
from fairtrial.records.trace import ToolKind, Turn
from fairtrial.records.usage import Usage

# For each way to log in: the variable of its secret, the default URL, and the variable of its URL.
ACCESS = {
    "gemini-api-key": (
        "GEMINI_API_KEY",
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
    ),
    "vertex-ai": ("GOOGLE_API_KEY", "https://aiplatform.googleapis.com", "GOOGLE_VERTEX_BASE_URL"),
    "oauth-personal": (
        "GOOGLE_CLOUD_ACCESS_TOKEN",
        "https://cloudcode-pa.googleapis.com",
        "CODE_ASSIST_ENDPOINT",
    ),
}
THINKING_BUDGETS = {"minimal": 512, "low": 2048, "medium": 8192, "high": 24576}
"""Gemini 2 takes a number of tokens where later models take a level."""
REPLACED = {
    "gemini-3-pro-preview": "gemini-3.1-pro-preview",
    "gemini-3-flash": "gemini-3.8-flash",
    "gemini-3.5-flash": "gemini-3.8-flash",
    "gemini-3.1-flash-lite": "gemini-3.5-flash-lite",
}
"""What the pinned version's `resolveModel` asks for instead, given an API key."""
LOGIN = "GEMINI_OAUTH_CREDS"
WORKSPACE_VARIABLES = ("GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR")
COMMAND_SETTINGS = (
    ("tools", "discoveryCommand"),
    ("tools", "callCommand"),
    ("mcp", "serverCommand"),
)
NO_LOGIN = 41
STATUS_BY_EXIT = {status % 256: status for status in (401, 403, 429, 500, 502, 503, 504)}
ATTEMPTS = 4
"""Its default of ten takes minutes, in silence, and would look like the agent's own timeout."""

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

    def read(self, event: Fields) -> None:
        match event.text("type"):
            case "message" if event.text("role") == "assistant":
                self.transcript.say(self._current_turn(), event.text("content"))
                self._answer += event.text("content").encode()
                del self._answer[:-ANSWER]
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
        self.trace.failure = self._failure(ending)

    def _failure(self, ending: Ending) -> Failure | None:
        said = self._error.text("message")
        if said.startswith("[API Error") or self._error.text("type") == "INVALID_STREAM":
            # Its exit status is the provider's HTTP status, modulo 256.
            return provider_failure(STATUS_BY_EXIT.get(ending.status), said)
        if self._error:
            return Failure.of(
                "credential" if ending.status == NO_LOGIN else "crash", one_line(said)
            )
        if self.ended or self.transcript.turns:
            return None
        if retrying := re.search(r"^Attempt \d+ failed.*", ending.stderr, re.MULTILINE):
            return provider_failure(429 if " 429" in retrying[0] else None, retrying[0])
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


class Gemini(VendorAgent):
    name = "gemini"
    vendor = "google"
    version = "0.72.0"
    efforts = tuple(THINKING_BUDGETS)
    reads = ("GEMINI.md", ".gemini", ".agents", ".geminiignore")
    skill_folders = (".gemini/skills", ".agents/skills")
    skill_fields = ("name", "description")
    install_script = npm.fetch("@google/gemini-cli@@VERSION@") + npm.copy_node(20)
    memory = 800 * limits.MB
    # Only a Code Assist licence can still sign in, so the key comes first.
    secrets = (
        Secret("GEMINI_API_KEY", source="https://aistudio.google.com/apikey"),
        Secret(LOGIN, subscription=True, source="gemini", file=".gemini/oauth_creds.json"),
        Secret("GOOGLE_API_KEY", in_action=False),
    )
    default_model = "gemini-3.1-pro-preview"
    instruction_file = "GEMINI.md"

    def find_pointers(self, path: str, text: str, read: ReadText) -> Iterable[Pointer]:
        workspace = folder_above(path, ".gemini/settings.json")
        if workspace is None:
            return
        settings = parse_json(text, comments=True)
        origin = Origin(workspace, dict.fromkeys(WORKSPACE_VARIABLES, workspace))
        if settings["hooksConfig"].raw.get("enabled") is not False:
            yield from origin.hooks(settings["hooks"])
        yield from origin.servers(settings["mcpServers"])
        yield from origin.setting("policyPaths", settings.texts("policyPaths"), required=False)
        if names := tuple(one_or_many(settings["context"], "fileName")):
            yield Pointer("settings", "context.fileName", definition(names), file_names=names)
        for table, key in COMMAND_SETTINGS:
            if line := settings[table].text(key):
                yield origin.shell("settings", f"{table}.{key}", line, line)

    def spell(self, model: str, settings: Settings) -> str:
        model = super().spell(model, settings)
        if (
            model in REPLACED
            and settings.auth != "oauth"
            and settings.version in (None, self.version)
        ):
            raise ConfigError(
                f"Gemini CLI {self.version} would run {REPLACED[model]} in place of {model}.",
                f"Use that model, an older `version`, or `agent: pi` with google/{model}.",
            )
        return model

    def reader(self, settings: Settings) -> GeminiReader:
        return GeminiReader(settings)

    def login(self, settings: Settings, environ: Mapping[str, str]) -> Login:
        return logins.choose(
            settings,
            logins.Way(lambda: _key(settings, environ), "set GEMINI_API_KEY or GOOGLE_API_KEY"),
            logins.Way(lambda: _subscription(settings, environ), NEW_LOGIN),
        )

    def launch(self, settings: Settings, credential: Credential, place: Place) -> Launch:
        # Node would spend seconds on optimising the WebAssembly that the CLI parses bash with.
        argv = [npm.node(place), "--liftoff-only", f"{npm.package_folder(place)}/bundle/gemini.js"]
        argv += ["--output-format", "stream-json", "--approval-mode", "yolo"]
        argv += option("--model", settings.model)
        access = credential.details["access"]
        secret_variable, _, url_variable = ACCESS[access]
        env = {
            secret_variable: credential.secret,
            url_variable: credential.endpoint,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        if credential.billing == "subscription":
            env["GOOGLE_GENAI_USE_GCA"] = "true"
        if project := credential.details.get("project"):
            env["GOOGLE_CLOUD_PROJECT"] = project
        files = skill_files(settings, ".gemini/skills")
        files[".gemini/settings.json"] = json_file(_configuration(settings, access))
        if settings.system_prompt:
            files[".gemini/GEMINI.md"] = File(settings.system_prompt.encode())
        return Launch(needing_bash(argv), env, files, [".gemini/tmp"], slash_commands=True)


def _configuration(settings: Settings, access: str) -> dict[str, object]:
    configuration: dict[str, object] = {
        "security": {"auth": {"selectedType": access}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {
            "enableAutoUpdate": False,
            "enableAutoUpdateNotification": False,
            "maxAttempts": ATTEMPTS,
        },
        "model": {"maxSessionTurns": settings.max_turns or -1},
        "mcpServers": {server.name: _mcp(server) for server in settings.mcp_servers},
    }
    if settings.effort:
        thinking: dict[str, object] = {"thinkingLevel": settings.effort.upper()}
        if (settings.model or "").startswith("gemini-2"):
            thinking = {"thinkingBudget": THINKING_BUDGETS[settings.effort]}
        change = {"generateContentConfig": {"thinkingConfig": thinking}}
        override = {"match": {"overrideScope": "core", "isChatModel": True}, "modelConfig": change}
        configuration["modelConfigs"] = {"customOverrides": [override]}
    return configuration


def _mcp(server: McpServer) -> dict[str, object]:
    if server.transport == "stdio":
        return {"command": server.command, "args": server.args, "env": dict(server.env)}
    address = "httpUrl" if server.transport == "http" else "url"
    return {address: server.url, "headers": dict(server.headers)}


def _key(settings: Settings, environ: Mapping[str, str]) -> Login | None:
    name = logins.key_variable(settings, environ, "GEMINI_API_KEY", "GOOGLE_API_KEY")
    if not name:
        return None
    access = "vertex-ai" if name == "GOOGLE_API_KEY" else "gemini-api-key"
    url = logins.endpoint(settings, environ, *ACCESS[access][1:])
    return logins.key_login(name, logins.variable(environ, name), url, access=access)


def _subscription(settings: Settings, environ: Mapping[str, str]) -> Login | None:
    file = logins.user_file(environ, "GEMINI_CLI_HOME", "", ".gemini/oauth_creds.json")
    saved = logins.saved_login(environ, LOGIN, file)
    if not saved:
        return None
    url = logins.endpoint(settings, environ, *ACCESS["oauth-personal"][1:])
    project = logins.variable(environ, "GOOGLE_CLOUD_PROJECT")
    details = {"access": "oauth-personal", "project": project}
    template = Credential("subscription", endpoint=url, details=details)
    return GoogleLogin(saved, template, Gemini.version, environ)


PROVIDES = [Gemini()]
