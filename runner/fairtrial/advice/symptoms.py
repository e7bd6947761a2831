"""What went wrong in the head arm of one task, and the check on a record that would show it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from math import comb
from statistics import fmean

from fairtrial.advice.cells import Cell, fall, uses, values, weakest_dimension
from fairtrial.advice.explain import how_often, how_used
from fairtrial.advice.failure_modes import MODES
from fairtrial.guards.text import counted
from fairtrial.records.metrics import metric_named
from fairtrial.records.rules import TRIGGER
from fairtrial.records.verdict import Finding
from fairtrial.verdict.metrics import pass_or_fail

LOST_USE = 0.5
"""The fall in the share of trials that use a skill, from which it counts as lost."""
RARE_ORDER = 20
"""Lower scores throughout are worth a word when chance gives that order once in so many."""


@dataclass(frozen=True)
class Symptom:
    """Symptoms with the same `wanted` make one recommendation."""

    category: str
    finding: str
    wanted: str
    fix: str
    evidence: str
    check: str
    """A Python expression on `trial`, an entry of report.json. Some head trial fails it."""


def symptoms(cell: Cell, alerts: list[Finding]) -> Iterator[Symptom]:
    """Yield a cell's symptoms, from the likeliest cause of a drop to the drop itself."""
    if cell.head:
        yield from _lost_skills(cell)
        yield from _alerted_rules(cell, alerts)
        yield from _unmet_expectations(cell)
        yield from _failure_modes(cell)
        yield from _drops(cell, alerts)


def _alerted_rules(cell: Cell, alerts: list[Finding]) -> Iterator[Symptom]:
    for alert in alerts:
        name = alert.rule
        if name is None or all(values(cell.head, alert.measure)):
            continue
        before, after = (values(x, alert.measure).count(0) for x in (cell.base, cell.head))
        fix = f"Restore the instruction that the rule `{name}` tests, or word it more firmly."
        if name.startswith(TRIGGER):
            fix = "Restore the skill's description, or make it say plainly when to use the skill."
        yield Symptom(
            category="rules",
            finding=f"The rule `{name}` is broken more often",
            wanted=f"keeps the rule {name}",
            fix=fix,
            evidence=f"broken {how_often(cell, before, after)}",
            check=f'trial["rules"].get({name!r}) is not False',
        )


def _drops(cell: Cell, alerts: list[Finding]) -> Iterator[Symptom]:
    for alert in alerts:
        if alert.rule is None and metric_named(alert.metric).gateable and alert.base is not None:
            yield from _drop(cell, alert.metric, alert.base, "")
    base, head = values(cell.base, "score"), values(cell.head, "score")
    alerted = any(alert.metric == "score" for alert in alerts)
    enough = comb(len(base) + len(head), len(head)) >= RARE_ORDER
    if not alerted and enough and fall(cell, "score") > 0 and max(head) < min(base):
        yield from _drop(cell, "score", fmean(base), "; not confirmed")


def _drop(cell: Cell, metric: str, before: float, remark: str) -> Iterator[Symptom]:
    head = values(cell.head, metric)
    if not head:
        return
    spec = metric_named(metric)
    rose = spec.is_amount
    limit = round((before + fmean(head)) / 2, 6)
    if (max(head) <= limit) if rose else (min(head) >= limit):
        return
    dimension = weakest_dimension(cell) if spec.needs == "judge" else None
    after = f"{spec.show(fmean(head))} over {counted(len(head), 'trial')} after"
    evidence = f"{spec.show(before)} before, {after}{remark}"
    finding = f"The {metric} {'rose' if rose else 'fell'}"
    base = values(cell.base, metric)
    if spec.counts_passes and pass_or_fail([*base, *head]):
        finding = "The task fails more often"
        evidence = f"passed {how_often(cell, base.count(1), head.count(1))}"
    figure = "trial" + (spec.in_record or f'["figures"].get("{metric}")')
    yield Symptom(
        category="cost" if rose else "regression",
        finding=finding,
        wanted=f"keeps its {metric}",
        fix="Undo or reword the change. report.html shows a trial from before beside one from "
        "after.",
        evidence=f"{evidence}; {dimension} fell most" if dimension else evidence,
        check=f"{figure} is not None and {figure} {'<=' if rose else '>='} {limit!r}",
    )


def _lost_skills(cell: Cell) -> Iterator[Symptom]:
    for name in sorted({name for trial in cell.base for name in trial.skills.used}):
        before, after = (uses(trials, name) / len(trials) for trials in (cell.base, cell.head))
        if before - after >= LOST_USE:
            yield Symptom(
                category="skills",
                finding=f"The skill {name} is {'used less' if after else 'no longer used'}",
                wanted=f"uses the skill {name}",
                fix=f"Check that the skill {name} starts with front matter, that its description "
                "says when to use it, and that the instructions still point to it.",
                evidence=how_used(cell, name),
                check=f'{name!r} in trial["skills"]["used"]',
            )


def _unmet_expectations(cell: Cell) -> Iterator[Symptom]:
    before, after = (
        Counter(each.rule for trial in trials for each in trial.expectations if not each.met)
        for trials in (cell.base, cell.head)
    )
    for rule in after:
        if not _is_new(cell, before[rule], after[rule]):
            continue
        yield Symptom(
            category="expectations",
            finding=f"The agent broke the rule “{rule}”",
            wanted=f"meets {rule}",
            fix="State the rule in the agent's instructions, or in the task's prompt.",
            evidence=how_often(cell, before[rule], after[rule]),
            check=f'{rule!r} in [each["rule"] for each in trial["expectations"] if each["met"]]',
        )


def _failure_modes(cell: Cell) -> Iterator[Symptom]:
    for name, mode in MODES.items():
        before, after = (
            sum(name in trial.failure_modes for trial in trials)
            for trials in (cell.base, cell.head)
        )
        if _is_new(cell, before, after):
            yield Symptom(
                category=mode.category,
                finding=mode.finding,
                wanted=mode.wanted,
                fix=mode.fix,
                evidence=how_often(cell, before, after),
                check=f'{name!r} not in trial["failure_modes"]',
            )


def _is_new(cell: Cell, before: int, after: int) -> bool:
    """Return whether something happens in the head, and more often than in a base that ran."""
    return after > 0 and (not cell.base or after / len(cell.head) > before / len(cell.base))
