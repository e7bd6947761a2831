"""The ways to reach a judge.

A CLI judge works on a copy of the finished workspace without the files under test, except that
guides which instructions name are there as the task has them. Where the workspace is all of `/`,
only the files that the agent changed are copied.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from fairtrial.agents.base import Settings
from fairtrial.judge.replies import reply_schema
from fairtrial.records.judgement import Dimension
from fairtrial.records.trace import Trace

RunInSandbox = Callable[[Settings, str], Trace]
"""Runs an agent on a copy of the finished workspace, and returns its priced trace."""

CLIS = ("claude", "codex")
IN_A_SANDBOX = (*CLIS, "command")
STRICT = ("anthropic", "openai", "codex")
"""The judges whose provider holds the reply to its schema while the model writes."""

# Even in their read-only modes, Claude Code attaches the file of any `@path` in a prompt, and Codex
# loads the workspace's skill of any `$name`. An invisible character at these places stops both.
_MENTIONS = {
    "claude": re.compile(r"(?<![\w+@-])(?=@[^\s@])"),
    "codex": re.compile(r"(?<=\$)(?=[\w:-])"),
}


@dataclass(frozen=True)
class Response:
    trace: Trace
    retry_after: float | None = None
    final: bool = False
    """Whether the request itself was refused, so that sending it again is no use."""


class Backend(Protocol):
    def ask(self, prompt: str, dimensions: Sequence[Dimension], room: RunInSandbox) -> Response: ...


@dataclass(frozen=True)
class AgentBackend:
    settings: Settings

    def ask(self, prompt: str, dimensions: Sequence[Dimension], room: RunInSandbox) -> Response:
        schema = reply_schema(dimensions, strict=self.settings.agent in STRICT)
        if mentions := _MENTIONS.get(self.settings.agent):
            prompt = mentions.sub("\N{WORD JOINER}", prompt)
        return Response(room(replace(self.settings, reply_schema=schema), prompt))
