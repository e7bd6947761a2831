"""A run from its plan to its reports. Every front goes through here."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial

from fairtrial.engine import consent, outfolder
from fairtrial.engine.batch import Batch, Hooks
from fairtrial.engine.budget import BudgetTracker
from fairtrial.engine.checkpoint import Checkpointer
from fairtrial.engine.following_up import search_after
from fairtrial.engine.pool import Pool, as_they_end
from fairtrial.engine.prepared import Prepared
from fairtrial.engine.preview import preview
from fairtrial.engine.probing import probed
from fairtrial.engine.reporter import Reporter, stage
from fairtrial.engine.searching import Search
from fairtrial.engine.worker import Worker, open_worker
from fairtrial.errors import FairtrialError
from fairtrial.guards.text import one_line
from fairtrial.records.folder import save_trial
from fairtrial.records.run import Run, StopReason
from fairtrial.records.trial import Trial
from fairtrial.remedies import Notice
from fairtrial.report.write import warm_up
from fairtrial.verdict.saved import decide


def execute(prepared: Prepared, reporter: Reporter, cancel: threading.Event) -> Run:
    """Carry out a prepared run, and write its folder.

    Once `cancel` is set, it stops the trials under way and returns a report of what had finished.
    """
    reporter.planned(preview(prepared))
    consent.require_credentials(prepared)
    consent.require_consent(prepared, reporter)
    if not prepared.only_blame:
        prepared = probed(prepared, reporter, cancel)
    run = _Execution(prepared, reporter, cancel).complete()
    reporter.finished(run)
    return run


class _Execution:
    def __init__(self, prepared: Prepared, reporter: Reporter, cancel: threading.Event) -> None:
        self._prepared = prepared
        self._reporter = reporter
        self._cancel = cancel
        self._out = prepared.options.out
        self._run = prepared.run.model_copy(deep=True)
        self._run.tell(*prepared.plan.skipped_notices())
        self._trials = {trial.key: trial for trial in self._run.trials}
        self._began = time.monotonic()
        self._checkpointer = Checkpointer(prepared, self._run)
        self._tracker = self._new_tracker()
        self._scheduler = prepared.scheduler()
        self._has_begun = False
        self._is_decided = prepared.only_blame
        self._started = 0
        """Trials that this process has seen end."""

    def complete(self) -> Run:
        prepared = self._prepared
        idle = not prepared.will_spend or bool(self._tracker.stop_reason())
        with ExitStack() as holding:
            try:
                with ExitStack() as working:
                    if not idle:
                        working.enter_context(stage(self._reporter, "Trials", self._expected()))
                    opening = open_worker(prepared.plan, self._out, prepared.environ, idle=idle)
                    worker = working.enter_context(opening)
                    holding.enter_context(outfolder.claimed(self._out, keep=prepared.resumed))
                    self._checkpointer.begin()
                    if not idle:
                        self._work(worker)
            except (Exception, KeyboardInterrupt) as error:
                if self._has_begun:  # What was paid for is reported, if the disk still allows it.
                    with suppress(FairtrialError, OSError):
                        self._finish("error" if isinstance(error, Exception) else "interrupted")
                raise
            self._finish("interrupted" if self._cancel.is_set() and not idle else None)
        return self._run

    def _expected(self) -> int:
        """Return how many trials a sweep will run. A comparison finds that out as it goes."""
        return self._prepared.forecast.expected_trials if self._run.kind == "sweep" else 0

    def _new_tracker(self) -> BudgetTracker:
        prepared, by_shards = self._prepared, 0.0
        if prepared.shards:
            shards = prepared.shards.run
            by_shards = sum(shards.charges.values()) or shards.spent_usd or 0
        return BudgetTracker(self._run.budget, by_shards, prepared.caps.left, prepared.usual_costs)

    def _work(self, worker: Worker) -> None:
        prepared, caps = self._prepared, self._prepared.caps
        self._has_begun = True
        known_notices = len(caps.notices)
        caps.reserve(prepared.forecast.most_usd or 0)
        for notice in caps.notices[known_notices:]:
            self._reporter.notice(notice.worded(self._run.front))
        self._tracker = self._new_tracker()
        jobs = prepared.options.jobs or worker.default_jobs
        self._scheduler = prepared.scheduler(jobs, self._judge_first(worker))
        self._run.tell(*worker.notices)
        worker.work_ahead()
        if self._run.kind == "comparison" or len(prepared.suite.variants["head"]) > 1:
            threading.Thread(target=warm_up, daemon=True).start()  # There will be charts.
        if not self._is_decided:
            hooks = Hooks(self._on_bets, self._on_trial)
            Batch(self._scheduler, worker, jobs, self._tracker, hooks, self._cancel).run()
            self._decide("interrupted" if self._cancel.is_set() else None)
        with self._sparing_the_verdict():
            self._run_search(worker, jobs)

    @cached_property
    def _search(self) -> Search | None:
        """What follows the run's own trials. Ask only once they have their verdict."""
        prepared = self._prepared
        search = search_after(prepared.plan, self._run, blame_asked=prepared.only_blame)
        if search:
            search.room = prepared.room - self._started
        return search

    def _run_search(self, worker: Worker, jobs: int) -> None:
        search = self._search
        if self._cancel.is_set() or not (search and search.room > 0 and search.wants_more()):
            return
        self._reporter.notice(search.purpose)
        self._checkpointer.keep_the_verdict()
        hooks = Hooks(self._on_bets, self._on_search_trial)
        Batch(search, worker, jobs, self._tracker, hooks, self._cancel).run()

    @contextmanager
    def _sparing_the_verdict(self) -> Iterator[None]:
        """Turn a failure of blame into a notice, since the verdict has been paid for."""
        try:
            yield
        except Exception as error:
            if self._run.kind != "comparison" or self._prepared.only_blame:
                raise
            self._run.tell(Notice(f"The search for the cause failed: {one_line(str(error))}"))

    def _judge_first(self, worker: Worker) -> list[Trial]:
        """Judge saved trials that have no score, so that no agent runs again for want of one."""
        judged = []
        with Pool(1) as pool:
            for trial in filter(worker.will_judge, self._prepared.unjudged):
                if self._cancel.is_set() or self._tracker.stop_reason():
                    break
                for each in as_they_end([pool.submit(partial(worker.judge, trial))], self._cancel):
                    for usage in each.judge_usage_since(trial):
                        self._tracker.count_judging(usage)
                    self._trials[each.key] = each
                    judged.append(each)
        return judged

    def _on_bets(self) -> None:
        self._run.bets = list(self._scheduler.bets)
        self._checkpointer.checkpoint(self._trials.values())

    def _on_trial(self, trial: Trial) -> None:
        self._trials[trial.key] = trial
        self._started += 1
        reused = sum(each.status == "scored" for each in self._prepared.run.trials)
        self._reporter.trial_ended(trial, self._scheduler.planned - reused)

    def _on_search_trial(self, trial: Trial) -> None:
        self._started += 1
        self._checkpointer.checkpoint(self._run.trials)
        expected = sum(self._search.forecast().values()) if self._search else 0
        self._reporter.trial_ended(trial, min(self._started + expected, self._prepared.room))

    def _decide(self, cut_short: StopReason | None) -> None:
        """Close the run's own trials. Nothing that a search does afterwards changes them."""
        run, scheduler = self._run, self._scheduler
        run.trials = sorted(self._trials.values(), key=lambda trial: trial.key)
        for trial in scheduler.blind_trials():
            self._trials[trial.key].doubted = True
            save_trial(self._out, self._trials[trial.key])
        run.bets, run.planned = list(scheduler.bets), scheduler.planned
        self._note_the_stop(cut_short)
        decide(run)
        self._is_decided = True

    def _finish(self, cut_short: StopReason | None) -> None:
        run = self._run
        if not self._is_decided:
            self._decide(cut_short)
        with self._sparing_the_verdict():
            if search := self._search:
                no_room: StopReason | None = "trials" if search.room <= 0 else None
                stop = cut_short or self._tracker.stop_reason() or no_room
                search.conclude(self._out, stop if search.wants_more() else None)
        run.seconds += round(time.monotonic() - self._began, 3)
        if self._has_begun:
            run.charges[self._prepared.caps.charge_id] = round(self._tracker.charged_usd, 6)
        run.tell(*self._tracker.notices())
        self._checkpointer.end(interrupted=run.was_cut_short)
        outfolder.write_all(self._out, run, self._prepared.suite.template)

    def _note_the_stop(self, cut_short: StopReason | None) -> None:
        run, shards = self._run, self._prepared.shards
        wants_more = not cut_short and bool(self._scheduler.next(1))
        run.out_of_trials = self._scheduler.out_of_trials
        if cut_short:
            run.stop(cut_short)
        elif shards and not self._prepared.design.max_trials:
            run.stop_reason, run.stopped = shards.run.stop_reason, shards.run.stopped
        elif run.out_of_trials and run.budget.trials is not None:
            run.stop("trials")
        elif ((spent := self._tracker.stop_reason()) and wants_more) or (
            spent and any(t.error and t.error.cause == "budget" for t in run.trials)
        ):
            run.stop(spent)
