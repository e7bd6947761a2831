"""The evidence for a change in one direction: the product of the bets' payoffs.

Bets are settled in the order of their launch, since failures may end sooner than passes. By
Ville's inequality, a wealth of bets that are fair at best ever reaches 1 / rate with a chance
of at most that rate.
"""

from collections import defaultdict, deque
from collections.abc import Set
from copy import copy
from math import exp, log

from fairtrial.records.metrics import ROUNDING
from fairtrial.records.verdict import Bet, Gate
from fairtrial.verdict.betting import payoff
from fairtrial.verdict.suspicion import Question, Suspicion

LARGEST_LOG = 700


class Wealth:
    def __init__(self, suspicion: Suspicion, gate: Gate) -> None:
        self.confirmed = False
        """Once true it stays so, whatever the pairs still under way bring."""
        self.open: deque[tuple[Bet, Question]] = deque()
        self.winnings: dict[Question, float] = defaultdict(float)
        """The logarithm of what each question's bets have multiplied the wealth by."""
        self._suspicion = suspicion
        self._gate = gate
        self._goal = -log(gate.false_alarm_rate) - ROUNDING
        self._log = 0.0
        self._peak = 0.0

    @property
    def value(self) -> float:
        """As it stands, or at its highest once the change is confirmed."""
        return exp(min(max(self._peak, self._goal) if self.confirmed else self._log, LARGEST_LOG))

    @property
    def lacking(self) -> float:
        """The logarithm of the factor that is still needed."""
        return self._goal - self._log

    def place(self, bet: Bet, question: Question, current: Set[str]) -> None:
        """Add a bet. A confirmation on it stands under the same gate, for `current` content."""
        self.open.append((bet, question))
        if bet.confirms and bet.gate == self._gate and set(bet.confirms) <= current:
            self.confirmed = True

    def settle(self) -> None:
        while self.open and not self.open[0][1].tally.unfinished(self.open[0][0]):
            self._settle_next()

    def closed(self) -> "Wealth":
        """Return the wealth as if the missing trials all went against their bets."""
        wealth = copy(self)
        wealth.open, wealth.winnings = copy(self.open), copy(self.winnings)
        while wealth.open:
            wealth._settle_next()
        return wealth

    def _settle_next(self) -> None:
        bet, question = self.open.popleft()
        tally = question.tally
        won = log(payoff(bet, tally.in_bet(bet, "base"), tally.in_bet(bet, "head")))
        self.winnings[question] += won
        self._log += won
        self._peak = max(self._peak, self._log)
        if not self.confirmed and self._log >= self._goal:
            winners = [each for each, total in self.winnings.items() if total > 0]
            if any(self._suspicion.is_large(each) for each in winners):
                self.confirmed = True
                bet.confirms = sorted({each.tally.cell.content for each in winners})
                bet.gate = self._gate
