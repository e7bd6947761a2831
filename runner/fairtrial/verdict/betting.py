"""The test by betting. The false-alarm rate rests on this file and on `wealth.py`.

A pair is a win when the base passes and the head fails, and a loss the other way round. With b
and h as 1 for a pass, two stakes are fair at best if the head is no worse:

- On the difference, b - h, whose mean is at most 0.
- On (1 + k(b - m)) * (1 - k(h - m)), for a level m and the largest k that keeps both factors from
  going below 0. The arms are independent, so at a common rate p its mean is 1 - (k(p - m))^2,
  and a better head only lowers it. At m = 1/2 it pays 4 for 1 on a win, and nothing otherwise.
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
OUTRIGHT_SHARES = (0.4, 0.8)
"""The splits between the two stakes that are tried, when the level is known."""


class Stakes(NamedTuple):
    difference: float
    outright: float
    level: float = 0.5

    def payoff(self, outcome: int, both_pass: bool = True) -> float:
        """Return what the wealth is multiplied by after a win (1), a tie (0) or a loss (-1)."""
        high, low = (outcome > 0, outcome < 0) if outcome else (both_pass, both_pass)
        slope = 1 / max(self.level, 1 - self.level)
        outright = (1 + slope * (high - self.level)) * (1 - slope * (low - self.level))
        return 1 + self.difference * outcome + self.outright * (outright - 1)

    def growth(self, chances: Chances) -> float:
        """Return the expected logarithm of the payoff."""
        both = chances.both or 0
        outcomes = [
            (chances.win, self.payoff(1)),
            (both, self.payoff(0)),
            (1 - chances.win - chances.loss - both, self.payoff(0, both_pass=False)),
            (chances.loss, self.payoff(-1)),
        ]
        return sum(chance * log(paid) for chance, paid in outcomes)


def best_stakes(chances: Chances) -> Stakes:
    """Return stakes near Kelly's, which grow the wealth fastest, so that no one pair ends it."""
    win, loss, both = chances
    if win <= loss:
        return Stakes(0, 0)
    decided = win + loss
    total = min((win - loss) / decided, MOST_AT_STAKE)
    outright = OUTRIGHT_CAUTION * max(min(2 * decided - 1, (4 * win - 1) / 3), 0)
    options = [Stakes(max(total - outright, 0), outright)]
    if both is not None:
        level = both + decided / 2
        options += [Stakes(total * (1 - share), total * share, level) for share in OUTRIGHT_SHARES]
    return max(options, key=lambda stakes: stakes.growth(chances))


def payoff(bet: Bet, base: Trial | None, head: Trial | None) -> float:
    """Return what a bet multiplies the wealth by.

    A trial with no figure counts against the bet, so errors can never add evidence. A pair
    in which a rule did not come up is void, so a rule that only comes up more often wins nothing.
    """
    if any(trial and metric_named(bet.metric).did_not_come_up(trial) for trial in (base, head)):
        return 1
    high, low = (base, head) if bet.direction == "drop" else (head, base)
    is_high, is_low = _passed(bet, high, missing=False), _passed(bet, low, missing=True)
    return stakes_of(bet).payoff(is_high - is_low, both_pass=is_high)


def stakes_of(bet: Bet) -> Stakes:
    return Stakes(bet.stake, bet.outright, bet.level)


def is_fair(bet: Bet) -> bool:
    """Return whether a stored bet's stakes are ones that the guarantee covers."""
    is_affordable = bet.stake >= 0 and bet.outright >= 0 and bet.stake + bet.outright < 1
    return is_affordable and 0 <= bet.level <= 1


def _passed(bet: Bet, trial: Trial | None, missing: bool) -> bool:
    metric = metric_named(bet.metric)
    value = metric.of(trial) if trial else None
    return missing if value is None else metric.merit(value) > bet.cut
