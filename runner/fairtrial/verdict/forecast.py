"""What a run will probably take, and what it can take at most."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import ceil, log

from fairtrial.guards.text import counted
from fairtrial.records.history import PastResult
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Bet
from fairtrial.verdict import policy
from fairtrial.verdict.design import ARMS, Design
from fairtrial.verdict.evidence import Evidence
from fairtrial.verdict.metrics import mean
from fairtrial.verdict.scheduler import Scheduler
from fairtrial.verdict.tally import Tally

FOLLOW_UPS = {False: 0.7, True: 0.35}
"""Trials per cell after the screening of a harmless change, without and with history."""
AIMED_FOLLOW_UPS = 6
"""Further trials that clear what the diff points at, about."""
CLEAN_BREAK_PAYOFF = 3.2
"""What a pair multiplies the wealth by, about, on a task that went from always to never."""


@dataclass(frozen=True)
class Forecast:
    """Of new trials. Time is the agents' own. None means that nothing is known."""

    expected_trials: int
    most_trials: int
    expected_seconds: float | None
    most_seconds: float | None
    expected_usd: float | None
    most_usd: float | None
    warnings: list[str]
    screening_trials: int = 0
    """Those that give every task its attempts, whatever the budget."""
    screening_usd: float | None = None
    usd_is_assumed: bool = False
    """Whether the costs come from an assumption, for want of earlier trials."""


def forecast(design: Design, trials: Iterable[Trial] = (), bets: Iterable[Bet] = ()) -> Forecast:
    """Estimate a run that starts from these trials and bets."""
    return forecast_for(Scheduler(design, trials, bets).evidence, {})


def forecast_for(evidence: Evidence, assumed_usd: Mapping[tuple[str, str], float]) -> Forecast:
    """Estimate a run. `assumed_usd` is a trial's cost by task and variant, if none is known."""
    design = evidence.design
    owed = _owed(evidence)
    screen = sum(owed.values())
    confirming = design.adaptive and not design.screen_only
    extra = _follow_ups(evidence, owed) if confirming else 0
    expected = min(screen + extra, design.cap)
    most = design.cap if extra else expected

    def totals(per_trial: Callable[[Tally], float | None]) -> tuple[float | None, float | None]:
        """Return the expected and the largest sum. Unknown cells count as the average one."""
        known = {tally: value for tally in owed if (value := per_trial(tally)) is not None}
        if not known:
            return (None, None) if most else (0, 0)
        usual = mean(list(known.values()))
        first = sum(count * known.get(tally, usual) for tally, count in owed.items())
        first *= min(expected / screen, 1) if screen else 0
        return (
            first + max(expected - screen, 0) * usual,
            first + max(most - screen, 0) * max(known.values()),
        )

    seconds = totals(lambda tally: _typical(tally, lambda t: t.seconds, lambda r: r.seconds))
    costs = {tally: _typical_usd(tally) for tally in owed}
    is_assumed = bool(assumed_usd) and all(cost is None for cost in costs.values())
    if is_assumed:
        costs = {tally: assumed_usd.get((tally.cell.task, tally.cell.variant)) for tally in owed}
    usd = totals(costs.get)
    known = [cost for cost in costs.values() if cost is not None]
    workers = max(min(design.jobs, screen or len(ARMS)), 1)
    return Forecast(
        expected_trials=expected,
        most_trials=most,
        expected_seconds=None if seconds[0] is None else seconds[0] / workers,
        most_seconds=None if seconds[1] is None else seconds[1] / workers,
        expected_usd=usd[0],
        most_usd=usd[1],
        warnings=[*_budget_warning(evidence, screen, bool(extra)), *_baseline_warning(evidence)],
        screening_trials=screen,
        screening_usd=screen * mean(known) if known else None,
        usd_is_assumed=is_assumed,
    )


def usual_usd(evidence: Evidence) -> dict[str, float]:
    """Return what a trial has cost on average, for each variant of which that is known."""
    costs = defaultdict(list)
    for tally in evidence.tallies.values():
        if (usd := _typical_usd(tally)) is not None:
            costs[tally.cell.variant].append(usd)
    return {variant: mean(each) for variant, each in costs.items()}


def _typical_usd(tally: Tally) -> float | None:
    return _typical(tally, lambda trial: trial.spent_usd, lambda result: result.spent_usd)


def _owed(evidence: Evidence) -> dict[Tally, int]:
    """Count the trials that will run whatever the results: screening, and unfinished pairs."""
    unfinished = {(tally, arm): 0 for tally in evidence.tallies.values() for arm in ARMS}
    for bet in () if evidence.design.screen_only else evidence.bets:
        tally = evidence.tallies[bet.task, bet.variant]
        for arm in tally.unfinished(bet):
            unfinished[tally, arm] += 1
    return {
        tally: sum(max(tally.owed(arm), unfinished[tally, arm]) for arm in ARMS)
        for tally in evidence.tallies.values()
    }


def _follow_ups(evidence: Evidence, owed: Mapping[Tally, int]) -> int:
    if evidence.wealths["drop"].confirmed:
        return 0
    unseen = [tally for tally, count in owed.items() if count and tally.metrics]
    extra = ceil(sum(FOLLOW_UPS[tally.base_is_recalled] for tally in unseen))
    if any(tally.is_aimed(metric) for tally in unseen for metric in tally.metrics):
        extra += AIMED_FOLLOW_UPS
    lead = policy.next_suspect(evidence)
    if lead and evidence.suspicions[lead[0]].is_large(lead[1]):
        extra += _trials_to_confirm(evidence)
    return extra


def _trials_to_confirm(evidence: Evidence) -> int:
    return 2 * max(ceil(evidence.wealths["drop"].lacking / log(CLEAN_BREAK_PAYOFF)), 1)


def _typical(
    tally: Tally,
    of_trial: Callable[[Trial], float | None],
    of_result: Callable[[PastResult], float | None],
) -> float | None:
    scored = [trial for trial in tally.ended.values() if trial.status == "scored"]
    values = [*map(of_trial, scored), *map(of_result, tally.past[-5:])]
    known = [value for value in values if value is not None]
    return mean(known) if known else None


def _baseline_warning(evidence: Evidence) -> list[str]:
    unmatched = sum(not tally.past for tally in evidence.tallies.values())
    if evidence.design.baseline is None or not unmatched:
        return []
    return [
        f"The baseline has no result for {unmatched} of these {len(evidence.tallies)} pairs of "
        "task and variant, or the task has changed since, so no drop can show there."
    ]


def _budget_warning(evidence: Evidence, screen: int, confirming: bool) -> list[str]:
    cap = evidence.design.cap
    needed = screen + (_trials_to_confirm(evidence) if confirming else 0)
    if cap >= needed:
        return []
    aims = ["give every task its attempts"] * (cap < screen) + ["confirm a drop"] * confirming
    return [
        f"A budget of {counted(cap, 'trial')} is too small to {' or to '.join(aims)}"
        f"{' in one task' if confirming else ''}. Raise `budget.trials` to {needed} or more."
    ]
