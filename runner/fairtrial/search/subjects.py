"""What it takes for trials to have met a part, so that "no effect" says something about it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from fairtrial.search.slots import Outcome

Doubt = Literal["skill-unused", "rule-unmet", "unseen", "nothing-passes", "unloadable", "untraced"]


@dataclass(frozen=True)
class Subject:
    """What is known of a part beforehand."""

    measures: frozenset[str] = frozenset()
    """The rules that test its words."""
    skills: frozenset[str] = frozenset()
    """If it is a skill, the names that a trial may know it by."""
    tools: str | None = None
    """If it is a hook around tools, the pattern of their names."""
    may_not_load: bool = False
    """Whether it acts only in some sessions, and a trial does not tell in which."""

    def why_unmet(self, seen: Sequence[Outcome]) -> Doubt | None:
        """Return why some trials have not met the part at all."""
        if self.skills:
            return None if self._is_used(seen) else "skill-unused"
        measured = {name for each in seen for name in each.figures}
        return "rule-unmet" if self.measures and self.measures.isdisjoint(measured) else None

    def why_unproven(self, tasks: Sequence[Sequence[Outcome]]) -> Doubt | None:
        """Return why the trials of some tasks may not have met all of the part."""
        seen = [each for outcomes in tasks for each in outcomes]
        if self.skills:
            own = (each for outcomes in tasks if self._is_used(outcomes) for each in outcomes)
            return None if any(any(each.figures.values()) for each in own) else "nothing-passes"
        if self.unmet_rules({name for each in seen for name in each.figures}):
            return "rule-unmet"
        return "unseen" if self.may_not_load or not self._had_its_tool(seen) else None

    def unmet_rules(self, measured: Collection[str]) -> frozenset[str]:
        """Return the rules of a section that are not among some measures."""
        return frozenset() if self.skills else self.measures.difference(measured)

    def _is_used(self, seen: Sequence[Outcome]) -> bool:
        return any(self.skills & each.skills for each in seen)

    def _had_its_tool(self, seen: Sequence[Outcome]) -> bool:
        if self.tools is None:
            return True
        try:
            return any(re.fullmatch(self.tools, tool) for each in seen for tool in each.tools)
        except re.error:
            return False
