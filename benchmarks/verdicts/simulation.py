"""Drives the product's scheduler with simulated trials, on a simulated clock."""

import heapq
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from random import Random
from statistics import fmean

from fairtrial.records.change import Aim
from fairtrial.records.history import PastResult, PastRun
from fairtrial.records.metrics import RULE
from fairtrial.records.trial import Skills, Trial
from fairtrial.records.verdict import Gate
from fairtrial.verdict.design import Cell, Design, TrialRequest
from fairtrial.verdict.scheduler import Scheduler
from fairtrial.verdict.skill_use import does_without, has_used

SKILL, OUTLINE = "edited", "outline"

Play = Callable[[TrialRequest], Trial]
"""Makes up the trial for an order. Its `seconds` say when it ends."""


@dataclass(frozen=True)
class Truth:
    """One variant on one task: pass rates, or with a spread or repeats, mean judge scores."""

    base: float
    head: float
    spread: float | None = None
    rule: str | None = None
    """The rates are this rule's, and the task has no check."""
    repeats: Mapping[str, Sequence[float]] | None = None
    """Real scores to draw from, by arm."""

    @classmethod
    def of_repeats(cls, base: Sequence[float], head: Sequence[float]) -> "Truth":
        return cls(fmean(base), fmean(head), repeats={"base": base, "head": head})

    @property
    def judged(self) -> bool:
        return self.spread is not None or self.repeats is not None

    def unchanged(self) -> "Truth":
        repeats = self.repeats and dict.fromkeys(self.repeats, self.repeats["base"])
        return replace(self, head=self.base, repeats=repeats)

    def draw(self, arm: str, random: Random) -> float:
        if self.repeats:
            return random.choice(self.repeats[arm])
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
    aimed: Sequence[tuple[str, str]] = ()
    """The cells that the diff points at, or whose rules it does."""
    only_a_body: bool = False
    """The change is to the body of a skill that the aimed cells use. Only traces tell which."""
    users: Sequence[tuple[str, str]] | None = None
    """The cells that use it now, if history is wrong about that."""

    def design(self, history: int = 0, attempts: int = 1, **more: object) -> Design:
        """`history` is the number of earlier results a task, drawn at the base's rates."""
        settings = {"kind": "comparison", "gate": Gate(), "max_trials": None} | more
        past = [self._past_run(number) for number in range(history)]
        cells = self._cells()
        if self.only_a_body:
            known = [SKILL], OUTLINE, {SKILL: ""}
            cells = [cell for cell in cells if not does_without(_results(past, cell), *known)]
        aims = self._aims(cells, past)
        return Design(cells=cells, attempts=attempts, past=past, aims=aims, **settings)

    def misaimed(self) -> "PullRequest":
        """Returns the same change, with a diff or a history that points at other tasks, if any."""
        rules = {self.truths[key].rule for key in self.aimed} - {None}
        others = [k for k, t in self.truths.items() if k not in self.aimed and t.rule not in rules]
        wrong = self.random.sample(others, min(len(self.aimed), len(others)))
        return replace(self, aimed=wrong, users=self.aimed)

    def play(self, order: TrialRequest) -> Trial:
        key = order.task, order.variant
        truth = self.truths[key]
        value = truth.draw(order.arm, self.random)
        result = {"score" if truth.judged else "reward": value}
        if truth.rule:
            result = {"rules": {truth.rule: bool(value)}}
        if self.only_a_body:
            used = [SKILL] if key in (self.users or self.aimed) else []
            result["skills"] = Skills(used=used, traced=True)
        return Trial(
            **vars(order),
            **result,
            fingerprint=self._fingerprints(order.variant)[order.arm],
            seconds=self.random.lognormvariate(0, 0.5),
        )

    def _aims(self, cells: Sequence[Cell], past: Sequence[PastRun]) -> list[Aim]:
        if not self.aimed:
            return []
        aim = Aim(variant=self.aimed[0][1], what="", why="")
        if self.only_a_body:
            aim.skills, aim.kind = [SKILL], "body"
            aim.tasks = [cell.task for cell in cells if has_used(_results(past, cell), [SKILL])]
        else:
            aim.rules = [rule for key in self.aimed if (rule := self.truths[key].rule)]
            aim.tasks = [key[0] for key in self.aimed if not self.truths[key].rule]
        return [aim]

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
                rewarded=not (truth.judged or truth.rule),
                judged=truth.judged,
                rules={truth.rule: ""} if truth.rule else {},
            )
            for (task, variant), truth in self.truths.items()
        ]

    def _past_run(self, number: int) -> PastRun:
        results = [self._past_result(*key) for key in self.truths]
        return PastRun(id=str(number), time=datetime.fromtimestamp(number, UTC), results=results)

    def _past_result(self, task: str, variant: str) -> PastResult:
        truth = self.truths[task, variant]
        values = [truth.draw("base", self.random)]
        figures = {"scores" if truth.judged else "rewards": values}
        if truth.rule:
            figures = {"figures": {RULE + truth.rule: values}, "rules": {truth.rule: ""}}
        return PastResult(
            task=task,
            variant=variant,
            variant_fingerprint="base",
            outline=OUTLINE,
            skills_used={SKILL: ""} if (task, variant) in self.aimed else {},
            **figures,
        )


def _results(past: Sequence[PastRun], cell: Cell) -> list[PastResult]:
    key = cell.task, cell.variant
    return [each for run in past for each in run.results if (each.task, each.variant) == key]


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
