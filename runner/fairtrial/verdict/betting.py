"""The test by betting. The false-alarm rate rests on this file and on `wealth.py`.

A pair is a win when the base passes and the head fails, and a loss the other way round. If the
head is no worse, a win is no likelier than a loss, and its chance is at most p(1 - p) <= 1/4.
So a stake on the difference, and one on a win at 4 for 1, are both fair at best.
"""

from math import log
from typing import NamedTuple

from fairtrial.records.metrics import metric_named
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Bet
from fairtrial.verdict.belief import Chances

MOST_AT_STAKE = 0.95
OUTRIGHT_CAUTION = 0.5
"""That stake is lost on a tie, which is common when a task got worse without breaking."""


class Stakes(NamedTuple):
    difference: float
    outright: float

    def payoff(self, outcome: int) -> float:
        """Return what the wealth is multiplied by after a win (1), a tie (0) or a loss (-1)."""
        return 1 + self.difference * outcome + self.outright * (3 if outcome == 1 else -1)

    def growth(self, chances: Chances) -> float:
        """Return the expected logarithm of the payoff."""
        outcomes = {1: chances.win, 0: 1 - chances.win - chances.loss, -1: chances.loss}
        return sum(chance * log(self.payoff(outcome)) for outcome, chance in outcomes.items())


def best_stakes(chances: Chances) -> Stakes:
    """Return Kelly's stakes, which grow the wealth fastest, held back so no one pair ends it."""
    win, loss = chances
    if win <= loss:
        return Stakes(0, 0)
    decided = win + loss
    outright = OUTRIGHT_CAUTION * max(min(2 * decided - 1, (4 * win - 1) / 3), 0)
    difference = min((win - loss) / decided, MOST_AT_STAKE) - outright
    return Stakes(max(difference, 0), outright)


def payoff(bet: Bet, base: Trial | None, head: Trial | None) -> float:
    """Return what a bet multiplies the wealth by.

    A trial with no figure counts against the bet, so errors can never add evidence.
    """
    high, low = (base, head) if bet.direction == "drop" else (head, base)
    outcome = _passed(bet, high, missing=False) - _passed(bet, low, missing=True)
    return Stakes(bet.stake, bet.outright).payoff(outcome)


def is_fair(bet: Bet) -> bool:
    """Return whether a stored bet's stakes are ones that the guarantee covers."""
    return bet.stake >= 0 and bet.outright >= 0 and bet.stake + bet.outright < 1


def _passed(bet: Bet, trial: Trial | None, missing: bool) -> bool:
    metric = metric_named(bet.metric)
    value = metric.of(trial) if trial else None
    return missing if value is None else metric.merit(value) > bet.cut
