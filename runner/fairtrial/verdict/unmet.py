"""The changed rules and skills that no trial met, and that a run therefore has not tested."""

from collections.abc import Iterator, Sequence

from fairtrial.records.change import Aim
from fairtrial.records.metrics import RULE
from fairtrial.records.parts import LoadFailure, skill_stem
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Untested
from fairtrial.verdict.design import ARMS, Design
from fairtrial.verdict.tally import Tally


def unmet_aims(design: Design, variant: str, tallies: Sequence[Tally]) -> Iterator[Untested]:
    """Yield each aim of a variant that its trials missed. A shard sees too few tasks to tell."""
    aims = [aim for aim in design.aims if aim.variant == variant]
    if not aims or design.screen_only:
        return
    trials = [t for tally in tallies for arm in ARMS for t in tally.trials(arm) if not t.error]
    if not any(trial.arm == "head" and not trial.crashed for trial in trials):
        return
    yield from _unused_skills(aims, trials)
    for rule in dict.fromkeys(rule for aim in aims for rule in aim.rules):
        yield from _unmet_rule(rule, [each for each in tallies if RULE + rule in each.metrics])


def unused_skill(aim: Aim) -> Untested:
    """Say that no task used a changed skill."""
    why = "No task used this skill."
    return Untested(what=aim.what, why=why, reason="skill-unused", variant=aim.variant)


def without_unloaded_skills(untested: Sequence[Untested], aims: Sequence[Aim]) -> list[Untested]:
    """Drop "no task used it" for a skill that failed to load, which is the real cause."""
    failed = {(each.variant, each.what) for each in untested if each.reason == "not-loaded"}
    explained = [
        unused_skill(aim)
        for aim in aims
        if aim.skills
        if all((aim.variant, LoadFailure(kind="skill", name=x).title) in failed for x in aim.skills)
    ]
    return [each for each in untested if each not in explained]


def _unused_skills(aims: Sequence[Aim], trials: Sequence[Trial]) -> Iterator[Untested]:
    """Yield the skills that no trial used. An agent that leaves no trace may have used any."""
    if not any(trial.skills.traced for trial in trials):
        return
    used = {skill_stem(name) for trial in trials for name in trial.skills.used}
    for aim in aims:
        if aim.skills and used.isdisjoint(map(skill_stem, aim.skills)):
            yield unused_skill(aim)


def _unmet_rule(rule: str, tallies: Sequence[Tally]) -> Iterator[Untested]:
    trials = [trial for tally in tallies for trial in tally.series("head").scored]
    unknown = {trial.unknown_rules.get(rule) for trial in trials}
    if not trials or "judge" in unknown or any(t.rules.get(rule) is not None for t in trials):
        return
    why = "The change touches this rule's instruction, and it came up in no trial of the change."
    if "trace" in unknown:
        why = "The change touches this rule's instruction, and the agent's trace cannot answer it."
    yield Untested(what=rule, why=why, reason="rule-unmet", variant=tallies[0].cell.variant)
