"""Google's Gemini CLI."""

from collections.abc import Iterable, Mapping

from fairtrial.agents import logins, npm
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
from fairtrial.agents.events import Fields
from fairtrial.agents.gemini_reader import LOG, GeminiReader
from fairtrial.agents.google_login import NEW_LOGIN, GoogleLogin
from fairtrial.agents.installed import Installed, commands_under
from fairtrial.agents.pointers import Origin, definition, folder_above, one_or_many, parse_json
from fairtrial.agents.vendor import VendorAgent, json_file, needing_bash, option, skill_files
from fairtrial.errors import ConfigError
from fairtrial.files import File, Files
from fairtrial.guards import limits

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
ATTEMPTS = 4
"""Its default of ten takes minutes, in silence, and would look like the agent's own timeout."""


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
    settings_files = (".gemini/settings.json",)
    bypassed = (
        Bypassed([".gemini/settings.json"], "general.defaultApprovalMode", '"(default|auto_edit)"'),
    )

    def describe_skill(self, name: str, fields: Fields) -> Installed:
        """Describe a skill. Headless, the CLI has no command for one, so the model is asked."""
        own = fields.text("name") or name
        missing = [key for key in self.skill_fields if not fields.raw.get(key)]
        problem = f"It has no `{missing[0]}` in its front matter." if missing else ""
        call = f"Activate the skill {own} and follow it."
        return Installed(name, call, (own,), expands=False, problem=problem)

    def find_commands(self, settings: Settings, workspace: Files) -> Iterable[Installed]:
        names = commands_under(workspace, ".gemini/commands", ".toml")
        return [Installed(name, f"/{name}", is_skill=False) for name in names]

    def find_pointers(self, path: str, text: str, read: ReadText) -> Iterable[Pointer]:
        workspace = folder_above(path, ".gemini/settings.json")
        if workspace is None:
            return
        settings = parse_json(text, comments=True, bom=False)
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
            logins.LoginMethod(
                lambda: _key(settings, environ), "set GEMINI_API_KEY or GOOGLE_API_KEY"
            ),
            logins.LoginMethod(lambda: _subscription(settings, environ), NEW_LOGIN),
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
            "GEMINI_DEBUG_LOG_FILE": f"{place.home}/{LOG}",
        }
        if credential.billing == "subscription":
            env["GOOGLE_GENAI_USE_GCA"] = "true"
        if project := credential.details.get("project"):
            env["GOOGLE_CLOUD_PROJECT"] = project
        files = skill_files(settings, ".gemini/skills")
        files[".gemini/settings.json"] = json_file(_configuration(settings, access))
        if settings.system_prompt:
            files[".gemini/GEMINI.md"] = File(settings.system_prompt.encode())
        return Launch(needing_bash(argv), env, files, [".gemini/tmp", LOG], slash_commands=True)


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
