"""Collects turns and tool calls, up to a fixed size."""

import json
import re
from collections.abc import Mapping, Sequence

from fairtrial.agents.events import Fields, storable
from fairtrial.agents.skill_reads import skills_of
from fairtrial.guards.limits import KB, MB
from fairtrial.guards.redaction import SECRETS
from fairtrial.guards.text import both_ends
from fairtrial.records.trace import ToolCall, ToolKind, Turn

ENTRIES = 10_000
CHARACTERS = 4 * MB
FIELD = 16 * KB
FIELD_WHEN_FULL = 120
NAME = 200
ANSWER = 1 * MB


def shortened(text: str, limit: int) -> str:
    """Return a text, or its redacted ends if it is too long: a cut must not leave half a secret."""
    return both_ends(SECRETS.text(text), limit) if len(text) > limit else text


def patched_paths(patch: str) -> list[str]:
    """Return the files that a patch in the format of OpenAI's models changes."""
    return re.findall(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)", patch, re.M)


class Transcript:
    """When the text passes its budget, only the ends of each field are kept."""

    def __init__(self, kinds: Mapping[str, ToolKind]) -> None:
        self.turns: list[Turn] = []
        self._kinds = kinds
        self._calls: dict[str, ToolCall] = {}
        self._entries = 0
        self._characters = 0

    def has_room(self) -> bool:
        return self._entries < ENTRIES

    def turn(self, model: str = "", subagent: bool = False) -> Turn:
        turn = Turn(model=model[:NAME] or None, subagent=subagent)
        if self._admit():
            self.turns.append(turn)
        return turn

    def say(self, turn: Turn, text: str = "", reasoning: str = "") -> None:
        if self._characters < CHARACTERS:
            turn.text += self._kept(text)
            turn.reasoning += self._kept(reasoning)

    def call(
        self, turn: Turn, call_id: str, name: str, arguments: Fields, paths: Sequence[str] = ()
    ) -> None:
        call_id, kind = call_id[:NAME], self._kinds.get(name, "other")
        if call_id in self._calls or not self._admit():
            return
        call = ToolCall(id=call_id, name=name[:NAME], kind=kind)
        whole = json.dumps(arguments.raw)
        kept = self._kept(whole)
        call.arguments = storable(arguments.raw) if kept == whole else {"cut": kept}
        if kind == "shell":
            call.command = self._kept(arguments.text("command") or arguments.text("cmd"))
        elif kind in ("read", "edit"):
            named = [*paths[:100], *map(arguments.text, ("file_path", "path", "notebook_path"))]
            room = 1 if self._characters >= CHARACTERS else None
            call.paths = [self._kept(path) for path in filter(None, named)][:room]
        self._calls[call_id] = call
        turn.calls.append(call)

    def result(self, call_id: str, output: str, failed: bool) -> None:
        if call := self._calls.get(call_id[:NAME]):
            self._characters -= len(call.output)
            call.output, call.failed = self._kept(output), failed

    def skills_used(self) -> list[str]:
        """Return the skills that were invoked, or whose SKILL.md was read."""
        return sorted({name for call in self._calls.values() for name in skills_of(call)})

    def _admit(self) -> bool:
        self._entries += 1
        return self._entries <= ENTRIES

    def _kept(self, text: str) -> str:
        limit = FIELD if self._characters < CHARACTERS else FIELD_WHEN_FULL
        text = shortened(text, limit)
        self._characters += len(text)
        return text
