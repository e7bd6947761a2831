"""Drives the product's scheduler with simulated trials, on a simulated clock."""

import heapq
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from random import Random

from fairtrial.records.history import PastResult, PastRun
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Gate
from fairtrial.verdict.design import Cell, Design, TrialRequest
from fairtrial.verdict.scheduler import Scheduler

Play = Callable[[TrialRequest], Trial]
"""Makes up the trial for an order. Its `seconds` say when it ends."""


@dataclass(frozen=True)
class Truth:
    """One variant on one task: pass rates, or with a spread, mean judge scores."""

    base: float
    head: float
    spread: float | None = None

    def draw(self, arm: str, random: Random) -> float:
        level = self.base if arm == "base" else self.head
        if self.spread is None:
            return float(random.random() < level)
        return min(max(random.gauss(level, self.spread), 0), 1)


@dataclass
class PullRequest:
    truths: Mapping[tuple[str, str], Truth]
    """By task and variant."""
    random: Random
    heads: Mapping[str, str] = field(default_factory=dict)
    """By variant: the fingerprint of its content, where that is not "head"."""

    def design(self, history: int = 0, attempts: int = 1, **more: object) -> Design:
        """`history` is the number of earlier results a task, drawn at the base's rates."""
        settings = {"kind": "comparison", "gate": Gate(), "max_trials": None} | more
        past = [self._past_run(number) for number in range(history)]
        return Design(cells=self._cells(), attempts=attempts, past=past, **settings)

    def play(self, order: TrialRequest) -> Trial:
        truth = self.truths[order.task, order.variant]
        metric = "reward" if truth.spread is None else "score"
        return Trial(
            **vars(order),
            **{metric: truth.draw(order.arm, self.random)},
            fingerprint=self._fingerprints(order.variant)[order.arm],
            seconds=self.random.lognormvariate(0, 0.5),
        )

    def _fingerprints(self, variant: str) -> dict[str, str]:
        return {"base": "base", "head": self.heads.get(variant, "head")}

    def _cells(self) -> list[Cell]:
        return [
            Cell(
                task=task,
                variant=variant,
                fingerprints=self._fingerprints(variant),
                task_fingerprint="",
                variant_fingerprints=self._fingerprints(variant),
                rewarded=truth.spread is None,
                judged=truth.spread is not None,
            )
            for (task, variant), truth in self.truths.items()
        ]

    def _past_run(self, number: int) -> PastRun:
        results = [
            PastResult(
                task=task,
                variant=variant,
                variant_fingerprint="base",
                **{"scores" if truth.spread else "rewards": [truth.draw("base", self.random)]},
            )
            for (task, variant), truth in self.truths.items()
        ]
        return PastRun(id=str(number), time=datetime.fromtimestamp(number, UTC), results=results)


def drive(scheduler: Scheduler, play: Play, jobs: int, stop_after: int = -1) -> Sequence[Trial]:
    """Runs until the scheduler is done, or is interrupted when `stop_after` trials have ended."""
    ended: list[Trial] = []
    waiting: deque[TrialRequest] = deque()
    running: list[tuple[float, tuple, Trial, TrialRequest]] = []
    now = 0.0
    while len(ended) != stop_after:
        while group := scheduler.next(jobs - len(running) - len(waiting)):
            waiting.extend(group)
        while waiting and len(running) < jobs:
            order = waiting.popleft()
            trial = play(order)
            heapq.heappush(running, (now + (trial.seconds or 0), trial.key, trial, order))
        if not running:
            break
        now, _, trial, _ = heapq.heappop(running)
        scheduler.record(trial)
        ended.append(trial)
    for order in [*waiting, *(entry[-1] for entry in running)]:
        scheduler.abandon(order)
    return ended
