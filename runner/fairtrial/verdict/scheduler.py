"""Asks for the next trials: first the screening of every cell, then pairs on the suspects."""

from collections import Counter, OrderedDict, deque
from collections.abc import Iterable, Sequence
from uuid import uuid4

from fairtrial.records.base import Arm
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Bet, Conclusion, Direction
from fairtrial.verdict import coverage, policy
from fairtrial.verdict.betting import best_stakes
from fairtrial.verdict.conclusion import conclusion
from fairtrial.verdict.design import ARMS, Design, TrialRequest
from fairtrial.verdict.evidence import Evidence
from fairtrial.verdict.suspicion import Question
from fairtrial.verdict.tally import Tally

Group = tuple[list[TrialRequest], Bet | None]
_OF_THE_WHOLE_SUITE = ("base-fails", "crashed")


class Scheduler:
    """For one thread. `trials` and `bets` are what a ledger or a resumed folder already holds.

    `fresh` trials have ended too, and belong to this run, so none of them is repeated.
    """

    def __init__(
        self,
        design: Design,
        trials: Iterable[Trial] = (),
        bets: Iterable[Bet] = (),
        fresh: Iterable[Trial] = (),
    ) -> None:
        self.evidence = Evidence(design, trials, bets, fresh)
        self.out_of_trials = False
        """Whether the cap on trials refused a group that was wanted."""
        self._room = design.cap
        self._confirming = design.adaptive and not design.screen_only
        self._unfinished = deque(self.bets if self._confirming else ())
        self._unscreened: OrderedDict[Tally, None] = OrderedDict()
        self._sizes: dict[Tally, int] = {}
        self.planned = 0
        """Trials ended, under way and owed to the screening."""
        self._under_way = 0
        self._turns: dict[Tally, int] = {}
        """Each cell's place among its variant's, which decides the arm that starts."""
        places: Counter[str] = Counter()
        self._doubt_earlier_trials()
        for tally in self.evidence.tallies.values():
            self._turns[tally] = places[tally.cell.variant]
            places[tally.cell.variant] += tally.cell.paired
            self._recount(tally)

    @property
    def bets(self) -> list[Bet]:
        """Those on the present content. Store them before their trials start, and at the end."""
        return self.evidence.bets

    def next(self, free: int) -> list[TrialRequest]:
        """Return one trial, or a pair even if one worker is free. Empty means wait, or done."""
        if free < 1:
            return []
        group = self._finish() or self._screen() or self._follow_up() or self._ask_the_base()
        orders, bet = group or ([], None)
        self.out_of_trials = len(orders) > self._room
        if self.out_of_trials or not orders:
            return []
        self._room -= len(orders)
        self._under_way += len(orders)
        if bet:
            self.evidence.place(bet)
        tally = self._tally(orders[0])
        tally.under_way.update((order.arm, order.attempt) for order in orders)
        self._unscreened.pop(tally, None)
        self._recount(tally)
        return orders

    def record(self, trial: Trial) -> None:
        """Take in a trial that has ended."""
        tally = self._tally(trial)
        self._under_way -= (trial.arm, trial.attempt) in tally.under_way
        tally.add(trial)
        self.evidence.reconsider([tally])
        self._recount(tally)

    def abandon(self, order: TrialRequest) -> None:
        """Give up a trial that left no record. Its bet stays open, for whoever continues."""
        tally = self._tally(order)
        self._under_way -= (order.arm, order.attempt) in tally.under_way
        tally.under_way.discard((order.arm, order.attempt))
        self._unfinished.extend(bet for bet in self.bets if bet.number == order.bet)
        self._recount(tally)

    def conclude(self) -> Conclusion:
        return conclusion(self.evidence)

    def blind_trials(self) -> list[Trial]:
        """Return the trials that leave the change untested, and that a rerun must repeat."""
        found = self.conclude()
        if found.verdict == "regressed":
            return []
        spots = [s for s in coverage.blind_spots(self.evidence) if s.untested in found.untested]
        if self.evidence.design.screen_only:  # A shard's tasks say little of the whole suite.
            spots = [spot for spot in spots if spot.untested.reason not in _OF_THE_WHOLE_SUITE]
        return [trial for spot in spots for trial in spot.trials]

    def _doubt_earlier_trials(self) -> None:
        """Mark for repeating what kept an earlier run from a verdict.

        Their bets stay settled as they were, so trying again cannot raise the false-alarm rate.
        """
        if not any(tally.inherited for tally in self.evidence.tallies.values()):
            return
        if conclusion(self.evidence).verdict == "regressed":
            for tally in self.evidence.tallies.values():
                tally.doubted.clear()
            return
        for trial in [*coverage.spoiled_trials(self.evidence), *self.blind_trials()]:
            tally = self._tally(trial)
            tally.doubted |= {(trial.arm, trial.attempt)} & tally.inherited

    def _tally(self, about: TrialRequest | Trial | Bet) -> Tally:
        return self.evidence.tallies[about.task, about.variant]

    def _recount(self, tally: Tally) -> None:
        owed = sum(tally.owed(arm) for arm in ARMS)
        if owed:
            self._unscreened[tally] = None
        else:
            self._unscreened.pop(tally, None)
        size = owed + len(tally.under_way | {s for s in tally.ended if tally.is_done(s)})
        self.planned += size - self._sizes.get(tally, 0)
        self._sizes[tally] = size

    def _finish(self) -> Group | None:
        """Ask for what is missing of a pair that was bet on.

        The bet on a pair split over two runs is called off: the provider may have drifted.
        """
        while self._unfinished:
            bet = self._unfinished[0]
            tally = self._tally(bet)
            missing = [(arm, bet.attempt(arm)) for arm in tally.unfinished(bet)]
            orders = [tally.order(*s, bet.number) for s in missing if s not in tally.under_way]
            if orders:
                if len(missing) == 1:
                    bet.stake = bet.outright = 0
                return orders, None
            self._unfinished.popleft()
        return None

    def _screen(self) -> Group | None:
        """Screen round by round, so that a run cut short has seen as many tasks as it can."""
        tally = next(iter(self._unscreened), None)
        if tally is None:
            return None
        arms = [arm for arm in self._in_turn(tally) if tally.owed(arm)]
        betting = self._confirming and len(arms) == len(ARMS)
        if betting and (choice := policy.likeliest(self.evidence, tally)):
            return self._pair(*choice)
        return _outside_any_bet(tally, arms)

    def _follow_up(self) -> Group | None:
        """Ask for more trials where the screening left a doubt."""
        design = self.evidence.design
        if design.screen_only or design.kind != "comparison":
            return None
        if not design.adaptive:
            tally = policy.cache_to_rule_out(self.evidence)
            return _outside_any_bet(tally, self._in_turn(tally)) if tally else None
        choice = policy.next_suspect(self.evidence)
        if choice is None:
            return None
        direction, question = choice
        if policy.head_alone_will_do(question):
            return _outside_any_bet(question.tally, ["head"])
        return self._pair(direction, question)

    def _ask_the_base(self) -> Group | None:
        """Screen the base after all, if only history says that no drop could show."""
        if self._under_way or not self._confirming:
            return None
        spots = coverage.blind_spots(self.evidence)
        blind = {spot.untested.variant for spot in spots if spot.untested.reason == "base-fails"}
        for tally in self.evidence.tallies.values():
            if tally.cell.variant in blind:
                tally.trusts_history = False
                self._recount(tally)
        return self._screen()

    def _in_turn(self, tally: Tally) -> Sequence[Arm]:
        """Return the arms in starting order. They take turns, over tasks and over attempts."""
        turn = self._turns[tally] + tally.next_attempt("base")
        return ARMS if turn % 2 else ARMS[::-1]

    def _pair(self, direction: Direction, question: Question) -> Group:
        assert question.belief
        tally = question.tally
        chance = self.evidence.suspicions[direction].chance(question)
        stakes = best_stakes(question.belief.chances(chance))
        bet = Bet(
            id=uuid4().hex[:16],
            number=self.evidence.last_number + 1,
            task=tally.cell.task,
            variant=tally.cell.variant,
            base_attempt=tally.next_attempt("base"),
            head_attempt=tally.next_attempt("head"),
            fingerprint=tally.cell.content,
            metric=question.metric,
            direction=direction,
            cut=question.belief.cut,
            stake=stakes.difference,
            outright=stakes.outright,
            level=stakes.level,
        )
        return [tally.order(arm, bet.attempt(arm), bet.number) for arm in self._in_turn(tally)], bet


def _outside_any_bet(tally: Tally, arms: Sequence[Arm]) -> Group:
    return [tally.order(arm, tally.next_attempt(arm)) for arm in arms], None
