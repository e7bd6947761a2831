"""Each rule's answers, added up over the tasks that it was asked of."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from fairtrial.records.base import Arm
from fairtrial.records.rules import RuleInfo
from fairtrial.records.run import Run
from fairtrial.records.trial import Trial
from fairtrial.report.samples import Sample
from fairtrial.report.spread import Spread


def answer_of(trial: Trial, rule: str) -> Literal["kept", "broken", "unknown", "did not come up"]:
    """Return what a trial answered to a rule that was asked of it."""
    if trial.rules[rule] is None:
        return "unknown" if rule in trial.unknown_rules else "did not come up"
    return "kept" if trial.rules[rule] else "broken"


@dataclass
class Answers:
    """What the trials of one variant, in one arm, answered to one rule."""

    kept: int = 0
    broken: int = 0
    absent: int = 0
    """The trials in which it did not come up."""
    unknown: int = 0

    def add(self, trial: Trial, rule: str) -> None:
        match answer_of(trial, rule):
            case "kept":
                self.kept += 1
            case "broken":
                self.broken += 1
            case "unknown":
                self.unknown += 1
            case "did not come up":
                self.absent += 1

    @property
    def rate(self) -> Spread:
        """Over the trials in which the rule came up."""
        return Spread((1.0,) * self.kept + (0.0,) * self.broken, binary=True)

    def __bool__(self) -> bool:
        return bool(self.kept or self.broken or self.absent or self.unknown)

    def __str__(self) -> str:
        """Such as "kept 3 of 4; did not come up in 2"."""
        parts = [f"kept {self.rate.brief}"] if self.rate else []
        if self.absent:
            parts.append(f"did not come up in {self.absent:,}")
        if self.unknown:
            parts.append(f"unknown in {self.unknown:,}")
        return "; ".join(parts) or "not run"


@dataclass
class RuleRow:
    """Both arms of one variant on one rule."""

    rule: RuleInfo
    variant: str
    label: str
    base: Answers
    head: Answers
    status: str = ""
    """`regressed`, `suspect`, `improved`, `drift`, `new` or nothing."""
    aimed: bool = False

    @property
    def change(self) -> float | None:
        base, head = self.base.rate, self.head.rate
        return head.mean - base.mean if base and head else None


def rule_rows(run: Run, samples: Iterable[tuple[Arm, Sample]]) -> list[RuleRow]:
    """Return a row for each rule and variant: findings first, then the aimed, then the broken."""
    answers: dict[tuple[str, str, str], dict[Arm, Answers]] = defaultdict(
        lambda: {"base": Answers(), "head": Answers()}
    )
    for arm, sample in samples:
        for trial in sample.scored:
            for name in trial.rules:
                answers[name, sample.variant, sample.label][arm].add(trial, name)
    infos = {info.name: info for info in run.rules}
    marks = _marks(run)
    aims = run.plan.aims if run.plan else []
    aimed = {(name, aim.variant) for aim in aims for name in aim.rules}
    rows = []
    for (name, variant, label), arms in answers.items():
        info = infos.get(name) or RuleInfo(name=name)
        status = marks.get((name, variant), "new" if info.new else "")
        is_aimed = (name, variant) in aimed
        rows.append(RuleRow(info, variant, label, arms["base"], arms["head"], status, is_aimed))
    return sorted(rows, key=_urgency)


def _marks(run: Run) -> dict[tuple[str, str], str]:
    kinds = {
        "drift": run.drift,
        "improved": run.improvements,
        "suspect": run.suspects,
        "regressed": run.alerts,
    }
    return {
        (finding.rule, finding.variant): status
        for status, findings in kinds.items()
        for finding in findings
        if finding.rule is not None
    }


def _urgency(row: RuleRow) -> tuple[int, bool, float, str]:
    order = ("regressed", "suspect", "improved", "drift", "new", "")
    rate = row.head.rate.mean if row.head.rate else 2
    return order.index(row.status), not row.aimed, rate, row.rule.name
