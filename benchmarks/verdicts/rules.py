"""The rules that are compared. Each says whether it raised an alarm, and what that took."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

from benchmarks.verdicts.simulation import PullRequest, drive
from fairtrial.records.verdict import Gate
from fairtrial.verdict.scheduler import Scheduler

JOBS = 4
ATTEMPTS = 3
HISTORY = 5
CAP = 60


class Outcome(NamedTuple):
    alarm: bool
    runs: int
    inconclusive: bool = False
    named: int = 0
    named_rightly: int = 0


def product(request: PullRequest, **settings: object) -> Outcome:
    scheduler = Scheduler(request.design(jobs=JOBS, **settings))
    trials = drive(scheduler, request.play, JOBS)
    found = scheduler.conclude()
    named = [request.truths[alert.task, alert.variant] for alert in found.alerts]
    return Outcome(
        alarm=found.verdict == "regressed",
        runs=len(trials),
        inconclusive=found.verdict == "inconclusive",
        named=len(named),
        named_rightly=sum(truth.head < truth.base for truth in named),
    )


def exact_test(request: PullRequest) -> Outcome:
    """One-sided at 5%, on the head's total, over all ways to share out each task's results."""
    observed, chances = 0, {0: 1.0}
    for truth in request.truths.values():
        arms = ["head"] * ATTEMPTS + ["base"] * ATTEMPTS
        results = [round(100 * truth.draw(arm, request.random)) for arm in arms]
        observed += sum(results[:ATTEMPTS])
        totals = [sum(share) for share in combinations(results, ATTEMPTS)]
        before, chances = chances, {}
        for so_far, chance in before.items():
            for total in totals:
                chances[so_far + total] = chances.get(so_far + total, 0) + chance / len(totals)
    as_low = sum(chance for total, chance in chances.items() if total <= observed)
    return Outcome(alarm=as_low <= 0.05 + 1e-12, runs=2 * ATTEMPTS * len(request.truths))


RULES: dict[str, Callable[[PullRequest], Outcome]] = {
    "No history": product,
    "With history": lambda request: product(request, history=HISTORY),
    "Any task drops 0.10": lambda request: product(
        request, attempts=ATTEMPTS, gate=Gate(rule="threshold")
    ),
    "Exact test": exact_test,
}
AIMED_RULES: dict[str, Callable[[PullRequest], Outcome]] = {
    "With history": lambda request: product(request, history=HISTORY, max_trials=CAP),
    "No history": lambda request: product(request, max_trials=CAP),
    "Aim wrong": lambda request: product(request.misaimed(), history=HISTORY, max_trials=CAP),
}
