"""Many trials in parallel: asks the scheduler what to run next, until it or a budget says stop."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue

from fairtrial.engine.worker import Worker
from fairtrial.records.trial import Trial
from fairtrial.trials.allowance import Allowance
from fairtrial.verdict.design import Order
from fairtrial.verdict.scheduler import Scheduler


@dataclass(frozen=True)
class Hooks:
    before_bets: Callable[[], None]
    """Called when there are new bets, before any of their trials starts."""
    on_trial: Callable[[Trial], None]


class Batch:
    """Workers only post their results; all bookkeeping happens in the thread that calls `run`.

    A trial gives up its place to the next one before it is judged. Agents wait for a judge that
    falls behind, or its backlog would spend on after the budget was gone.
    """

    def __init__(
        self, scheduler: Scheduler, worker: Worker, jobs: int, allowance: Allowance, hooks: Hooks
    ) -> None:
        self._scheduler = scheduler
        self._worker = worker
        self._jobs = jobs
        self._allowance = allowance
        self._hooks = hooks
        self._agents = threading.Semaphore(jobs)
        self._judges = threading.Semaphore(jobs)
        self._posts: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._running: set[Order] = set()
        self._judging: dict[Order, Trial] = {}
        self._interrupted = False

    def interrupt(self) -> None:
        """Safe in a signal handler."""
        self._interrupted = True
        self._posts.put(lambda: None)

    def run(self) -> None:
        try:
            while not self._interrupted:
                self._launch()
                if not self._running and not self._judging:
                    return
                self._posts.get()()
            while not self._posts.empty():
                self._posts.get()()
        finally:
            for trial in self._judging.values():
                self._scheduler.record(trial)
                self._hooks.on_trial(trial)
            for order in self._running:
                self._scheduler.abandon(order)

    def _launch(self) -> None:
        bets, orders = len(self._scheduler.bets), []
        places = min(self._jobs, 2 * self._jobs - len(self._judging))
        uncharged = [trial.spent_usd or 0 for trial in self._judging.values()]
        while (free := places - len(self._running)) > 0:
            if self._allowance.used_up(len(self._running), uncharged):
                break
            if not (group := self._scheduler.next(free)):
                break
            self._running.update(group)
            orders += group
        if len(self._scheduler.bets) > bets:
            self._hooks.before_bets()
        for order in orders:
            # Daemon threads, so that an interrupted run need not wait for a build to end.
            threading.Thread(target=self._work, args=(order,), daemon=True).start()

    def _work(self, order: Order) -> None:
        try:
            with self._agents:
                trial = self._worker.perform(order)
            self._posts.put(partial(self._performed, order, trial))
            with self._judges:
                judged = self._worker.judge(trial)
            self._posts.put(partial(self._finished, order, judged))
        except Exception as error:
            self._posts.put(partial(_raise, error))

    def _performed(self, order: Order, trial: Trial) -> None:
        self._running.remove(order)
        self._judging[order] = trial

    def _finished(self, order: Order, trial: Trial) -> None:
        del self._judging[order]
        self._allowance.charge(trial.spent_usd)
        self._scheduler.record(trial)
        self._hooks.on_trial(trial)


def _raise(error: Exception) -> None:
    raise error
