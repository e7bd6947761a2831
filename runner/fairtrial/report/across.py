"""Pairs a run's results task by task, for one answer across all tasks."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from fairtrial.records.metrics import metric_named
from fairtrial.records.run import Run
from fairtrial.report.ranking import common_metric
from fairtrial.report.samples import Sample
from fairtrial.verdict.across import Across, typical_ratio
from fairtrial.verdict.findings import may_be_the_cache
from fairtrial.verdict.saved import saved_evidence

Pair = tuple[Sample, Sample]
"""The base and the head of one variant on one task."""


@dataclass(frozen=True)
class Duel:
    """Two variants of a sweep, over the tasks that both have a result for."""

    label: str
    rival: str
    across: Across
    """`higher` counts the tasks on which `label` did better."""
    clear: bool


@dataclass(frozen=True)
class Shift:
    """How an amount, such as the cost, moved from the base to the head."""

    metric: str
    across: Across
    """`higher` counts the tasks on which the head used more."""
    ratio: float
    clear: bool
    recalled: bool
    """Whether history stood in for the base on some task."""


def duels(by_task: dict[str, list[Sample]], references: dict[str, str]) -> list[Duel]:
    """Set each variant against its reference or, if none has one, the best against the others."""
    samples: dict[str, dict[str, Sample]] = {}
    for task, each in by_task.items():
        for sample in each:
            samples.setdefault(sample.label, {})[task] = sample
    pairs = [(x, rival) for x, rival in references.items() if x != rival and x in samples]
    pairs = pairs or list(combinations(samples, 2))
    counts = {(x, rival): _count(samples[x], samples.get(rival, {})) for x, rival in pairs}
    if not references and counts:
        counts = _of_the_best(counts)
    return [
        Duel(label, rival, across, across.is_clear(len(pairs)))
        for (label, rival), across in counts.items()
        if across.tasks > 1
    ]


def _count(mine: dict[str, Sample], theirs: dict[str, Sample]) -> Across:
    changes = (
        sample.change_from(theirs[task], common_metric([sample, theirs[task]]))
        for task, sample in mine.items()
        if task in theirs
    )
    return Across.of(change for change in changes if change is not None)


def _of_the_best(counts: dict[tuple[str, str], Across]) -> dict[tuple[str, str], Across]:
    """Keep the pairs of the variant that won most, each from its side."""
    both_ways = dict(counts)
    for (label, rival), across in counts.items():
        both_ways[rival, label] = Across(across.lower, across.higher, across.tied)
    margins: Counter[str] = Counter()
    for (label, _), across in both_ways.items():
        margins[label] += across.higher - across.lower
    ((best, _),) = margins.most_common(1)
    return {pair: across for pair, across in both_ways.items() if pair[0] == best}


def quality(run: Run, pairs: list[Pair]) -> Across:
    """Count the tasks on which the head did better and worse than the base.

    Only first attempts count, and only if the base ran every task: further trials go to where
    the head has already failed, so they would count against it.
    """
    if not all(base.trials for base, _ in pairs):
        return Across(0, 0)
    attempts = run.plan.attempts if run.plan else 1
    differences = []
    for base, head in pairs:
        metric = common_metric([base, head])
        if head.change_from(base, metric) is not None:
            before, after = (each.measured(metric).values[:attempts] for each in (base, head))
            differences.append(fmean(after) - fmean(before))
    return Across.of(differences)


def shift(run: Run, pairs: list[Pair], metric: str) -> Shift | None:
    """Compare an amount over tasks. None unless two tasks have it in both arms."""
    spec = metric_named(metric)
    past = _recalled(run, metric)
    amounts: dict[Pair, tuple[float, float]] = {}
    for base, head in pairs:
        before = list(base.measured(metric).values)
        if not before and not _may_hide_the_cache(head, metric):
            before = past.get((head.task, head.variant), [])
        providers = {trial.provider for trial in [*base.scored, *head.scored]}
        if (
            any(before)
            and head.measured(metric)
            and not (spec.within_provider and len(providers) > 1)
        ):
            amounts[base, head] = fmean(before), head.measured(metric).mean
    if len(amounts) < 2:
        return None
    changes = {pair: after / before - 1 for pair, (before, after) in amounts.items()}
    across = Across.of(changes.values())
    # A task that the prompt cache may explain can speak against the answer, and never for it.
    doubted = _cache_may_explain(run, list(amounts), metric)
    sure = Across.of(change for pair, change in changes.items() if pair not in doubted)
    wins = sure.higher if across.higher > across.lower else sure.lower
    losses = min(across.higher, across.lower)
    clear = wins > losses and Across(wins, losses).is_clear()
    recalled = not all(base.measured(metric) for base, _ in amounts)
    return Shift(metric, across, typical_ratio(amounts.values()), clear, recalled)


def _recalled(run: Run, metric: str) -> dict[tuple[str, str], list[float]]:
    """Return history's figures for just the set-up that the base has, by task and variant."""
    if run.plan is None:
        return {}
    bases = {(x.task, x.variant): x.variant_fingerprints.get("base") for x in run.plan.cells}
    figures: dict[tuple[str, str], list[float]] = {}
    for result in run.plan.guides:
        key = result.task, result.variant
        if result.variant_fingerprint == bases.get(key):
            figures.setdefault(key, []).extend(metric_named(metric).of_past(result))
    return figures


def _may_hide_the_cache(sample: Sample, metric: str) -> bool:
    depends = metric_named(metric).depends_on_cache
    return depends is not None and any(map(depends, sample.scored))


def _cache_may_explain(run: Run, pairs: list[Pair], metric: str) -> set[Pair]:
    unsure = [pair for pair in pairs if any(_may_hide_the_cache(each, metric) for each in pair)]
    if not unsure:
        return set()
    tallies = saved_evidence(run).tallies
    return {x for x in unsure if may_be_the_cache(tallies[x[1].task, x[1].variant], metric)}
