"""A run boiled down to the figures that history keeps."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean

from fairtrial.records.history import PastResult, PastRun
from fairtrial.records.metrics import DIMENSION, METRICS
from fairtrial.records.run import Run
from fairtrial.records.table import Series, series_of

DIGITS = 6


def summarise(run: Run) -> PastRun:
    """Return the figures of the head arm. Errors are left out: they say nothing of the agent."""
    tasks = {task.name: task.fingerprint for task in run.tasks}
    variants = {each.name: each.fingerprint for each in run.variants if each.arm == "head"}
    return PastRun(
        id=run.id,
        time=run.started,
        commit=run.head_commit,
        tag=run.tag,
        results=[
            _result(series, tasks.get(task, ""), variants.get(variant, ""))
            for (task, variant, arm), series in series_of(run.trials).items()
            if arm == "head" and series.scored
        ],
    )


def _result(series: Series, task_fingerprint: str, variant_fingerprint: str) -> PastResult:
    trials = series.scored
    dimensions = {name: series.figures(DIMENSION + name) for name in series.dimensions}
    others = {name: series.figures(name) for name, each in METRICS.items() if not each.recall}
    return PastResult(
        task=trials[0].task,
        variant=trials[0].variant,
        model=trials[0].model,
        effort=trials[0].effort,
        task_fingerprint=task_fingerprint,
        variant_fingerprint=variant_fingerprint,
        judge=series.judge,
        rewards=series.figures("reward"),
        scores=series.figures("score"),
        dimensions={name: round(fmean(each), DIGITS) for name, each in dimensions.items() if each},
        cost_usd=_mean(trial.usage.cost_usd for trial in trials),
        uncached_usd=_mean(series.figures("cost")),
        spent_usd=_mean(trial.spent_usd for trial in trials),
        tokens=_mean(series.figures("tokens")),
        seconds=_mean(series.figures("seconds")),
        failure_modes=Counter(mode for trial in trials for mode in trial.failure_modes),
        figures={name: values for name, values in others.items() if values},
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(fmean(known), DIGITS) if known else None
