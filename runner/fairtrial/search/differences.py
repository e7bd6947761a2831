"""How far two sets of figures between 0 and 1 differ, and whether fresh pairs bear it out."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import ceil, hypot, prod, sqrt

from fairtrial.verdict.betting import Stakes
from fairtrial.verdict.metrics import mean

_BOUND_DEVIATIONS = 1.645
"""More than 90% needs of a normal figure, since Wilson's interval is short near 0 and 1."""
_SUSPECT_DEVIATIONS = 2.33
_STAKES = (Stakes(0.3, 0.55), Stakes(0.7, 0))
"""Half of the wealth goes each way: on a clean break, and on a smaller difference."""


def largest_effect(one: Sequence[float], other: Sequence[float]) -> float:
    """Return the largest difference of the true means, either way, that is not ruled out."""
    low, high = _interval(one, other, _BOUND_DEVIATIONS)
    return max(-low, high)


def least_effect(one: Sequence[float], other: Sequence[float]) -> float:
    """Return the least difference that the figures suggest. It is 0 if they may well have none."""
    low, high = _interval(one, other, _SUSPECT_DEVIATIONS)
    return max(low, -high, 0)


def trials_for_bound(bound: float) -> int:
    """Return how many trials each side needs to rule out a larger effect, if all pass."""
    return ceil(_BOUND_DEVIATIONS**2 * (1 - bound) / bound)


def wealth(outcomes: Iterable[int]) -> float:
    """Return the evidence of pairs that were won (1), tied (0) or lost (-1).

    With no true difference, the chance that it ever reaches 1/a is at most a.
    """
    pairs = list(outcomes)
    return mean([prod(map(stakes.payoff, pairs)) for stakes in _STAKES])


def _interval(one: Sequence[float], other: Sequence[float], width: float) -> tuple[float, float]:
    """Return Newcombe's interval for the first mean less the second."""
    first, second = mean(one), mean(other)
    first_down, first_up = _margins(first, len(one), width)
    second_down, second_up = _margins(second, len(other), width)
    difference = first - second
    return difference - hypot(first_down, second_up), difference + hypot(first_up, second_down)


@lru_cache(maxsize=4096)
def _margins(share: float, count: int, width: float) -> tuple[float, float]:
    """Return how far Wilson's interval reaches below and above a share."""
    pull = width**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return share - centre + half, centre + half - share
