"""A whole run: report.json."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from fairtrial.errors import REGRESSION_EXIT, CredentialError, ServiceError
from fairtrial.records.base import SCHEMA, Arm, Billing, Record
from fairtrial.records.history import PastRun
from fairtrial.records.parts import LoadFailure
from fairtrial.records.trial import Trial
from fairtrial.records.usage import known_sum
from fairtrial.records.verdict import Bet, Conclusion, Gate


class TaskInfo(Record):
    name: str
    fingerprint: str = ""
    """Of the task's definition, without its workspace."""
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
    load_failures: list[LoadFailure] = Field(default_factory=list)
    """Those that its files alone show. A trial records those that only the CLI can tell."""
    watched: list[str] = Field(default_factory=list)
    """The patterns and paths in which a change would have been compared."""
    new: bool = False
    skipped: str | None = None
    """Why it was not run, such as "unchanged"."""


class Budget(Record):
    trials: int | None = None
    usd: float | None = None
    usd_per_pull_request: float | None = None
    usd_per_month: float | None = None
    minutes: float | None = None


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


class Run(Conclusion):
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
    planned: int = 0
    """Trials that the run set out to do, confirmation pairs included."""
    stopped: str | None = None
    """Why it ended early, as a sentence."""
    out_of_trials: bool = False
    accepted: bool = False
    """Whether a regression was accepted as intended, so that it fails nothing."""
    reference: str | None = None
    """The variant that a sweep's other variants are measured against."""
    tasks: list[TaskInfo] = Field(default_factory=list)
    variants: list[VariantInfo] = Field(default_factory=list)
    ignored_edits: list[str] = Field(default_factory=list)
    """The pull request's edits to tasks, judge, gate and budget, which came from the base."""
    notices: list[str] = Field(default_factory=list)
    trend: list[PastRun] = Field(default_factory=list)
    """Earlier default-branch runs, oldest first."""
    baseline: PastRun | None = None
    """What a sweep is held to, in place of the last run of the trend."""
    bets: list[Bet] = Field(default_factory=list)
    trials: list[Trial] = Field(default_factory=list)

    def adopt(self, conclusion: Conclusion) -> None:
        for name, value in conclusion:
            setattr(self, name, value)

    @property
    def spent_usd(self) -> float | None:
        """The known cost of this run, without reused trials."""
        return known_sum(trial.spent_usd for trial in self.trials if not trial.reused)

    @property
    def exit_status(self) -> int:
        if self.verdict == "regressed" and not self.accepted:
            return REGRESSION_EXIT
        if self.verdict != "incomplete":
            return 0
        causes = {trial.error.cause for trial in self.trials if trial.error}
        causes |= {t.judgement.cause for t in self.trials if t.judgement and t.judgement.cause}
        return (CredentialError if "credential" in causes else ServiceError).exit_status
