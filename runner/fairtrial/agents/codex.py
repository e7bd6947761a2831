"""OpenAI's Codex CLI."""

import base64
import json
from collections.abc import Iterable, Mapping
from urllib.parse import urlsplit

from fairtrial.agents import codex_pointers, logins, npm
from fairtrial.agents.base import (
    Bypassed,
    Credential,
    Launch,
    Login,
    McpServer,
    Place,
    Pointer,
    ReadText,
    Secret,
    Settings,
)
from fairtrial.agents.clouds import azure
from fairtrial.agents.clouds.variables import visible_to
from fairtrial.agents.codex_reader import CodexReader
from fairtrial.agents.events import Fields
from fairtrial.agents.installed import Installed
from fairtrial.agents.vendor import VendorAgent, json_file, option, refuse_sse, skill_files
from fairtrial.errors import CredentialError
from fairtrial.files import File

AUTH = "CODEX_AUTH_JSON"
KEY = "CODEX_API_KEY"
AZURE = "AZURE_OPENAI_ENDPOINT"
NEW_LOGIN = f"run `codex login` and, in CI, put the text of ~/.codex/auth.json in {AUTH}"
QUIET = {
    # A login shell would drop the image's PATH.
    "allow_login_shell": False,
    "check_for_update_on_startup": False,
    "analytics": {"enabled": False},
    "feedback": {"enabled": False},
    "features": {"plugins": False, "apps": False, "unbounded_connection_retries": False},
}
# Slim images trust no certificate authority, and Codex, unlike the other CLIs, brings none.
WITH_ROOTS = (
    '[ -n "$CODEX_CA_CERTIFICATE$SSL_CERT_FILE" ] || [ -s /etc/ssl/certs/ca-certificates.crt ] ||'
    " [ -s /etc/ssl/cert.pem ] || [ -d /etc/pki/tls ] ||"
    ' export CODEX_CA_CERTIFICATE="$0"; exec "$@"'
)
# Codex says that an MCP server failed only in its log. Any other program still logs as it would.
WITH_MCP_LOG = 'export RUST_LOG="${RUST_LOG:-error},codex_mcp=warn"; '
IGNORE_WORKSPACE_CONFIG = {
    "project_doc_max_bytes": 0,
    "skills": {"include_instructions": False},
    "web_search": "disabled",
    "agents": {"enabled": False},
}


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
    default_model = "gpt-6.2-sol"
    instruction_file = "AGENTS.md"
    sends_query = True
    settings_files = (".codex/config.toml", ".codex/hooks.json")
    bypassed = (
        Bypassed([".codex/config.toml"], "approval_policy", '"(on-request|never)"'),
        Bypassed(
            [".codex/config.toml"],
            "sandbox_mode",
            '"(read-only|workspace-write|danger-full-access)"',
        ),
    )

    def describe_skill(self, name: str, fields: Fields) -> Installed:
        own = fields.text("name") or name
        # Its session files tell whether it took the mention, so nothing is assumed here.
        return Installed(name, f"${own}", (own,), expands=False)

    def find_pointers(self, path: str, text: str, read: ReadText) -> Iterable[Pointer]:
        return codex_pointers.find(path, text)

    def prepare(self, settings: Settings) -> Settings:
        refuse_sse(settings)
        return super().prepare(settings)

    def reader(self, settings: Settings) -> CodexReader:
        return CodexReader(settings)

    def login(self, settings: Settings, environ: Mapping[str, str]) -> Login:
        environ = visible_to(settings, environ)
        if url := _azure_endpoint(settings, environ):
            return _azure(settings, environ, url)
        return logins.choose(
            settings,
            logins.LoginMethod(lambda: _key(settings, environ), "set OPENAI_API_KEY"),
            logins.LoginMethod(lambda: _subscription(settings, environ), NEW_LOGIN),
        )

    def launch(self, settings: Settings, credential: Credential, place: Place) -> Launch:
        judging = settings.reply_schema is not None
        argv = ["sh", "-c", WITH_MCP_LOG + WITH_ROOTS, f"{place.install}/roots.pem"]
        argv += [f"{place.install}/codex/bin/codex", "exec", "--json", "--skip-git-repo-check"]
        # On the command line, effort outranks the workspace's own config.
        argv += option("-c", settings.effort and f"model_reasoning_effort={settings.effort}")
        # Codex's own sandbox needs namespaces, which a container does not give it.
        argv += ["--dangerously-bypass-approvals-and-sandbox", *option("--model", settings.model)]
        files = skill_files(settings, ".agents/skills")
        env = {"CODEX_HOME": f"{place.home}/.codex"}
        # Only under this name does Codex offer its web tool, and compact on the server.
        name = "fairtrial" if settings.base_url or judging else "OpenAI"
        if credential.details.get("cloud"):
            name = "Azure"  # Codex cannot tell it from the gateway's address.
        url, _, query = credential.endpoint.partition("?")
        provider: dict[str, object] = {"name": name, "base_url": url, "wire_api": "responses"}
        if query:
            provider["query_params"] = dict(pair.partition("=")[::2] for pair in query.split("&"))
        config: dict[str, object] = {
            **QUIET,
            "model_provider": "fairtrial",
            "developer_instructions": settings.system_prompt,
            "mcp_servers": {server.name: _mcp(server) for server in settings.mcp_servers},
        }
        if credential.billing == "subscription":
            config["model_providers"] = {"fairtrial": {**provider, "requires_openai_auth": True}}
            config["chatgpt_base_url"] = url.removesuffix("codex")
            files[".codex/auth.json"] = json_file(_borrowed_login(credential))
        else:
            config["model_providers"] = {"fairtrial": {**provider, "env_key": KEY}}
            env[KEY] = credential.secret
        if not judging:
            argv += ["--trust", "--dangerously-bypass-hook-trust"]
        else:
            config |= IGNORE_WORKSPACE_CONFIG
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


def _azure_endpoint(settings: Settings, environ: Mapping[str, str]) -> str | None:
    """Return the address on Azure, if the variant means that, or the runner has no other login."""
    if settings.auth == "oauth":
        return None
    url = logins.endpoint(settings, environ, "", "OPENAI_BASE_URL")
    has_key = logins.key_variable(settings, environ, KEY, "OPENAI_API_KEY")
    if settings.env.get(AZURE) or not (url or has_key or _saved(environ)):
        url = logins.endpoint(settings, environ, "", AZURE)
    elif not azure.is_azure(url):
        return None
    if url and not urlsplit(url).path:  # As the portal shows it.
        return logins.below(url, "/openai" if "?" in url else "/openai/v1")
    return url


def _azure(settings: Settings, environ: Mapping[str, str], url: str) -> Login:
    if not settings.api_key_env and (login := azure.openai_login(environ, url)):
        return login
    # OpenAI's own variables go only to an address that was given in place of OpenAI's.
    redirected = settings.base_url or logins.variable(environ, "OPENAI_BASE_URL")
    if name := logins.key_variable(
        settings, environ, *((KEY, "OPENAI_API_KEY") if redirected else ())
    ):
        return logins.key_login(name, logins.variable(environ, name), url, cloud="azure")
    usual = f"{azure.LOG_IN}, or set {azure.OPENAI_KEYS[0]}."
    raise CredentialError(
        "The agent codex has no credential for Azure OpenAI.",
        f"Set {settings.api_key_env}." if settings.api_key_env else usual,
    )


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
