"""The parts of an agent's set-up that can fail to load."""

from typing import Literal

from fairtrial.records.base import Record

PartKind = Literal["hook", "mcp", "plugin", "skill", "settings"]


def part_key(kind: PartKind, name: str) -> str:
    """Return the key under which a variant lists one of its parts."""
    return f"{kind}:{name}"


def skill_stem(name: str) -> str:
    """Return a skill's name without its plugin's, which a CLI may or may not put before it."""
    return name.rpartition(":")[2]


class LoadFailure(Record):
    """A hook, MCP server, plugin, skill or settings file that did not reach the agent."""

    kind: PartKind
    name: str
    """A hook goes by its event, such as `PreToolUse`, and a settings file by its path."""
    detail: str = ""

    @property
    def key(self) -> str:
        return part_key(self.kind, self.name)

    @property
    def title(self) -> str:
        """Such as "MCP server search"."""
        nouns = {"mcp": "MCP server", "settings": "settings file"}
        return f"{nouns.get(self.kind, self.kind)} {self.name}"
