"""A rule: a named yes/no question that every trial answers."""

from typing import Literal

from pydantic import Field

from fairtrial.records.base import Record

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
