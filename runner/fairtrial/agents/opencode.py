"""OpenCode, which runs any provider's models, with an API key."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.resources import files as package_files

from fairtrial.agents import npm
from fairtrial.agents.any_provider import PROVIDERS, AnyProviderAgent, provider_and_model
from fairtrial.agents.base import Credential, Launch, McpServer, Place, Pointer, ReadText, Settings
from fairtrial.agents.events import Fields
from fairtrial.agents.installed import Installed, commands_under
from fairtrial.agents.opencode_reader import OpenCodeReader
from fairtrial.agents.pointers import Origin, folder_above, parse_json
from fairtrial.agents.vendor import json_file, option, skill_files
from fairtrial.files import File, Files
from fairtrial.guards import limits

USER_FOLDER = ".config/opencode"
CONFIG_NAMES = ("opencode.json", "opencode.jsonc")
PLUGIN_KIT = "@opencode-ai/plugin"
"""What plugins and tools import. OpenCode would fetch it, and wait over a minute if it cannot."""
RIPGREP = "1.18.0"
"""Its search and skill tools need `rg`, which it would otherwise fetch from GitHub."""
_INSTALL = f"""\
({npm.fetch(f"opencode-{npm.PLATFORM}@@VERSION@")})
(PREFIX="$PREFIX/ripgrep"; {npm.fetch(f"@vscode/ripgrep-{npm.PLATFORM}@{RIPGREP}")})
(PREFIX="$PREFIX/kit"; {npm.fetch_bundle(f"{PLUGIN_KIT}@<=@VERSION@", ["zod"])}
cd "$PREFIX/node_modules"; mkdir @opencode-ai; mv cli {PLUGIN_KIT})
"""
_INCLUDED = re.compile(r"^(?!\s*//).*?\{file:.*", re.MULTILINE)
_TRAILING_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*"|//[^\n]*)|,(?=(?:\s|//[^\n]*\n)*+[]}])')


class OpenCode(AnyProviderAgent):
    name = "opencode"
    vendor = "opencode"
    version = "1.19.5"
    efforts = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
    reads = ("AGENTS.md", "CLAUDE.md", ".opencode", *CONFIG_NAMES, ".agents", ".claude/skills")
    skill_folders = (".opencode/skills", ".opencode/skill", ".agents/skills", ".claude/skills")
    skill_fields = ("name", "description")
    install_script = "set -e\n" + _INSTALL
    memory = 800 * limits.MB
    instruction_file = "opencode.json"
    settings_files = (*CONFIG_NAMES, *(f".opencode/{name}" for name in CONFIG_NAMES))

    def describe_skill(self, name: str, fields: Fields) -> Installed:
        own = fields.text("name") or name
        return Installed(name, f"/{own}", (own,), listed=True)

    def find_commands(self, settings: Settings, workspace: Files) -> Iterable[Installed]:
        for folder in (".opencode/commands", ".opencode/command"):
            for name in commands_under(workspace, folder, ".md"):
                typed = name.replace(":", "/")
                yield Installed(name, f"/{typed}", (typed,), is_skill=False)
        for pointer in self.workspace_pointers(workspace):
            if pointer.kind == "settings" and pointer.name.startswith("command."):
                name = pointer.name.removeprefix("command.")
                yield Installed(name, f"/{name}", is_skill=False)

    def find_pointers(self, path: str, text: str, read: ReadText) -> Iterable[Pointer]:
        if posixpath.basename(path) not in CONFIG_NAMES:
            return ()
        folder = posixpath.dirname(path)
        workspace = folder_above(path, ".opencode")
        config = parse_json(_TRAILING_COMMA.sub(lambda found: found[1] or "", text), comments=True)
        origin = Origin(folder if workspace is None else workspace)
        return [*_named_files(config, text, origin, Origin(folder)), *_servers(config, origin)]

    def reader(self, settings: Settings) -> OpenCodeReader:
        return OpenCodeReader(settings)

    def launch(self, settings: Settings, credential: Credential, place: Place) -> Launch:
        kit = f"{place.install}/kit/node_modules"
        argv = ["sh", f"{place.home}/{USER_FOLDER}/start.sh", kit]
        argv += [f"{npm.package_folder(place)}/bin/opencode", "run", "--format", "json", "--auto"]
        argv += ["--print-logs", "--log-level", "ERROR", "--title", "trial"]
        argv += ["--model", settings.model or "", *option("--variant", settings.effort)]
        env = {
            # Unlike the user's file, this outranks the project's settings.
            "OPENCODE_CONFIG_CONTENT": _as_config(_forced(settings, credential)),
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            **{name: f"{place.home}/{folder}" for name, folder in _XDG.items()},
        }
        return Launch(argv, env, _home_files(settings, place, kit), slash_commands=True)


_XDG = {"XDG_CONFIG_HOME": ".config", "XDG_CACHE_HOME": ".cache"}
"""An image may point these elsewhere, and OpenCode would then miss our files."""


def _home_files(settings: Settings, place: Place, kit: str) -> Files:
    ours = package_files(__package__)
    config: dict[str, object] = {"mcp": {each.name: _mcp(each) for each in settings.mcp_servers}}
    files = {
        "start.sh": File(ours.joinpath("opencode_start.sh").read_bytes()),
        "plugins/fairtrial.js": File(ours.joinpath("opencode_plugin.js").read_bytes()),
        "fairtrial.json": json_file({"turns": settings.max_turns, "effort": settings.effort}),
        "node_modules": File(kit.encode(), link=True),
        "package-lock.json": json_file({"packages": {"": {"dependencies": {PLUGIN_KIT: "*"}}}}),
        **skill_files(settings, "skills"),
    }
    if settings.system_prompt:
        files["AGENTS.md"] = File(settings.system_prompt.encode())
    files["opencode.json"] = File(_as_config(config).encode())
    ripgrep = File(f"{place.install}/ripgrep/node_modules/cli/bin/rg".encode(), link=True)
    in_folder = {f"{USER_FOLDER}/{path}": file for path, file in files.items()}
    return {**in_folder, ".cache/opencode/bin/rg": ripgrep}


def _forced(settings: Settings, credential: Credential) -> dict[str, object]:
    """Return the settings that a project may not change: where requests and sessions go."""
    name, model = provider_and_model(settings)
    url = credential.endpoint + "/v1" * (name == "anthropic")
    provider: dict[str, object] = {
        "options": {"baseURL": url, "apiKey": credential.secret},
        "models": {model: {}},
    }
    if name not in PROVIDERS:
        efforts = {settings.effort: {"reasoningEffort": settings.effort}} if settings.effort else {}
        provider |= {"npm": "@ai-sdk/openai-compatible", "models": {model: {"variants": efforts}}}
    return {
        "provider": {name: provider},
        "enabled_providers": [name],
        "disabled_providers": [],
        "share": "disabled",
        "snapshot": False,
    }


def _as_config(config: object) -> str:
    """Spell settings so that OpenCode fills in no `{env:…}` or `{file:…}`."""
    return re.sub(r"\{(?=env:|file:)", r"\\u007b", json.dumps(config))


def _mcp(server: McpServer) -> dict[str, object]:
    if server.transport == "stdio":
        command = [server.command, *server.args]
        return {"type": "local", "command": command, "environment": dict(server.env)}
    return {"type": "remote", "url": server.url, "headers": dict(server.headers), "oauth": False}


def _named_files(config: Fields, text: str, workspace: Origin, beside: Origin) -> Iterator[Pointer]:
    """Yield what its settings load. Some paths start at the workspace, and some beside the file."""
    yield from workspace.setting("instructions", config.texts("instructions"), required=False)
    yield from workspace.setting("skills.paths", config["skills"].texts("paths"), required=False)
    included = re.findall(r"\{file:([^}]+)\}", "\n".join(_INCLUDED.findall(text)))
    yield from beside.setting("{file:…}", included)
    entries = config.raw.get("plugin")
    for entry in entries if isinstance(entries, list) else ():
        written = entry[0] if isinstance(entry, list) and entry else entry
        if isinstance(written, str) and written.startswith("."):
            yield from beside.setting(f"plugin {written}", [written])
    for name, command in config["command"].entries():
        yield Pointer("settings", f"command.{name}", json.dumps(command.raw, sort_keys=True))
    for table in ("formatter", "lsp"):
        for name, entry in config[table].entries():
            if (command_words := entry.texts("command")) and not entry.flag("disabled"):
                yield workspace.running("settings", f"{table}.{name}", entry.raw, [command_words])


def _servers(config: Fields, workspace: Origin) -> Iterator[Pointer]:
    for name, entry in config["mcp"].entries():
        if not entry or entry.raw.get("enabled") is False:
            continue
        here = replace(workspace, folder=workspace.path(entry.text("cwd") or "."))
        pointer = here.running("mcp", name, entry.raw, [entry.texts("command") or [""]])
        yield replace(pointer, url=entry.text("url") or None)


PROVIDES = [OpenCode()]
