"""Whether the change helps on the rules and tasks that it adds."""

from fairtrial.records.rules import TRIGGER
from fairtrial.records.trial import Trial
from fairtrial.report.document import Block, Bullets, Code, Paragraph, Section, Strong, Text
from fairtrial.report.results import Results
from fairtrial.report.sections.skill_gain import gains
from fairtrial.report.spread import Spread

MOST_ITEMS = 6


def additions(results: Results) -> Section:
    """Set the head against the base on each new rule and task."""
    if not results.paired:
        return Section("additions", [])
    items: list[Text] = []
    of_new_skills = {gain.skill for gain in gains(results)}
    told = {task.name for task in results.run.tasks if task.skill in of_new_skills}
    for rule in results.rules:
        is_told = bool(rule.rule.tasks) and told.issuperset(rule.rule.tasks)
        if rule.rule.new and rule.rule.name.startswith(TRIGGER) and not rule.base.rate:
            if rule.head.rate and (rule.head.rate.mean < 1 or not is_told):
                answer = f"The agent chose rightly in {rule.head.rate.brief} trials."
                items.append([_subject(results, "rule", rule.rule.name, rule.label), answer])
        elif rule.rule.new and not is_told:
            answer = _answer(results, rule.base.rate, rule.head.rate, rule.status, "kept")
            if not rule.head.rate:
                answer = f"Cannot tell: {rule.head}."
            items.append([_subject(results, "rule", rule.rule.name, rule.label), answer])
    new = {task.name for task in results.run.tasks if task.new} - told
    # A trigger prompt has no reward, and its rule speaks for it.
    new -= {trial.task for trial in results.run.trials if _is_trigger(trial)}
    for row in results.rows:
        if row.head.task in new:
            base, head = row.base.measured(row.metric), row.head.measured(row.metric)
            if row.change is None:
                base = Spread(())
            answer = _answer(results, base, head, row.status, "passed")
            items.append([_subject(results, "task", row.head.task, row.head.label), answer])
    intro = Paragraph([Strong("Does it help?"), " New rules and tasks never fail this check."])
    blocks: list[Block] = [intro, Bullets(items, MOST_ITEMS)]
    return Section("additions", blocks if items else [])


def _is_trigger(trial: Trial) -> bool:
    return not trial.rule_weights and any(name.startswith(TRIGGER) for name in trial.rules)


def _subject(results: Results, noun: str, name: str, label: str) -> Text:
    who: Text = [" with ", Code(label)] if len(results.labels) > 1 else ""
    return [f"New {noun} ", Code(name), who, ". "]


def _answer(results: Results, base: Spread, head: Spread, status: str, verb: str) -> str:
    if not head:
        return "Cannot tell: no trial with this change has a result."
    after = f"{verb} {head.brief}" if head.binary else f"scored {head}"
    if not base:
        return f"Cannot tell: {after} with this change, and there is no result without it."
    if status == "improved":
        word = "Yes"
    elif abs(head.mean - base.mean) < results.run.gate.min_drop / 2:
        word = "No difference seen"
    elif head.mean > base.mean:
        word = "It looks better, but that is not confirmed"
    else:
        word = "It looks worse"
    before = base.brief if base.binary and head.binary else str(base)
    return f"{word}: {after} with this change, {before} without it."
