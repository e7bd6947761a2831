"""A few measurements of one thing: their mean, their spread and how sure the mean is."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import comb, fsum, hypot, sqrt

from fairtrial.guards.text import counted

_Z = 1.96
_STUDENT = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262)
"""The 97.5th percentile of Student's t, for 1 to 9 degrees of freedom."""


@dataclass(frozen=True, slots=True)
class Spread:
    values: tuple[float, ...]
    binary: bool = False
    """Whether each value is a pass or a failure."""

    @classmethod
    def of(cls, values: Iterable[float | None], rewards: bool = False) -> "Spread":
        known = tuple(value for value in values if value is not None)
        return cls(known, rewards and all(value in (0, 1) for value in known))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def mean(self) -> float:
        return fsum(self.values) / len(self)

    @property
    def deviation(self) -> float:
        """The sample's standard deviation, or 0 for a single value."""
        mean = self.mean
        return sqrt(fsum((value - mean) ** 2 for value in self.values) / max(1, len(self) - 1))

    @property
    def interval(self) -> tuple[float, float]:
        """95% for a mean from 0 to 1: Wilson's or Student's. One trial has none."""
        n, mean = len(self), self.mean
        if n == 1 or not self.binary:
            return max(0, mean - self._margin), min(1, mean + self._margin)
        centre = (mean + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
        margin = _Z * sqrt(mean * (1 - mean) / n + _Z**2 / (4 * n * n)) / (1 + _Z**2 / n)
        return max(0, centre - margin), min(1, centre + margin)

    @property
    def _margin(self) -> float:
        freedom = max(1, len(self) - 1)
        t = _STUDENT[freedom - 1] if freedom <= len(_STUDENT) else _Z + 2.6 / freedom
        return t * self.deviation / sqrt(len(self))

    def differs_from(self, other: "Spread") -> bool:
        """Whether the means lie further apart than noise explains, at about the 5% level."""
        if min(len(self), len(other)) < 2:
            return False
        if self.binary and other.binary:
            return _fisher(self, other) < 0.05
        margin = hypot(self._margin, other._margin)
        if margin < 1e-9 and min(len(self), len(other)) < 3:
            return False  # A judge's coarse scores often come twice in a row by chance.
        return abs(self.mean - other.mean) > margin + 1e-9

    @property
    def shows_deviation(self) -> bool:
        return len(self) > 1 and not self.binary and self.deviation > 0.005

    @property
    def brief(self) -> str:
        """For where room is short. One trial still says that it is one."""
        if self and self.binary:
            return f"{sum(self.values):,.0f} of {len(self):,}"
        return str(self) if len(self) < 2 else self._mean_and_deviation

    @property
    def _mean_and_deviation(self) -> str:
        return f"{self.mean:.2f}" + (f" ±{self.deviation:.2f}" if self.shows_deviation else "")

    def __str__(self) -> str:
        if not self:
            return ""
        if self.binary:
            return f"passed {self.brief}"
        return f"{self._mean_and_deviation} ({counted(len(self), 'trial')})"


def _fisher(one: Spread, other: Spread) -> float:
    """The two-sided p-value of Fisher's exact test."""
    seen = round(sum(one.values))
    passes = seen + round(sum(other.values))
    ways = [comb(len(one), k) * comb(len(other), passes - k) for k in range(passes + 1)]
    return sum(way for way in ways if way <= ways[seen]) / sum(ways)
