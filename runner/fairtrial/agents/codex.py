"""OpenAI's Codex CLI."""

import base64
import json
import re
import shlex
from collections.abc import Iterable, Mapping

from fairtrial.agents import codex_pointers, logins, npm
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
from fairtrial.agents.codex_rollouts import TOOL_KINDS, Rollouts, mcp_name, outcome, usage_of
from fairtrial.agents.events import Fields, storable
from fairtrial.agents.reader import StreamReader, provider_failure
from fairtrial.agents.transcript import NAME
from fairtrial.agents.vendor import VendorAgent, json_file, option, refuse_sse, skill_files
from fairtrial.files import File
from fairtrial.records.trace import Turn

AUTH = "CODEX_AUTH_JSON"
KEY = "CODEX_API_KEY"
NEW_LOGIN = f"run `codex login` and, in CI, put the text of ~/.codex/auth.json in {AUTH}"
QUIET = {
    # A login shell would drop the image's PATH.
    "allow_login_shell": False,
    "check_for_update_on_startup": False,
    "analytics": {"enabled": False},
    "feedback": {"enabled": False},
    "features": {"plugins": False, "apps": False, "unbounded_connection_retries": False},
}
CALLS = ("command_execution", "file_change", "web_search", "collab_tool_call", "mcp_tool_call")
# Slim images trust no certificate authority, and Codex, unlike the other CLIs, brings none.
WITH_ROOTS = (
    '[ -n "$CODEX_CA_CERTIFICATE$SSL_CERT_FILE" ] || [ -s /etc/ssl/certs/ca-certificates.crt ] ||'
    " [ -s /etc/ssl/cert.pem ] || [ -d /etc/pki/tls ] ||"
    ' export CODEX_CA_CERTIFICATE="$0"; exec "$@"'
)
DEAF = {
    "project_doc_max_bytes": 0,
    "skills": {"include_instructions": False},
    "web_search": "disabled",
    "agents": {"enabled": False},
}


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
                self._fail(event.text("message"))
            case "turn.failed":
                self.ended = True
                self._fail(event["error"].text("message"))
            case "turn.completed":
                self.ended, self.trace.failure = True, None
                self.add_usage("", usage_of(event["usage"]))

    def _fail(self, message: str) -> None:
        status = re.search(r'status"?:? ?(\d{3})\b', message)
        self.trace.failure = provider_failure(int(status[1]) if status else None, message)

    def _read_item(self, item: Fields, completed: bool) -> None:
        kind, text = item.text("type"), item.text("text")
        if kind == "error":
            if moved := re.match(r"model rerouted: \S+ -> (\S+)", item.text("message")):
                self.trace.model = moved[1][:NAME]
            return
        self.trace.failure = None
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


class Codex(VendorAgent):
    name = "codex"
    vendor = "openai"
    version = "0.177.3"
    efforts = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")
    reads = ("AGENTS.md", "AGENTS.override.md", ".agents", ".codex")
    skill_folders = (".agents/skills", ".codex/skills")
    install_script = npm.fetch(f"@openai/codex@@VERSION@-{npm.PLATFORM}") + (
        'mv "$PREFIX"/node_modules/cli/vendor/*/ "$PREFIX/codex"\n'
        """node -p 'require("tls").rootCertificates.join("\\n")' > "$PREFIX/roots.pem"\n"""
    )
    # A login expires within days and cannot be renewed from CI, so the key comes first.
    secrets = (
        Secret("OPENAI_API_KEY", source="https://platform.openai.com/api-keys"),
        Secret(AUTH, subscription=True, source="codex login", file=".codex/auth.json"),
        Secret(KEY, in_action=False),
    )
    default_model = "gpt-5.5"
    instruction_file = "AGENTS.md"

    def find_pointers(self, path: str, text: str, read: ReadText) -> Iterable[Pointer]:
        return codex_pointers.find(path, text)

    def prepare(self, settings: Settings) -> Settings:
        refuse_sse(settings)
        return super().prepare(settings)

    def reader(self, settings: Settings) -> CodexReader:
        return CodexReader(settings)

    def login(self, settings: Settings, environ: Mapping[str, str]) -> Login:
        return logins.choose(
            settings,
            logins.Way(lambda: _key(settings, environ), "set OPENAI_API_KEY"),
            logins.Way(lambda: _subscription(settings, environ), NEW_LOGIN),
        )

    def launch(self, settings: Settings, credential: Credential, place: Place) -> Launch:
        argv = ["sh", "-c", WITH_ROOTS, f"{place.install}/roots.pem"]
        argv += [f"{place.install}/codex/bin/codex", "exec", "--json", "--skip-git-repo-check"]
        # On the command line, effort outranks the workspace's own config.
        argv += option("-c", settings.effort and f"model_reasoning_effort={settings.effort}")
        # Codex's own sandbox needs namespaces, which a container does not give it.
        argv += ["--dangerously-bypass-approvals-and-sandbox", *option("--model", settings.model)]
        files = skill_files(settings, ".agents/skills")
        env = {"CODEX_HOME": f"{place.home}/.codex"}
        provider = {"name": "fairtrial", "base_url": credential.endpoint, "wire_api": "responses"}
        config: dict[str, object] = {
            **QUIET,
            "model_provider": "fairtrial",
            "developer_instructions": settings.system_prompt,
            "mcp_servers": {server.name: _mcp(server) for server in settings.mcp_servers},
        }
        if credential.billing == "subscription":
            config["model_providers"] = {"fairtrial": {**provider, "requires_openai_auth": True}}
            config["chatgpt_base_url"] = credential.endpoint.removesuffix("codex")
            files[".codex/auth.json"] = json_file(_borrowed_login(credential))
        else:
            config["model_providers"] = {"fairtrial": {**provider, "env_key": KEY}}
            env[KEY] = credential.secret
        if settings.reply_schema is None:
            argv.append("--trust")
        else:
            config |= DEAF
            files[".codex/reply.json"] = json_file(settings.reply_schema)
            argv += ["--ignore-rules", "--disable", "hooks"]
            argv += ["--output-schema", f"{place.home}/.codex/reply.json"]
        files[".codex/config.toml"] = File("\n".join(_pairs(config)).encode())
        return Launch([*argv, "-"], env, files, collect=[".codex/sessions"])


def _saved(environ: Mapping[str, str]) -> logins.Saved | None:
    file = logins.user_file(environ, "CODEX_HOME", ".codex", "auth.json")
    return logins.saved_login(environ, AUTH, file)


def _key(settings: Settings, environ: Mapping[str, str]) -> Login | None:
    url = logins.endpoint(settings, environ, "https://api.openai.com/v1", "OPENAI_BASE_URL")
    if name := logins.key_variable(settings, environ, KEY, "OPENAI_API_KEY"):
        return logins.key_login(name, logins.variable(environ, name), url)
    saved = None if settings.api_key_env else _saved(environ)
    # A ChatGPT login can carry a key as well, which Codex itself does not use.
    if saved and not saved.fields["tokens"] and saved.fields.text("OPENAI_API_KEY"):
        return logins.key_login(saved.source, saved.fields.text("OPENAI_API_KEY"), url)
    return None


def _subscription(settings: Settings, environ: Mapping[str, str]) -> Login | None:
    saved = _saved(environ)
    if not saved or not (tokens := saved.fields["tokens"]):
        return None
    access = logins.one_token(saved.source, tokens.text("access_token"))
    claims = _claims(tokens.text("id_token"))["https://api.openai.com/auth"]
    details = {
        "account": tokens.text("account_id") or claims.text("chatgpt_account_id"),
        "plan": claims.text("chatgpt_plan_type"),
    }
    url = logins.endpoint(settings, environ, "https://chatgpt.com/backend-api/codex")
    return logins.FixedLogin(
        Credential("subscription", access, url, details=details),
        saved.source,
        [tokens.text("refresh_token"), tokens.text("id_token"), details["account"]],
        expires=_claims(access).number("exp"),
        remedy="Its refresh token works only once, so fairtrial never spends it: "
        f"{NEW_LOGIN}, or use an API key.",
    )


def _claims(jwt: str) -> Fields:
    try:
        return Fields.parse(base64.urlsafe_b64decode(jwt.split(".")[1] + "=="))
    except (IndexError, ValueError):
        return Fields()


def _borrowed_login(credential: Credential) -> dict[str, object]:
    """An auth.json that Codex never tries to refresh, and that does not say who the user is."""
    account, plan = credential.details["account"], credential.details["plan"] or None
    claims = {"https://api.openai.com/auth": {"chatgpt_plan_type": plan}}
    parts = [json.dumps({"alg": "none"}), json.dumps(claims), "unsigned"]
    encoded = (base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)
    tokens = {"id_token": ".".join(encoded), "access_token": credential.secret}
    return {
        "auth_mode": "chatgptAuthTokens",
        "last_refresh": "2026-01-01T00:00:00Z",
        "tokens": {**tokens, "refresh_token": "", "account_id": account},
    }


def _mcp(server: McpServer) -> dict[str, object]:
    if server.transport == "stdio":
        return {"command": server.command, "args": server.args, "env": server.env}
    return {"url": server.url, "http_headers": server.headers}


def _pairs(table: Mapping[str, object]) -> list[str]:
    return [f"{_toml(key)} = {_toml(value)}" for key, value in table.items() if value is not None]


def _toml(value: object) -> str:
    """TOML spells strings, numbers and lists as JSON does, but for one control character."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(_pairs(value)) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


PROVIDES = [Codex()]
