"""Saves a run as it goes, so that it can be continued however the process ends."""

import time
from collections.abc import Iterable
from itertools import chain, repeat

from fairtrial.engine.options import ledger_of
from fairtrial.engine.prepared import Prepared
from fairtrial.history.guides import guide_id
from fairtrial.history.summary import as_guide
from fairtrial.records.folder import save_run, save_trial
from fairtrial.records.history import Ledger
from fairtrial.records.run import Run
from fairtrial.records.trial import Trial

LEDGER_PAUSES = (60, 120, 240, 480)
"""Seconds between saves of the ledger; the last repeats. Each save may be three calls to GitHub."""
SAVING_SHARE = 0.05
"""The most of a run's time that goes into rewriting its list of bets."""


def belongs_in_trend(run: Run) -> bool:
    """Return whether a run is a whole sweep: no shard, none missing, and none cut short."""
    is_partial = run.shard or run.missing_shards or run.was_cut_short or run.selection.ablate
    return run.kind == "sweep" and not is_partial


class Checkpointer:
    """Saves can be sparse, since a trial whose bet was lost only guides and is no evidence."""

    def __init__(self, prepared: Prepared, run: Run) -> None:
        self._prepared = prepared
        self._run = run
        self._out = prepared.options.out
        self._folder_due = 0.0
        self._has_verdict = prepared.only_blame
        self._pauses = chain(LEDGER_PAUSES, repeat(LEDGER_PAUSES[-1]))
        self._ledger_due = time.monotonic() + next(self._pauses)

    def begin(self) -> None:
        """Write the run as it starts, with the trials that it takes over."""
        self._save_folder()
        if self._prepared.shards:
            self._prepared.shards.copy_into(self._out)
        for trial in self._run.trials:
            if trial.reused:
                save_trial(self._out, trial)

    def checkpoint(self, trials: Iterable[Trial]) -> None:
        """Save the bets, and the ledger, if either is due."""
        if time.monotonic() >= self._folder_due:
            self._save_folder()
        if time.monotonic() >= self._ledger_due:
            self._save_ledger(trials)

    def keep_the_verdict(self) -> None:
        """Save a comparison's verdict before blame begins, so that a kill cannot lose it."""
        if self._run.kind == "comparison":
            self._has_verdict = True
            self._save_folder()
            self._save_ledger(self._run.trials)

    def end(self, *, interrupted: bool) -> None:
        """Save the ledger and what was spent, and add a whole sweep to the trend."""
        run, prepared = self._run, self._prepared
        history, caps = prepared.history, prepared.caps
        if history:
            # A shard may have had no way to store its own.
            unsettled = {caps.charge_id, *(prepared.shards.run.charges if prepared.shards else ())}
            caps.settle({key: usd for key, usd in run.charges.items() if key in unsettled})
            if prepared.will_spend or prepared.shards:
                self._save_ledger(run.trials, is_last=True)
            if prepared.options.feeds_trend and belongs_in_trend(run) and not interrupted:
                history.add(run)
            run.tell(*history.troubles)
        run.tell(*caps.notices)

    def _save_folder(self) -> None:
        """Save the run as it would stand after a kill. Each trial has a file of its own."""
        began = time.monotonic()
        unfinished = self._run.model_copy(update={"verdict": "incomplete", "trials": []})
        unfinished.stop("killed")
        save_run(self._out, self._run if self._has_verdict else unfinished)
        self._folder_due = began + (time.monotonic() - began) / SAVING_SHARE

    def _save_ledger(self, trials: Iterable[Trial], is_last: bool = False) -> None:
        run, history = self._run, self._prepared.history
        key = ledger_of(self._prepared.options, run.kind == "comparison")
        if history and key and not run.shard:
            guides = is_last and run.kind == "comparison"
            guide = as_guide(run, guide_id(key, run.base_commit)) if guides else None
            ledger = Ledger(trials=list(trials), bets=run.bets, search_trials=run.search_trials)
            history.save_ledger(key, ledger, guide)
        self._ledger_due = time.monotonic() + next(self._pauses)
