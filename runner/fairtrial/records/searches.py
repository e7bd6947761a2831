"""What the trials without some parts showed: of a change, for blame, or of a set-up."""

from typing import Literal

from pydantic import Field

from fairtrial.records.base import Record
from fairtrial.records.change import Hunk
from fairtrial.records.metrics import RULE

SetUpKind = Literal["section", "skill", "hook"]
Effect = Literal["needed", "harmful", "none-found", "untested"]


class Share(Record):
    """Some trials, and how many of them did as well as the base."""

    good: int = 0
    of: int = 0


class Blamed(Hunk):
    """Lines of the part that caused a regression, or of one that is not ruled out."""

    sure: bool = False
    setting: str | None = None
    """The variant's key, such as `model`, if these lines are the config's."""


class BlameSearch(Record):
    """How the guilty part was looked for."""

    task: str
    variant: str
    metric: str
    rule: str | None = None
    parts: int
    """In the whole change."""
    named: int
    """How many of them `Run.blame` has."""
    sure: bool = False
    confidence: float = 1
    """The chance that the named parts are the guilty ones, or if not `sure`, include them."""
    together: bool = False
    """Whether the harm takes several parts at once."""
    restored: Share = Field(default_factory=Share)
    """The search's own trials in which the named parts were as on the base."""
    changed: Share = Field(default_factory=Share)
    """And those in which they were as on the head."""
    trials: int = 0
    stopped: str | None = None
    """Why it is not sure, as a sentence."""
    stop_reason: str | None = None
    """As for a run: how it was cut short, or the key of the budget that ended it."""
    can_continue: bool = False
    patch: str | None = None
    """The file in the output folder that undoes the named parts."""

    @property
    def measure(self) -> str:
        """The name that `metric_named` knows its metric by."""
        return self.metric if self.rule is None else RULE + self.rule


class AblationChoice(Record):
    """What `fairtrial ablate` was asked."""

    parts: list[str] = Field(default_factory=list)
    """With none named, all."""
    bound: float = 0.3
    """The largest effect that "no effect" should leave possible."""


class Ablated(Record):
    """One part of a set-up, and what removing it did."""

    file: str
    line: int
    effect: Effect = "untested"
    variant: str = ""
    kind: SetUpKind = "section"
    name: str = ""
    tokens: int | None = None
    """About how many it adds to every request."""
    evidence: str = ""
    rules: list[str] = Field(default_factory=list)
    """Those whose `source` lies in it."""


class AblationSearch(Record):
    """How one variant's parts were tested."""

    variant: str
    error_rate: float
    """The most often that any part is wrongly called needed or harmful."""
    bound: float | None = None
    """The largest effect of all the `none-found` parts together that is not ruled out."""
    trials: int = 0
    finished: bool = False
    patch: str | None = None
    """The file in the output folder that removes the `none-found` parts."""
