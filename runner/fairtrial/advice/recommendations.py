"""What to do about a run's symptoms, most urgent first."""

import re
from dataclasses import dataclass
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


def recommend(run: Run) -> list[Recommendation]:
    groups: dict[str, list[Case]] = {}
    by_cell: dict[tuple[str, str], list[Finding]] = {}
    for alert in run.alerts:
        by_cell.setdefault((alert.task, alert.variant), []).append(alert)
    for key, cell in cells(run.trials).items():
        alerts = by_cell.get(key, [])
        for symptom in symptoms(cell, alerts):
            groups.setdefault(symptom.wanted, []).append(Case(*key, symptom, _fall(cell, alerts)))
    found = [_recommendation(cases) for cases in groups.values()]
    return sorted(found, key=lambda each: get_args(Priority).index(each.priority))


def _fall(cell: Cell, alerts: list[Finding]) -> float:
    """A reward swings by 1 on chance alone, so its fall counts only with an alert."""
    alerted = [
        round(alert.base - alert.head, 6)
        for alert in alerts
        if alert.metric in _QUALITIES and alert.base is not None and alert.head is not None
    ]
    return max([fall(cell, "score"), *alerted])


def _recommendation(cases: list[Case]) -> Recommendation:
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
    )


def _identifier(words: str) -> str:
    """Different words give different names."""
    plain = re.sub(r"[^a-z0-9]+", "_", words.lower())[:60].strip("_")
    return plain if plain.replace("_", " ") == words else f"{plain}_{fingerprint(words)[:4]}"
