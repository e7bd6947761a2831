"""A variant taken apart into its skills and all the rest, to tell what a change can affect."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fairtrial.files import fingerprint


@dataclass(frozen=True)
class Skill:
    folder: str
    paths: frozenset[str]
    """The files that an agent meets only by using it: its own, and those that it names."""
    header: str
    """Its front matter, from which the agent chooses it."""
    digest: str
    """Of all those files."""


@dataclass(frozen=True)
class Outline:
    frame: str = ""
    """A fingerprint of all but the skills. Empty if they cannot be told apart from the rest."""
    skills: Mapping[str, Skill] = field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        """Of all but the skills' bodies, and so of all that decides which skills are opened."""
        headers = {name: skill.header for name, skill in self.skills.items()}
        return self.frame and fingerprint(self.frame, headers)
