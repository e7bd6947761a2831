"""Fits a suite's evals to its variants, and says what of them is not honoured."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from fairtrial.agents import registry
from fairtrial.config.suite import Suite, Task
from fairtrial.errors import ConfigError
from fairtrial.formats.evals.case import CaseError
from fairtrial.guards.text import counted, first_few
from fairtrial.records.rules import TRIGGER
from fairtrial.records.verdict import Untested

MOST_REFUSALS = 10


def fitted(suite: Suite) -> Suite:
    """Return a suite whose evals call their skills as the variants do, with the base's weights."""
    known = _skills(suite)

    def named(task: Task) -> Task:
        name = next((name for name in task.skill_names if name in known), None)
        # An assertion that a pull request adds is asked, and has no part in the reward yet.
        rules = tuple(replace(r, weight=0) if r.new and not task.new else r for r in task.rules)
        if task.is_trigger:  # It is cut short, so it would break rules about finished work.
            rules = tuple(rule for rule in rules if rule.name.startswith(TRIGGER))
        return replace(task, skill=name or task.skill, rules=rules)

    return replace(suite, tasks=list(map(named, suite.tasks)))


def _skills(suite: Suite) -> set[str]:
    variants = (variant for arm in suite.variants.values() for variant in arm.values())
    return {name for variant in variants for name in (*variant.skills, *variant.outline.skills)}


def remarks_on(suite: Suite) -> Iterator[str]:
    """Yield a sentence for each way in which evals will not run as their files ask."""
    known, tasks = _skills(suite), suite.tasks
    if absent := {task.skill or "" for task in tasks if task.skill_names} - known:
        yield f"No variant has {first_few(sorted(absent))}, whose evals run without it."
    if chosen := [task.name for task in tasks if task.session.model]:
        yield f"The variants choose the model, and not the `model` of {first_few(chosen)}."
    limited = [task.name for task in tasks if task.session.tools is not None]
    for name, variant in suite.variants["head"].items() if limited else ():
        if not registry.find(variant.settings.agent).limits_tools:
            yield f"{name} cannot keep to the `allowed_tools` of {first_few(limited)}: it has all."


def untested_evals(suite: Suite) -> list[Untested]:
    """Return the cases that a change breaks, or adds broken. Once merged, they guard nothing."""
    names = suite.newly_broken
    why = "Once this change is merged, that will be left out of every run."
    return [Untested(what=first_few(names), why=why, reason="broken-eval")] if names else []


def refusals(broken: Mapping[str, ConfigError]) -> Iterator[str]:
    """Yield a sentence for each case that is left out."""
    refused = [(name, error) for name, error in broken.items() if isinstance(error, CaseError)]
    for name, error in refused[:MOST_REFUSALS]:
        yield f"{name} is left out. {error}"
    if more := [name for name, _ in refused[MOST_REFUSALS:]]:
        yield (
            f"So {'is' if len(more) == 1 else 'are'} {counted(len(more), 'more case')}, which "
            f"`fairtrial list tasks` explains: {first_few(more)}."
        )
