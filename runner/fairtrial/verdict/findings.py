"""Differences between two sets of figures, put into words."""

from collections.abc import Iterator, Sequence

from fairtrial.records.metrics import ROUNDING, RULE, metric_named
from fairtrial.records.verdict import Finding, Metric
from fairtrial.verdict.design import ARMS, Design
from fairtrial.verdict.metrics import mean, pass_or_fail
from fairtrial.verdict.tally import Tally

LEAST_SECONDS = 1
USED_TO_PASS = 0.75


def finding(
    tally: Tally,
    metric: str,
    base: Sequence[float],
    head: Sequence[float],
    where: str = "on base",
    when: str = "here",
) -> Finding:
    """Describe a difference between two sets of figures. `where` says where `base` is from."""
    spec = metric_named(metric)
    counts = spec.counts_passes and pass_or_fail([*base, *head])
    return Finding(
        task=tally.cell.task,
        variant=tally.cell.variant,
        metric="rule" if spec.rule else metric,
        rule=spec.rule,
        base=mean(base),
        head=mean(head),
        base_n=len(base),
        head_n=len(head),
        evidence=f"{_words(metric, base, counts)} {where}, {_words(metric, head, counts)} {when}",
    )


def between_arms(tally: Tally, metric: Metric, others: Sequence[Tally] = ()) -> Finding:
    """Compare the arms, or the head with history where the base has not run.

    A rule's figures add up over those of the `others` on which it came up in both arms.
    """
    if not tally.figures(metric, "base"):
        head = tally.figures(metric, "head")
        return finding(tally, metric, tally.recalled(metric), head, "in earlier runs")
    both = (each for each in others if all(each.figures(metric, arm) for arm in ARMS))
    pooled = dict.fromkeys([tally, *both])
    base, head = ([v for each in pooled for v in each.figures(metric, arm)] for arm in ARMS)
    return finding(tally, metric, base, head)


def changes(tally: Tally, min_drop: float) -> Iterator[Finding]:
    """Yield the differences, in either direction, in what the gate does not look at."""
    providers = {trial.provider for trial in tally.ended.values() if trial.status == "scored"}
    for metric in tally.series("head").metrics():
        spec = metric_named(metric)
        base, head = tally.figures(metric, "base"), tally.figures(metric, "head")
        if not base or metric in tally.metrics or (spec.within_provider and len(providers) > 1):
            continue
        if spec.varies_with_load and not _clearly_apart(base, head):
            continue
        least = min_drop * mean(base) if spec.is_amount else min_drop
        if _reaches(abs(mean(head) - mean(base)), least) and not may_be_the_cache(tally, metric):
            yield finding(tally, metric, base, head)


def may_be_the_cache(tally: Tally, metric: Metric) -> bool:
    """Return whether the dearer arm may only have paid to warm the provider's prompt cache."""
    base, head = tally.figures(metric, "base"), tally.figures(metric, "head")
    if not (base and head):
        return False
    return tally.went_first_alone(metric, "head" if mean(head) > mean(base) else "base")


def drift(tally: Tally) -> Iterator[Finding]:
    """Yield a task that used to pass, and that base and head now both fail."""
    past = tally.recalled("reward")
    base, head = tally.figures("reward", "base"), tally.figures("reward", "head")
    if past and base and head and mean(past) >= USED_TO_PASS and not any(base + head):
        now = "now on base and head together"
        yield finding(tally, "reward", past, base + head, "in earlier runs", now)


def advisories(tally: Tally, design: Design) -> Iterator[Finding]:
    """Yield a sweep's drops against the baseline, or else the last run that had this task."""
    if not tally.past:
        return
    earlier, series = tally.past[-1], tally.series("head")
    where = "in the baseline" if design.baseline else "in the previous run"
    rules = [name for name, own in tally.cell.rules.items() if earlier.rules.get(name) == own]
    for metric in [*series.metrics(), *(RULE + name for name in rules)]:
        spec = metric_named(metric)
        if spec.is_amount or (spec.needs == "judge" and earlier.judge != series.judge):
            continue
        before, now = spec.of_past(earlier), series.figures(metric)
        if before and now and _reaches(mean(before) - mean(now), design.gate.min_drop):
            yield finding(tally, metric, before, now, where).model_copy(update={"advisory": True})


def _clearly_apart(one: Sequence[float], other: Sequence[float]) -> bool:
    """Return whether durations repeat and do not overlap, since load alone can slow a trial."""
    gap = max(min(one) - max(other), min(other) - max(one))
    return min(len(one), len(other)) > 1 and gap >= LEAST_SECONDS


def _reaches(change: float, least: float) -> bool:
    return change > ROUNDING and change >= least - ROUNDING


def _words(metric: str, values: Sequence[float], counts: bool) -> str:
    if counts:
        return f"{sum(values):.0f}/{len(values)}"
    return f"{metric_named(metric).exact.format(mean(values))} (n={len(values)})"
