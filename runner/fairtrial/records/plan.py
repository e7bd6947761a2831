"""What a run set out to do. With its trials and bets, this is all that its verdict needs."""

from pydantic import Field

from fairtrial.records.base import Arm, Record
from fairtrial.records.change import Aim
from fairtrial.records.history import PastResult
from fairtrial.records.verdict import Untested


class PlannedCell(Record):
    """One variant on one task."""

    task: str
    variant: str
    fingerprints: dict[Arm, str]
    task_fingerprint: str = ""
    variant_fingerprints: dict[Arm, str] = Field(default_factory=dict)
    rewarded: bool = False
    judged: bool = False
    rules: dict[str, str] = Field(default_factory=dict)
    new_rules: list[str] = Field(default_factory=list)
    new: bool = False


class RunPlan(Record):
    cells: list[PlannedCell] = Field(default_factory=list)
    attempts: int = 1
    guides: list[PastResult] = Field(default_factory=list)
    """The results from history that guided the run, oldest first."""
    untested: list[Untested] = Field(default_factory=list)
    """What was known beforehand that no trial could test."""
    aims: list[Aim] = Field(default_factory=list)
