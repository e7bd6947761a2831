"""The table of results: trials by task, variant and arm, and the figures that count."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from fairtrial.records.base import Arm
from fairtrial.records.metrics import DIMENSION, METRICS, RULE, metric_named
from fairtrial.records.trial import Trial


def judge_key(trial: Trial) -> str | None:
    """Return the judge and rubric behind a score. Scores compare only where this is equal."""
    judgement = trial.judgement
    if judgement is None or judgement.score is None:
        return None
    return "/".join(part or "" for part in judgement.scale)


def usual_judge(trials: Iterable[Trial]) -> str | None:
    """Return the judge whose scores count: the one that scored most of these trials."""
    judges = Counter(key for trial in trials if (key := judge_key(trial)))
    return max(judges, key=judges.__getitem__, default=None)


def standing(trials: Sequence[Trial]) -> list[Trial]:
    """Return the trials that no later one was run in place of."""
    replaced = {(*trial.key[:3], attempt) for trial in trials for attempt in trial.replaces}
    return [trial for trial in trials if trial.key not in replaced]


@dataclass(frozen=True)
class Series:
    """The attempts of one variant at one task in one arm."""

    trials: Sequence[Trial] = field(default_factory=list)

    @cached_property
    def scored(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.status == "scored"]

    @cached_property
    def judge(self) -> str | None:
        return usual_judge(self.scored)

    @cached_property
    def judged(self) -> list[Trial]:
        """The trials whose scores count."""
        with_scores = (trial for trial in self.scored if trial.score is not None)
        return [trial for trial in with_scores if judge_key(trial) == self.judge]

    @cached_property
    def dimensions(self) -> list[str]:
        """The names of the rubric's dimensions."""
        judgements = (trial.judgement for trial in self.judged if trial.judgement)
        names = (each.name for judgement in judgements for each in judgement.dimensions)
        return list(dict.fromkeys(names))

    @cached_property
    def rules(self) -> list[str]:
        """The names of the rules that were asked of these trials."""
        return list(dict.fromkeys(name for trial in self.scored for name in trial.rules))

    def kept(self, rule: str) -> list[float]:
        """Return 1 or 0 for each trial in which a rule came up."""
        return self.figures(RULE + rule)

    def figures(self, metric: str) -> list[float]:
        """Return a metric's known values, in the order of the attempts."""
        spec = metric_named(metric)
        trials = self.judged if spec.needs == "judge" else self.scored
        return [value for trial in trials if (value := spec.read(trial)) is not None]

    def metrics(self) -> list[str]:
        """Return the names of all metrics that have a value here, dimensions included."""
        names = [*METRICS, *(DIMENSION + name for name in self.dimensions)]
        return [name for name in names if self.figures(name)]


def series_of(trials: Sequence[Trial]) -> dict[tuple[str, str, Arm], Series]:
    """Group the standing trials by task, variant and arm."""
    groups = defaultdict(list)
    for trial in sorted(standing(trials), key=lambda trial: trial.key):
        groups[trial.task, trial.variant, trial.arm].append(trial)
    return {key: Series(group) for key, group in groups.items()}
