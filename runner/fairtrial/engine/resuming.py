"""What a run starts from: the pull request's ledger, a resumed folder, or shards.

- An alert that rests partly on content that has changed keeps the rest of its evidence.
- A changed variant's earlier base trials spare the screening, and enter no new bet.
- If half of a pair is run again, its bet is called off: the provider may have drifted in between.
- An error in a bet is run again only if its cause lay outside the attempt, as a credential or the
  engine does. After any other, the bet stays lost.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from fairtrial.engine.planning import Plan
from fairtrial.errors import ConfigError, ServiceError
from fairtrial.files import fingerprint
from fairtrial.guards.text import first_few
from fairtrial.history.ledger import merged
from fairtrial.records.history import Ledger
from fairtrial.records.run import Run
from fairtrial.records.trial import Trial, distinct, trial_dir
from fairtrial.trials.sandboxes import base_images, open_sandbox


def notice_moved_images(
    plan: Plan, known: Sequence[Trial], environ: Mapping[str, str], *, fetch: bool
) -> list[str]:
    """Give new fingerprints to the tasks whose known trials ran on what a tag no longer names.

    Returns those tasks. Only a run with trials to reuse asks the engine, and one that cannot be
    reached counts as unchanged.
    """
    planned = {mark for cell in plan.cells for mark in cell.fingerprints.values()}
    reusable = [trial for trial in known if trial.images and trial.fingerprint in planned]
    if not reusable:
        return []
    now: dict[str, dict[str, str]] = {}
    with suppress(ServiceError), open_sandbox(plan.suite, environ) as sandbox:
        for name in {trial.task for trial in reusable}:
            now[name] = base_images(plan.tasks[name], sandbox, fetch=fetch)
    moved = {
        trial.task
        for trial in reusable
        for tag, image in trial.images.items()
        if now.get(trial.task, {}).get(tag, image) != image
    }
    for index, cell in enumerate(plan.cells):
        if cell.task in moved:
            marks = {
                arm: fingerprint(old, now[cell.task]) for arm, old in cell.fingerprints.items()
            }
            plan.cells[index] = replace(cell, fingerprints=marks)
    return sorted(moved)


def start_from(run: Run, plan: Plan, ledger: Ledger, earlier: Run | None) -> list[Trial]:
    """Put the known trials and bets into the run. Return the ledger's trials of other content."""
    current = {(c.task, c.variant, *arm) for c in plan.cells for arm in c.fingerprints.items()}

    def is_current(trial: Trial) -> bool:
        return (trial.task, trial.variant, trial.arm, trial.fingerprint) in current

    contents = {cell.content for cell in plan.cells}
    searched = distinct([*(earlier.search_trials if earlier else ()), *ledger.search_trials])
    run.search_trials = [trial for trial in searched if trial.fingerprint in contents]
    if earlier:
        _require_the_same_parts(run, earlier)
        if stale := next((trial for trial in earlier.trials if not is_current(trial)), None):
            raise ConfigError(
                f"The saved trial {stale.dir} is of other tasks, files, images or settings than "
                "this run.",
                "Use the same commit, config and options as before, or start a new run.",
            )
        ledger = _together(earlier, ledger)
        run.id, run.started, run.seconds = earlier.id, earlier.started, earlier.seconds
        run.charges = dict(earlier.charges)
    run.trials = list({trial.key: trial for trial in ledger.trials if is_current(trial)}.values())
    run.bets = list(ledger.bets)
    return [trial for trial in ledger.trials if not is_current(trial)]


def _require_the_same_parts(run: Run, earlier: Run) -> None:
    """Raise ConfigError if going on would lose an ablation's findings, or pay for other parts."""
    asked, saved = run.selection.ablate, earlier.selection.ablate
    if saved and not (asked and set(asked.parts) == set(saved.parts)):
        raise ConfigError(
            f"The saved run is an ablation of {first_few(saved.parts) or 'every part'}.",
            "Go on with `ablate` and the same parts, or start a new run.",
        )
    if asked and not saved:
        raise ConfigError("The saved run is no ablation.", "Start a new run.")


def _together(earlier: Run, ledger: Ledger) -> Ledger:
    """Join a saved run with a ledger, which another run may have added to in the meantime.

    The saved run keeps its numbers, since its trials' folders are named by them.
    """
    saved = earlier.model_copy(deep=True)
    own = {id(trial) for trial in saved.trials}
    together = merged(Ledger(trials=saved.trials, bets=saved.bets), ledger)
    for trial in together.trials:
        if id(trial) not in own:
            trial.reused, trial.dir = True, trial_dir(*trial.key)
    return together
