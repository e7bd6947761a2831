"""GitHub Copilot CLI, on a provider's API key. Its own login is a GitHub token: it gets none."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from fairtrial.agents import npm
from fairtrial.agents.any_provider import AnyProviderAgent, provider_and_model
from fairtrial.agents.base import (
    Credential,
    Launch,
    Login,
    McpServer,
    Place,
    Pointer,
    ReadText,
    Settings,
)
from fairtrial.agents.copilot_reader import SESSIONS, USAGE, CopilotReader
from fairtrial.agents.events import Fields
from fairtrial.agents.installed import Installed, commands_under
from fairtrial.agents.pointers import Origin, folder_above, parse_json
from fairtrial.agents.vendor import json_file, needing_bash, option, skill_files
from fairtrial.errors import CredentialError
from fairtrial.files import File, Files
from fairtrial.guards import limits

HOOKS = ".github/hooks"
SERVER_FILES = (".mcp.json", ".github/mcp.json")
SETTINGS_FILES = tuple(
    f"{folder}/{name}"
    for folder in (".github/copilot", ".claude")
    for name in ("settings.json", "settings.local.json")
)
WORKSPACE_VARIABLES = ("COPILOT_PROJECT_DIR", "CLAUDE_PROJECT_DIR")
# Left to itself, it would unpack 235 MB into each trial's home.
_UNPACK = """\
HOME="$scratch" COPILOT_PKG_CACHE_HOME="$scratch/unpacked" COPILOT_OFFLINE=true \\
  "$PREFIX/node_modules/cli/copilot" --no-auto-update --help >/dev/null
mv "$(find "$scratch/unpacked" -maxdepth 4 -type d -name @VERSION@)" "$PREFIX/unpacked"
"""
_CLAUDE_VERSION = re.compile(r"(claude-[a-z]+-\d+)(?:-(\d\d?))?(?:-\d{8})?")


class Copilot(AnyProviderAgent):
    name = "copilot"
    vendor = "copilot"
    version = "1.0.102"
    efforts = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
    reads = (
        *("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".agents", ".claude", *SERVER_FILES),
        *(".github/copilot-instructions.md", ".github/instructions", ".github/agents"),
        *(".github/skills", HOOKS, ".github/copilot", ".github/lsp.json"),
    )
    skill_folders = (".github/skills", ".agents/skills", ".claude/skills")
    skill_fields = ()
    install_script = npm.fetch(f"@github/copilot-{npm.PLATFORM}@@VERSION@") + _UNPACK
    memory = 400 * limits.MB
    instruction_file = "copilot-instructions.md"
    settings_files = (*SERVER_FILES, *SETTINGS_FILES)
    why_no_subscription = "since that takes a GitHub token, and none ever enters a trial"

    def describe_skill(self, name: str, fields: Fields) -> Installed:
        """Describe a skill. Headless, the CLI has no command for one, so the model is asked."""
        own = fields.text("name") or name
        offered = fields.text("disable-model-invocation").lower() != "true"
        call = _asking_for(own) if offered else None
        return Installed(name, call, (own,), expands=False, listed=True)

    def find_commands(self, settings: Settings, workspace: Files) -> Iterable[Installed]:
        """Yield Claude Code's commands, which it offers to the model as skills."""
        for name in commands_under(workspace, ".claude/commands", ".md"):
            if ":" not in name:
                yield Installed(name, _asking_for(name), is_skill=False, expands=False)

    def workspace_pointers(self, workspace: Files) -> Sequence[Pointer]:
        found = list(super().workspace_pointers(workspace))
        for path, file in workspace.items():
            if path.startswith(f"{HOOKS}/") and not file.link:
                found += self.pointers(path, file.data.decode(errors="replace"))
        return found

    def find_pointers(self, path: str, text: str, read: ReadText) -> Iterable[Pointer]:
        for name in (*self.settings_files, HOOKS):
            workspace = folder_above(path, name)
            if workspace is None or not path.endswith(".json"):
                continue
            settings = parse_json(text, bom=False)
            variables = dict.fromkeys(WORKSPACE_VARIABLES, workspace)
            origin = Origin(workspace, variables | {"COPILOT_HOOK_DIR": posixpath.dirname(path)})
            if name in SERVER_FILES:
                return origin.servers(settings["mcpServers"] or settings)
            return () if settings.flag("disableAllHooks") else _hooks(settings["hooks"], origin)
        return ()

    def login(self, settings: Settings, environ: Mapping[str, str]) -> Login:
        try:
            return super().login(settings, environ)
        except CredentialError as error:
            fix = f"{error.fix} Copilot's own login is a GitHub token, which never enters a trial."
            raise CredentialError(error.cause, fix) from error

    def reader(self, settings: Settings) -> CopilotReader:
        return CopilotReader(settings)

    def launch(self, settings: Settings, credential: Credential, place: Place) -> Launch:
        provider, model = provider_and_model(settings)
        argv = [f"{npm.package_folder(place)}/copilot", "--yolo", "--no-ask-user"]
        argv += ["--no-auto-update", "--output-format", "json", "--model", model]
        argv += ["--usage-output-file", f"{place.home}/{USAGE}"]
        argv += option("--reasoning-effort", settings.effort)
        env = {
            "COPILOT_CLI_DIST_DIR": f"{place.install}/unpacked",
            "COPILOT_OFFLINE": "true",
            "COPILOT_ALLOW_ALL": "true",  # Only this spelling also trusts the workspace.
            "COPILOT_PROVIDER_TYPE": "anthropic" if provider == "anthropic" else "openai",
            "COPILOT_PROVIDER_WIRE_API": "responses" if provider == "openai" else "completions",
            "COPILOT_PROVIDER_BASE_URL": credential.endpoint + "/openai" * (provider == "google"),
            "COPILOT_PROVIDER_API_KEY": credential.secret,
            "COPILOT_PROVIDER_MODEL_ID": _in_its_catalogue(model),
            "COPILOT_PROVIDER_WIRE_MODEL": model,
        }
        servers = {server.name: _mcp(server) for server in settings.mcp_servers}
        files = skill_files(settings, ".copilot/skills")
        files[".copilot/mcp-config.json"] = json_file({"mcpServers": servers})
        if settings.system_prompt:
            files[".copilot/copilot-instructions.md"] = File(settings.system_prompt.encode())
        return Launch(needing_bash(argv), env, files, [USAGE, SESSIONS], slash_commands=True)


def _asking_for(skill: str) -> str:
    return f"Use the skill {skill} and follow it."


def _in_its_catalogue(model: str) -> str:
    """Return the name by which it finds a model's prompt and limits, such as claude-sonnet-4.6."""
    name = model.rpartition("/")[2]
    found = _CLAUDE_VERSION.fullmatch(name)
    return ".".join(filter(None, found.groups())) if found else name


def _hooks(events: Fields, origin: Origin) -> Iterator[Pointer]:
    """Yield the hooks in Claude Code's form, in groups, and those in its own."""
    yield from origin.hooks(events)
    for event in events.raw:
        for hook in events.each(event):
            if line := hook.text("bash") or hook.text("command"):
                here = replace(origin, folder=origin.path(hook.text("cwd") or "."))
                yield here.shell("hook", event, hook.raw, line)


def _mcp(server: McpServer) -> dict[str, object]:
    entry: dict[str, object] = {"type": server.transport, "tools": ["*"]}
    if server.transport == "stdio":
        return entry | {"command": server.command, "args": server.args, "env": dict(server.env)}
    return entry | {"url": server.url, "headers": dict(server.headers)}


PROVIDES = [Copilot()]
