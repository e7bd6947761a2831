"""What a task asks of the agent's run, besides the prompt."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class MockTool:
    """A fixed answer in the place of an MCP server's tool."""

    body: str
    error: bool = False
    expect: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By dotted path in the input, its `type`, a `pattern` or the texts that it is `one_of`."""
    described: Mapping[str, Any] = field(default_factory=dict)
    """Its entry in the real server's list of tools."""
    fixtures: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Session:
    """Where a variant has a cap too, the lower one holds."""

    max_turns: int | None = None
    max_tokens: int | None = None
    max_seconds: float | None = None
    tools: tuple[str, ...] | None = None
    """The only ones besides those that read, as Claude Code's permission rules. None means all."""
    denied_tools: tuple[str, ...] = ()
    system_prompt: str = ""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    mocks: Mapping[str, Mapping[str, MockTool]] = field(default_factory=dict)
    """By server and tool."""
    stop_at: tuple[str, ...] = ()
    """A skill whose choice ends the run, by each name that it may have, the most exact first."""
    model: str | None = None
    """The one that it asks for. The variant's prevails."""
