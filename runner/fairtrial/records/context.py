"""What a CLI sends its model before any work is done. Every count of tokens is an estimate."""

from typing import Literal

from pydantic import Field

from fairtrial.records.base import Record
from fairtrial.records.parts import LoadFailure
from fairtrial.records.verdict import Untested


class SentFile(Record):
    """A file whose text is in every request."""

    path: str
    tokens: int
    cut_at: int | None = None
    """The first line that does not arrive whole, if the CLI cuts the file short."""
    lines: int = 0


class SentSkill(Record):
    name: str
    description: Literal["whole", "cut", "none", "unlisted", "unknown"]
    """How much of it the model gets. An `unlisted` skill is not offered at the start at all."""
    tokens: int = 0


class Context(Record):
    """One arm's first request."""

    model: str | None = None
    tokens: int | None = None
    """Of the whole request. None if the CLI was not heard, so that only the files were read."""
    tool_tokens: int = 0
    tools: list[str] = Field(default_factory=list)
    files: list[SentFile] = Field(default_factory=list)
    unsent: list[str] = Field(default_factory=list)
    """Instruction files at the workspace's top that the CLI passes over."""
    skills: list[SentSkill] = Field(default_factory=list)
    load_failures: list[LoadFailure] = Field(default_factory=list)
    """With no network, so a server that fetches its own program is among them."""
    problem: str = ""
    """Why the CLI was not heard."""
    need_network: list[str] = Field(default_factory=list)
    """The titles of remote servers and plugins, which could not be tried."""

    def skills_with(self, description: str) -> list[str]:
        """Return the names of the skills of whose description the model gets this much."""
        return [skill.name for skill in self.skills if skill.description == description]


class VariantContext(Record):
    """What one variant's model receives in the workspace of one task."""

    variant: str
    agent: str
    task: str
    head: Context
    base: Context | None = None
    diff: list[str] = Field(default_factory=list)
    """The first lines of the request that differ between the arms, each after `-` or `+`."""
    diff_lines: int = 0
    untested: list[Untested] = Field(default_factory=list)
    """The parts of the change that never reach the model."""
    unreached: bool = False
    """Whether those are all of it, so that no trial could differ."""
    meant_for_others: bool = False
    """Whether it is only to instruction files that this CLI passes over."""
