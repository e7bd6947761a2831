"""The scored trials of one variant on one task, by arm."""

from dataclasses import dataclass, field
from statistics import fmean

from fairtrial.records.metrics import DIMENSION, metric_named
from fairtrial.records.parts import skill_stem
from fairtrial.records.table import Series, series_of
from fairtrial.records.trial import Trial


@dataclass
class Cell:
    task: str
    variant: str
    base: list[Trial] = field(default_factory=list)
    head: list[Trial] = field(default_factory=list)


def cells(trials: list[Trial]) -> dict[tuple[str, str], Cell]:
    """Group the scored trials by task and variant."""
    found: dict[tuple[str, str], Cell] = {}
    for (task, variant, arm), series in series_of(trials).items():
        if series.scored:
            cell = found.setdefault((task, variant), Cell(task, variant))
            (cell.base if arm == "base" else cell.head).extend(series.scored)
    return found


def value(trial: Trial, metric: str) -> float | None:
    """Return a trial's figure for the metric of a finding."""
    return metric_named(metric).of(trial)


def values(trials: list[Trial], metric: str) -> list[float]:
    """Return the figures that count of one arm's trials."""
    return Series(trials).figures(metric)


def fall(cell: Cell, metric: str) -> float:
    """Return how far the mean fell from base to head, or 0 if the arms cannot be compared."""
    base, head = values(cell.base, metric), values(cell.head, metric)
    judges = {Series(trials).judge for trials in (cell.base, cell.head)} - {None}
    return round(fmean(base) - fmean(head), 6) if base and head and len(judges) < 2 else 0


def weakest_dimension(cell: Cell) -> str | None:
    """Return the dimension that fell furthest, if any fell."""
    names = sorted(Series(cell.head).dimensions)
    falls = {name: fall(cell, DIMENSION + name) for name in names}
    return max((name for name in names if falls[name] > 0), key=falls.__getitem__, default=None)


def uses(trials: list[Trial], skill: str) -> int:
    """Count the trials that used a skill, with or without its plugin's name before it."""
    return sum(skill_stem(skill) in map(skill_stem, trial.skills.used) for trial in trials)
