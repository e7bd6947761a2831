"""Which skills a task uses, as far as earlier runs tell."""

from collections.abc import Collection, Sequence

from fairtrial.records.history import PastResult
from fairtrial.records.parts import skill_stem

MOST_RECALLED = 20


def has_used(results: Sequence[PastResult], skills: Collection[str]) -> bool:
    """Return whether one of a task's latest results used one of these skills."""
    used = (name for result in results[-MOST_RECALLED:] for name in result.skills_used or ())
    return not set(map(skill_stem, skills)).isdisjoint(map(skill_stem, used))


def does_without(results: Sequence[PastResult], skills: Collection[str], outline: str) -> bool:
    """Return whether a task is known to leave these skills shut.

    That takes a traced result under the same outline, since other instructions or descriptions
    may lead the agent to other skills.
    """
    is_known = any(each.outline == outline and each.skills_used is not None for each in results)
    return is_known and not has_used(results, skills)
