"""One cell's trials: ended, under way and still owed, with what history says of its base."""

from collections.abc import Sequence

from fairtrial.records.base import Arm
from fairtrial.records.history import PastResult
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Bet, Metric
from fairtrial.verdict.design import ARMS, Cell, Design, Order
from fairtrial.verdict.metrics import figure, judge_key, past_figures

MOST_RECALLED = 10
"""Earlier results that guide a cell. More would make a belief slow to notice drift."""
ERRORS_IN_A_ROW = 2

Slot = tuple[Arm, int]


class Tally:
    def __init__(self, cell: Cell, design: Design, past: Sequence[PastResult]) -> None:
        self.cell = cell
        self.past = past
        """This task's and variant's earlier results, oldest first."""
        self.ended: dict[Slot, Trial] = {}
        self.under_way: set[Slot] = set()
        self.inherited: set[Slot] = set()
        """Ended before this run began."""
        self.reserved: set[Slot] = set()
        """Promised to a bet, perhaps one on other content."""
        self.judge: str | None = None
        measurable = {"reward": cell.rewarded, "score": cell.judged, "cost": True}
        compared = design.gate.metrics if cell.paired and design.kind == "comparison" else []
        self.metrics = [metric for metric in dict.fromkeys(compared) if measurable[metric]]
        self._attempts = design.attempts
        base = cell.variant_fingerprints.get("base")
        self._guides = [
            result for result in past if design.adaptive and result.variant_fingerprint == base
        ]

    def add(self, trial: Trial, inherited: bool = False) -> None:
        slot = trial.arm, trial.attempt
        self.ended[slot] = trial
        self.under_way.discard(slot)
        (self.inherited.add if inherited else self.inherited.discard)(slot)
        self.judge = judge_key(trial) or self.judge

    def trials(self, arm: Arm) -> list[Trial]:
        return [trial for slot, trial in sorted(self.ended.items()) if slot[0] == arm]

    def figures(self, metric: Metric, arm: Arm) -> list[float]:
        values = (figure(trial, metric) for trial in self.trials(arm))
        return [value for value in values if value is not None]

    def recalled(self, metric: Metric) -> list[float]:
        """The base's figures in earlier runs. They guide, and are never evidence."""
        return [
            value
            for result in self._guides
            if metric != "score" or self.judge in (None, result.judge)
            for value in past_figures(result, metric)
        ][-MOST_RECALLED:]

    def is_scored(self, trial: Trial) -> bool:
        """Whether it has a figure that the verdict can rest on."""
        if self.metrics and all(figure(trial, metric) is None for metric in self.metrics):
            return False
        only_judged = self.cell.judged and not self.cell.rewarded
        return trial.status == "scored" and not (only_judged and trial.score is None)

    def has_score(self, arm: Arm) -> bool:
        return any(self.is_scored(trial) for trial in self.trials(arm))

    @property
    def base_is_recalled(self) -> bool:
        """Whether history stands in for the base's screening."""
        return bool(self._guides and self.metrics) and all(
            len(self.recalled(metric)) >= self._attempts for metric in self.metrics
        )

    def owed(self, arm: Arm) -> int:
        """Screening trials yet to start. An error is made up for by the next run, not this one."""
        if arm not in self.cell.fingerprints or (arm == "base" and self.base_is_recalled):
            return 0
        started = self.under_way | {slot for slot in self.ended if self.is_done(slot)}
        return max(self._attempts - sum(slot[0] == arm for slot in started), 0)

    def is_done(self, slot: Slot) -> bool:
        """Whether it ended, other than as an earlier run's error."""
        trial = self.ended.get(slot)
        return trial is not None and (slot not in self.inherited or self.is_scored(trial))

    def order(self, arm: Arm, attempt: int, bet: int | None = None) -> Order:
        return Order(self.cell.task, self.cell.variant, arm, attempt, bet)

    def next_attempt(self, arm: Arm) -> int:
        """The first that is free, or that holds an earlier run's error outside any bet."""
        attempt = 1
        while self._is_taken((arm, attempt)):
            attempt += 1
        return attempt

    def in_bet(self, bet: Bet, arm: Arm) -> Trial | None:
        """A trial counts only for the bet that it was started for."""
        trial = self.ended.get((arm, bet.attempt(arm)))
        return trial if trial and trial.bet == bet.number else None

    def unfinished(self, bet: Bet) -> list[Arm]:
        """The arms whose trial was interrupted, or failed in an earlier run for outside reasons."""
        return [arm for arm in ARMS if self._is_open((arm, bet.attempt(arm)))]

    def keeps_failing(self, metric: Metric) -> bool:
        """Whether more trials would probably give no figure either."""
        for arm in ARMS:
            fresh = [t for t in self.trials(arm) if (arm, t.attempt) not in self.inherited]
            missing = [figure(trial, metric) is None for trial in fresh[-ERRORS_IN_A_ROW:]]
            if any(trial.error and trial.error.fatal for trial in fresh):
                return True
            if sum(missing) == ERRORS_IN_A_ROW:
                return True
        return False

    def _is_open(self, slot: Slot) -> bool:
        if slot not in self.ended:
            return True
        error = self.ended[slot].error
        outside = error is not None and (error.retryable or error.fatal or error.cause == "build")
        return outside and slot in self.inherited

    def _is_taken(self, slot: Slot) -> bool:
        return slot in self.under_way or slot in self.reserved or self.is_done(slot)
