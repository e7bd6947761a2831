"""Finds the tasks and variants that a saved run was made from."""

from pathlib import Path

from fairtrial.config.load import Request
from fairtrial.config.suite import Suite, Task, Variant
from fairtrial.records.folder import CONFIG, read_record
from fairtrial.records.run import Run
from fairtrial.records.trial import Trial, TrialConfig


def request_for(run: Run, directory: Path, config: Path | None, *written: Path) -> Request:
    """Ask for the same commits and choices. A head that was never committed is the working tree."""
    return Request(
        directory=directory,
        config=config or _find(directory, run.selection.config),
        base=run.base_commit,
        head=None if run.dirty else run.head_commit,
        selection=run.selection,
        all_variants=not run.selection.variants,
        leave_out=written,
    )


def origin_of(suite: Suite, out: Path, trial: Trial) -> tuple[Task, Variant] | None:
    """Return a trial's task and variant, if its starting workspace can be made again exactly."""
    task = next((task for task in suite.tasks if task.name == trial.task), None)
    variant = suite.variants.get(trial.arm, {}).get(trial.variant)
    if not (task and variant and (out / trial.dir / CONFIG).is_file()):
        return None
    saved = read_record(TrialConfig, out / trial.dir / CONFIG)
    marks = saved.task.get("fingerprint"), saved.variant.get("fingerprint")
    return (task, variant) if marks == (task.fingerprint, variant.fingerprint) else None


def _find(directory: Path, config: str) -> Path | None:
    """Find a config by its path from the repository's root, which may lie above."""
    here = directory.resolve()
    places = (root / config for root in (here, *here.parents) if config)
    return next(filter(Path.exists, places), None)
