"""A run's trials, grouped so that only like is compared with like."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from fairtrial.records.base import Arm
from fairtrial.records.judgement import Judgement
from fairtrial.records.metrics import DIMENSION, metric_named
from fairtrial.records.run import Run
from fairtrial.records.table import Series, standing
from fairtrial.records.trial import Trial
from fairtrial.report.spread import Spread
from fairtrial.report.units import model_name

Scale = tuple[str, str | None, str] | None
"""The judge and rubric behind a score."""


@dataclass(eq=False)
class Sample:
    """The attempts of one variant, with one model and effort, at one task in one arm."""

    task: str
    variant: str
    label: str
    """The variant's name, with the model where the run holds it with several."""
    trials: list[Trial] = field(default_factory=list)

    @cached_property
    def series(self) -> Series:
        return Series(self.trials)

    @property
    def scored(self) -> list[Trial]:
        return self.series.scored

    @property
    def judged(self) -> list[Trial]:
        return self.series.judged

    @property
    def scale(self) -> Scale:
        """That of the scores that count."""
        return self.judgements[0].scale if self.judgements else None

    @cached_property
    def judgements(self) -> list[Judgement]:
        return [trial.judgement for trial in self.judged if trial.judgement]

    @cached_property
    def reward(self) -> Spread:
        return self.measured("reward")

    @cached_property
    def score(self) -> Spread:
        return self.measured("score")

    @cached_property
    def dimensions(self) -> dict[str, Spread]:
        """From 0 to 1, over attempts."""
        spreads = {name: self.measured(DIMENSION + name) for name in self.series.dimensions}
        return {name: spread for name, spread in spreads.items() if spread}

    @cached_property
    def cost(self) -> float | None:
        return self.mean(lambda trial: trial.usage.cost_usd)

    @cached_property
    def seconds(self) -> float | None:
        return self.mean(lambda trial: trial.seconds)

    def mean(self, value: Callable[[Trial], float | None]) -> float | None:
        known = Spread.of(map(value, self.scored))
        return known.mean if known else None

    def measured(self, metric: str) -> Spread:
        if metric not in self._spreads:
            counts_passes = metric_named(metric).counts_passes
            self._spreads[metric] = Spread.of(self.series.figures(metric), rewards=counts_passes)
        return self._spreads[metric]

    @cached_property
    def _spreads(self) -> dict[str, Spread]:
        """Kept, since a sweep compares each variant with every other."""
        return {}

    def change_from(self, other: "Sample", metric: str) -> float | None:
        mine, theirs = self.measured(metric), other.measured(metric)
        comparable = metric_named(metric).needs != "judge" or self.scale == other.scale
        return mine.mean - theirs.mean if mine and theirs and comparable else None


def samples_of(run: Run) -> dict[tuple[str, str, Arm], Sample]:
    models = defaultdict(set)
    for trial in run.trials:
        if trial.status == "scored":
            models[trial.variant, trial.arm].add((trial.model, trial.effort))
    samples: dict[tuple[str, str, Arm], Sample] = {}
    for trial in sorted(standing(run.trials), key=lambda trial: trial.key):
        label = trial.variant
        if len(models[trial.variant, trial.arm]) > 1:
            label += f" ({model_name(trial.model, trial.effort) or 'default model'})"
        key = trial.task, label, trial.arm
        if key not in samples:
            samples[key] = Sample(trial.task, trial.variant, label)
        samples[key].trials.append(trial)
    return samples
