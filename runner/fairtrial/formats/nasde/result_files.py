"""The result files of NASDE, which are both read and written."""

from typing import Any

from pydantic import Field, PositiveFloat

from fairtrial.formats.harbor.errors import HarborException
from fairtrial.formats.reading import Amount, Count, Moment, Reward
from fairtrial.records.base import Record
from fairtrial.records.usage import Usage

METRICS = "metrics.json"
SUMMARY = "assessment_summary.json"
EVALUATION = "assessment_eval"
REWARD = "reward.txt"
VERIFIER_OUTPUT = "verifier_stdout.txt"


class TokenUsage(Record):
    """`input_tokens` includes both kinds of cached ones."""

    input_tokens: Count | None = None
    output_tokens: Count | None = None
    completion_tokens: Count | None = None
    reasoning_tokens: Count | None = None
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    total_tokens: Count | None = None


class Ours(Record):
    """What an export of fairtrial's keeps beyond NASDE's fields."""

    rewards: dict[str, Reward] = Field(default_factory=dict)
    imported_from: str = "fairtrial"
    """By which a merge knows a trial again."""
    agent: str = ""
    agent_version: str | None = None
    timed_out: bool = False
    seconds: Amount | None = None
    usage: Usage = Field(default_factory=Usage)


class Economics(Record):
    task_name: str
    trial_name: str
    agent_name: str = "unknown"
    model_name: str | None = None
    reasoning_effort: str | None = None
    token_usage: TokenUsage | None = None
    cost_usd: Amount | None = None
    pricing_as_of: str | None = None


class Metrics(Economics):
    source: str | None = None
    started_at: Moment = None
    finished_at: Moment = None
    duration_sec: Amount | None = None
    harbor_reward: float | None = None
    score: float | None = Field(default=None, ge=0, le=1)
    score_eval_std: float | None = None
    score_eval_n: int | None = None
    single_eval: bool | None = None
    exception_info: HarborException | None = None
    fairtrial: Ours | None = None


class Mark(Record):
    name: str
    score: Amount
    max_score: PositiveFloat
    reasoning: str = ""


class Evaluation(Record):
    """One repeat of the judge."""

    evaluator_model: str | None = None
    timestamp: str = ""
    dimensions: list[Mark] = Field(default_factory=list)
    normalized_score: float = Field(ge=0, le=1)
    summary: str = ""
    dimensions_fingerprint: str = ""
    precheck: dict[str, Any] | None = None
