"""fairtrial.yml, key by key."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)
from pydantic_core import PydanticCustomError

from fairtrial.config.spelling import suggestion
from fairtrial.config.values import (
    AnyCase,
    Count,
    Dollars,
    Memory,
    Minutes,
    Name,
    OneOrMore,
    Rate,
    RelativePath,
    Seconds,
    Share,
    Variable,
    Word,
)
from fairtrial.records.verdict import Metric

Texts = OneOrMore[Annotated[str, Field(min_length=1)]]
Env = dict[Variable, Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]]
Strategy = Literal["plain", "methodology", "loop", "methodology-loop"]

TEXT, SECTION = "<text>", "<section>"
_TextOrSection = Discriminator(lambda value: TEXT if isinstance(value, str) else SECTION)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """A key with no value counts as left out."""
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                details = {"key": key, "fix": suggestion(key, cls.model_fields)}
                raise PydanticCustomError("unknown_key", "unknown key", details)
        return {key: value for key, value in given.items() if value is not None}

    def _at_most_one(self, *keys: str) -> None:
        if len(given := [key for key in keys if getattr(self, key) is not None]) > 1:
            raise ValueError(f"has both `{given[0]}` and `{given[1]}`, and takes one of them")

    def _needs(self, key: str, *others: str) -> None:
        for other in others:
            if getattr(self, other) and not getattr(self, key):
                raise ValueError(f"has `{other}`, which needs `{key}`")


class Rules(Section):
    changed: Texts = []
    diff: Texts = []
    answer: Texts = []
    output: Texts = []
    ran: Texts = []
    skills: Texts = []


class Expect(Section):
    """Checks that need no model. `changed` holds gitignore-style patterns; the rest, plain text."""

    require: Rules = Field(default_factory=Rules)
    forbid: Rules = Field(default_factory=Rules)


class DimensionEntry(Section):
    description: str = ""
    title: str = ""
    max: float = Field(default=10, gt=0)
    weight: float = Field(default=1, ge=0)


def _described(value: Any) -> Any:
    return value if isinstance(value, dict | list) else {"description": value}


Dimensions = Annotated[
    dict[Name, Annotated[DimensionEntry, BeforeValidator(_described, str | DimensionEntry)]],
    Field(min_length=1),
]
Rubric = Annotated[
    Annotated[RelativePath, Tag(TEXT)] | Annotated[Dimensions, Tag(SECTION)], _TextOrSection
]


class Quarantine(Section):
    reason: Word
    until: date


class LimitsEntry(Section):
    memory: Memory | None = None
    cpus: float | None = Field(default=None, gt=0)
    processes: Count | None = None


class TaskEntry(Section):
    name: Name
    prompt: str | None = None
    prompt_file: RelativePath | None = None
    workspace: RelativePath | None = None
    repo: Word | None = None
    ref: Word | None = None
    image: Word | None = None
    dockerfile: RelativePath | None = None
    context: RelativePath | None = None
    setup: str | None = None
    tests: RelativePath | None = None
    check: Word | None = None
    check_timeout: Seconds = 600
    check_env: Env = {}
    solution: str | None = None
    solution_files: RelativePath | None = None
    timeout: Seconds = 600
    protect: Texts | None = None
    expect: Expect | None = None
    rubric: Rubric | None = None
    criteria: str = ""
    ground_truth: str = ""
    ideal_turns: Count | None = None
    limits: LimitsEntry = Field(default_factory=LimitsEntry)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._at_most_one("prompt", "prompt_file")
        self._at_most_one("image", "dockerfile")
        self._needs("dockerfile", "context")
        self._needs("check", "tests", "check_env")
        self._needs("solution", "solution_files")
        if not (self.prompt or self.prompt_file or "").strip():
            raise ValueError("needs a `prompt` or a `prompt_file`")
        return self


class McpEntry(Section):
    command: Word | None = None
    args: OneOrMore[str] = []
    env: Env = {}
    url: Word | None = None
    transport: Annotated[Literal["stdio", "sse", "http"], AnyCase] | None = None
    headers: dict[str, str] = {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._at_most_one("command", "url")
        needed = "url" if self.transport in ("sse", "http") else "command"
        self._needs(needed, "transport")
        if not (self.command or self.url):
            raise ValueError("needs a `command` or a `url`")
        return self


class Caps(Section):
    turns: Count | None = None
    tokens: int | None = Field(default=None, ge=1)
    time: Seconds | None = None


class ModelEntry(Section):
    agent: Annotated[str, AnyCase]
    model: Word | None = None
    effort: Annotated[str, AnyCase] | None = None
    version: Word | None = None
    base_url: Word | None = None
    auth: Annotated[Literal["auto", "oauth", "api-key"], AnyCase] = "auto"
    api_key_env: Variable | None = None
    command: Word | None = None
    env: Env = {}

    @model_validator(mode="after")
    def _command_fits(self) -> Self:
        if (self.agent == "command") != bool(self.command):
            raise ValueError("needs `agent: command` and a `command` together, or neither")
        return self


class VariantEntry(ModelEntry):
    files: OneOrMore[RelativePath] | None = None
    without: OneOrMore[RelativePath] = []
    place: dict[RelativePath, RelativePath] = {}
    skills: OneOrMore[RelativePath] = []
    system_prompt: str | None = None
    mcp_servers: dict[Name, McpEntry] = {}
    strategy: Annotated[Strategy, AnyCase] = "plain"
    method_file: RelativePath | None = None
    iterations: Count | None = None
    caps: Caps = Field(default_factory=Caps)
    artifacts: Texts = []
    tasks: Texts | None = None

    @model_validator(mode="after")
    def _strategy_fits(self) -> Self:
        if ("methodology" in self.strategy) != bool(self.method_file):
            raise ValueError("needs a methodology `strategy` and a `method_file` together")
        if (self.iterations or 1) > 1 and "loop" not in self.strategy:
            raise ValueError("has `iterations`, which needs a loop `strategy`")
        return self


class JudgeEntry(ModelEntry):
    agent: Annotated[Literal["claude", "codex", "anthropic", "openai", "command"], AnyCase] = (
        "claude"
    )
    repeats: Count = 1
    rubric: Rubric | None = None
    metrics: Texts = []
    timeout: Seconds = 600
    image: Word | None = None


class BudgetEntry(Section):
    trials: Count | None = None
    usd: Dollars | None = None
    usd_per_pull_request: Dollars | None = None
    usd_per_month: Dollars | None = None
    minutes: Minutes | None = None


class GateEntry(Section):
    rule: Annotated[Literal["adaptive", "threshold"], AnyCase] = "adaptive"
    false_alarm_rate: Rate = 0.05
    min_drop: Share = 0.10
    metrics: OneOrMore[Annotated[Metric, AnyCase]] = Field(
        default=["reward", "score"], min_length=1
    )


class PriceEntry(Section):
    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    as_of: str | None = None


class Allow(Section):
    env: OneOrMore[Variable] = []
    compose_privileges: bool = False


class ConfigFile(Section):
    name: Name | None = None
    sandbox: Annotated[Literal["docker", "local"], AnyCase] = "docker"
    network: Word = "open"
    nasde: RelativePath | None = None
    tasks: OneOrMore[
        Annotated[
            Annotated[RelativePath, Tag(TEXT)] | Annotated[TaskEntry, Tag(SECTION)], _TextOrSection
        ]
    ] = []
    variants: dict[Name, VariantEntry] = {}
    judge: JudgeEntry | None = None
    attempts: Count = 1
    retries: int = Field(default=2, ge=0, le=100)
    budget: BudgetEntry = Field(default_factory=BudgetEntry)
    gate: GateEntry = Field(default_factory=GateEntry)
    limits: LimitsEntry = Field(default_factory=LimitsEntry)
    quarantine: dict[Name, Quarantine] = {}
    prices: dict[Word, PriceEntry] = {}
    allow: Allow = Field(default_factory=Allow)
    reference: Name | None = None
    template: RelativePath | None = None
