"""Where a change in one direction looks most likely, across the whole suite."""

from bisect import bisect_left, insort
from collections.abc import Iterable
from dataclasses import dataclass
from math import exp, expm1, log, log1p

from fairtrial.records.metrics import metric_named
from fairtrial.records.verdict import Direction, Metric
from fairtrial.verdict.belief import Belief, Count, about_levels, about_rates
from fairtrial.verdict.betting import best_stakes
from fairtrial.verdict.metrics import mean, pass_or_fail
from fairtrial.verdict.tally import Tally

SUSPECT_RATIO: dict[Direction, float] = {"drop": 1.7, "gain": 7}
"""The likelihood ratio from which a task gets more trials. A gain is the less urgent."""
EVEN_RATIO = 4
"""The likelihood ratio at which a suspect is taken to be as likely guilty as not."""
BROAD_SHARE = 0.5
BROAD_WEIGHT = 0.25
"""A change hits about one task, or else, this often, about half of them."""
LARGEST_RATIO = 1e12


@dataclass(eq=False)
class Question:
    """Whether one metric of one cell moved in one direction."""

    tally: Tally
    metric: Metric
    belief: Belief | None = None
    """None until there is something to compare."""
    change: float = 0
    """Between the means, on the scale of `merit`, counted in the question's direction."""

    @property
    def ratio(self) -> float:
        return min(self.belief.ratio, LARGEST_RATIO) if self.belief else 1


class Suspicion:
    def __init__(self, direction: Direction, tallies: Iterable[Tally], min_drop: float) -> None:
        self.direction = direction
        self.questions = {
            (tally, metric): Question(tally, metric)
            for tally in tallies
            for metric in tally.metrics
        }
        self.suspects: dict[Question, float] = {}
        """Each with the evidence that a pair on it promises."""
        self.ranked: list[Question] = []
        """The suspects, the most promising first."""
        self._min_drop = min_drop
        narrow = min(1 / max(len(self.questions), 1), BROAD_SHARE) / 2
        self._shares = {narrow: 1 - BROAD_WEIGHT, BROAD_SHARE: BROAD_WEIGHT}
        self._fits = dict.fromkeys(self._shares, 0.0)

    def update(self, tally: Tally) -> None:
        for metric in tally.metrics:
            question = self.questions[tally, metric]
            before = question.ratio
            self._reconsider(question)
            for share in self._shares:
                self._fits[share] += log(_fit(share, question.ratio) / _fit(share, before))
            if question in self.suspects:
                del self.ranked[bisect_left(self.ranked, self._rank(question), key=self._rank)]
                del self.suspects[question]
            if question.ratio >= SUSPECT_RATIO[self.direction] and self.is_large(question):
                self.suspects[question] = _promise(question)
                insort(self.ranked, question, key=self._rank)

    def is_large(self, question: Question) -> bool:
        return question.change >= metric_named(question.metric).least_change(self._min_drop)

    def chance(self, question: Question) -> float:
        """Return the chance that this one changed, given that any did: only then stakes matter."""
        best = max(self._fits.values())
        here = anywhere = 0.0
        for share, weight in self._shares.items():
            none = len(self.questions) * log1p(-share)
            weight *= exp(self._fits[share] - best) / -expm1(none)
            here += weight * share * question.ratio / _fit(share, question.ratio)
            anywhere += weight * -expm1(min(none - self._fits[share], 0))
        return min(here / anywhere, 1) if anywhere else 0

    def _rank(self, question: Question) -> tuple[bool, float, str, str, Metric]:
        """Rank a suspect. A failing check goes before the low score or high cost that it brings."""
        cell, metric = question.tally.cell, question.metric
        return (
            not metric_named(metric).counts_passes,
            -self.suspects[question],
            cell.task,
            cell.variant,
            metric,
        )

    def _reconsider(self, question: Question) -> None:
        tally, metric, gain = question.tally, question.metric, self.direction == "gain"
        spec, past = metric_named(metric), tally.recalled(metric)
        base, head = tally.figures(metric, "base"), tally.figures(metric, "head")
        sign = -1 if gain else 1
        # Two fresh figures outrank history, so that drift is not chased to the budget's end.
        high = [sign * spec.merit(value) for value in (base if len(base) > 1 else past + base)]
        low = [sign * spec.merit(value) for value in head]
        question.change = mean(high) - mean(low) if high and low else 0
        if spec.counts_passes and pass_or_fail(past + base + head):
            counts = (Count.of(values, 0 if gain else 1) for values in (past, base, head))
            question.belief = about_rates(*counts, gain)
        elif high and low:
            belief = about_levels(high, low, spec.least_change(self._min_drop))
            question.belief = belief._replace(cut=sign * belief.cut)
        else:
            question.belief = None


def _promise(question: Question) -> float:
    assert question.belief
    chances = question.belief.chances(question.ratio / (question.ratio + EVEN_RATIO))
    return max(best_stakes(chances).growth(chances), 0)


def _fit(share: float, ratio: float) -> float:
    return 1 - share + share * ratio
