"""Where a change in one direction looks most likely, across the whole suite."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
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
AIM: dict[Direction, float] = {"drop": 50, "gain": 6}
"""How much likelier a task is to have changed when the diff points at it alone."""
SHARED = 0.5
"""How often a change to a rule shows on its other tasks too, and on what share of them."""


@dataclass(eq=False)
class Question:
    """Whether one metric of one cell moved in one direction."""

    tally: Tally
    metric: Metric
    belief: Belief | None = None
    """None until there is something to compare."""
    change: float = 0
    """Between the means, on the scale of `merit`, counted in the question's direction."""
    support: float = 1
    """What the same rule's results on the other tasks multiply the likelihood ratio by."""
    weight: float = 1
    """What the aim multiplies it by."""

    @property
    def own_ratio(self) -> float:
        return min(self.belief.ratio, LARGEST_RATIO) if self.belief else 1

    @property
    def ratio(self) -> float:
        """How much likelier the results are if it changed than if it did not."""
        return min(self.own_ratio * self.support, LARGEST_RATIO)

    @property
    def odds(self) -> float:
        """The ratio, with what the diff says."""
        return self.ratio * self.weight


class Suspicion:
    def __init__(self, direction: Direction, tallies: Iterable[Tally], min_drop: float) -> None:
        self.direction = direction
        self.questions = {
            (tally, metric): Question(tally, metric)
            for tally in tallies
            for metric in (tally.metrics if direction == "drop" else tally.compared)
        }
        self.leads: dict[Question, float] = {}
        """Those that deserve more trials, each with the evidence that a pair on it promises."""
        self._min_drop = min_drop
        narrow = min(1 / max(len(self.questions), 1), BROAD_SHARE) / 2
        self._shares = {narrow: 1 - BROAD_WEIGHT, BROAD_SHARE: BROAD_WEIGHT}
        self._fits = dict.fromkeys(self._shares, 0.0)
        self._counted: dict[Question, float] = {}
        """The odds that each question stands with in `_fits`."""
        self._aimed: set[Question] = set()
        self._of_rule: dict[tuple[str, Metric], list[Question]] = defaultdict(list)
        for (tally, metric), question in self.questions.items():
            if metric_named(metric).rule:
                self._of_rule[tally.cell.variant, metric].append(question)

    @property
    def ranked(self) -> list[Question]:
        """The leads, the most promising first."""
        return sorted(self.leads, key=self._rank)

    @property
    def suspects(self) -> list[Question]:
        """The leads that the results themselves speak against, whatever the diff says."""
        least = SUSPECT_RATIO[self.direction]
        return [each for each in self.leads if each.ratio >= least and self.is_large(each)]

    def update(self, tally: Tally, *more: Tally) -> None:
        """Weigh these cells again, and all that their results bear on."""
        keys = ((each, metric) for each in (tally, *more) for metric in each.compared)
        touched = dict.fromkeys(self.questions[key] for key in keys if key in self.questions)
        for question in touched:
            self._reconsider(question)
        for rule in dict.fromkeys((each.tally.cell.variant, each.metric) for each in touched):
            if siblings := self._of_rule.get(rule):
                _lend_support(siblings)
                touched |= dict.fromkeys(siblings)
        touched |= dict.fromkeys(self._share_the_aim(list(touched)))
        for question in touched:
            self._file(question)

    def is_large(self, question: Question) -> bool:
        return question.change >= metric_named(question.metric).least_change(self._min_drop)

    def chance(self, question: Question) -> float:
        """Return the chance that this one changed, given that any did: only then stakes matter."""
        best = max(self._fits.values())
        here = anywhere = 0.0
        for share, weight in self._shares.items():
            none = len(self.questions) * log1p(-share)
            weight *= exp(self._fits[share] - best) / -expm1(none)
            here += weight * share * question.odds / _fit(share, question.odds)
            anywhere += weight * -expm1(min(none - self._fits[share], 0))
        return min(here / anywhere, 1) if anywhere else 0

    def _share_the_aim(self, touched: Sequence[Question]) -> list[Question]:
        """Split the aim's weight among the tasks where it can show, and return who got some.

        Tasks with signals of their own split it twice over, so that clearing several takes about
        as many trials as clearing one.
        """
        aimed = {each for each in touched if self._is_target(each)}
        lapsed = self._aimed.intersection(touched) - aimed
        if aimed <= self._aimed and not lapsed:
            return []
        self._aimed = (self._aimed | aimed) - lapsed
        for question in lapsed:
            question.weight = 1
        tasks = len({question.tally.cell.task for question in self._aimed})
        rules = {each.metric for each in self._aimed if metric_named(each.metric).rule}
        signals = min(len(rules), tasks) or tasks
        for question in self._aimed:
            question.weight = max(AIM[self.direction] / (tasks * signals), 1)
        return [each for each in self.questions.values() if each in self._aimed]

    def _is_target(self, question: Question) -> bool:
        """Return whether a question is aimed at. Of a rule's tasks, only those that meet it are."""
        tally, metric = question.tally, question.metric
        if not (tally.is_aimed(metric) or tally.cell.is_new(metric)):
            return False
        siblings = self._of_rule.get((tally.cell.variant, metric))
        return not siblings or len(siblings) == 1 or tally.comes_up(metric)

    def _file(self, question: Question) -> None:
        """Count a question's new odds, and make it a lead or clear it."""
        before, self._counted[question] = self._counted.get(question, 1), question.odds
        for share in self._shares:
            self._fits[share] += log(_fit(share, question.odds) / _fit(share, before))
        is_uncleared = self.direction == "drop" and question.weight > 1 and question.belief
        is_odd = question.odds >= SUSPECT_RATIO[self.direction]
        if is_odd and (self.is_large(question) or is_uncleared):
            self.leads[question] = _promise(question)
        else:
            self.leads.pop(question, None)

    def _rank(self, question: Question) -> tuple[bool, bool, float, str, str, Metric]:
        """Rank a lead. A failing check goes before the low score or high cost that it brings."""
        cell, metric = question.tally.cell, question.metric
        return (
            not self.is_large(question),
            not metric_named(metric).counts_passes,
            -self.leads[question],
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
            question.belief = about_rates(*counts, gain, tally.is_aimed(metric))
        elif high and low:
            belief = about_levels(high, low, spec.least_change(self._min_drop))
            question.belief = belief._replace(cut=sign * belief.cut)
        else:
            question.belief = None


def _lend_support(siblings: Sequence[Question]) -> None:
    """Let a rule's results on each task count for it on the others."""
    fits = [log(_fit(SHARED, each.own_ratio)) for each in siblings]
    total = sum(fits)
    for question, fit in zip(siblings, fits, strict=True):
        question.support = _fit(SHARED, exp(min(total - fit, log(LARGEST_RATIO))))


def _promise(question: Question) -> float:
    assert question.belief
    chances = question.belief.chances(question.odds / (question.odds + EVEN_RATIO))
    return max(best_stakes(chances).growth(chances), 0)


def _fit(share: float, ratio: float) -> float:
    return 1 - share + share * ratio
