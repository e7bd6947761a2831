"""One case of an eval file, in the same shape for every format."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fairtrial.config.session import Session
from fairtrial.errors import ConfigError
from fairtrial.files import Files, fingerprint

_SLUG_LENGTH = 48


class CaseError(ConfigError):
    """A case is broken, or asks for what cannot be honoured. The other cases still run."""

    names_its_line = True


@dataclass(frozen=True)
class Grader:
    """An assertion or a grader."""

    name: str
    keys: Mapping[str, Any]
    """The rule that it stands for, as fairtrial.yml would spell it."""
    weight: float = 1
    """Its part in the reward. With 0, it is only a rule."""
    summary: str = ""
    """Its author's own words, if it has any."""


@dataclass(frozen=True)
class Case:
    name: str
    prompt: str
    graders: tuple[Grader, ...] = ()
    should_trigger: bool | None = None
    """With no graders, the case is a trigger prompt."""
    expected: str = ""
    """A good outcome in prose, for the judge."""
    files: Files = field(default_factory=dict)
    """By path in the workspace."""
    scaffold: str | None = None
    """The path in `scaffold_files` of a bash script that fills the workspace."""
    scaffold_files: Files = field(default_factory=dict)
    seconds: float | None = None
    session: Session = field(default_factory=Session)
    skill_patterns: tuple[str, ...] = ()
    """What its graders look for in calls of the Skill tool."""

    @property
    def is_trigger(self) -> bool:
        return not self.graders


Cases = list[tuple[str, Case | CaseError]]
"""Each with its name."""


def slug(text: str) -> str:
    """Return a text's first words as one word of a name."""
    return "-".join(re.findall(r"\w+(?:\.\w+)*", text))[:_SLUG_LENGTH].rstrip("-.")


def trigger_case(prompt: str, should: bool) -> Case:
    """Return a trigger prompt, under a name that stays the same when others are added."""
    words = "-".join(slug(prompt.lower()).split("-")[:5])
    name = f"{'should' if should else 'should-not'}.{words}-{fingerprint(prompt)[:4]}"
    return Case(name, prompt, should_trigger=should)


def unique(name: str, taken: Mapping[str, object]) -> str:
    """Return the name, with a number after it if it is taken."""
    found, number = name, 1
    while found in taken:
        number += 1
        found = f"{name}-{number}"
    return found
