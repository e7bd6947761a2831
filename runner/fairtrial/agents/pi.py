"""The pi coding agent, which runs any provider's models, with an API key."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import ClassVar

from fairtrial.agents import npm
from fairtrial.agents.any_provider import PROVIDERS, AnyProviderAgent, provider_and_model
from fairtrial.agents.base import (
    Credential,
    Ending,
    Launch,
    McpServer,
    Place,
    Pointer,
    ReadText,
    Settings,
)
from fairtrial.agents.events import Fields
from fairtrial.agents.installed import Installed, commands_under, skills_under
from fairtrial.agents.pointers import Origin, folder_above, front_matter, parse_json
from fairtrial.agents.provider_errors import provider_failure
from fairtrial.agents.reader import StreamReader
from fairtrial.agents.transcript import ENTRIES
from fairtrial.agents.vendor import json_file, option, refuse_sse, skill_files
from fairtrial.files import File, Files
from fairtrial.records.failure import Failure
from fairtrial.records.trace import ToolKind
from fairtrial.records.usage import Usage

KEY = "FAIRTRIAL_MODEL_KEY"
# Its bundle holds all its dependencies but these, which spares fetching 140 MB.
UNBUNDLED = ("jiti", "quickjs-wasi", "@silvia-odwyer/photon-node")
NOTICES = """\
export default (pi) => pi.on("session_start", (_, context) => {
  context.ui.notify = (text) => console.error(text);
});
"""
"""An extension. Headless, pi drops the notices that name the MCP servers which failed."""
_SERVER_FAILED = re.compile(r"^  (\S+): ((?:failed|needs sign-in).*)", re.MULTILINE)
_EXTENSION_FAILED = re.compile(r'Failed to load extension ".*?/(\.pi/[^"]+)": (.*)')
_NO_PATH = re.compile(r"[!-]|\+?[a-z]+:|git@")
"""An entry of its settings that leaves something out, or that names a built-in or a download."""


class PiReader(StreamReader):
    tool_kinds: ClassVar[Mapping[str, ToolKind]] = {
        "bash": "shell",
        "read": "read",
        **dict.fromkeys(["grep", "find", "ls"], "search"),
        **dict.fromkeys(["edit", "write"], "edit"),
    }

    def read(self, event: Fields) -> None:
        message = event["message"]
        match event.text("type"), message.text("role"):
            case "message_end", "assistant":
                self._read_reply(message)
            case "message_end", "toolResult":
                call_id = message.text("toolCallId")
                self.transcript.result(call_id, message.content(), message.flag("isError"))
            case "message_end", "system" if message["sections"]:
                listed = re.findall(
                    r"<name>([^<]{1,200})</name>", message["sections"].text("skills")
                )
                self.trace.skills_loaded = listed[:ENTRIES]
            case "compaction_end", _:
                self.add_usage("", _usage(event["result"]["usage"]))
            case "auto_retry_start", _:
                self.ended = False
                self.waiting.begin(
                    _refusal(event.text("errorMessage")), event.count("delayMs") / 1000
                )

    def conclude(self, ending: Ending) -> None:
        for name, why in _SERVER_FAILED.findall(ending.stderr):
            self.failed_to_load("mcp", name, why)
        for path, why in _EXTENSION_FAILED.findall(ending.stderr):
            self.failed_to_load("settings", path, why)

    def _read_reply(self, message: Fields) -> None:
        """pi exits 0 whatever happens: only a reply's `stopReason` tells of a failure."""
        model = message.text("responseModel") or message.text("model")
        usage, reason = _usage(message["usage"]), message.text("stopReason")
        self.add_usage(model, usage)
        self.ended, self.trace.failure = reason in ("stop", "length", "error"), None
        if reason == "error":
            self.trace.failure = _refusal(message.text("errorMessage"))
            return
        turn = self.transcript.turn(model)
        turn.usage = usage
        for block in message.each("content"):
            self.transcript.say(turn, block.text("text"), block.text("thinking"))
            if block.text("type") == "toolCall":
                self.transcript.call(turn, block.text("id"), block.text("name"), block["arguments"])
        self.trace.answer = message.content() or self.trace.answer


def _refusal(said: str) -> Failure:
    status = re.search(r'(?:^|\(|code\\?": ?)([45]\d\d)\b', said[:2000])
    return provider_failure(int(status[1]) if status else None, said)


def _usage(usage: Fields) -> Usage:
    """Without its cost, which is a guess for a model that it does not know."""
    return Usage(
        input=usage.count("input"),
        cache_read=usage.count("cacheRead"),
        cache_write=usage.count("cacheWrite"),
        output=usage.count("output"),
        reasoning=usage.known("reasoning"),
        cache_write_1h=usage.known("cacheWrite1h") or None,
    )


class Pi(AnyProviderAgent):
    name = "pi"
    vendor = "pi"
    version = "1.10.0"
    efforts = ("off", "minimal", "low", "medium", "high", "xhigh", "max")
    reads = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", ".pi", ".agents")
    skill_folders = (".pi/skills", ".agents/skills")
    install_script = npm.copy_node(22, 19) + npm.fetch_bundle(
        "@earendil-works/pi-coding-agent@@VERSION@", UNBUNDLED
    )
    settings_files = (".pi/settings.json", ".pi/mcp.json")

    def describe_skill(self, name: str, fields: Fields) -> Installed:
        own = fields.text("name") or name
        listed = fields.text("disable-model-invocation").lower() != "true"
        return Installed(name, f"/skill:{own}", (own, f"skill:{own}"), listed=listed)

    def find_commands(self, settings: Settings, workspace: Files) -> Iterable[Installed]:
        """Yield its prompt templates, and what lies in the folders that its settings name."""
        named = {each.name: each.paths for each in self.workspace_pointers(workspace)}
        for folder in (".pi/prompts", *named.get("prompts", ())):
            for name in commands_under(workspace, folder, ".md"):
                if ":" not in name:
                    yield Installed(name, f"/{name}", is_skill=False)
        for folder in named.get("skills", ()):
            for name, text in skills_under(workspace, folder):
                # Other entries of that setting may leave it out on purpose.
                yield replace(self.describe_skill(name, front_matter(text)), listed=False)

    def find_pointers(self, path: str, text: str, read: ReadText) -> Iterable[Pointer]:
        if (workspace := folder_above(path, ".pi/mcp.json")) is not None:
            yield from Origin(workspace).servers(parse_json(text)["mcpServers"])
        elif folder_above(path, ".pi/settings.json") is not None:
            settings, origin = parse_json(text), Origin(posixpath.dirname(path))
            for key in ("skills", "prompts", "extensions", "packages"):
                entries = settings.texts(key) + [each.text("source") for each in settings.each(key)]
                local = [each.removeprefix("+") for each in entries if not _NO_PATH.match(each)]
                yield from origin.setting(key, local)

    def prepare(self, settings: Settings) -> Settings:
        refuse_sse(settings)
        return super().prepare(settings)

    def reader(self, settings: Settings) -> PiReader:
        return PiReader(settings)

    def launch(self, settings: Settings, credential: Credential, place: Place) -> Launch:
        name, model = provider_and_model(settings)
        argv = [npm.node(place), f"{npm.package_folder(place)}/dist/bundle/cli.js", "-p"]
        argv += ["--mode", "json", "--no-session", "--approve", "--provider", name]
        argv += ["--model", model, *option("--thinking", settings.effort)]
        provider: dict[str, object] = {"baseUrl": credential.endpoint, "apiKey": f"${KEY}"}
        if name not in PROVIDERS:
            models = [{"id": model, "reasoning": bool(settings.effort)}]
            provider |= {"api": "openai-completions", "models": models}
        servers = {server.name: _mcp(server) for server in settings.mcp_servers}
        files = skill_files(settings, ".pi/agent/skills")
        files[".pi/agent/models.json"] = json_file({"providers": {name: provider}})
        files[".pi/agent/mcp.json"] = json_file({"mcpServers": servers})
        files[".pi/agent/extensions/notices.js"] = File(NOTICES.encode())
        if settings.system_prompt:
            files[".pi/agent/extra-prompt.md"] = File(settings.system_prompt.encode())
            argv += ["--append-system-prompt", f"{place.home}/.pi/agent/extra-prompt.md"]
        env = {KEY: credential.secret, "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        return Launch(argv, env, files, slash_commands=True)


def _mcp(server: McpServer) -> dict[str, object]:
    """`direct` shows the model the tools, as the other CLIs do."""
    if server.transport == "stdio":
        started = {"command": server.command, "args": server.args, "env": dict(server.env)}
        return {**started, "exposure": "direct"}
    return {"url": server.url, "headers": dict(server.headers), "exposure": "direct"}


PROVIDES = [Pi()]
