"""What an agent did, in one shape for every CLI."""

from typing import Any, Literal

from pydantic import Field

from fairtrial.records.base import Record
from fairtrial.records.failure import Failure
from fairtrial.records.parts import LoadFailure
from fairtrial.records.usage import Usage

ToolKind = Literal["shell", "read", "search", "edit", "skill", "agent", "other"]


class ToolCall(Record):
    id: str
    name: str
    kind: ToolKind = "other"
    arguments: dict[str, Any] = Field(default_factory=dict)
    command: str | None = None
    """The command line of a `shell` call."""
    paths: list[str] = Field(default_factory=list)
    """The files of a `read` or `edit` call."""
    output: str = ""
    failed: bool = False
    shows_setup: bool = False
    """Whether its output repeats text of the files under test, which a judge must not see."""


class Turn(Record):
    """One response of the model. Several calls in one turn ran in parallel."""

    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = Field(default_factory=list)
    model: str | None = None
    usage: Usage | None = None
    subagent: bool = False


class Trace(Record):
    turns: list[Turn] = Field(default_factory=list)
    answer: str = ""
    structured: Any = None
    """The schema-bound reply, when one was asked for and given."""
    usage: Usage = Field(default_factory=Usage)
    """Everything, sub-agents included."""
    usage_by_model: dict[str, Usage] = Field(default_factory=dict)
    model: str | None = None
    """The model that really answered."""
    skills_loaded: list[str] | None = None
    """None where the CLI does not say."""
    skills_used: list[str] = Field(default_factory=list)
    artifacts: list[str] = Field(default_factory=list)
    """Workspace paths that an outside orchestrator named for the judge."""
    capped: str | None = None
    failure: Failure | None = None
    load_failures: list[LoadFailure] = Field(default_factory=list)
    plugins_loaded: list[str] | None = None
    """None where the CLI does not say."""

    reports_skills: bool = False
    """A `command` agent, which has no turns, said which skills it used."""

    @property
    def calls(self) -> list[ToolCall]:
        return [call for turn in self.turns for call in turn.calls]


class Activity(Record):
    """The counts of a trace."""

    turns: int = 0
    tool_calls: int = 0
    failed_calls: int = 0
    parallel_calls: int = 0

    @classmethod
    def of(cls, trace: Trace) -> "Activity":
        return cls(
            turns=len(trace.turns),
            tool_calls=len(trace.calls),
            failed_calls=sum(call.failed for call in trace.calls),
            parallel_calls=sum(len(turn.calls) for turn in trace.turns if len(turn.calls) > 1),
        )
