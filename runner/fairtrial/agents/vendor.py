"""What the vendors' CLIs share: checks of their settings, and the parts of a launch."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from fairtrial.agents.base import Bypassed, Install, Pointer, ReadText, Secret, Settings, no_files
from fairtrial.agents.events import Fields
from fairtrial.agents.installed import MANIFEST, Installed, skills_under
from fairtrial.agents.models import vendor_of
from fairtrial.agents.pointers import front_matter, or_problem
from fairtrial.errors import ConfigError
from fairtrial.files import File, Files
from fairtrial.guards.limits import MB

LOST_FRONT_MATTER = "Its front matter is not between two `---` lines at the very top."
NO_BASH = "The image has no bash, and this agent runs its commands with it."


class VendorAgent:
    """A CLI from npm. A subclass adds `login`, `launch` and `reader`."""

    name: str
    vendor: str
    version: str
    efforts: Sequence[str]
    reads: Sequence[str]
    skill_folders: Sequence[str]
    skill_fields: Sequence[str] = ("description",)
    install_script: str
    """With `@VERSION@` in the place of the version."""
    memory: int = 256 * MB
    secrets: Sequence[Secret] = ()
    default_model: str | None = None
    instruction_file: str | None = None
    loads_plugins: bool = False
    limits_tools: bool = False
    reports_hooks: bool = False
    sends_query: bool = False
    settings_files: Sequence[str] = ()
    """The files at a workspace's top that may have pointers."""
    bypassed: Sequence[Bypassed] = ()

    def pointers(self, path: str, text: str, read: ReadText = no_files) -> Sequence[Pointer]:
        return or_problem(path, lambda: self.find_pointers(path, text, read))

    def find_pointers(self, path: str, text: str, read: ReadText) -> Iterable[Pointer]:
        """Do the work of `pointers`. Raises UnreadableError for a file that cannot be parsed."""
        return ()

    def workspace_pointers(self, workspace: Files) -> Sequence[Pointer]:
        def read(path: str) -> str | None:
            file = workspace.get(path)
            return None if not file or file.link else file.text_as_saved

        texts = {path: read(path) for path in self.settings_files}
        return [
            pointer
            for path, text in texts.items()
            if text is not None
            for pointer in self.pointers(path, text, read)
        ]

    def installed(self, settings: Settings, workspace: Files) -> Sequence[Installed]:
        found = [each for folder in self.skill_folders for each in skills_under(workspace, folder)]
        for name, files in settings.skills.items():
            if MANIFEST in files:
                found.append((name, files[MANIFEST].text))
        skills = [self._skill(name, text) for name, text in found]
        return [*self.find_commands(settings, workspace), *skills]

    def _skill(self, name: str, text: str) -> Installed:
        fields = front_matter(text)
        skill = self.describe_skill(name, fields)
        if not fields and re.search(r"^description:", text[:2000], re.MULTILINE):
            return replace(skill, problem=LOST_FRONT_MATTER)
        return skill

    def describe_skill(self, name: str, fields: Fields) -> Installed:
        """Say how the CLI names and invokes a skill, given its folder's name and front matter."""
        return Installed(name, None)

    def find_commands(self, settings: Settings, workspace: Files) -> Iterable[Installed]:
        """Return what a prompt can invoke, besides the skills in its usual folders."""
        return ()

    def remarks(self, workspace: Files) -> Sequence[str]:
        return ()

    def prepare(self, settings: Settings) -> Settings:
        _check_version(settings.version or self.version)
        if settings.api_key_env and settings.auth == "oauth":
            raise ConfigError("`api_key_env` contradicts `auth: oauth`.", "Remove one of them.")
        if settings.command:
            raise ConfigError(
                f"The agent {self.name} takes no `command`.", "Remove it, or use `agent: command`."
            )
        effort = settings.effort.lower() if settings.effort else None
        if effort and effort not in self.efforts:
            raise ConfigError(
                f"The agent {self.name} has no effort {settings.effort!r}.",
                f"Use one of: {', '.join(self.efforts)}.",
            )
        if settings.model and not re.fullmatch(r"[\w@~][^\s\0]*", settings.model):
            raise ConfigError(f"{settings.model!r} is no model's name.", "Check `model`.")
        return replace(
            settings,
            agent=self.name,
            version=settings.version or self.version,
            effort=effort,
            model=self.spell(settings.model, settings) if settings.model else None,
        )

    def spell(self, model: str, settings: Settings) -> str:
        """Behind a `base_url`, any vendor's model may be served, under any name."""
        vendor = vendor_of(model)
        if not settings.base_url and vendor and vendor != self.vendor:
            from fairtrial.agents import registry  # It imports every agent, and so this module.

            able = dict.fromkeys([registry.agent_for_model(model), registry.ANY_VENDOR])
            choices = " or ".join(f"`agent: {name}`" for name in able)
            raise ConfigError(
                f"The model {model} is {vendor}'s, and the agent {self.name} cannot run it.",
                f"Use {choices}, or give a `base_url`.",
            )
        elsewhere = settings.base_url and settings.api_key_env
        return model if elsewhere else model.removeprefix(f"{self.vendor}/")

    def provider(self, settings: Settings) -> str | None:
        """Whose tokens these are: counts compare only within one provider."""
        model = settings.model or ""
        if model.startswith("arn:"):
            return vendor_of(model) or self.vendor
        return vendor_of(model) or model.rpartition("/")[0].rpartition("/")[2] or self.vendor

    def install(self, settings: Settings) -> Install | None:
        version = settings.version or self.version
        _check_version(version)
        return Install(self.name, version, self.install_script.replace("@VERSION@", version))


def needing_bash(argv: Sequence[str]) -> list[str]:
    """Without bash these CLIs fail each command and still exit 0, so look for it first."""
    guard = f'command -v bash >/dev/null || {{ echo "{NO_BASH}" >&2; exit 127; }}; exec "$@"'
    return ["sh", "-c", guard, "sh", *argv]


def refuse_sse(settings: Settings) -> None:
    for server in settings.mcp_servers:
        if server.transport == "sse":
            raise ConfigError(
                f"The agent {settings.agent} cannot reach the MCP server {server.name} over SSE.",
                "Use `transport: http`; most servers offer it at /mcp.",
            )


def option(flag: str, value: object) -> list[str]:
    return [] if value is None else [flag, str(value)]


def json_file(value: object) -> File:
    return File(json.dumps(value, indent=1).encode())


def skill_files(settings: Settings, folder: str) -> dict[str, File]:
    return {
        f"{folder}/{name}/{path}": file
        for name, files in settings.skills.items()
        for path, file in files.items()
    }


def _check_version(version: str) -> None:
    if not re.fullmatch(r"\d+\.\d+\.\d+(-[A-Za-z0-9.-]+)?", version):
        raise ConfigError(
            f"The version {version!r} is not an exact one.",
            "Give one such as 1.2.3, or leave `version` out for the pinned one.",
        )
