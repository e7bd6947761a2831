"""What the trials of a run, taken together, show."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from fairtrial.records.base import Arm, Record
from fairtrial.records.change import RuledOut
from fairtrial.records.metrics import GATEABLE, RULE, RULES

Verdict = Literal[
    "regressed",
    "improved",
    "no-regression-found",
    "inconclusive",
    "unaffected",
    "measured",
    "incomplete",
]
if TYPE_CHECKING:
    Metric = str
else:
    Metric = Literal[(*GATEABLE, RULES)]
Direction = Literal["drop", "gain"]


class Gate(Record):
    """The rule that a run was held to."""

    rule: Literal["adaptive", "threshold"] = "adaptive"
    false_alarm_rate: float = 0.05
    min_drop: float = 0.10
    metrics: list[Metric] = Field(default=["reward", "score", RULES])


class Bet(Record):
    """A stake on one fresh pair of trials, fixed and stored before either starts."""

    id: str = ""
    """Stays the same when a ledger renumbers the bets of two runs that overlapped."""
    number: int
    task: str
    variant: str
    base_attempt: int
    head_attempt: int
    fingerprint: str = ""
    """Of both arms, so that a ledger's bet counts only while the content is the same."""
    metric: str = "reward"
    """A name that `metric_named` knows."""
    direction: Direction = "drop"
    cut: float = 0.5
    """A value above this counts as a pass. For cost, the value is minus its logarithm."""
    stake: float = 0
    """The share of the wealth put on the difference between the two arms."""
    outright: float = 0
    """The share put, at 4 for 1, on a pass in one arm with a fail in the other."""
    level: float = 0.5
    """The pass rate that `outright` expects between the arms. Away from 0.5 it pays less for that
    result, and gives some back on the likelier kind of tie."""
    confirms: list[str] = Field(default_factory=list)
    """On the bet that confirmed a change: the fingerprints of the bets that it rests on."""
    gate: Gate | None = None
    """On the same bet: the gate that the change was confirmed under."""

    def attempt(self, arm: Arm) -> int:
        return self.base_attempt if arm == "base" else self.head_attempt

    def content(self, arm: Arm) -> str:
        """The fingerprint of its trial in one arm."""
        base, _, head = self.fingerprint.partition("|")
        return base if arm == "base" else head


class Finding(Record):
    """A change in one metric on one task."""

    task: str
    variant: str
    metric: str
    """A name from `records.metrics`, `dimension:NAME`, or `rule`."""
    rule: str | None = None
    """A rule's figures add up over its tasks, and `task` is the one with the most evidence."""
    base: float | None = None
    head: float | None = None
    base_n: int = 0
    head_n: int = 0
    evidence: str = ""
    """Such as "6/6 on base, 0/6 here"."""
    advisory: bool = False
    """True for a sweep's alerts, which fail nothing."""

    @property
    def measure(self) -> str:
        """The name that `metric_named` knows its metric by."""
        return self.metric if self.rule is None else RULE + self.rule


class Gap(Record):
    """A task that a variant has no score for in one arm."""

    task: str
    variant: str
    arm: Arm


UntestedReason = Literal[
    "base-fails",
    "broken-eval",
    "crashed",
    "never-passes",
    "no-figures",
    "no-gate",
    "no-task",
    "not-loaded",
    "not-sent",
    "passed-over",
    "rule-unmet",
    "skill-unused",
]


class Untested(Record):
    """Something that a comparison could not have seen get worse."""

    what: str
    why: str
    """As a sentence."""
    reason: UntestedReason = "no-task"
    variant: str = ""


class Conclusion(Record):
    verdict: Verdict = "measured"
    alerts: list[Finding] = Field(default_factory=list)
    improvements: list[Finding] = Field(default_factory=list)
    suspects: list[Finding] = Field(default_factory=list)
    drift: list[Finding] = Field(default_factory=list)
    changes: list[Finding] = Field(default_factory=list)
    """In dimensions, tokens, cost and duration. They fail nothing."""
    gaps: list[Gap] = Field(default_factory=list)
    untested: list[Untested] = Field(default_factory=list)
    ruled_out: list[RuledOut] = Field(default_factory=list)
    wealth: float | None = None
    """The evidence for a drop. The alarm is at 1 / false_alarm_rate."""
    trials_to_settle: int | None = None
    could_have_missed: str = ""
