"""Released functions that the registry of metrics has replaced."""

from fairtrial.records.history import PastResult
from fairtrial.records.metrics import metric_named
from fairtrial.records.trial import Trial

RELATIVE = ("cost", "tokens", "seconds")
Figures = dict[str, list[float]]


def figure(trial: Trial, metric: str) -> float | None:
    return metric_named(metric).of(trial)


def past_figures(result: PastResult, metric: str) -> list[float]:
    return metric_named(metric).of_past(result)


def merit(metric: str, value: float) -> float:
    return metric_named(metric).merit(value)


def least_change(metric: str, min_drop: float) -> float:
    return metric_named(metric).least_change(min_drop)
