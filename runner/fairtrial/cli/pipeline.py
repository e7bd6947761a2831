"""A run from its plan to its reports. `run`, `merge`, `demo` and `github` all go through here."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial

from fairtrial.cli import preflight
from fairtrial.cli.console import group, progress, say
from fairtrial.cli.keeping import Keeper
from fairtrial.cli.preparation import Options, Prepared, prepare
from fairtrial.engine import outfolder
from fairtrial.engine.batch import Batch, Hooks
from fairtrial.engine.worker import Worker, open_worker
from fairtrial.errors import FairtrialError
from fairtrial.guards.text import counted, one_line
from fairtrial.records.run import Run
from fairtrial.records.trial import Trial
from fairtrial.report.write import warm_up
from fairtrial.trials.allowance import Allowance
from fairtrial.verdict.scheduler import Scheduler

__all__ = ["Options", "Prepared", "execute", "prepare"]


def execute(prepared: Prepared) -> Run:
    """After SIGINT, SIGTERM or SIGHUP it returns too, with a report of what finished."""
    options = prepared.options
    with group("Plan", err=options.quiet_stdout):
        say(preflight.describe(prepared) + "\n", err=options.quiet_stdout)
    preflight.require_credentials(prepared)
    preflight.require_consent(prepared)
    return _Execution(prepared).complete()


class _Execution:
    def __init__(self, prepared: Prepared) -> None:
        self._prepared = prepared
        self._options = prepared.options
        self._out = prepared.options.out
        self._run = prepared.run.model_copy(deep=True)
        self._trials = {trial.key: trial for trial in self._run.trials}
        self._began = time.monotonic()
        self._keeper = Keeper(prepared, self._run)
        paid = prepared.shards.run.spent_usd if prepared.shards else None
        self._allowance = Allowance(self._run.budget, paid or 0)
        self._batch: Batch | None = None
        self._cut_short: str | None = None
        """Why, as a sentence."""

    def complete(self) -> Run:
        prepared, idle = self._prepared, not self._prepared.will_spend
        with _on_signals(self._interrupt), ExitStack() as holding:
            try:
                with open_worker(prepared.plan, self._out, prepared.environ, idle=idle) as worker:
                    holding.enter_context(outfolder.claimed(self._out, keep=prepared.resumed))
                    self._keeper.begin()
                    self._judge_first(worker)
                    self._run_trials(worker)
            except Exception:
                if self._batch:  # What was paid for is reported, if the disk still allows it.
                    self._cut_short = "The run was ended by an error."
                    with suppress(FairtrialError, OSError):
                        self._finish()
                raise
            self._finish()
        return self._run

    def _finish(self) -> None:
        self._conclude()
        self._keeper.end(interrupted=bool(self._cut_short))
        outfolder.write_all(self._out, self._run, self._prepared.suite.template)

    def _judge_first(self, worker: Worker) -> None:
        """Before the scheduler sees them, so that no agent runs again for want of a score."""
        for trial in self._prepared.unjudged:
            if self._cut_short or self._allowance.used_up():
                return
            judging = _in_background(partial(worker.judge, trial))
            while not wait([judging], 0.1).done:
                if self._cut_short:
                    return
            self._trials[trial.key] = judged = judging.result()
            self._allowance.charge(judged.judgements[-1].usage.cost_usd)

    def _run_trials(self, worker: Worker) -> None:
        prepared = self._prepared
        jobs = self._options.jobs or worker.default_jobs
        design = replace(prepared.design, jobs=jobs)
        trials = [*prepared.outdated, *self._trials.values()]
        scheduler = self._scheduler = Scheduler(design, trials, self._run.bets)
        if not prepared.will_spend:
            return
        worker.work_ahead()
        if design.kind == "comparison" or len(prepared.suite.variants["head"]) > 1:
            threading.Thread(target=warm_up, daemon=True).start()  # There will be charts.
        expected = round(prepared.forecast.expected_trials) if design.kind == "sweep" else 0
        known = len(self._trials)
        with progress("Trials", expected, err=self._options.quiet_stdout) as advance:

            def on_trial(trial: Trial) -> None:
                self._trials[trial.key] = trial
                try:
                    advance(_outcome(trial), scheduler.planned - known)
                except OSError:  # The terminal, or the other end of the pipe, has gone.
                    self._interrupt()

            self._batch = Batch(
                scheduler, worker, jobs, self._allowance, Hooks(self._on_bets, on_trial)
            )
            if not self._cut_short:
                self._batch.run()

    def _interrupt(self) -> None:
        self._cut_short = "The run was interrupted."
        if self._batch:
            self._batch.interrupt()

    def _on_bets(self) -> None:
        self._run.bets = list(self._scheduler.bets)
        self._keeper.checkpoint(self._trials.values())

    def _conclude(self) -> None:
        run, scheduler = self._run, self._scheduler
        run.trials = sorted(self._trials.values(), key=lambda trial: trial.key)
        run.bets, run.planned = list(scheduler.bets), scheduler.planned
        run.out_of_trials = scheduler.out_of_trials
        run.seconds += round(time.monotonic() - self._began, 3)
        run.adopt(scheduler.conclude())
        if self._cut_short:
            run.stopped = self._cut_short
        elif self._prepared.shards and not self._prepared.design.max_trials:
            run.stopped = self._prepared.shards.run.stopped
        elif run.out_of_trials and run.budget.trials is not None:
            run.stopped = f"The budget of {counted(run.budget.trials, 'trial')} was spent."
        elif (reason := self._allowance.used_up()) and scheduler.next(1):
            run.stopped = reason
        nothing_ran = run.gaps and not run.trials
        if (self._cut_short or run.missing_shards or nothing_ran) and run.verdict != "regressed":
            run.verdict = "incomplete"


@contextmanager
def _on_signals(handler: Callable[[], None]) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # It is, under nohup.
        numbers.append(signal.SIGHUP)
    before = [signal.signal(number, lambda *_: handler()) for number in numbers]
    try:
        yield
    finally:
        for number, previous in zip(numbers, before, strict=True):
            signal.signal(number, previous)


def _in_background(work: Callable[[], Trial]) -> Future[Trial]:
    """Unlike an executor's thread, this one does not keep an interrupted process alive."""
    future: Future[Trial] = Future()

    def settle() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=settle, daemon=True).start()
    return future


def _outcome(trial: Trial) -> str:
    parts = [
        trial.error and f"error ({trial.error.cause}): {one_line(trial.error.detail, 200)}",
        trial.reward is not None and f"reward {trial.reward:.2f}",
        trial.score is not None and f"score {trial.score:.2f}",
        trial.judgement
        and trial.judgement.error
        and f"not judged: {one_line(trial.judgement.error, 200)}",
        trial.timed_out and "timed out",
        trial.seconds is not None and f"{trial.seconds:.1f} s",
    ]
    name = f"{trial.task} {trial.variant} {trial.arm} #{trial.attempt}"
    return f"{name}: {', '.join(part for part in parts if isinstance(part, str))}"
