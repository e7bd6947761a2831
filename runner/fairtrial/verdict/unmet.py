"""The changed rules and skills that no trial met, and that a run therefore has not tested."""

from collections.abc import Iterator, Sequence

from fairtrial.records.base import Arm
from fairtrial.records.change import Aim
from fairtrial.records.metrics import RULE, metric_named
from fairtrial.records.parts import LoadFailure, skill_stem
from fairtrial.records.verdict import Untested
from fairtrial.verdict.design import Design
from fairtrial.verdict.tally import Tally


def unmet_aims(design: Design, variant: str, tallies: Sequence[Tally]) -> Iterator[Untested]:
    """Yield each aim of a variant that its trials missed. A shard sees too few tasks to tell."""
    aims = [aim for aim in design.aims if aim.variant == variant]
    if not aims or design.screen_only:
        return
    heads = [trial for tally in tallies for trial in tally.series("head").scored]
    if all(trial.crashed for trial in heads):
        return
    if any(trial.skills.traced for trial in heads):  # Or else the agent may have used any.
        for aim in aims:
            yield from _unmet_skill(aim, tallies)
    for rule in dict.fromkeys(rule for aim in aims for rule in aim.rules):
        yield from _unmet_rule(rule, [each for each in tallies if RULE + rule in each.metrics])


def unused_skill(aim: Aim) -> Untested:
    """Say that no task used a changed skill."""
    why = "No task used this skill."
    if aim.kind == "removed":
        why = "No task used this skill, so none can show what is lost with it."
    return Untested(what=aim.what, why=why, reason="skill-unused", variant=aim.variant)


def without_unloaded_skills(untested: Sequence[Untested], aims: Sequence[Aim]) -> list[Untested]:
    """Drop "no task used it" for a skill that failed to load, which is the real cause."""
    failed = {(each.variant, each.what) for each in untested if each.reason == "not-loaded"}
    explained = {
        (aim.variant, aim.what)
        for aim in aims
        if aim.skills
        if all((aim.variant, LoadFailure(kind="skill", name=x).title) in failed for x in aim.skills)
    }
    return [
        each
        for each in untested
        if each.reason not in ("skill-unused", "passed-over")
        or (each.variant, each.what) not in explained
    ]


def _unmet_skill(aim: Aim, tallies: Sequence[Tally]) -> Iterator[Untested]:
    if not aim.skills:
        return
    users = _users(aim, tallies, "base" if aim.kind == "removed" else "head")
    why = "The tasks that use this skill fail with the change, and none of them passes on the base."
    if users and aim.kind == "body":
        users = [each for each in users if not each.cell.is_trigger]
        if not users:
            why = "Its body changed, and only trigger prompts used it. They end once it is chosen."
            yield Untested(what=aim.what, why=why, reason="no-task", variant=aim.variant)
            return
    if not users and aim.kind != "removed" and (aim.tasks or _users(aim, tallies, "base")):
        why = "The tasks that should use this skill, or used to, went without it."
        yield Untested(what=aim.what, why=why, reason="passed-over", variant=aim.variant)
    elif not users:
        yield unused_skill(aim)
    elif aim.kind != "added" and _fails_unseen([(t, m) for t in users for m in t.compared]):
        if all(tally.cell.new for tally in users):
            why = "Only tasks that this change adds use it. They fail, and cannot fail the check."
        yield Untested(what=aim.what, why=why, reason="never-passes", variant=aim.variant)


def _users(aim: Aim, tallies: Sequence[Tally], arm: Arm) -> list[Tally]:
    stems = set(map(skill_stem, aim.skills))
    return [each for each in tallies if any(stems & t.skills.met for t in each.trials(arm))]


def _fails_unseen(questions: Sequence[tuple[Tally, str]]) -> bool:
    """Return whether the head fails some of these, though none of them could raise an alert.

    Beside a check, only the rules that are aimed at count, since doing nothing keeps most others.
    """
    checked = any(metric_named(metric).rule is None for _, metric in questions)
    fails = False
    for tally, metric in questions:
        spec = metric_named(metric)
        if checked and spec.rule and spec.rule not in tally.aimed_rules:
            continue
        base = tally.figures(metric, "base") or tally.recalled(metric)
        if metric in tally.metrics and tally.can_worsen(metric, base):
            return False
        fails |= spec.counts_passes and any(value < 1 for value in tally.figures(metric, "head"))
    return fails


def _unmet_rule(rule: str, tallies: Sequence[Tally]) -> Iterator[Untested]:
    trials = [trial for tally in tallies for trial in tally.series("head").scored]
    unknown = {trial.unknown_rules.get(rule) for trial in trials}
    if not trials or "judge" in unknown:
        return
    about = {"what": rule, "variant": tallies[0].cell.variant}
    touched = "The change touches this rule's instruction, and"
    if all(trial.rules.get(rule) is None for trial in trials):
        why = f"{touched} it came up in no trial of the change."
        if "trace" in unknown:
            why = f"{touched} the agent's trace cannot answer it."
        yield Untested(why=why, reason="rule-unmet", **about)
    elif _fails_unseen([(tally, RULE + rule) for tally in tallies]):
        why = f"{touched} the agent breaks it. The base was not seen to keep it either."
        yield Untested(why=why, reason="never-passes", **about)
