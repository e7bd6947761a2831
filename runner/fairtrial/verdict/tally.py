"""One cell's trials: ended, under way and still owed, with what history says of its base."""

from collections.abc import Sequence

from fairtrial.records.base import Arm
from fairtrial.records.history import PastResult
from fairtrial.records.metrics import metric_named
from fairtrial.records.parts import skill_stem
from fairtrial.records.table import Series, judge_key
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Bet, Metric
from fairtrial.verdict.design import ARMS, Cell, Design, TrialRequest
from fairtrial.verdict.metrics import mean

MOST_RECALLED = 10
"""Earlier results that guide a cell. More would make a belief slow to notice drift."""
ERRORS_IN_A_ROW = 2
MISSES_IN_A_ROW = 4
"""Trials in which a rule did not come up, after which no more are run for its sake."""
RUNS_TO_BELIEVE_FAILURE = 2
"""One earlier run in which the base failed may only have met an outage."""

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
        self.doubted: set[Slot] = set()
        """Inherited trials that kept an earlier run from a verdict, and are to be run again."""
        self.trusts_history = True
        self.judge: str | None = None
        is_compared = cell.paired and design.kind == "comparison"
        self.compared = cell.metrics(design.gate) if is_compared else []
        """The metrics that can show a gain."""
        self.metrics = [metric for metric in self.compared if not cell.is_new(metric)]
        """Those that can also fail the check."""
        aims = [aim for aim in design.aims if aim.variant == cell.variant]
        self.aimed_rules = {rule for aim in aims for rule in aim.rules}
        self._changed_skills = {skill_stem(skill) for aim in aims for skill in aim.skills}
        self._is_aimed = any(cell.task in aim.tasks for aim in aims)
        self._attempts = design.attempts
        self._min_drop = design.gate.min_drop
        self._replaced: set[Slot] = set()
        base = cell.variant_fingerprints.get("base")
        self._guides = [
            result for result in past if design.adaptive and result.variant_fingerprint == base
        ]

    def add(self, trial: Trial, inherited: bool = False) -> None:
        """Take in a trial that has ended."""
        slot = trial.arm, trial.attempt
        self.ended[slot] = trial
        self.under_way.discard(slot)
        (self.doubted.add if trial.doubted else self.doubted.discard)(slot)
        (self.inherited.add if inherited else self.inherited.discard)(slot)
        self._replaced.update((trial.arm, attempt) for attempt in trial.replaces)
        self.judge = judge_key(trial) or self.judge
        self._is_aimed |= not self._changed_skills.isdisjoint(trial.skills.met)

    def is_aimed(self, metric: Metric) -> bool:
        """Return whether the change points at this task, or at this rule."""
        return self._is_aimed or metric_named(metric).rule in self.aimed_rules

    def comes_up(self, metric: Metric) -> bool:
        """Return whether a metric has had a figure on this task, in this run or earlier."""
        return any(self.figures(metric, arm) for arm in ARMS) or bool(self.recalled(metric))

    def trials(self, arm: Arm) -> list[Trial]:
        """Return an arm's trials, without those that another was run in place of."""
        slots = sorted(slot for slot in self.ended if slot[0] == arm)
        return [self.ended[slot] for slot in slots if slot not in self._replaced]

    def series(self, arm: Arm) -> Series:
        return Series(self.trials(arm))

    def figures(self, metric: Metric, arm: Arm) -> list[float]:
        """Return an arm's figures. Each arm's first is left out if a cold cache may be in it."""
        spec = metric_named(metric)
        values = [value for trial in self.trials(arm) if (value := spec.of(trial)) is not None]
        if self._depends_on_cache(metric) and self._is_repeated(metric):
            return values[1:]
        return values

    def went_first_alone(self, metric: Metric, arm: Arm) -> bool:
        """Return whether an arm's figure may be high only because it warmed the prompt cache."""
        if not self._depends_on_cache(metric) or self._is_repeated(metric):
            return False
        if len({slot in self.inherited for slot in self.ended}) > 1:
            return True  # The arms ran at different times, so either may have found it cold.
        starts = [(trial.started, trial.arm) for trial in self.ended.values() if trial.started]
        return bool(starts) and min(starts)[1] == arm

    def guides(self) -> list[PastResult]:
        """Return the earlier results that the verdict can depend on, oldest first."""
        wanted = {id(result) for result in [*self._guides[-MOST_RECALLED:], *self.past[-1:]]}
        return [result for result in self.past if id(result) in wanted]

    def recalled(self, metric: Metric) -> list[float]:
        """Return the base's figures in earlier runs. They guide, and are never evidence.

        Earlier failures are forgotten once the base does well, since they were an outage.
        """
        values = [value for run in self._recalled_runs(metric) for value in run][-MOST_RECALLED:]
        if self._at_worst(metric, values) and self.can_worsen(metric, self.figures(metric, "base")):
            return []
        return values

    def can_worsen(self, metric: Metric, values: Sequence[float]) -> bool:
        """Return whether these figures are good enough for a drop from them to show."""
        return bool(values) and metric_named(metric).can_worsen(mean(values), self._min_drop)

    def is_scored(self, trial: Trial) -> bool:
        """Return whether a trial has a figure that the verdict can rest on."""
        if self.metrics and len(self.lacking(trial)) == len(self.metrics):
            return False
        if not self.metrics and trial.rule_weights and trial.has_open_questions:
            return trial.reward is not None  # An eval that is new, or in a sweep.
        only_judged = self.cell.judged and not self.cell.rewarded
        return trial.status == "scored" and not (only_judged and trial.score is None)

    def lacking(self, trial: Trial) -> list[Metric]:
        """Return the gated metrics that a trial has no figure for."""
        return [metric for metric in self.metrics if metric_named(metric).is_missing(trial)]

    def has_score(self, arm: Arm) -> bool:
        return any(self.is_scored(trial) for trial in self.trials(arm))

    def is_in_doubt(self, arm: Arm) -> bool:
        """Return whether all of an arm's trials still wait to be run again."""
        trials = self.trials(arm)
        return bool(trials) and all((arm, trial.attempt) in self.doubted for trial in trials)

    @property
    def base_is_recalled(self) -> bool:
        """Whether history stands in for the base's screening."""
        if not (self.trusts_history and self._guides and self.metrics):
            return False
        if self.metrics != self.compared or any(trial.crashed for trial in self.trials("head")):
            return False
        return all(map(self._history_will_do, self.metrics))

    def owed(self, arm: Arm) -> int:
        """Count the screening trials yet to start. An error is made up for by the next run."""
        if arm not in self.cell.fingerprints:
            return 0
        under_way = sum(slot[0] == arm for slot in self.under_way)
        doubted = any(slot[0] == arm for slot in self.doubted - self._replaced)
        least = int(doubted and not under_way)
        if arm == "base" and self.base_is_recalled:
            return least
        done = sum(
            slot[0] == arm and self.is_done(slot) for slot in self.ended.keys() - self.under_way
        )
        return max(self._attempts - done - under_way, least)

    def is_done(self, slot: Slot) -> bool:
        """Return whether a trial has ended and stands, and is not to be run again."""
        return slot in self.ended and slot not in self._replaced and not self._is_stale(slot)

    def order(self, arm: Arm, attempt: int, bet: int | None = None) -> TrialRequest:
        """Ask for a trial, in place of the arm's stale ones whose numbers cannot be used again."""
        stale = {
            slot[1]
            for slot in self.inherited - self._replaced - self.under_way
            if slot[0] == arm and self._is_stale(slot) and self._is_taken(slot)
        }
        if overwritten := self.ended.get((arm, attempt)):
            stale = set(overwritten.replaces)
        return TrialRequest(
            self.cell.task, self.cell.variant, arm, attempt, bet, tuple(sorted(stale))
        )

    def next_attempt(self, arm: Arm) -> int:
        """Return the first number that is free, or holds an earlier error outside any bet."""
        attempt = 1
        while self._is_taken((arm, attempt)):
            attempt += 1
        return attempt

    def in_bet(self, bet: Bet, arm: Arm) -> Trial | None:
        """Return the trial that was started for a bet. No other counts for it."""
        trial = self.ended.get((arm, bet.attempt(arm)))
        return trial if trial and trial.bet == bet.number else None

    def unfinished(self, bet: Bet) -> list[Arm]:
        """Return the arms whose trial was interrupted, or failed earlier for outside reasons."""
        return [arm for arm in ARMS if self._is_open((arm, bet.attempt(arm)))]

    def keeps_failing(self, metric: Metric) -> bool:
        """Return whether more trials would probably give no figure either."""
        spec = metric_named(metric)
        for arm in ARMS:
            fresh = [t for t in self.trials(arm) if (arm, t.attempt) not in self.inherited]
            if any(trial.error and trial.error.fatal for trial in fresh):
                return True
            if sum(map(spec.is_missing, fresh[-ERRORS_IN_A_ROW:])) == ERRORS_IN_A_ROW:
                return True
            misses = [spec.of(t) is None for t in self.trials(arm) if not spec.is_missing(t)]
            if sum(misses[-MISSES_IN_A_ROW:]) == MISSES_IN_A_ROW:
                return True
        return False

    def _history_will_do(self, metric: Metric) -> bool:
        """Return whether history knows enough of the base. A rule need not have come up there."""
        if len(self.recalled(metric)) >= self._attempts:
            return not self._may_be_an_outage(metric)
        is_rule = metric_named(metric).rule is not None
        return is_rule and bool(self._guides_on(metric)) and all(self.figures(metric, "head"))

    def _guides_on(self, metric: Metric) -> list[PastResult]:
        """Return the latest results of the base that this judge, or this very rule, graded."""
        spec = metric_named(metric)
        return [
            result
            for result in self._guides[-MOST_RECALLED:]
            if spec.needs != "judge" or self.judge in (None, result.judge)
            if spec.rule is None or result.rules.get(spec.rule) == self.cell.rules.get(spec.rule)
        ]

    def _recalled_runs(self, metric: Metric) -> list[list[float]]:
        return list(filter(None, map(metric_named(metric).of_past, self._guides_on(metric))))

    def _at_worst(self, metric: Metric, values: Sequence[float]) -> bool:
        return bool(values) and not self.can_worsen(metric, [max(values)])

    def _may_be_an_outage(self, metric: Metric) -> bool:
        """Return whether the head fails, and only one earlier run says that the base does too."""
        return (
            len(self._recalled_runs(metric)) < RUNS_TO_BELIEVE_FAILURE
            and self._at_worst(metric, self.recalled(metric))
            and self._at_worst(metric, self.figures(metric, "head"))
        )

    def _depends_on_cache(self, metric: Metric) -> bool:
        depends = metric_named(metric).depends_on_cache
        return depends is not None and any(
            depends(trial) for trial in self.ended.values() if trial.usage.cost_usd
        )

    def _is_repeated(self, metric: Metric) -> bool:
        return all(len(self.series(arm).figures(metric)) > 1 for arm in ARMS)

    def _is_stale(self, slot: Slot) -> bool:
        if slot not in self.inherited:
            return False
        return slot in self.doubted or not self.is_scored(self.ended[slot])

    def _is_open(self, slot: Slot) -> bool:
        if slot not in self.ended:
            return True
        error = self.ended[slot].error
        if error is None or slot not in self.inherited or slot in self._replaced:
            return False
        return error.retryable or error.fatal or error.cause in ("build", "budget")

    def _is_taken(self, slot: Slot) -> bool:
        if slot in self.under_way or slot in self.reserved or slot in self._replaced:
            return True
        trial = self.ended.get(slot)
        if trial is None:
            return False
        has_result = trial.reward is not None or trial.score is not None
        return has_result or not self._is_stale(slot)
