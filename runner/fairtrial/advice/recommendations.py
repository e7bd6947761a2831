"""What to do about a run's symptoms, most urgent first.

A symptom is an alert, a skill whose use fell by half of the trials, an unmet expectation or a
failure mode that the base shows less, or lower scores throughout than chance explains.
"""

import re
from dataclasses import dataclass, field
from typing import Literal, get_args

from fairtrial.advice.cells import Cell, cells, fall
from fairtrial.advice.symptoms import Symptom, symptoms
from fairtrial.files import fingerprint
from fairtrial.records.metrics import GATEABLE, METRICS
from fairtrial.records.run import Run
from fairtrial.records.verdict import Finding

Priority = Literal["critical", "medium", "low"]
CRITICAL_FALL = 0.15
MEDIUM_FALL = 0.05
MOST_EVIDENCE = 5

_DROPS = ("regression", "cost")
_QUALITIES = [name for name in GATEABLE if not METRICS[name].is_amount]


@dataclass(frozen=True)
class Case:
    """One symptom in one variant on one task."""

    task: str
    variant: str
    symptom: Symptom
    fall: float


@dataclass(frozen=True)
class Recommendation:
    """All text is plain."""

    priority: Priority
    category: str
    finding: str
    variants: list[str]
    evidence: str
    fix: str
    candidate: str
    """The file name of its eval candidate."""
    cases: list[Case]
    is_cause: bool = False
    """Whether it is the likeliest cause of an alert."""
    effects: list["Recommendation"] = field(default_factory=list)
    """What else the same trials show, which mending the cause should mend too."""


def recommend(run: Run) -> list[Recommendation]:
    """Return one recommendation for each cause of an alert, and one for each other symptom."""
    by_cell: dict[tuple[str, str], list[Finding]] = {}
    for alert in run.alerts:
        by_cell.setdefault((alert.task, alert.variant), []).append(alert)
    groups: dict[str, list[Case]] = {}
    alerted: list[list[Case]] = []
    for key, cell in cells(run.trials).items():
        alerts = by_cell.get(key, [])
        if run.verdict == "regressed" and not (alerts or cell.base):
            continue  # Nothing says that its habits are new, and they would hide the cause.
        cases = [Case(*key, symptom, _fall(cell, alerts)) for symptom in symptoms(cell, alerts)]
        for case in cases:
            groups.setdefault(case.symptom.wanted, []).append(case)
        if alerts and cases:
            alerted.append(cases)
    causes = _causes(alerted)
    found = {
        wanted: _recommendation(cases, causes.get(wanted) == wanted)
        for wanted, cases in groups.items()
    }
    for wanted, cause in causes.items():
        if wanted != cause:
            found[cause].effects.append(found.pop(wanted))
    order = get_args(Priority)
    return sorted(found.values(), key=lambda x: (not x.is_cause, order.index(x.priority)))


def _causes(alerted: list[list[Case]]) -> dict[str, str]:
    """Return the cause of each symptom of the alerted cells. Both go by their `wanted`.

    A cell's first symptom is its cause. A bare drop has the cause that its variant shows on another
    task, if there is one. Each rule has its own instruction, so one never explains another.
    """
    causes: dict[str, str] = {}
    by_variant: dict[str, str] = {}
    for first, *rest in alerted:
        if first.symptom.category not in _DROPS:
            by_variant.setdefault(first.variant, first.symptom.wanted)
            peers = [x for x in rest if x.symptom.category == first.symptom.category == "rules"]
            causes |= {case.symptom.wanted: case.symptom.wanted for case in [first, *peers]}
    for cases in alerted:
        wanted = cases[0].symptom.wanted
        cause = causes.get(wanted) or by_variant.get(cases[0].variant, wanted)
        for case in cases:
            causes.setdefault(case.symptom.wanted, cause)
    return causes


def _fall(cell: Cell, alerts: list[Finding]) -> float:
    """A reward swings by 1 on chance alone, so its fall counts only with an alert."""
    alerted = [
        round(alert.base - alert.head, 6)
        for alert in alerts
        if alert.metric in _QUALITIES or alert.rule is not None
        if alert.base is not None and alert.head is not None
    ]
    return max([fall(cell, "score"), *alerted])


def _recommendation(cases: list[Case], is_cause: bool) -> Recommendation:
    cases = sorted(cases, key=lambda case: -case.fall)
    worst = cases[0]
    variants = sorted({case.variant for case in cases})
    priority: Priority = "medium" if worst.fall >= MEDIUM_FALL else "low"
    if len(variants) > 1 or worst.fall >= CRITICAL_FALL:
        priority = "critical"
    lines = [f"{case.task} ({case.variant}): {case.symptom.evidence}" for case in cases]
    more = [f"And {len(lines) - MOST_EVIDENCE:,} more"] if len(lines) > MOST_EVIDENCE else []
    return Recommendation(
        priority=priority,
        category=worst.symptom.category,
        finding=f"{worst.symptom.finding}.",
        variants=variants,
        evidence=". ".join([*lines[:MOST_EVIDENCE], *more]) + ".",
        fix=worst.symptom.fix,
        candidate=f"test_{_identifier(worst.symptom.wanted)}.py",
        cases=cases,
        is_cause=is_cause,
    )


def _identifier(words: str) -> str:
    """Different words give different names."""
    plain = re.sub(r"[^a-z0-9]+", "_", words.lower())[:60].strip("_")
    return plain if plain.replace("_", " ") == words else f"{plain}_{fingerprint(words)[:4]}"
