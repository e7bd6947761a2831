"""Holds a run to its dollars and minutes. Nothing that was spent counts as free."""

import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile

from fairtrial.engine.estimates import HIGH_RATE_IN_WORDS, Estimate, counted_usd
from fairtrial.guards.text import counted
from fairtrial.records import units
from fairtrial.records.metrics import ROUNDING
from fairtrial.records.run import Budget, StopReason
from fairtrial.records.trace import Trace
from fairtrial.records.usage import Usage
from fairtrial.remedies import Notice

_NO_ESTIMATE = Estimate(0, 0)


@dataclass
class _Costs:
    """The runs of an agent: what those that reported have cost, and how many did not report."""

    usd: float = 0
    paid_runs: int = 0
    silent_runs: int = 0

    def add(self, usd: float | None) -> None:
        self.usd += usd or 0
        self.paid_runs += bool(usd)
        self.silent_runs += usd is None


class TrialMeter:
    """Counts one trial's spending into its tracker, as each run of its agent ends."""

    def __init__(self, tracker: "BudgetTracker", variant: str) -> None:
        self.variant = variant
        self.costs = _Costs()
        self.was_stopped = False
        self._tracker = tracker

    def add(self, trace: Trace) -> None:
        self._tracker.count_run(self, trace)

    def spent_budget(self) -> str | None:
        return self._tracker.spent_dollars(self)


class BudgetTracker:
    """Thread-safe. `left` is what remains of the budgets that outlast this run."""

    def __init__(
        self,
        budget: Budget,
        already_spent: float = 0,
        left: Mapping[StopReason, float] | None = None,
        estimates: Mapping[str, Estimate] | None = None,
    ) -> None:
        self._budget = budget
        self._limits = dict(left or {})
        if budget.usd is not None:
            self._limits["usd"] = budget.usd - already_spent
        self._estimates = estimates or {}
        self._began = time.monotonic()
        self._lock = threading.RLock()
        self._agents: dict[str, _Costs] = defaultdict(_Costs)
        self._judging_usd = 0.0
        self._unpriced = 0
        self._under_way: dict[TrialMeter, None] = {}
        """The oldest first."""
        self._stopped_a_loop: StopReason | None = None
        self._ended: dict[str, list[float]] = defaultdict(list)

    @property
    def charged_usd(self) -> float:
        """All that has been counted so far, estimates included."""
        with self._lock:
            agents = sum(self._worth(costs, name) for name, costs in self._agents.items())
            return agents + self._judging_usd

    def start(self, variant: str) -> TrialMeter:
        """Note that a trial is starting, and return the meter for its agent."""
        meter = TrialMeter(self, variant)
        with self._lock:
            self._under_way[meter] = None
        return meter

    def count_run(self, meter: TrialMeter, trace: Trace) -> None:
        """Count one run of an agent: an iteration, a step or a try that is repeated."""
        estimate = self._estimates.get(meter.variant, _NO_ESTIMATE)
        with self._lock:
            if meter not in self._under_way:
                return  # It was abandoned, and counted then.
            usd = self._counted(trace.usage)
            if usd is None and estimate.shows_requests and trace.failure and not trace.turns:
                usd = 0
            meter.costs.add(usd)
            self._agents[meter.variant].add(usd)

    def count_judging(self, usage: Usage) -> float:
        """Count a judgement, and return its dollars."""
        with self._lock:
            usd = self._counted(usage) or 0
            self._judging_usd += usd
            return usd

    def end(self, meter: TrialMeter, judging_usd: float = 0) -> None:
        """Note that a trial is over."""
        with self._lock:
            self._under_way.pop(meter, None)
            usd = self._worth(meter.costs, meter.variant) + judging_usd
            if usd and not meter.was_stopped:
                self._ended[meter.variant].append(usd)

    def abandon(self, meter: TrialMeter) -> None:
        """Count a trial that was stopped in the middle of a run, which it never reported."""
        with self._lock:
            self._under_way.pop(meter, None)
            self._agents[meter.variant].add(None)

    def stop_reason(self) -> StopReason | None:
        """Return the budget that allows no new trial. Those under way count at the usual cost."""
        with self._lock:
            owed = sum(map(self._still_to_spend, self._under_way))
            if reason := self._stopped_a_loop or self._reached(self.charged_usd + owed):
                return reason
        minutes = self._budget.minutes
        if minutes is not None and time.monotonic() - self._began >= minutes * 60:
            return "minutes"
        return None

    def spent_dollars(self, meter: TrialMeter) -> str | None:
        """Return a sentence if a loop must stop: the dollars are gone, or older loops need them."""
        with self._lock:
            older = takewhile(lambda other: other is not meter, self._under_way)
            reason = self._reached(self.charged_usd + sum(map(self._still_to_spend, older)))
            if reason:
                self._stopped_a_loop, meter.was_stopped = reason, True
        return self._budget.spent(reason) if reason else None

    def notices(self) -> list[Notice]:
        """Say what was counted against a budget in dollars without being known."""
        with self._lock:
            silent = sum(c.silent_runs for name, c in self._agents.items() if self._run_usd(name))
        guesses = []
        if silent:
            guesses.append(
                f"{counted(silent, 'agent run')} with no report at the mean or assumed cost"
            )
        if self._unpriced:
            guesses.append(f"{counted(self._unpriced, 'unpriced run')} at {HIGH_RATE_IN_WORDS}")
        if not (guesses and self._limits):
            return []
        total = units.dollars(self.charged_usd)
        return [Notice(f"{total} was counted against the budget, with {', and '.join(guesses)}.")]

    def _reached(self, usd: float) -> StopReason | None:
        tightest = min(self._limits, key=self._limits.__getitem__, default=None)
        return tightest if tightest and usd >= self._limits[tightest] - ROUNDING else None

    def _counted(self, usage: Usage) -> float | None:
        self._unpriced += bool(usage.tokens) and usage.cost_usd is None
        return counted_usd(usage)

    def _worth(self, costs: _Costs, variant: str) -> float:
        return costs.usd + costs.silent_runs * self._run_usd(variant)

    def _run_usd(self, variant: str) -> float:
        """Return what a run that reports nothing counts for: the mean, or else the estimate."""
        own = self._agents.get(variant)
        if own and own.paid_runs:
            return own.usd / own.paid_runs
        estimate = self._estimates.get(variant, _NO_ESTIMATE).run_usd
        paid_runs = sum(costs.paid_runs for costs in self._agents.values())
        if not (estimate and paid_runs):
            return estimate
        return max(estimate, sum(costs.usd for costs in self._agents.values()) / paid_runs)

    def _still_to_spend(self, meter: TrialMeter) -> float:
        ended, own = self._ended.get(meter.variant), self._agents.get(meter.variant)
        estimate = self._estimates.get(meter.variant, _NO_ESTIMATE)
        if ended:
            usual = sum(ended) / len(ended)
        elif own and own.paid_runs:
            usual = own.usd / own.paid_runs * estimate.runs
        else:
            usual = estimate.trial_usd
        return max(usual - self._worth(meter.costs, meter.variant), 0)
