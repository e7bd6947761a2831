"""What a judge was asked, and what it said."""

from statistics import fmean, stdev

from pydantic import Field, computed_field

from fairtrial.records.base import Record
from fairtrial.records.failure import Cause, Failure
from fairtrial.records.usage import Usage
from fairtrial.remedies import Front


class Dimension(Record):
    name: str
    description: str = ""
    title: str = ""
    max: float = 10
    weight: float = 1


class Guidance(Record):
    """What a task tells its judge. Its dimensions or preset replace the judge's rubric."""

    dimensions: list[Dimension] = Field(default_factory=list)
    preset: str | None = None
    criteria: str = ""
    ground_truth: str = ""
    ideal_turns: int | None = None
    judged: bool = True
    nasde_fingerprint: str | None = None
    """NASDE's fingerprint of the dimensions file, when the dimensions came from one."""


class Spread(Record):
    """How one judge's repeats on one piece of work vary: judge noise, and no agent noise."""

    mean: float
    std: float | None
    """The sample standard deviation, which a single repeat does not have."""
    min: float
    max: float

    @classmethod
    def of(cls, scores: list[float]) -> "Spread | None":
        if not scores:
            return None
        std = stdev(scores) if len(scores) > 1 else None
        return cls(mean=fmean(scores), std=std, min=min(scores), max=max(scores))


class DimensionScore(Record):
    name: str
    max: float
    weight: float = 1
    scores: list[float]
    """From 0 to `max`, one for each readable repeat."""
    reasons: list[str] = Field(default_factory=list)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def spread(self) -> Spread | None:
        return Spread.of(self.scores)

    @property
    def normalised(self) -> float:
        return fmean(self.scores) / self.max


class Judgement(Record):
    """One judge's repeats on one trial. With no readable repeat it has an error and no score."""

    backend: str
    model: str | None = None
    answered_by: str | None = None
    """The model that the provider named in its reply."""
    rubric: str = ""
    fingerprint: str
    """Scores are comparable only when this, the backend and the model are equal."""
    nasde_fingerprint: str | None = None
    score: float | None = None
    scores: list[float] = Field(default_factory=list)
    """From 0 to 1, one for each readable repeat."""
    dimensions: list[DimensionScore] = Field(default_factory=list)
    summary: str = ""
    usage: Usage = Field(default_factory=Usage)
    cap: float | None = None
    """The precheck's limit on `scores`."""
    error: str | None = None
    cause: Cause | None = None
    """Set with `error` when the backend failed, and not when its replies were unreadable."""
    left_out: list[str] = Field(default_factory=list)
    """What the judge could not be shown."""
    failure: Failure | None = None
    """Set with `error`: what to do about it, which `error_for` words for each front."""

    def error_for(self, front: Front) -> str:
        """Return the error and its remedy in the words of one front. Empty if there is none."""
        if not self.error or not self.failure:
            return self.error or ""
        return f"{self.error} {self.failure.remedy_for(front)}"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def spread(self) -> Spread | None:
        return Spread.of(self.scores)

    @property
    def scale(self) -> tuple[str, str | None, str]:
        return self.backend, self.model, self.fingerprint
