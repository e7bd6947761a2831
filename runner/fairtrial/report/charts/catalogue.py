"""Which charts a run's results can fill. Of each kind, the most telling comes first."""

from collections import defaultdict
from collections.abc import Iterator

from fairtrial.files import fingerprint
from fairtrial.records.metrics import DIMENSION
from fairtrial.records.trial import safe_name
from fairtrial.report import units
from fairtrial.report.charts.content import (
    Chart,
    Point,
    QualityChart,
    RadarChart,
    RuleChart,
    TaskChart,
    TaskRow,
    Tokens,
    TrendChart,
)
from fairtrial.report.ranking import common_metric
from fairtrial.report.results import Results
from fairtrial.report.samples import Sample
from fairtrial.report.sections.ablation import part_charts
from fairtrial.report.sections.comparison import row_title
from fairtrial.report.spread import Spread
from fairtrial.report.trend import Line, Trend

MOST_ROWS = 12
MOST_MARKS = 28
MOST_SERIES = 12
MOST_OUTLINES = 6
MOST_PANELS = 6

_ARMS = ["before", "after"]
_INTERVALS = "Mean result (1 is best), and its 95% interval if there are several trials."
_KEPT = "Share of trials that kept it, and its 95% interval if there are several."


def catalogue(results: Results, tokens: Tokens = "output") -> list[Chart]:
    tasks = sorted(results.by_task, key=lambda task: -_disagreement(results.by_task[task]))
    charts: list[Chart] = [*(_change(results) if results.paired else _by_task(results, tasks))]
    charts += part_charts(results.run)
    charts += _rule_changes(results) if results.paired else _rule_rates(results)
    if results.paired:
        for row in results.rows:
            charts += _radar(
                [row.head.task, row.head.label], {"before": row.base, "after": row.head}
            )
    for task in tasks:
        samples = results.by_task[task]
        charts += _quality(results, samples, tokens)
        if not results.paired:
            best = sorted(samples, key=lambda each: -each.score.mean if each.score else 0)
            charts += _radar([task], {sample.label: sample for sample in best}, results.labels)
    return [*charts, *trend_charts(results.trend, by_model=False)[:1]]


def trend_charts(trend: Trend, by_model: bool) -> list[TrendChart]:
    """A panel for each task or model and metric, a few to a chart."""
    panels: dict[str, list[tuple[str, Line]]] = defaultdict(list)
    for line in sorted(trend.lines, key=lambda line: -line.movement):
        if not line.metric.startswith(DIMENSION):
            variant = f"{line.variant} ({line.model})" if line.model else line.variant
            group, label = (variant, line.task) if by_model else (line.task, variant)
            panels[f"{group}: {units.metric_name(line.metric)}"].append((label, line))
    titles = [key for key, lines in panels.items() if any(len(x.points) > 1 for _, x in lines)]
    grouping = "model" if by_model else "task"
    charts: list[TrendChart] = []
    for start in range(0, len(titles), MOST_PANELS):
        page = {title: panels[title] for title in titles[start : start + MOST_PANELS]}
        labels = list(dict.fromkeys(label for lines in page.values() for label, _ in lines))
        kept = set(labels[:MOST_SERIES])
        charts.append(
            TrendChart(
                f"trend-by-{grouping}{f'-{len(charts) + 1}' if charts else ''}.png",
                f"Trend by {grouping}",
                "Mean of each run, oldest first."
                + _part(len(page), len(titles), "panels")
                + _part(len(kept), len(labels), "lines"),
                trend.runs,
                {key: [x for x in lines if x[0] in kept] for key, lines in sorted(page.items())},
            )
        )
    return charts


def _part(shown: int, total: int, what: str) -> str:
    return f" Showing {shown} of {total:,} {what}." if shown < total else ""


def _change(results: Results) -> Iterator[TaskChart]:
    rows = [
        TaskRow(
            row_title(results, row),
            [row.base.measured(row.metric), row.head.measured(row.metric)],
            "" if row.change is None else units.signed(row.change),
            row.status,
        )
        for row in results.rows
        if row.base.measured(row.metric) or row.head.measured(row.metric)
    ]
    if rows:
        shown = rows[:MOST_ROWS]
        subtitle = _INTERVALS + _part(len(shown), len(rows), "rows")
        yield TaskChart("change.png", "Change per task", subtitle, _ARMS, shown, True)


def _rule_changes(results: Results) -> Iterator[RuleChart]:
    rows = [
        TaskRow(
            f"{row.rule.name} · {row.label}" if len(results.labels) > 1 else row.rule.name,
            [row.base.rate, row.head.rate],
            "" if row.change is None else units.signed(row.change),
            row.status,
        )
        for row in results.rules
        if row.base.rate or row.head.rate
    ]
    if rows:
        shown = rows[:MOST_ROWS]
        subtitle = _KEPT + _part(len(shown), len(rows), "rows")
        yield RuleChart("rules.png", "Change per rule", subtitle, _ARMS, shown, True)


def _rule_rates(results: Results) -> Iterator[RuleChart]:
    labels = results.labels[:MOST_SERIES]
    rates: dict[str, dict[str, Spread]] = defaultdict(dict)
    for row in results.rules:
        if row.head.rate and row.label in labels:
            rates[row.rule.name][row.label] = row.head.rate
    rows = [
        TaskRow(name, [x.get(label, Spread(())) for label in labels]) for name, x in rates.items()
    ]
    if rows:
        shown = rows[: min(MOST_ROWS, max(3, MOST_MARKS // len(labels)))]
        subtitle = _KEPT + _part(len(shown), len(rows), "rules")
        subtitle += _part(len(labels), len(results.labels), "variants")
        yield RuleChart("rules.png", "Results per rule", subtitle, labels, shown, False)


def _by_task(results: Results, tasks: list[str]) -> Iterator[TaskChart]:
    """Nothing for a single mark, or where every result is the same."""
    labels = results.labels[:MOST_SERIES]
    rows = []
    for task in tasks:
        samples = {sample.label: sample for sample in results.by_task[task]}
        metric = common_metric(list(samples.values()))
        marks = [samples[x].measured(metric) if x in samples else Spread(()) for x in labels]
        one_judge = len({sample.scale for sample in samples.values() if sample.score}) == 1
        if any(marks) and (metric == "reward" or one_judge):
            rows.append(TaskRow(f"{task} (judge)" if metric == "score" else task, marks))
    drawn = [mark for row in rows for mark in row.marks if mark]
    if len(drawn) > 1 and len({value for mark in drawn for value in mark.values}) > 1:
        shown = rows[: min(MOST_ROWS, max(3, MOST_MARKS // len(labels)))]
        subtitle = _INTERVALS
        subtitle += _part(len(shown), len(rows), "tasks")
        subtitle += _part(len(labels), len(results.labels), "variants")
        yield TaskChart("results.png", "Results per task", subtitle, labels, shown, False)


def _disagreement(samples: list[Sample]) -> float:
    metric = common_metric(samples)
    means = [each.measured(metric).mean for each in samples if each.measured(metric)]
    return max(means) - min(means) if means else 0


def _quality(results: Results, samples: list[Sample], tokens: Tokens) -> Iterator[QualityChart]:
    groups = defaultdict(list)
    for sample in samples:
        if sample.score or sample.reward:
            groups[sample.scale, bool(sample.score), sample.scored[0].effort].append(sample)
    for (scale, judged, effort), group in groups.items():
        metric = "score" if judged else "reward"
        points = [_point(results, sample, metric, tokens) for sample in group]
        points = [point for point in points if point.cost is not None or point.tokens]
        if len(points) > 1:
            task = group[0].task
            rubric = f"rubric {scale[2][:8]}" if scale else "no rubric"
            yield QualityChart(
                f"quality-{safe_name(task)}-{fingerprint(scale, judged, effort)[:6]}.png",
                f"{task} · {rubric} · {effort or 'default'} effort",
                "Quality against cost and tokens: means, with the standard deviation of attempts.",
                units.metric_name(metric),
                tokens,
                points,
            )


def _point(results: Results, sample: Sample, metric: str, tokens: Tokens) -> Point:
    trial = sample.scored[0]
    definition = results.definition(sample.variant)
    return Point(
        trial.model or trial.answered_by or sample.label,
        trial.provider or definition.provider or trial.agent or "unknown",
        tuple(sorted(definition.skills or trial.skills.installed)),
        sample.measured(metric),
        sample.cost,
        sample.mean(lambda each: each.usage.output if tokens == "output" else each.usage.tokens),
    )


def _radar(
    subject: list[str], samples: dict[str, Sample], variants: list[str] | None = None
) -> Iterator[RadarChart]:
    judged = {label: sample for label, sample in samples.items() if sample.dimensions}
    first = next(iter(judged.values()), None)
    if first is None:
        return
    alike = [(label, each) for label, each in judged.items() if each.scale == first.scale]
    shown = alike[:MOST_OUTLINES]
    dimensions = [x for x in first.dimensions if all(x in each.dimensions for _, each in shown)]
    if len(dimensions) >= 3:
        yield RadarChart(
            f"radar-{'__'.join(map(safe_name, subject))}.png",
            f"Dimensions: {' · '.join(subject)}",
            "The judge's mean, from 0 at the centre to 1."
            + _part(len(shown), len(judged), "variants (the best)"),
            dimensions,
            {label: [each.dimensions[x].mean for x in dimensions] for label, each in shown},
            variants,
        )
