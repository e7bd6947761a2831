"""A run boiled down to the figures that history keeps."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

from fairtrial.records.base import Arm
from fairtrial.records.history import PastResult, PastRun
from fairtrial.records.metrics import DIMENSION, METRICS, RULE
from fairtrial.records.run import Run, VariantInfo
from fairtrial.records.table import Series, series_of
from fairtrial.records.trial import Trial

DIGITS = 6


def summarise(run: Run) -> PastRun:
    """Return the figures of the head arm. Errors are left out: they say nothing of the agent."""
    results = _results(run, run.trials, ["head"])
    return PastRun(
        id=run.id, time=run.started, commit=run.head_commit, tag=run.tag, results=results
    )


def as_guide(run: Run, guide_id: str) -> PastRun:
    """Return the figures of both arms of a comparison, without the trials that are in doubt."""
    results = _results(run, [trial for trial in run.trials if not trial.doubted], ["base", "head"])
    return PastRun(id=guide_id, time=run.started, results=results)


def _results(run: Run, trials: Sequence[Trial], arms: Sequence[Arm]) -> list[PastResult]:
    tasks = {task.name: task.fingerprint for task in run.tasks}
    variants = {(each.name, each.arm): each for each in run.variants}
    rules = {rule.name: rule.fingerprint for rule in run.rules}
    # Rules of one name can differ from task to task, which only the plan tells.
    own_rules = {(c.task, c.variant): c.rules for c in (run.plan.cells if run.plan else ())}
    return [
        _result(
            series,
            tasks.get(task, ""),
            variants.get((variant, arm)) or VariantInfo(name=variant),
            own_rules.get((task, variant), rules),
        )
        for (task, variant, arm), series in series_of(trials).items()
        if arm in arms and series.scored
    ]


def _result(
    series: Series, task_fingerprint: str, variant: VariantInfo, rules: dict[str, str]
) -> PastResult:
    trials = series.scored
    dimensions = {name: series.figures(DIMENSION + name) for name in series.dimensions}
    others = {name: series.figures(name) for name, each in METRICS.items() if not each.recall}
    others |= {RULE + name: series.kept(name) for name in series.rules}
    return PastResult(
        task=trials[0].task,
        variant=trials[0].variant,
        model=trials[0].model,
        effort=trials[0].effort,
        task_fingerprint=task_fingerprint,
        variant_fingerprint=variant.fingerprint,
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
        rules={name: rules.get(name, "") for name in series.rules},
        outline=variant.outline,
        skills_used=_skills_used(trials, variant),
    )


def _skills_used(trials: Sequence[Trial], variant: VariantInfo) -> dict[str, str] | None:
    """Return the variant's skills that were used. An agent that broke down may not have got far."""
    used = {name for trial in trials for name in trial.skills.met}
    if not (used or any(trial.skills.traced and not trial.broke_down for trial in trials)):
        return None
    return {name: digest for name, digest in variant.skill_digests.items() if name in used}


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(fmean(known), DIGITS) if known else None
