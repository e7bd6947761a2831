"""What is kept of earlier runs: figures only, never transcripts."""

from datetime import datetime

from pydantic import Field

from fairtrial.records.base import SCHEMA, Record
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Bet


class PastResult(Record):
    """One variant's scored attempts at one task."""

    task: str
    variant: str
    model: str | None = None
    effort: str | None = None
    task_fingerprint: str = ""
    """Of the task's definition, without its workspace."""
    variant_fingerprint: str = ""
    judge: str | None = None
    """The backend, model and rubric fingerprint behind `scores` and `dimensions`."""
    rewards: list[float] = Field(default_factory=list)
    scores: list[float] = Field(default_factory=list)
    dimensions: dict[str, float] = Field(default_factory=dict)
    """Means, from 0 to 1."""
    cost_usd: float | None = None
    """This and the next four are means per trial."""
    uncached_usd: float | None = None
    """The cost as it is compared: without the provider's prompt cache."""
    spent_usd: float | None = None
    """With the judge and any retries."""
    tokens: float | None = None
    seconds: float | None = None
    failure_modes: dict[str, int] = Field(default_factory=dict)
    figures: dict[str, list[float]] = Field(default_factory=dict)
    """Each attempt's value of the metrics that have no field here, rules included."""
    rules: dict[str, str] = Field(default_factory=dict)
    """The fingerprint of each rule that was asked, whether or not it came up."""
    outline: str = ""
    """A fingerprint of the variant without its skills' bodies."""
    skills_used: dict[str, str] | None = None
    """The digest of each skill that some attempt used. None if no trace could tell."""


class PastRun(Record):
    schema_version: int = Field(default=SCHEMA, alias="schema")
    id: str
    time: datetime
    commit: str | None = None
    tag: str | None = None
    results: list[PastResult] = Field(default_factory=list)


class Guides(Record):
    """The latest comparisons' results in both arms. They guide others, and are not the trend."""

    schema_version: int = Field(default=SCHEMA, alias="schema")
    runs: list[PastRun] = Field(default_factory=list)


class Ledger(Record):
    """The trials and bets of one pull request, over all its pushes and reruns."""

    schema_version: int = Field(default=SCHEMA, alias="schema")
    trials: list[Trial] = Field(default_factory=list)
    bets: list[Bet] = Field(default_factory=list)
    charges: dict[str, float] | None = None
    """Dollars, by the id of the process that spent them. None until a longer budget is set."""
    search_trials: list[Trial] = Field(default_factory=list)
    """Those of blame or an ablation, which no verdict counts."""

    def spent(self) -> dict[str, float]:
        """Return the charges, or for a ledger that has none, the known cost of its trials."""
        if self.charges is not None:
            return self.charges
        usd = sum(trial.spent_usd or 0 for trial in [*self.trials, *self.search_trials])
        return {"earlier": round(usd, 6)} if usd else {}
