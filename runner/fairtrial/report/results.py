"""What the sections and charts of one report share."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from fairtrial.advice.explain import Explanation, explain
from fairtrial.advice.recommendations import Recommendation, recommend
from fairtrial.history.summary import summarise
from fairtrial.records.base import Arm
from fairtrial.records.reference import references
from fairtrial.records.run import Run, VariantInfo
from fairtrial.records.verdict import Finding
from fairtrial.report import across
from fairtrial.report.ranking import Ranking, rank
from fairtrial.report.rules import RuleRow, rule_rows
from fairtrial.report.samples import Sample, samples_of
from fairtrial.report.trend import Trend

_ARMS: tuple[Arm, Arm] = ("base", "head")


@dataclass
class Row:
    """Both arms of one variant on one task."""

    base: Sample
    head: Sample
    status: str = ""
    """One of STATUSES."""
    metric: str = "reward"
    """`reward` or `score`: the one that tells this row's story."""

    @property
    def change(self) -> float | None:
        return self.head.change_from(self.base, self.metric)


STATUSES = ("regressed", "suspect", "no score", "improved", "drift", "new", "")
"""Most urgent first."""


class Results:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.variants = {(each.name, each.arm): each for each in run.variants}
        self.samples = samples_of(run)
        self.by_task: dict[str, list[Sample]] = defaultdict(list)
        """The head arm's samples."""
        for (task, _, arm), sample in self.samples.items():
            if arm == "head":
                self.by_task[task].append(sample)
        for samples in self.by_task.values():
            samples.sort(key=lambda sample: self.labels.index(sample.label))

    @cached_property
    def labels(self) -> list[str]:
        """Of the variants that ran, in the order of the config."""
        order = {each.name: index for index, each in enumerate(self.run.variants)}
        found = {(order.get(s.variant, len(order)), s.label) for s in self.samples.values()}
        return [label for _, label in sorted(found)]

    @cached_property
    def paired(self) -> bool:
        """Whether there is a base to set the head against."""
        return self.run.kind == "comparison" and self.run.verdict != "measured"

    @cached_property
    def rows(self) -> list[Row]:
        """Most urgent first, then the largest change, up or down."""
        marks = self._marks()
        rows = []
        for (task, label), sample in {key[:2]: each for key, each in self.samples.items()}.items():
            absent = Sample(task, sample.variant, label)
            base, head = (self.samples.get((task, label, arm), absent) for arm in _ARMS)
            status, metric = marks.get((task, sample.variant), ("", ""))
            if metric not in ("reward", "score"):
                metric = "reward" if base.reward or head.reward else "score"
            rows.append(Row(base, head, status, metric))
        return sorted(rows, key=lambda row: (STATUSES.index(row.status), -abs(row.change or 0)))

    @cached_property
    def rankings(self) -> dict[str, Ranking]:
        """Of the tasks on which variants can be compared."""
        return {task: found for task, each in self.by_task.items() if (found := rank(each))}

    @cached_property
    def rules(self) -> list[RuleRow]:
        return rule_rows(self.run, ((arm, each) for (_, _, arm), each in self.samples.items()))

    @cached_property
    def references(self) -> dict[str, str]:
        """The label that each of a sweep's labels is measured against."""
        return references(self.labels, self.run.reference)

    @cached_property
    def duels(self) -> list[across.Duel]:
        return [] if self.paired else across.duels(self.by_task, self.references)

    @cached_property
    def shifts(self) -> dict[str, list[across.Shift]]:
        """How each variant's cost and tokens moved over all tasks, by label."""
        found = {}
        for label in self.labels if self.paired else []:
            shifts = (across.shift(self.run, self.pairs(label), x) for x in ("cost", "tokens"))
            found[label] = [shift for shift in shifts if shift]
        return found

    @cached_property
    def recommendations(self) -> list[Recommendation]:
        return recommend(self.run)

    def pairs(self, label: str) -> list[across.Pair]:
        """Return the base and the head of each task on which a variant's head has a result."""
        return [(x.base, x.head) for x in self.rows if x.head.label == label and x.head.scored]

    @cached_property
    def trend(self) -> Trend:
        """The earlier runs and this one, for what both measured."""
        earlier = [past for past in self.run.trend if past.id != self.run.id]
        if not earlier:
            return Trend([], [])
        trend = Trend.of([*earlier, summarise(self.run)], last="this run")
        now = len(earlier)
        before = {line.subject for line in trend.lines if min(line.points) < now}
        both = before & {line.subject for line in trend.lines if now in line.points}
        return Trend(trend.runs, [line for line in trend.lines if line.subject in both])

    def samples_behind(self, finding: Finding) -> list[Sample]:
        """Return the samples of a finding's variant in both arms: a rule's, on every task."""
        if finding.rule is not None:
            return [each for each in self.samples.values() if each.variant == finding.variant]
        keys = [(finding.task, label, arm) for label in self.labels for arm in _ARMS]
        samples = (self.samples[key] for key in keys if key in self.samples)
        return [sample for sample in samples if sample.variant == finding.variant]

    def explanation(self, finding: Finding) -> Explanation:
        """Explain a finding from its own trials, so that many cost no more than one pass."""
        trials = [trial for sample in self.samples_behind(finding) for trial in sample.trials]
        return explain(self.run.model_copy(update={"trials": trials}), finding)

    def definition(self, variant: str, arm: Arm = "head") -> VariantInfo:
        return self.variants.get((variant, arm)) or VariantInfo(name=variant, arm=arm)

    def _marks(self) -> dict[tuple[str, str], tuple[str, str]]:
        """Return the status and metric of each task and variant, from the verdict's findings."""
        run = self.run
        new_tasks = {task.name for task in run.tasks if task.new}
        marks = {
            (sample.task, sample.variant): ("new", "")
            for sample in self.samples.values()
            if sample.task in new_tasks or self.definition(sample.variant).new
        }
        for status, findings in (("drift", run.drift), ("improved", run.improvements)):
            marks |= {(f.task, f.variant): (status, f.metric) for f in _of_tasks(findings)}
        marks |= {(gap.task, gap.variant): ("no score", "") for gap in run.gaps}
        for status, findings in (("suspect", run.suspects), ("regressed", run.alerts)):
            marks |= {(f.task, f.variant): (status, f.metric) for f in _of_tasks(findings)}
        return marks


def _of_tasks(findings: list[Finding]) -> list[Finding]:
    """Return those that are not a rule's, last first, so that the first one marks its row."""
    return [finding for finding in reversed(findings) if finding.rule is None]
