"""Figures as a reader expects them."""

from fairtrial.records.metrics import metric_named
from fairtrial.records.units import dollars, duration, tokens

__all__ = ["dollars", "duration", "measure", "metric_name", "model_name", "signed", "tokens"]


def signed(change: float) -> str:
    return "0.00" if abs(change) < 0.005 else f"{change:+.2f}".replace("-", "−")


def measure(metric: str, value: float | None) -> str:
    """Return a value of a metric in its own unit."""
    return "unknown" if value is None else metric_named(metric).show(value)


def metric_name(metric: str) -> str:
    """Return what a reader calls a metric."""
    return metric_named(metric).title


def model_name(model: str | None, effort: str | None) -> str:
    return ", ".join(filter(None, [model, effort and f"{effort} effort"]))
