"""The registry of metrics: every figure of a trial that is compared, and how.

To add one, put it in `_ALL`. The verdict, history, ledgers and reports then know it. If no field
of a trial holds it yet, store it in `Trial.figures` under the metric's name.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import log
from typing import TYPE_CHECKING, Literal

from fairtrial.records import units

if TYPE_CHECKING:
    from fairtrial.records.history import PastResult
    from fairtrial.records.trial import Trial
    from fairtrial.records.usage import Usage

ROUNDING = 1e-9
"""So that 0.8 - 0.7 is a drop of 0.1."""
LEAST_AMOUNT = 1e-6
"""Stands in for 0 where amounts are compared by their ratio."""
DIMENSION = "dimension:"
RULE = "rule:"
RULES = "rules"
"""In `gate.metrics`, it stands for every `rule:NAME`."""

_USUAL_RATES = {"input": 1, "cache_read": 0.1, "cache_write": 1.25, "output": 5}
"""What tokens usually cost, as multiples of the input rate."""


@dataclass(frozen=True)
class MetricSpec:
    name: str
    title: str
    read: Callable[[Trial], float | None]
    """Takes a scored trial."""
    recall: Callable[[PastResult], list[float]] | None = None
    """Reads a field of history. Without it, history keeps the metric in `PastResult.figures`."""
    gateable: bool = False
    needs: Literal["check", "judge"] | None = None
    """What a task must have for its trials to have this figure."""
    is_amount: bool = False
    """Less is better, and changes are ratios. Otherwise it is a quality, from 0 up."""
    counts_passes: bool = False
    """Whether 0 and 1 mean a failure and a pass."""
    varies_with_load: bool = False
    within_provider: bool = False
    """Whether it can be compared only between trials of one provider."""
    depends_on_cache: Callable[[Trial], bool] | None = None
    """Whether this trial's figure would differ had the provider's prompt cache been warm."""
    show: Callable[[float], str] = "{:.2f}".format
    exact: str = "{:.2f}"
    """Its format in a finding's evidence."""
    worse: str = "worse"
    better: str = "better"
    in_record: str | None = None
    """Its subscripts in a trial of report.json, for the tests that a report proposes."""
    rule: str | None = None
    """The rule that it is the rate of."""

    def did_not_come_up(self, trial: Trial) -> bool:
        """Return whether a trial has no figure because the rule's occasion never arose."""
        if self.rule is None or trial.status != "scored" or self.rule in trial.unknown_rules:
            return False
        return self.rule in trial.rules and trial.rules[self.rule] is None

    def is_missing(self, trial: Trial) -> bool:
        """Return whether a trial lacks a figure that running or judging it again could give."""
        if self.rule is None or trial.status != "scored":
            return self.of(trial) is None
        return self.rule not in trial.rules or trial.unknown_rules.get(self.rule) == "judge"

    def of(self, trial: Trial) -> float | None:
        """Return a trial's figure. An error has none."""
        return self.read(trial) if trial.status == "scored" else None

    def of_past(self, result: PastResult) -> list[float]:
        """Return the figures that history kept of an earlier run."""
        return self.recall(result) if self.recall else result.figures.get(self.name, [])

    def merit(self, value: float) -> float:
        """Put a figure on a scale where more is better, and amounts differ by their ratio."""
        return -log(max(value, LEAST_AMOUNT)) if self.is_amount else value

    def least_change(self, min_drop: float) -> float:
        """Put `min_drop` on the scale of `merit`. For an amount, 0.1 means 10% more."""
        change = log(1 + min_drop) if self.is_amount else min_drop
        return max(change, 2 * ROUNDING) - ROUNDING

    def can_worsen(self, value: float, min_drop: float) -> bool:
        """Return whether a figure is far enough from the worst for a drop to show."""
        return self.is_amount or value >= self.least_change(min_drop)


def cost_without_cache(usage: Usage) -> float | None:
    """Return what the tokens would cost with no prompt cache, which an earlier trial warms.

    Where their prices are unknown, the billed cost is scaled by the usual rates.
    """
    if usage.uncached_usd is not None:
        return usage.uncached_usd
    if usage.cost_usd is None or not (usage.cache_read or usage.cache_write):
        return usage.cost_usd
    billed: float = sum((getattr(usage, name) or 0) * rate for name, rate in _USUAL_RATES.items())
    plain = (usage.tokens or 0) + (usage.output or 0) * (_USUAL_RATES["output"] - 1)
    return usage.cost_usd * plain / billed


def _hides_its_cache(trial: Trial) -> bool:
    return trial.usage.uncached_usd is None and trial.usage.cache_read is None


def _past_cost(result: PastResult) -> list[float]:
    return _listed(result.cost_usd if result.uncached_usd is None else result.uncached_usd)


def _listed(value: float | None) -> list[float]:
    return [] if value is None else [value]


_ALL = [
    MetricSpec(
        "reward",
        "reward",
        read=lambda trial: trial.reward,
        recall=lambda result: result.rewards,
        gateable=True,
        needs="check",
        counts_passes=True,
        in_record='["reward"]',
    ),
    MetricSpec(
        "score",
        "judge score",
        read=lambda trial: trial.score,
        recall=lambda result: result.scores,
        gateable=True,
        needs="judge",
        in_record='["score"]',
    ),
    MetricSpec(
        "cost",
        "cost",
        read=lambda trial: cost_without_cache(trial.usage),
        recall=_past_cost,
        gateable=True,
        is_amount=True,
        depends_on_cache=_hides_its_cache,
        show=units.dollars,
        exact="${:.4f}",
        worse="dearer",
        better="cheaper",
        in_record='["compared_cost_usd"]',
    ),
    MetricSpec(
        "tokens",
        "tokens",
        read=lambda trial: trial.usage.tokens,
        recall=lambda result: _listed(result.tokens),
        is_amount=True,
        within_provider=True,
        show=units.tokens,
        exact="{:,.0f}",
    ),
    MetricSpec(
        "seconds",
        "time",
        read=lambda trial: trial.seconds,
        recall=lambda result: _listed(result.seconds),
        is_amount=True,
        varies_with_load=True,
        show=units.duration,
        exact="{:,.1f} s",
    ),
]
METRICS = {each.name: each for each in _ALL}
GATEABLE = tuple(each.name for each in _ALL if each.gateable)


def metric_named(name: str) -> MetricSpec:
    """Return a registered metric, `dimension:NAME` or `rule:NAME`. Any other is a KeyError."""
    if name.startswith(RULE):
        return _rule(name.removeprefix(RULE))
    if name.startswith(DIMENSION):
        return _dimension(name.removeprefix(DIMENSION))
    return METRICS[name]


@lru_cache(maxsize=4096)
def _rule(name: str) -> MetricSpec:
    def read(trial: Trial) -> float | None:
        kept = trial.rules.get(name)
        return None if kept is None else float(kept)

    return MetricSpec(
        RULE + name,
        f"rule {name}",
        read,
        counts_passes=True,
        in_record=f'["rules"][{json.dumps(name)}]',
        rule=name,
    )


def _dimension(name: str) -> MetricSpec:
    def read(trial: Trial) -> float | None:
        for each in trial.judgement.dimensions if trial.judgement else []:
            if each.name == name and each.scores and each.max:
                return each.normalised
        return None

    def recall(result: PastResult) -> list[float]:
        """Repeat the mean, which is all that history keeps, for each attempt."""
        return _listed(result.dimensions.get(name)) * max(len(result.scores), 1)

    return MetricSpec(DIMENSION + name, name, read, recall, needs="judge")
