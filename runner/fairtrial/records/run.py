"""A whole run: report.json."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from fairtrial.errors import REGRESSION_EXIT, CredentialError, ServiceError
from fairtrial.guards.text import counted
from fairtrial.records.base import SCHEMA, Arm, Billing, Record
from fairtrial.records.change import Hunk
from fairtrial.records.context import VariantContext
from fairtrial.records.history import PastRun
from fairtrial.records.parts import LoadFailure
from fairtrial.records.plan import RunPlan
from fairtrial.records.rules import RuleInfo
from fairtrial.records.searches import Ablated, AblationChoice, AblationSearch, Blamed, BlameSearch
from fairtrial.records.trial import Trial
from fairtrial.records.usage import known_sum
from fairtrial.records.verdict import Bet, Conclusion, Gate
from fairtrial.remedies import Front, Notice

StopReason = Literal[
    "interrupted",
    "killed",
    "error",
    "trials",
    "minutes",
    "usd",
    "usd_per_pull_request",
    "usd_per_month",
]
"""How a run was cut short, or the key of the budget that stopped it."""
_STOPS: dict[StopReason | None, str] = {
    "interrupted": "The run was interrupted.",
    "killed": "The run was killed before it finished.",
    "error": "The run was ended by an error.",
}


class TaskInfo(Record):
    name: str
    fingerprint: str = ""
    """Of the task's definition, without its workspace."""
    prompt: str = ""
    """Its start."""
    skill: str | None = None
    """The skill that it is an eval or a trigger prompt of."""
    new: bool = False
    quarantined: str | None = None
    """The reason and the end date. Such a task is not run."""


class VariantInfo(Record):
    """A variant as one arm defines it."""

    name: str
    arm: Arm = "head"
    fingerprint: str = ""
    agent: str = ""
    agent_version: str | None = None
    provider: str | None = None
    model: str | None = None
    effort: str | None = None
    strategy: str = "plain"
    billing: Billing = "none"
    credential: str | None = None
    """The name of the variable or file that its credential came from."""
    files: dict[str, str] = Field(default_factory=dict)
    """The files under test, with their hashes."""
    settings: dict[str, str] = Field(default_factory=dict)
    """Its other settings, such as `command`, with a hash in place of a long value."""
    skills: list[str] = Field(default_factory=list)
    parts: dict[str, str] = Field(default_factory=dict)
    """A digest of each hook, MCP server, plugin and skill, by its `part_key`."""
    outline: str = ""
    """A fingerprint of the variant without its skills' bodies."""
    skill_digests: dict[str, str] = Field(default_factory=dict)
    """Of each skill's files, by its name without its plugin's."""
    load_failures: list[LoadFailure] = Field(default_factory=list)
    """Those that its files alone show. A trial records those that only the CLI can tell."""
    watched: list[str] = Field(default_factory=list)
    """The patterns and paths in which a change would have been compared."""
    new: bool = False
    skipped: str | None = None
    """Why it was not run, such as "unchanged"."""
    control_for: str | None = None
    """The variant that it is the same as, apart from lacking each eval's own skill."""


class Budget(Record):
    trials: int | None = None
    usd: float | None = None
    minutes: float | None = None
    usd_per_pull_request: float | None = None
    usd_per_month: float | None = None

    def spent(self, key: StopReason) -> str:
        """Return the sentence that says that one of these budgets is used up."""
        amount = getattr(self, key) or 0
        if key == "trials":
            return f"The budget of {counted(amount, 'trial')} was spent."
        if key == "minutes":
            return f"The budget of {amount:g} minutes was spent."
        scope = {
            "usd_per_pull_request": " for this pull request",
            "usd_per_month": " for this month",
        }
        return f"The budget of ${amount:g}{scope.get(key, '')} was spent."


class Selection(Record):
    """The command line's choices, with which a run can be repeated."""

    config: str = "fairtrial.yml"
    """Relative to the repository. Empty for a shoot-out or an import."""
    variants: list[str] = Field(default_factory=list)
    tasks: list[str] = Field(default_factory=list)
    models: list[str] = Field(default_factory=list)
    efforts: list[str] = Field(default_factory=list)
    attempts: int | None = None
    timeout: float | None = None
    judge_model: str | None = None
    no_judge: bool = False
    ablate: AblationChoice | None = None
    skill_gain: bool = False


class Run(Conclusion):
    """A run's plan, trials and bets, with the conclusion that `verdict.saved.decide` drew."""

    schema_version: int = Field(default=SCHEMA, alias="schema")
    id: str
    version: str = ""
    """Of fairtrial."""
    suite: str = "default"
    kind: Literal["comparison", "sweep"] = "sweep"
    started: datetime
    seconds: float = 0
    base_commit: str | None = None
    head_commit: str | None = None
    dirty: bool = False
    """Whether the head was a working tree that differs from `head_commit`."""
    tag: str | None = None
    sandbox: str = "docker"
    selection: Selection = Field(default_factory=Selection)
    environment: list[str] = Field(default_factory=list)
    """The names of the variables that the run read credentials and secrets from."""
    judge_billing: Billing = "none"
    shard: tuple[int, int] | None = None
    missing_shards: list[int] = Field(default_factory=list)
    gate: Gate = Field(default_factory=Gate)
    budget: Budget = Field(default_factory=Budget)
    charges: dict[str, float] = Field(default_factory=dict)
    """The dollars counted against the budget, estimates included, by each process's id."""
    front: Front = "cli"
    """How the run was started, so that its reports give advice that works there."""
    plan: RunPlan | None = None
    """None for an import, for merged sweeps, and for a run of the first release."""
    planned: int = 0
    """Trials that the run set out to do, confirmation pairs included."""
    stopped: str | None = None
    """Why it ended early, as a sentence."""
    stop_reason: StopReason | None = None
    out_of_trials: bool = False
    accepted: bool = False
    """Whether a regression was accepted as intended, so that it fails nothing."""
    reference: str | None = None
    """The variant that a sweep's other variants are measured against."""
    tasks: list[TaskInfo] = Field(default_factory=list)
    variants: list[VariantInfo] = Field(default_factory=list)
    rules: list[RuleInfo] = Field(default_factory=list)
    hunks: list[Hunk] = Field(default_factory=list)
    """The changed lines of the files under test. Of a very large change, the first ones."""
    uncovered: list[Hunk] = Field(default_factory=list)
    """Changed lines of the instructions that no rule's `source` names. They fail nothing."""
    ignored_edits: list[str] = Field(default_factory=list)
    """The pull request's edits to tasks, judge, gate and budget, which came from the base."""
    notices: list[str] = Field(default_factory=list)
    trend: list[PastRun] = Field(default_factory=list)
    """Earlier default-branch runs, oldest first."""
    baseline: PastRun | None = None
    """What a sweep is held to, in place of the last run of the trend."""
    bets: list[Bet] = Field(default_factory=list)
    trials: list[Trial] = Field(default_factory=list)
    contexts: list[VariantContext] = Field(default_factory=list)
    """What each compared variant's model receives before it does any work."""
    blame: list[Blamed] = Field(default_factory=list)
    """The lines that caused the regression, or else those that are not ruled out."""
    blame_search: BlameSearch | None = None
    ablation: list[Ablated] = Field(default_factory=list)
    ablation_searches: list[AblationSearch] = Field(default_factory=list)
    search_trials: list[Trial] = Field(default_factory=list)
    """Those of blame or an ablation. They count against the budget, and in no verdict."""

    @model_validator(mode="after")
    def _explain_an_older_stop(self) -> Self:
        """Fill in `stop_reason` for the first release, which called a cut run incomplete."""
        if self.stopped and not self.stop_reason and self.verdict == "incomplete":
            self.stop_reason = "interrupted"
        return self

    def adopt(self, conclusion: Conclusion) -> None:
        """Take over a conclusion's fields."""
        for name, value in conclusion:
            setattr(self, name, value)

    def stop(self, reason: StopReason) -> None:
        """Note why the run ended early."""
        self.stop_reason, self.stopped = reason, self.why_stopped(reason)

    def why_stopped(self, reason: StopReason) -> str:
        """Return a reason for an early end as a sentence."""
        return _STOPS.get(reason) or self.budget.spent(reason)

    def tell(self, *notices: Notice) -> None:
        """Add notices, each once, in the words of the front that started the run."""
        sentences = (notice.worded(self.front) for notice in notices)
        self.notices = list(dict.fromkeys([*self.notices, *sentences]))

    @property
    def was_cut_short(self) -> bool:
        """Whether something other than a budget ended it."""
        return self.stop_reason in _STOPS

    @property
    def watched(self) -> list[str]:
        """The patterns and paths in which a change is compared, over all variants."""
        return list(dict.fromkeys(path for variant in self.variants for path in variant.watched))

    @property
    def paid_trials(self) -> list[Trial]:
        """The verdict's trials and those of a search."""
        return [*self.trials, *self.search_trials]

    @property
    def spent_usd(self) -> float | None:
        """The known cost of this run, without reused trials."""
        return known_sum(trial.spent_usd for trial in self.paid_trials if not trial.reused)

    @property
    def exit_status(self) -> int:
        """What the command line exits with: 0, 5 for a regression, 3 or 4 if incomplete."""
        if self.verdict == "regressed" and not self.accepted:
            return REGRESSION_EXIT
        if self.verdict != "incomplete":
            return 0
        causes = {trial.error.cause for trial in self.trials if trial.error}
        causes |= {t.judgement.cause for t in self.trials if t.judgement and t.judgement.cause}
        return (CredentialError if "credential" in causes else ServiceError).exit_status
