"""What the results so far suggest about one task.

Beliefs choose the next trials and the stakes. They are never the evidence, so a wrong belief
wastes trials and cannot raise the false-alarm rate.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import erfc, exp, log, pi, sqrt
from typing import NamedTuple

from fairtrial.verdict.metrics import mean

RATES = {0.01: 0.2, 0.2: 0.1, 0.4: 0.08, 0.6: 0.1, 0.8: 0.14, 0.99: 0.38}
"""Pass rates, and how common each is: most tasks nearly always pass or nearly always fail."""
KEPT = {0.01: 0.8, 0.3: 0.08, 0.6: 0.12}
"""The share of its passes that a task keeps when it gets worse, and how common each is."""
KEPT_WHEN_AIMED = {0.01: 0.35, 0.3: 0.2, 0.55: 0.45}
"""An edit to one rule or skill more often weakens what it touches than breaks it."""
STALE = 0.05
"""The chance that history no longer describes the base."""
SPREADS = {0.02: 0.25, 0.05: 0.35, 0.1: 0.25, 0.2: 0.1, 0.4: 0.05}
"""Standard deviations between attempts, for figures that are not pass or fail."""
TYPICAL_DROP = 0.25
SMALL_SHIFT = 0.05
"""The chance that a task which did not get worse moved by less than `min_drop`."""
SECOND_LOOK = 7
"""The least ratio for a large enough difference while two pairs or less show the spread."""
LONGEST = 150
"""Results beyond this many would underflow the likelihoods, and add nothing."""
TINY = 1e-300


class Chances(NamedTuple):
    """Of the next pair: the bet's arm alone passes, or the other arm alone does."""

    win: float
    loss: float
    both: float | None = None
    """Both arms pass."""


class Belief(NamedTuple):
    ratio: float
    """How much likelier the results are if the task changed than if it did not."""
    if_changed: Chances
    if_same: Chances
    cut: float = 0.5

    def chances(self, chance: float) -> Chances:
        """Return the next pair's chances, given the chance that the task changed."""
        return Chances(
            win=chance * self.if_changed.win + (1 - chance) * self.if_same.win,
            loss=chance * self.if_changed.loss + (1 - chance) * self.if_same.loss,
            both=chance * (self.if_changed.both or 0) + (1 - chance) * (self.if_same.both or 0),
        )


class Count(NamedTuple):
    passes: int
    fails: int

    @classmethod
    def of(cls, values: Sequence[float], passing: float) -> "Count":
        passes = values[-LONGEST:].count(passing)
        return cls(passes, min(len(values), LONGEST) - passes)

    def likelihood(self, rate: float) -> float:
        return rate**self.passes * (1 - rate) ** self.fails


@lru_cache(maxsize=4096)
def about_rates(past: Count, base: Count, head: Count, gain: bool, aimed: bool = False) -> Belief:
    """Weigh whether the pass rate fell. For a gain, passes and fails come swapped."""
    rates = {(1 - rate if gain else rate): weight for rate, weight in RATES.items()}
    anyhow = sum(weight * past.likelihood(rate) for rate, weight in rates.items())
    can_fall = sum(weight * rate for rate, weight in rates.items())
    same, changed = [], []
    for rate, weight in rates.items():
        weight *= ((1 - STALE) * past.likelihood(rate) / anyhow + STALE) * base.likelihood(rate)
        same.append((weight * head.likelihood(rate), rate, rate))
        for kept, share in (KEPT_WHEN_AIMED if aimed else KEPT).items():
            fell = weight * share * rate / can_fall
            changed.append((fell * head.likelihood(rate * kept), rate, rate * kept))
    return Belief(_total(changed) / _total(same), _chances(changed), _chances(same))


def about_levels(base: Sequence[float], head: Sequence[float], least: float) -> Belief:
    """Weigh whether a figure that moves in small steps fell by `least` or more."""
    base, head = base[-LONGEST:], head[-LONGEST:]
    high, low = mean(base), mean(head)
    drop = high - low
    squares = sum((each - high) ** 2 for each in base) + sum((each - low) ** 2 for each in head)
    freedom = len(base) + len(head) - 2
    fits = {spread: -freedom * log(spread) - squares / (2 * spread**2) for spread in SPREADS}
    best = max(fits.values())
    same, changed = [], []
    for spread, weight in SPREADS.items():
        weight *= exp(fits[spread] - best)
        error = spread * sqrt(1 / len(base) + 1 / len(head))
        same.append((weight * _density_if_same(drop, error, least), 0.5, 0.5))
        clear = _normal_below(max(drop, least) / 2 / sqrt(spread**2 + error**2 / 2))
        changed.append((weight * _density_if_fell(drop, error, least), clear, 1 - clear))
    ratio = _total(changed) / _total(same)
    if freedom <= 2 and drop >= least:
        ratio = max(ratio, SECOND_LOOK)
    return Belief(ratio, _chances(changed), _chances(same), cut=(high + low) / 2)


def _density_if_same(drop: float, error: float, least: float) -> float:
    def normal(deviation: float) -> float:
        return exp(-((drop / deviation) ** 2) / 2) / (deviation * sqrt(2 * pi))

    return (1 - SMALL_SHIFT) * normal(error) + SMALL_SHIFT * normal(sqrt(error**2 + least**2 / 4))


def _density_if_fell(drop: float, error: float, least: float) -> float:
    """Return how likely a seen drop is, if true drops start at `least` and get rarer."""
    beyond = max(drop - least, 0) / TYPICAL_DROP
    return _normal_below((drop - least) / error) / (TYPICAL_DROP * (1 + beyond) ** 2)


def _normal_below(deviations: float) -> float:
    return erfc(-deviations / sqrt(2)) / 2


Worlds = Sequence[tuple[float, float, float]]
"""Weights, each with the pass rates of the two arms."""


def _total(worlds: Worlds) -> float:
    return max(sum(weight for weight, _, _ in worlds), TINY)


def _chances(worlds: Worlds) -> Chances:
    total = _total(worlds)
    return Chances(
        win=sum(weight * high * (1 - low) for weight, high, low in worlds) / total,
        loss=sum(weight * low * (1 - high) for weight, high, low in worlds) / total,
        both=sum(weight * high * low for weight, high, low in worlds) / total,
    )
