"""What a run is asked to find out, and what it may spend."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from fairtrial.records.base import Arm
from fairtrial.records.change import Aim
from fairtrial.records.history import PastRun
from fairtrial.records.metrics import RULE, RULES, metric_named
from fairtrial.records.rules import TRIGGER
from fairtrial.records.run import VariantInfo
from fairtrial.records.verdict import Gate, Untested

ARMS: tuple[Arm, Arm] = ("base", "head")
TRIALS_PER_CELL = 6
FEWEST_TRIALS = 24
FEWEST_WHEN_AIMED = 60
"""Room to confirm that a rule is now broken half the time."""


@dataclass(frozen=True)
class Cell:
    """One variant on one task."""

    task: str
    variant: str
    fingerprints: Mapping[Arm, str]
    """Of its trials. A sweep, or a variant with no base, has one arm."""
    task_fingerprint: str
    variant_fingerprints: Mapping[Arm, str]
    rewarded: bool
    judged: bool
    rules: Mapping[str, str] = field(default_factory=dict)
    """The fingerprint of each rule that its trials answer."""
    new_rules: Sequence[str] = ()
    new: bool = False
    """The pull request adds its task. Like a new rule, that can show a gain and fails nothing."""

    @property
    def is_trigger(self) -> bool:
        """Whether its task is a trigger prompt, whose trials end once a skill is chosen."""
        return not self.rewarded and any(rule.startswith(TRIGGER) for rule in self.rules)

    @property
    def paired(self) -> bool:
        return len(self.fingerprints) == len(ARMS)

    @property
    def content(self) -> str:
        """The fingerprint of a bet on this cell."""
        return "|".join(self.fingerprints.get(arm, "") for arm in ARMS)

    def can_have(self, metric: str) -> bool:
        """Return whether this cell's trials are graded in the way that a metric needs."""
        return {"check": self.rewarded, "judge": self.judged, None: True}[
            metric_named(metric).needs
        ]

    def metrics(self, gate: Gate) -> list[str]:
        """Return the gate's metrics that its trials have, with each rule as one."""
        names = [name for name in gate.metrics if name != RULES and self.can_have(name)]
        if RULES in gate.metrics:
            names += [RULE + name for name in self.rules]
        return list(dict.fromkeys(names))

    def is_new(self, metric: str) -> bool:
        """Return whether the pull request itself brings this task, or this rule."""
        return self.new or metric_named(metric).rule in self.new_rules


@dataclass(frozen=True)
class Design:
    kind: Literal["comparison", "sweep"]
    cells: Sequence[Cell]
    gate: Gate
    attempts: int
    max_trials: int | None
    """How many more may start. With None, a comparison gets the default and a sweep no cap."""
    past: Sequence[PastRun] = ()
    """Oldest first."""
    baseline: PastRun | None = None
    screen_only: bool = False
    """For a shard, which leaves the confirming to the job that merges."""
    jobs: int = 1
    variants: Sequence[VariantInfo] = ()
    untested: Sequence[Untested] = ()
    """What is known beforehand that no trial can test."""
    aims: Sequence[Aim] = ()

    @property
    def adaptive(self) -> bool:
        return self.kind == "comparison" and self.gate.rule == "adaptive"

    @property
    def cap(self) -> int:
        if self.max_trials is not None:
            return self.max_trials
        return default_trials(self.cells, self.attempts, self.aims)


@dataclass(frozen=True)
class TrialRequest:
    """A trial to run."""

    task: str
    variant: str
    arm: Arm
    attempt: int
    bet: int | None = None
    replaces: tuple[int, ...] = ()


def default_trials(cells: Sequence[Cell], attempts: int, aims: Sequence[Aim] = ()) -> int:
    """Return six a cell and at least 24, or more if `attempts` leaves no room for three pairs."""
    usual = max(FEWEST_WHEN_AIMED if aims else FEWEST_TRIALS, TRIALS_PER_CELL * len(cells))
    screen = attempts * sum(len(cell.fingerprints) for cell in cells)
    return usual if screen + 6 <= usual else screen + max(12, 4 * len(cells))
