"""The top level of fairtrial.yml, and every section under one import."""

from typing import Annotated, Literal

from pydantic import (
    Field,
    Tag,
)

from fairtrial.config.eval_schema import EvalsEntry, TriggerEntry
from fairtrial.config.rule_schema import Expect, Rules, SuiteRuleEntry
from fairtrial.config.section import SECTION, TEXT, Env, Section, TextOrSection, Texts
from fairtrial.config.task_schema import (
    DimensionEntry,
    Dimensions,
    LimitsEntry,
    Quarantine,
    Rubric,
    TaskEntry,
)
from fairtrial.config.values import (
    AnyCase,
    Count,
    Dollars,
    Minutes,
    Name,
    OneOrMore,
    Rate,
    RelativePath,
    Share,
    Variable,
    Word,
)
from fairtrial.config.variant_schema import (
    Caps,
    JudgeEntry,
    McpEntry,
    ModelEntry,
    Strategy,
    VariantEntry,
)
from fairtrial.records.verdict import Metric

__all__ = [
    "SECTION",
    "TEXT",
    "Allow",
    "BudgetEntry",
    "Caps",
    "ConfigFile",
    "DimensionEntry",
    "Dimensions",
    "Env",
    "Expect",
    "GateEntry",
    "JudgeEntry",
    "LimitsEntry",
    "McpEntry",
    "ModelEntry",
    "PriceEntry",
    "Quarantine",
    "Rubric",
    "Rules",
    "Section",
    "Strategy",
    "TaskEntry",
    "Texts",
    "VariantEntry",
]


class BudgetEntry(Section):
    trials: Count | None = Field(default=None, description="The most trials.")
    usd: Dollars | None = Field(
        default=None, description="Dollars for one run, for agents and the judge."
    )
    usd_per_pull_request: Dollars | None = Field(
        default=None,
        description="Dollars for all runs of one pull request. It is kept with the history.",
    )
    usd_per_month: Dollars | None = Field(
        default=None,
        description="Dollars for all runs of this suite in a calendar month, in UTC. It is kept"
        " with the history.",
    )
    minutes: Minutes | None = Field(default=None, description="Minutes, or a duration.")


class GateEntry(Section):
    rule: Annotated[Literal["adaptive", "threshold"], AnyCase] = Field(
        default="adaptive", description="`adaptive` or `threshold`."
    )
    false_alarm_rate: Rate = Field(
        default=0.05,
        description="The most often that a harmless change may be called a regression.",
    )
    min_drop: Share = Field(default=0.10, description="The least drop that makes a task suspect.")
    metrics: OneOrMore[Annotated[Metric, AnyCase]] = Field(
        default=["reward", "score", "rules"],
        min_length=1,
        description="What can fail the check; `cost` can be added.",
    )


class PriceEntry(Section):
    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    as_of: str | None = None


class Allow(Section):
    env: OneOrMore[Variable] = Field(default=[])
    compose_privileges: bool = False


class ConfigFile(Section):
    name: Name | None = Field(
        default=None, description="The suite's name in history. Default: from its path."
    )
    sandbox: Annotated[Literal["docker", "local"], AnyCase] = Field(
        default="docker",
        description="Where trials run: `docker`, or `local`, with no isolation and no Harbor "
        "tasks.",
    )
    network: Word = Field(
        default="open",
        description="What trials can reach: `open`, `model-only`, `none`, or a Docker network's"
        " name.",
    )
    nasde: RelativePath | None = Field(
        default=None,
        description="The folder of a NASDE project, whose tasks, variants and judge are added.",
    )
    tasks: OneOrMore[
        Annotated[
            Annotated[RelativePath, Tag(TEXT)] | Annotated[TaskEntry, Tag(SECTION)], TextOrSection
        ]
    ] = Field(
        default=[], description="Tasks, task folders, eval files, and shell patterns for them."
    )
    variants: dict[Name, VariantEntry] = Field(default={}, description="Variants by name.")
    judge: JudgeEntry | None = Field(default=None, description="Without it, nothing is judged.")
    attempts: Count = Field(default=1, description="Exact in a sweep; the least in a comparison.")
    retries: int = Field(
        default=2,
        ge=0,
        le=100,
        description="Further tries after throttling, or a provider's or engine's failure.",
    )
    budget: BudgetEntry = Field(
        default_factory=BudgetEntry, description="The most that one run may spend."
    )
    gate: GateEntry = Field(default_factory=GateEntry, description="What counts as a regression.")
    limits: LimitsEntry = Field(
        default_factory=LimitsEntry,
        description="`memory`, `cpus` and `processes`, for tasks that set none.",
    )
    quarantine: dict[Name, Quarantine] = Field(
        default={},
        description="`TASK: {reason: flaky, until: 2027-03-31}` skips a task through that day "
        "(UTC), unless `--tasks` names it.",
    )
    prices: dict[Word, PriceEntry] = Field(
        default={},
        description="`MODEL: {input, output, cache_read, cache_write, as_of}`, in dollars per "
        "million tokens.",
    )
    allow: Allow = Field(
        default_factory=Allow,
        description="`env`: variables that Harbor tasks may read. `compose_privileges`: whether"
        " their Compose files may mount the host.",
    )
    reference: Name | None = Field(
        default=None, description="The variant that a sweep measures the others against."
    )
    template: RelativePath | None = Field(
        default=None, description="A Jinja file in place of the comment's."
    )
    rules: dict[Name, SuiteRuleEntry] = Field(
        default={}, description="Yes/no questions that every trial answers, by name."
    )
    triggers: dict[Name, TriggerEntry] = Field(
        default={}, description="By skill, the prompts that `should` and `should_not` choose it."
    )
    evals: EvalsEntry = Field(
        default_factory=EvalsEntry, description="`image`, `setup` and `timeout`, for evals."
    )
    blame: bool = Field(
        default=True,
        description="Whether a regression is traced to its lines, on what is left of the budget.",
    )
