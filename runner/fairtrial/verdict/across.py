"""One answer across tasks, by an exact sign test. It decides no verdict.

Each task gives one pair of figures, and only which of the two is higher counts, since scores on
different tasks cannot be averaged. If the two sides are alike, each task that is not a tie is a
coin toss, however noisy or hard it is.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import comb
from statistics import median

from fairtrial.records.metrics import ROUNDING

LEVEL = 0.05


@dataclass(frozen=True)
class Across:
    """On how many tasks one side's figure was higher than the other's, lower, or the same."""

    higher: int
    lower: int
    tied: int = 0

    @classmethod
    def of(cls, differences: Iterable[float]) -> "Across":
        """Count the signs of one difference for each task."""
        every = list(differences)
        higher = sum(each > ROUNDING for each in every)
        lower = sum(each < -ROUNDING for each in every)
        return cls(higher, lower, len(every) - higher - lower)

    @property
    def tasks(self) -> int:
        return self.higher + self.lower + self.tied

    @property
    def p_value(self) -> float:
        """How often coin tosses give a split at least this uneven, either way."""
        tosses = self.higher + self.lower
        ways = sum(comb(tosses, count) for count in range(min(self.higher, self.lower) + 1))
        return min(1.0, 2 * ways / (1 << tosses))

    def is_clear(self, questions: int = 1) -> bool:
        """Return whether chance is an unlikely cause, given how many such questions are asked."""
        return self.p_value <= LEVEL / max(questions, 1)


def typical_ratio(pairs: Iterable[tuple[float, float]]) -> float:
    """Return the median over tasks of the second amount divided by the first, which is not 0."""
    return median(after / before for before, after in pairs)
