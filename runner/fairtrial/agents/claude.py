"""Claude Code."""

import json
from collections.abc import Iterable, Mapping, Sequence

from fairtrial.agents import claude_installed, claude_pointers, claude_providers, logins, npm
from fairtrial.agents.base import (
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
from fairtrial.agents.claude_limits import BYPASSED, permissions, stopping_hook
from fairtrial.agents.claude_reader import ClaudeReader
from fairtrial.agents.clouds.variables import visible_to
from fairtrial.agents.events import Fields
from fairtrial.agents.installed import Installed
from fairtrial.agents.skill_reads import PLUGINS
from fairtrial.agents.vendor import VendorAgent, json_file, needing_bash, option, skill_files
from fairtrial.files import File, Files
from fairtrial.records.trial import safe_name

TOKEN = claude_providers.TOKEN
NEW_TOKEN = f"run `claude setup-token` and put its token in {TOKEN}"
QUIET = {
    "IS_SANDBOX": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_AUTOUPDATER": "1",
}
HAS_HOOK_EVENTS = [2, 1, 100]
"""Older versions may refuse the flag that puts every hook's outcome in the stream."""
READ_ONLY = [
    *("--tools", "Read,Grep,Glob", "--permission-mode", "dontAsk", "--safe-mode"),
    *("--setting-sources", "", "--strict-mcp-config"),
]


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
    default_model = "claude-sonnet-5-5"
    instruction_file = "CLAUDE.md"
    loads_plugins = True
    limits_tools = True
    reports_hooks = True
    settings_files = (*claude_pointers.SETTINGS, ".mcp.json")
    bypassed = BYPASSED

    def describe_skill(self, name: str, fields: Fields) -> Installed:
        return claude_installed.skill(name, fields)

    def find_commands(self, settings: Settings, workspace: Files) -> Iterable[Installed]:
        return claude_installed.others(settings, workspace, self.workspace_pointers(workspace))

    def find_pointers(self, path: str, text: str, read: ReadText) -> Iterable[Pointer]:
        return claude_pointers.find(path, text, read)

    def remarks(self, workspace: Files) -> Sequence[str]:
        return [
            f"Trials do not follow {' or '.join(names)} in {path}. They reach the provider that "
            "the variant's `base_url` or `env` names."
            for path, file in workspace.items()
            if path.endswith(tuple(claude_pointers.SETTINGS))
            and (names := claude_providers.overruled(file.text))
        ]

    def reader(self, settings: Settings) -> ClaudeReader:
        return ClaudeReader(settings)

    def login(self, settings: Settings, environ: Mapping[str, str]) -> Login:
        environ = visible_to(settings, environ)
        if cloud := claude_providers.cloud_login(settings, environ):
            return cloud
        url = logins.endpoint(settings, environ, "https://api.anthropic.com", "ANTHROPIC_BASE_URL")
        return logins.choose(
            settings,
            logins.LoginMethod(
                lambda: claude_providers.own_login(settings, environ, url), "set ANTHROPIC_API_KEY"
            ),
            logins.LoginMethod(lambda: _subscription(environ, url), NEW_TOKEN),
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
        routing = claude_providers.routing(credential)
        env = {**QUIET, "CLAUDE_CONFIG_DIR": f"{place.home}/.claude", **routing}
        if settings.reply_schema is None:
            # The project's settings outrank variables, and only this flag outranks them.
            pinned = {**claude_providers.pinned(routing), **stopping_hook(settings)}
            files[".claude/routing.json"] = json_file(pinned)
            argv += ["--settings", f"{place.home}/.claude/routing.json"]
            trust = {"projects": {place.workdir: {"hasTrustDialogAccepted": True}}}
            files[".claude/.claude.json"] = json_file(trust)
            # Or the plugins that the project enables would arrive after the first request.
            env["CLAUDE_CODE_SYNC_PLUGIN_INSTALL"] = "1"
            for name, plugin in settings.plugins.items():
                folder = f".claude/{PLUGINS}/{safe_name(name)}"
                files |= {f"{folder}/{path}": file for path, file in plugin.items()}
                argv += ["--plugin-dir", f"{place.home}/{folder}"]
            if _numbers(settings.version or self.version) >= HAS_HOOK_EVENTS:
                argv.append("--include-hook-events")
            argv = needing_bash([*argv, *permissions(settings)])
        else:
            argv += [*READ_ONLY, "--json-schema", json.dumps(settings.reply_schema)]
        return Launch(argv, env, files, collect=[".claude/projects"], slash_commands=True)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.partition("-")[0].split(".")]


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
