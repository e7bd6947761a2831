"""A rule: a named yes/no question that every trial answers."""

from typing import Literal

from pydantic import Field

from fairtrial.records.base import Record

TRIGGER = "trigger:"
"""Before a skill's name, it names the rule that the skill's trigger prompts answer."""

Unknown = Literal["judge", "trace"]
"""What a rule lacked for an answer: the judge's reply, or something that no trace tells."""


class RuleInfo(Record):
    """A rule as a run's reports describe it."""

    name: str
    fingerprint: str = ""
    summary: str = ""
    """What it asks, such as "never runs `pip install`"."""
    source: list[str] = Field(default_factory=list)
    """The words of the instructions that it tests."""
    tasks: list[str] = Field(default_factory=list)
    new: bool = False
    """The pull request adds it, so it can show a gain and fails nothing."""


class Claim(Record):
    """Whether a condition holds of a trial. One with a question or parts waits for the judge."""

    holds: bool | None = None
    evidence: str = ""
    question: str = ""
    parts: list["Claim"] = Field(default_factory=list)
    """It holds if they all do."""
    negated: bool = False

    @property
    def is_open(self) -> bool:
        return bool(self.question or self.parts)


class OpenRule(Record):
    """What is left of a rule for the judge, once all else in it is answered."""

    when: Claim
    kept: Claim | None = None
    asks: list[str] = Field(default_factory=list)
    """Questions that must get a yes, unless the judge says that they did not come up."""
    new: bool = False
