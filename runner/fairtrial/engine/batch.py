"""Many trials in parallel: asks the scheduler what to run next, until it or a budget says stop."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from fairtrial.engine.budget import BudgetTracker, TrialMeter
from fairtrial.engine.pool import Pool, wait_for_any
from fairtrial.engine.worker import Worker
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Bet
from fairtrial.verdict.design import TrialRequest


class Schedule(Protocol):
    """What decides the next trials: the verdict's scheduler, or a search."""

    @property
    def bets(self) -> Sequence[Bet]: ...

    def next(self, free: int) -> list[TrialRequest]: ...

    def record(self, trial: Trial) -> None: ...

    def abandon(self, order: TrialRequest) -> None: ...


@dataclass(frozen=True)
class Hooks:
    before_bets: Callable[[], None]
    """Called when there are new bets, before any of their trials starts."""
    on_trial: Callable[[Trial], None]


class Batch:
    """All bookkeeping happens in the thread that calls `run`.

    A trial gives up its place to the next one before it is judged. Agents wait for a judge that
    falls behind, or its backlog would spend on after the budget was gone.
    """

    def __init__(
        self,
        scheduler: Schedule,
        worker: Worker,
        jobs: int,
        allowance: BudgetTracker,
        hooks: Hooks,
        cancel: threading.Event | None = None,
    ) -> None:
        self._scheduler = scheduler
        self._worker = worker
        self._jobs = jobs
        self._tracker = allowance
        self._hooks = hooks
        self._cancel = cancel or threading.Event()
        self._running: dict[Future[Trial], tuple[TrialRequest, TrialMeter]] = {}
        self._judging: dict[Future[Trial], tuple[Trial, TrialMeter]] = {}

    def interrupt(self) -> None:
        """Stop waiting for the trials under way."""
        self._cancel.set()

    def run(self) -> None:
        """Run trials until none is wanted or allowed, or the batch is cancelled."""
        try:
            with Pool(self._jobs) as agents, Pool(self._jobs) as judges:
                self._launch(agents)
                while done := wait_for_any([*self._judging, *self._running], self._cancel):
                    for future in done:
                        self._take(future, judges)
                    self._launch(agents)
        finally:
            for request, meter in self._running.values():
                self._scheduler.abandon(request)
                self._tracker.abandon(meter)
            for trial, meter in self._judging.values():
                self._record(trial, meter)

    def _launch(self, agents: Pool) -> None:
        bets = len(self._scheduler.bets)
        places = min(self._jobs, 2 * self._jobs - len(self._judging)) - len(self._running)
        starting: list[tuple[TrialRequest, TrialMeter]] = []
        while len(starting) < places and not (self._cancel.is_set() or self._tracker.stop_reason()):
            group = self._scheduler.next(places - len(starting))
            if not group:
                break
            starting += [(request, self._tracker.start(request.variant)) for request in group]
        if len(self._scheduler.bets) > bets:
            self._hooks.before_bets()
        for request, meter in starting:
            self._running[agents.submit(partial(self._worker.perform, request, meter))] = (
                request,
                meter,
            )

    def _take(self, future: Future[Trial], judges: Pool) -> None:
        """Pass a trial that has run on to the judge, or record one that is finished."""
        trial = future.result()
        if future in self._judging:
            _, meter = self._judging.pop(future)
            self._record(trial, meter)
            return
        _, meter = self._running.pop(future)
        if self._cancel.is_set() or not self._worker.will_judge(trial):
            self._record(trial, meter)
        else:
            self._judging[judges.submit(partial(self._worker.judge, trial))] = trial, meter

    def _record(self, trial: Trial, meter: TrialMeter) -> None:
        judging = sum(self._tracker.count_judging(usage) for usage in trial.judge_usage)
        self._tracker.end(meter, judging)
        self._scheduler.record(trial)
        self._hooks.on_trial(trial)
