"""Which skills a task uses, as far as earlier runs tell."""

from collections.abc import Collection, Mapping, Sequence

from fairtrial.records.history import PastResult
from fairtrial.records.parts import skill_stem

MOST_RECALLED = 20


def has_used(results: Sequence[PastResult], skills: Collection[str]) -> bool:
    """Return whether one of a task's latest results used one of these skills."""
    used = (name for result in results[-MOST_RECALLED:] for name in result.skills_used or ())
    return not set(map(skill_stem, skills)).isdisjoint(map(skill_stem, used))


def still_applies(result: PastResult, outline: str, digests: Mapping[str, str]) -> bool:
    """Return whether a variant would have met a task just as this earlier one did.

    That takes the same outline, and the same files in the skills that were used: other
    instructions, descriptions or bodies may lead the agent to other skills.
    """
    if not outline or result.outline != outline or result.skills_used is None:
        return False
    return result.skills_used.items() <= digests.items()


def does_without(
    results: Sequence[PastResult], skills: Collection[str], outline: str, digests: Mapping[str, str]
) -> bool:
    """Return whether a task is known to leave these skills shut."""
    is_known = any(still_applies(each, outline, digests) for each in results)
    return is_known and not has_used(results, skills)
