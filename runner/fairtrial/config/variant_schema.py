"""The keys of a variant and of the judge in fairtrial.yml."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from fairtrial.config.section import Env, Section, Texts
from fairtrial.config.task_schema import Caps as Caps
from fairtrial.config.task_schema import Rubric
from fairtrial.config.values import (
    AnyCase,
    Count,
    Name,
    OneOrMore,
    RelativePath,
    Seconds,
    Variable,
    Word,
)

Strategy = Literal["plain", "methodology", "loop", "methodology-loop"]


class McpEntry(Section):
    command: Word | None = None
    args: OneOrMore[str] = Field(default=[])
    env: Env = Field(default={})
    url: Word | None = None
    transport: Annotated[Literal["stdio", "sse", "http"], AnyCase] | None = None
    headers: dict[str, str] = Field(default={})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._at_most_one("command", "url")
        needed = "url" if self.transport in ("sse", "http") else "command"
        self._needs(needed, "transport")
        if not (self.command or self.url):
            raise ValueError("needs a `command` or a `url`")
        return self


class ModelEntry(Section):
    agent: Annotated[str, AnyCase] = Field(
        description="`claude`, `codex`, `gemini`, `copilot`, `opencode`, `pi`, `command`, "
        "`oracle` or `nop`."
    )
    model: Word | None = Field(default=None, description="The model's name. Default: the CLI's.")
    effort: Annotated[str, AnyCase] | None = Field(
        default=None, description="The reasoning effort, such as `high`. Default: the CLI's."
    )
    version: Word | None = Field(default=None, description="The CLI's version. Default: pinned.")
    base_url: Word | None = Field(default=None, description="Another endpoint.")
    auth: Annotated[Literal["auto", "oauth", "api-key"], AnyCase] = Field(
        default="auto", description="Which credential to use, `auto`, `oauth` or `api-key`."
    )
    api_key_env: Variable | None = Field(
        default=None, description="The variable that holds the key for `base_url`."
    )
    command: Word | None = Field(default=None, description="What a `command` agent runs.")
    env: Env = Field(default={}, description="Variables for the agent.")

    @model_validator(mode="after")
    def _command_fits(self) -> Self:
        if (self.agent == "command") != bool(self.command):
            raise ValueError("needs `agent: command` and a `command` together, or neither")
        return self


class VariantEntry(ModelEntry):
    files: OneOrMore[RelativePath] | None = Field(
        default=None, description="The files under test. Default: what the agent reads."
    )
    without: OneOrMore[RelativePath] = Field(
        default=[],
        description="Patterns, as in `files`, for files that this variant's workspaces lack.",
    )
    place: dict[RelativePath, RelativePath] = Field(
        default={}, description="`path in the workspace: file or folder of this repository`."
    )
    skills: OneOrMore[RelativePath] = Field(
        default=[],
        description="Skills to install: their folders, folders above them, or shell patterns.",
    )
    system_prompt: str | None = Field(default=None, description="Added to the CLI's own.")
    mcp_servers: dict[Name, McpEntry] = Field(
        default={},
        description="By name: `command`, `args` and `env`, or `url`, `transport` and `headers`.",
    )
    strategy: Annotated[Strategy, AnyCase] = Field(
        default="plain", description="`plain`, `methodology`, `loop` or `methodology-loop`."
    )
    method_file: RelativePath | None = Field(
        default=None, description="For the methodology strategies."
    )
    iterations: Count | None = Field(
        default=None, description="How many times the agent is started. Default: 3 in a loop."
    )
    caps: Caps = Field(
        default_factory=Caps, description="`turns`, `tokens` and `time` for one trial."
    )
    artifacts: Texts = Field(
        default=[], description="Patterns for workspace files that the judge is shown."
    )
    tasks: Texts | None = Field(
        default=None, description="The only tasks that it runs on. Default: all."
    )
    extra_files: OneOrMore[RelativePath] = Field(
        default=[],
        description="Patterns for further files under test, besides `files` or its default.",
    )
    plugins: OneOrMore[RelativePath] = Field(
        default=[], description="Claude Code plugins to load whole. Other agents get their skills."
    )

    @model_validator(mode="after")
    def _strategy_fits(self) -> Self:
        if ("methodology" in self.strategy) != bool(self.method_file):
            raise ValueError("needs a methodology `strategy` and a `method_file` together")
        if (self.iterations or 1) > 1 and "loop" not in self.strategy:
            raise ValueError("has `iterations`, which needs a loop `strategy`")
        return self


class JudgeEntry(ModelEntry):
    agent: Annotated[Literal["claude", "codex", "anthropic", "openai", "command"], AnyCase] = Field(
        default="claude", description="`claude`, `codex`, `anthropic`, `openai` or `command`."
    )
    repeats: Count = Field(default=1, description="How many times each trial is judged.")
    rubric: Rubric | None = Field(
        default=None,
        description="A preset, a file, or `NAME: {description, title, max, weight}`. A file has"
        " the same form, or is NASDE's.",
    )
    metrics: Texts = Field(default=[], description="Research metrics to add.")
    timeout: Seconds = Field(default=600, description="The judge's time limit.")
    image: Word | None = Field(default=None, description="Where a CLI or `command` judge runs.")
