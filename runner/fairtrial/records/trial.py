"""One attempt of one variant, in one arm, on one task."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from statistics import fmean
from typing import Any, Literal

from pydantic import Field, computed_field

from fairtrial.files import fingerprint
from fairtrial.records.base import SCHEMA, Arm, Billing, Record
from fairtrial.records.failure import Failure
from fairtrial.records.judgement import Guidance, Judgement
from fairtrial.records.metrics import cost_without_cache
from fairtrial.records.parts import LoadFailure, skill_stem
from fairtrial.records.rules import OpenRule, Unknown
from fairtrial.records.trace import Activity
from fairtrial.records.usage import Usage, known_sum


class Expectation(Record):
    """The outcome of one check that needs no model."""

    rule: str
    met: bool


class Skills(Record):
    installed: list[str] = Field(default_factory=list)
    loaded: list[str] | None = None
    used: list[str] = Field(default_factory=list)
    traced: bool = False
    """Whether the agent tells which skills it uses, so that an empty `used` means none."""
    touched: list[str] = Field(default_factory=list)
    """Those with a script or another file that a call named, whether or not they were opened."""

    @property
    def met(self) -> set[str]:
        """The skills that can have affected the trial, without their plugins' names."""
        return set(map(skill_stem, [*self.used, *self.touched]))


class Trial(Record):
    """A trial's result.json, and its entry in report.json."""

    schema_version: int = Field(default=SCHEMA, alias="schema")
    task: str
    variant: str
    arm: Arm = "head"
    attempt: int = 1
    status: Literal["scored", "error"] = "scored"
    reward: float | None = None
    """Null for an error, and for a task that is only judged."""
    rewards: dict[str, float] = Field(default_factory=dict)
    """Every key of a Harbor reward file, as written."""
    score: float | None = None
    """That of `judgement`."""
    figures: dict[str, float] = Field(default_factory=dict)
    """The values of the metrics that have no field of their own."""
    error: Failure | None = None
    timed_out: bool = False
    reused: bool = False
    """Taken from the pull request's ledger: it was paid for earlier, and has no transcript here."""
    usage: Usage = Field(default_factory=Usage)
    dir: str = ""

    fingerprint: str = ""
    """Of everything that can affect this trial."""
    bet: int | None = None
    """The number of the one bet that this trial is part of."""
    replaces: list[int] = Field(default_factory=list)
    """Earlier attempts in this arm that showed nothing, and that this one was run in place of."""
    doubted: bool = False
    """It kept a run from a verdict, and counts for none until another is run in its place."""
    images: dict[str, str] = Field(default_factory=dict)
    """The id that each image named by its task had."""
    agent: str = ""
    agent_version: str | None = None
    provider: str | None = None
    model: str | None = None
    answered_by: str | None = None
    effort: str | None = None
    billing: Billing = "none"
    started: datetime | None = None
    seconds: float | None = None
    """The agent's own time."""
    total_seconds: float | None = None
    exit_status: int | None = None
    changed_files: int | None = None
    retries: int = 0
    retry_usage: Usage | None = None
    """What the abandoned tries used."""
    iterations: int = 1
    capped: str | None = None
    activity: Activity | None = None
    skills: Skills = Field(default_factory=Skills)
    load_failures: list[LoadFailure] = Field(default_factory=list)
    failure_modes: list[str] = Field(default_factory=list)
    flags: list[str] = Field(default_factory=list)
    """Sentences on what a reader should know, such as an edit to a test that was undone."""
    expectations: list[Expectation] = Field(default_factory=list)
    rules: dict[str, bool | None] = Field(default_factory=dict)
    """Each rule that applies: kept, broken, or null if it did not come up or is unknown."""
    unknown_rules: dict[str, Unknown] = Field(default_factory=dict)
    rule_evidence: dict[str, str] = Field(default_factory=dict)
    """What decided a rule, such as the command that broke it."""
    check_tail: str = ""
    stderr_tail: str = ""
    """The end of the agent's stderr, if the agent broke down."""
    judgements: list[Judgement] = Field(default_factory=list)
    """Oldest first."""
    imported_from: str | None = None
    without: list[str] = Field(default_factory=list)
    """For blame or an ablation: the ids of the parts that were undone or removed."""
    slot: str = ""
    """For an ablation: the step that it was run for."""
    question_usage: list[Usage] = Field(default_factory=list)
    """Of each time that the judge was asked the rules' questions."""
    rule_weights: dict[str, float] = Field(default_factory=dict)
    """Of an eval's assertions and graders, whose weighted share is its reward."""
    tools: list[str] = Field(default_factory=list)
    """The names of those that the agent called with success."""

    @property
    def key(self) -> tuple[str, str, Arm, int]:
        """Unique within a run, and the order of its trials."""
        return self.task, self.variant, self.arm, self.attempt

    @property
    def judgement(self) -> Judgement | None:
        """The latest that has a score, so a failed rejudging loses nothing; else the latest."""
        scored = [each for each in self.judgements if each.score is not None]
        return next(reversed(scored or self.judgements), None)

    @property
    def judge_usage(self) -> list[Usage]:
        """What the judge used, for scores and for the rules' questions."""
        return [*(each.usage for each in self.judgements), *self.question_usage]

    def judge_usage_since(self, earlier: "Trial") -> list[Usage]:
        """Return what the judge has used since an earlier copy of this trial."""
        scoring = (each.usage for each in self.judgements[len(earlier.judgements) :])
        return [*scoring, *self.question_usage[len(earlier.question_usage) :]]

    @property
    def has_open_questions(self) -> bool:
        """Whether a rule waits for the judge."""
        return "judge" in self.unknown_rules.values()

    @property
    def spent_usd(self) -> float | None:
        """The known cost of the agent, its abandoned tries and the judges."""
        parts = [self.usage, self.retry_usage, *self.judge_usage]
        return known_sum(part.cost_usd for part in parts if part)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def compared_cost_usd(self) -> float | None:
        """The agent's cost as the verdict compares it: without the provider's prompt cache."""
        return cost_without_cache(self.usage)

    @property
    def broke_down(self) -> bool:
        """Whether the agent timed out or exited with an error, with no work that passed."""
        ended_badly = self.timed_out or bool(self.exit_status and not self.capped)
        return ended_badly and (not self.reward or self.changed_files == 0)

    @property
    def crashed(self) -> bool:
        """Whether the agent broke down before its time was up."""
        return self.broke_down and not self.timed_out

    def add_judgement(self, judgement: Judgement) -> None:
        self.judgements.append(judgement)
        if judgement.score is not None:
            self.score, self.doubted = judgement.score, False


class TrialConfig(Record):
    """A trial's config.json: what it was given. It holds no secret's value."""

    task: dict[str, Any] = Field(default_factory=dict)
    variant: dict[str, Any] = Field(default_factory=dict)
    guidance: Guidance = Field(default_factory=Guidance)
    image: str | None = None
    precheck: dict[str, Any] | None = None
    """What a NASDE precheck printed; its `normalized_score_cap` caps the score."""
    open_rules: dict[str, OpenRule] = Field(default_factory=dict)


def distinct(trials: Iterable[Trial]) -> list[Trial]:
    """Return the first record of each trial, in the order in which they started."""
    found: dict[object, Trial] = {}
    for trial in trials:
        found.setdefault((trial.fingerprint, trial.key, trial.started), trial)
    return sorted(found.values(), key=lambda t: t.started.timestamp() if t.started else 0)


def deciding_reward(rewards: Mapping[str, float]) -> float:
    """Return the key `reward`, or else the mean of all keys, held to the range from 0 to 1."""
    return min(1.0, max(0.0, rewards.get("reward", fmean(rewards.values()))))


def trial_dir(task: str, variant: str, arm: Arm, attempt: int) -> str:
    """Return where a trial's files lie in the output folder."""
    return f"trials/{safe_name(task)}__{safe_name(variant)}__{arm}__{attempt}"


def safe_name(name: str) -> str:
    """Return a name as one path segment. Different names stay different."""
    plain = re.sub(r"[^A-Za-z0-9._-]+|_{2,}|^\.+", "-", name)[:64]
    return name if plain == name else f"{plain}-{fingerprint(name)[:6]}"
