"""What a pull request changed of the files under test, and where that points the trials."""

from typing import Literal

from pydantic import Field

from fairtrial.records.base import Record

Kind = Literal["lines", "added", "removed", "header", "body"]
"""What changed: lines of the instructions, or a whole skill, its front matter or the rest of it."""


class Hunk(Record):
    """Neighbouring lines that differ between the arms. A binary file is one hunk with none."""

    file: str
    base_line: int = 1
    line: int = 1
    """In the head's file. For a deletion, the line that follows it."""
    removed: list[str] = Field(default_factory=list)
    added: list[str] = Field(default_factory=list)


class Aim(Record):
    """A part of the change, and the questions that it most likely moves."""

    variant: str
    what: str
    """A line, such as `CLAUDE.md:41`, or a skill's folder."""
    why: str
    """As a sentence."""
    rules: list[str] = Field(default_factory=list)
    tasks: list[str] = Field(default_factory=list)
    """Those whose check and score are aimed at."""
    skills: list[str] = Field(default_factory=list)
    """Those that the changed files belong to. Some trial must use one of them."""
    kind: Kind = "lines"


class RuledOut(Record):
    """The smallest drop on an aimed question that a run's results speak against."""

    variant: str
    metric: str
    task: str | None = None
    """None for a rule, whose trials add up over its tasks."""
    rule: str | None = None
    head: float
    """The mean, or the share of trials that kept the rule."""
    head_n: int
    floor: float
    """The head's true figure is above this, with 90% confidence."""
    drop: float
    """From the base's figure down to `floor`."""
