"""Agents that are a shell command: your own, the task's solution, and doing nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fairtrial.agents.base import (
    Bypassed,
    Credential,
    Ending,
    Install,
    Launch,
    Login,
    Place,
    Pointer,
    ReadText,
    Secret,
    Settings,
    no_files,
)
from fairtrial.agents.events import Fields
from fairtrial.agents.installed import Installed
from fairtrial.agents.logins import FixedLogin, endpoint
from fairtrial.agents.models import same_model, vendor_of
from fairtrial.agents.transcript import ANSWER, NAME
from fairtrial.agents.vendor import json_file, skill_files
from fairtrial.agents.waiting import Waiting
from fairtrial.errors import ConfigError
from fairtrial.files import File, Files
from fairtrial.guards import limits
from fairtrial.guards.capture import Capture
from fairtrial.guards.paths import is_contained
from fairtrial.guards.text import end_of
from fairtrial.records.failure import Failure
from fairtrial.records.trace import Trace
from fairtrial.records.usage import Usage

PROVIDER_FAILED = 75
REPORT = "fairtrial-report.json"
COUNTS = ("input", "cache_read", "cache_write", "output", "reasoning")
ARTIFACTS = 1000


class CommandReader:
    fatal: Failure | None = None
    capped: str | None = None
    tokens = 0

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._answer = Capture(ANSWER, keep_unredacted=True)
        self.waiting = Waiting()

    def feed_errors(self, chunk: bytes) -> None:
        pass

    def feed(self, chunk: bytes) -> None:
        self._answer.write(chunk)

    def finish(self, ending: Ending) -> Trace:
        file = ending.collected.get(REPORT)
        report = Fields.parse(file.data[: limits.MB]) if file else Fields()
        usage = Usage.model_validate({name: report["usage"].known(name) for name in COUNTS})
        usage.cost_usd = report["usage"].number("cost_usd")
        usage.priced_by = None if usage.cost_usd is None else "the agent"
        trace = Trace(
            answer=self._answer.unredacted().decode(errors="replace"),
            usage=usage,
            model=report.text("model")[:NAME] or None,
            skills_used=report.texts("skills_used")[:ARTIFACTS],
            reports_skills="skills_used" in report.raw,
            artifacts=list(filter(is_contained, report.texts("artifacts")[:ARTIFACTS])),
        )
        asked = self._settings.model
        if ending.status == PROVIDER_FAILED and not ending.stopped:
            said = end_of(ending.stderr)
            detail = f"The command exited with {PROVIDER_FAILED}: its provider failed. {said}"
            trace.failure = Failure.of("provider", detail.strip())
        elif asked and trace.model and not same_model(asked, trace.model):
            trace.failure = Failure.of(
                "wrong-model", f"{trace.model} answered in place of {asked}."
            )
        return trace


@dataclass(frozen=True)
class CommandAgent:
    name: str
    reads: Sequence[str] = ()
    skill_folders: Sequence[str] = ()
    skill_fields: Sequence[str] = ()
    memory: int = 0
    vendor: str = ""
    secrets: Sequence[Secret] = ()
    default_model: str | None = None
    instruction_file: str | None = None
    loads_plugins: bool = False
    reports_hooks: bool = False
    limits_tools: bool = False
    sends_query: bool = True
    bypassed: Sequence[Bypassed] = ()

    def remarks(self, workspace: Files) -> Sequence[str]:
        return ()

    def workspace_pointers(self, workspace: Files) -> Sequence[Pointer]:
        return ()

    def installed(self, settings: Settings, workspace: Files) -> Sequence[Installed]:
        return ()

    def pointers(self, path: str, text: str, read: ReadText = no_files) -> Sequence[Pointer]:
        return ()

    def prepare(self, settings: Settings) -> Settings:
        if self.name == "command" and not (settings.command or "").strip():
            raise ConfigError(
                "The agent `command` has no `command` to run.", "Add one, such as `sh agent.sh`."
            )
        return replace(settings, agent=self.name)

    def provider(self, settings: Settings) -> str | None:
        return vendor_of(settings.model or "")

    def install(self, settings: Settings) -> Install | None:
        return None

    def login(self, settings: Settings, environ: Mapping[str, str]) -> Login:
        return FixedLogin(Credential(endpoint=endpoint(settings, environ, "")))

    def launch(self, settings: Settings, credential: Credential, place: Place) -> Launch:
        argv = ["sh", "-c", "true" if self.name == "nop" else settings.command or "true"]
        if self.name != "command":
            return Launch(argv)
        files = skill_files(settings, "skills")
        if settings.system_prompt:
            files["system-prompt.md"] = File(settings.system_prompt.encode())
        if settings.mcp_servers:
            files["mcp.json"] = json_file([vars(server) for server in settings.mcp_servers])
        told = {
            "FAIRTRIAL_REPORT": f"{place.home}/{REPORT}",
            "FAIRTRIAL_MODEL": settings.model,
            "FAIRTRIAL_EFFORT": settings.effort,
            "FAIRTRIAL_BASE_URL": settings.base_url,
            "FAIRTRIAL_MAX_TURNS": settings.max_turns,
            "FAIRTRIAL_SKILLS": settings.skills and f"{place.home}/skills",
            "FAIRTRIAL_SYSTEM_PROMPT": settings.system_prompt and f"{place.home}/system-prompt.md",
            "FAIRTRIAL_MCP_SERVERS": settings.mcp_servers and f"{place.home}/mcp.json",
        }
        env = {name: str(value) for name, value in told.items() if value}
        return Launch(argv, env, files, collect=[REPORT])

    def reader(self, settings: Settings) -> CommandReader:
        return CommandReader(settings)


PROVIDES = [CommandAgent(name) for name in ("command", "oracle", "nop")]
