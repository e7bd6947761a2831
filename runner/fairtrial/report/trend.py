"""Results over runs, as lines along which the task, model, effort and judge stay the same."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from fairtrial.records.history import PastResult, PastRun
from fairtrial.records.metrics import RULE
from fairtrial.report import units
from fairtrial.report.document import Block, Code, Paragraph, Table, Text
from fairtrial.report.spread import Spread

ALL_TASKS = "all tasks"
"""The task of a rule's line."""


@dataclass
class Line:
    task: str
    variant: str
    model: str
    """With its effort."""
    metric: str
    """`reward`, `score`, `dimension:NAME` or `rule:NAME`."""
    points: dict[int, Spread] = field(default_factory=dict)
    """By the index of the run."""

    @property
    def subject(self) -> tuple[str, str, str]:
        return self.task, self.variant, self.metric

    @property
    def change(self) -> float | None:
        """From the last point but one to the last."""
        means = [point.mean for point in self.points.values()]
        return means[-1] - means[-2] if len(means) > 1 else None

    @property
    def movement(self) -> float:
        means = [point.mean for point in self.points.values()]
        return max(means) - min(means)


@dataclass(frozen=True)
class Trend:
    runs: list[str]
    """Their labels, oldest first. No two are the same."""
    lines: list[Line]

    @classmethod
    def of(cls, runs: Sequence[PastRun], last: str | None = None) -> "Trend":
        """`last` is the label of the last run."""
        lines: dict[tuple[object, ...], Line] = {}
        for index, run in enumerate(runs):
            for result in run.results:
                model = units.model_name(result.model, result.effort)
                for metric, spread in _measures(result):
                    judge = None if metric == "reward" else result.judge
                    names = result.task, result.variant, model, metric
                    line = lines.setdefault((*names, result.task_fingerprint, judge), Line(*names))
                    line.points[index] = spread
            for key, spread in _rules(run).items():
                lines.setdefault(key, Line(ALL_TASKS, *key[:3])).points[index] = spread
        ordered = sorted(lines.values(), key=lambda line: (line.task, line.variant, line.model))
        labels = _labels(runs)
        return cls([*labels[:-1], last] if last else labels, ordered)

    def table(self, limit: int | None = None, by_model: bool = False) -> list[Block]:
        lines = self.lines
        if limit and len(lines) > limit:
            lines = sorted(lines, key=lambda line: -abs(line.change or 0))
        several = by_model or len({(line.variant, line.model) for line in lines}) > 1
        models = by_model or len({line.model for line in lines}) > 1
        rows: list[dict[str, Text]] = [
            {
                "Task": line.task if line.metric.startswith(RULE) else Code(line.task),
                "Variant": Code(line.variant) if several else "",
                "Model": line.model if models else "",
                "Metric": units.metric_name(line.metric),
                # The space keeps a tag such as "Task" from replacing another column.
                **{f"{label} ": _cell(line, index) for index, label in enumerate(self.runs)},
                "Change": "" if line.change is None else units.signed(line.change),
            }
            for line in lines
        ]
        note = (
            "Oldest first; the change is from the previous result. A figure from one trial "
            "is preliminary. A changed task, rule, model or judge starts a new row."
        )
        return [Table.of(rows, limit), Paragraph(note, small=True)] if rows else []


def _measures(result: PastResult) -> Iterator[tuple[str, Spread]]:
    if result.rewards:
        yield "reward", Spread.of(result.rewards, rewards=True)
    if result.scores:
        yield "score", Spread.of(result.scores)
    for name, mean in result.dimensions.items():
        yield f"dimension:{name}", Spread.of([mean] * max(1, len(result.scores)))


def _rules(run: PastRun) -> dict[tuple[str, str, str, str], Spread]:
    """Add up each rule's answers over tasks, by variant, model, metric and its fingerprint."""
    answers: dict[tuple[str, str, str, str], list[float]] = defaultdict(list)
    for result in run.results:
        model = units.model_name(result.model, result.effort)
        for metric, values in result.figures.items():
            if metric.startswith(RULE) and values:
                fingerprint = result.rules.get(metric.removeprefix(RULE), "")
                answers[result.variant, model, metric, fingerprint] += values
    return {key: Spread.of(values, rewards=True) for key, values in answers.items()}


def _cell(line: Line, index: int) -> str:
    point = line.points.get(index)
    if point is None:
        return ""
    return f"{point.mean:.2f}" if line.metric.startswith("dimension:") else point.brief


def _labels(runs: Sequence[PastRun]) -> list[str]:
    seen: Counter[str] = Counter()
    labels = []
    for run in runs:
        label = run.tag or (run.commit or "")[:7] or f"{run.time:%Y-%m-%d}"
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return labels
