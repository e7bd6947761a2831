"""Quality against cost, and against tokens within each provider."""

from collections import defaultdict
from itertools import cycle, pairwise
from math import dist

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from fairtrial.report import units
from fairtrial.report.charts import canvas, labels
from fairtrial.report.charts.canvas import COLOURS, INK, MARGIN, MUTED, SHAPES, TOP, Page
from fairtrial.report.charts.content import Point, QualityChart
from fairtrial.report.charts.panel import add_panel

_LEFT, _PLOTS, _HEIGHT, _GAP = 0.55, 5.85, 2.15, 0.65
_SHAPES = SHAPES[:8]
"""Those that can be told apart at a glance."""

Placed = list[tuple[float, Point]]
"""Points, each with its cost or its tokens."""
Shapes = dict[tuple[str, ...], str]
"""Markers, by skill set."""


def draw(chart: QualityChart) -> Page:
    """Draw the cost panel in a row of its own, and the token panels two to a row."""
    providers = sorted({point.provider for point in chart.points})
    colours = {name: COLOURS[index % len(COLOURS)] for index, name in enumerate(providers)}
    shapes = _shapes(chart)
    priced = [(point.cost, point) for point in chart.points if point.cost is not None]
    counted: dict[str, Placed] = defaultdict(list)
    for point in chart.points:
        if point.tokens:
            counted[point.provider].append((point.tokens, point))
    first_token_row = 1 if priced else 0
    rows = first_token_row + (len(counted) + 1) // 2
    legend, warnings = _legend(colours, shapes), _warnings(chart, shapes)
    height = max(rows * (_HEIGHT + _GAP), len(legend) * canvas.LEGEND_ROW)
    page = Page(chart, TOP + height + 0.2 * len(warnings) + 0.05)

    def panel(subject: str, row: int, column: int, width: float) -> Axes:
        left, top = _LEFT + column * (width + 0.5), TOP + 0.2 + row * (_HEIGHT + _GAP)
        title = f"{chart.metric.capitalize()} by {subject}"
        return add_panel(page, title, left, top, width, _HEIGHT)

    if priced:
        axes = panel("cost per trial", 0, 0, _PLOTS)
        _scale_for_cost(axes, [cost for cost, _ in priced])
        _plot(page, axes, priced, colours, shapes)
    width = _PLOTS if len(counted) == 1 else (_PLOTS - 0.5) / 2
    for index, provider in enumerate(sorted(counted)):
        row, column = divmod(index, 2)
        axes = panel(f"{chart.counted} tokens: {provider}", first_token_row + row, column, width)
        _scale_for_tokens(axes, [tokens for tokens, _ in counted[provider]])
        _plot(page, axes, counted[provider], colours, shapes)
    page.legend(_LEFT + _PLOTS + 0.2, TOP, legend)
    for index, warning in enumerate(warnings):
        page.write(MARGIN, TOP + height + 0.2 * index, warning, color=MUTED)
    return page


def _scale_for_cost(axes: Axes, costs: list[float]) -> None:
    most = max(*costs, 0.0005)  # Finer ticks would all read the same.
    axes.set_xlim(-0.03 * most, 1.12 * most)
    axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(lambda usd, _: units.dollars(round(usd, 6)))


def _scale_for_tokens(axes: Axes, counts: list[float]) -> None:
    low, high = min(counts) / 2.25, max(counts) * 2.25
    axes.set(xscale="log", xlim=(low, high))
    axes.minorticks_off()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 100 else (1,)))
    axes.xaxis.set_major_formatter(lambda count, _: units.tokens(count))


def _plot(page: Page, axes: Axes, placed: Placed, colours: dict[str, str], shapes: Shapes) -> None:
    """Shade the good and cheap corner, plot the points, and join and label each model's."""
    axes.axhspan(0.75, axes.get_ylim()[1], xmax=0.3, facecolor=canvas.SHADE, zorder=0)
    models: dict[str, list[labels.Spot]] = defaultdict(list)
    line_colours = {}
    for x, point in sorted(placed, key=lambda each: each[0]):
        mean, deviation = canvas.on_scale(point.quality.mean), point.quality.deviation
        line_colours[point.model] = colour = colours[point.provider]
        ends = [canvas.on_scale(mean - deviation), canvas.on_scale(mean + deviation)]
        axes.plot([x, x], ends, color=colour, linewidth=1.2, alpha=0.4)
        axes.plot(x, mean, shapes[point.skills], color=colour, ms=7, mec="white", zorder=3)
        models[point.model].append((x, mean))
    for model, spots in models.items():
        axes.plot(*zip(*spots, strict=True), color=line_colours[model], linewidth=0.8)
    _label(page, axes, models)


def _label(page: Page, axes: Axes, models: dict[str, list[labels.Spot]]) -> None:
    """Name each model once, beside its lowest point."""
    to_inches = axes.transData + page.inches.inverted()
    lines = [[(x, y) for x, y in to_inches.transform(spots).tolist()] for spots in models.values()]
    left, bottom, right, top = axes.bbox.transformed(page.inches.inverted()).extents
    texts = [page.fit(model, right - left) for model in models]
    anchors = [max(line, key=lambda spot: spot[1]) for line in lines]
    boxes = labels.place(
        [(anchor, page.measure(text)) for anchor, text in zip(anchors, texts, strict=True)],
        [spot for line in lines for spot in line],
        [pair for line in lines for pair in pairwise(line)],
        labels.Box(left, top, right, bottom),
    )
    for text, anchor, box in zip(texts, anchors, boxes, strict=True):
        if box:
            page.write(box.left, box.top + labels.LINE / 2, text)
            edge = box.nearest(*anchor)
            if dist(edge, anchor) > 0.12:
                xs, ys = zip(anchor, edge, strict=True)
                page.line(xs, ys, color=MUTED, linewidth=0.6, linestyle=":")


def _shapes(chart: QualityChart) -> Shapes:
    """Give each skill set a shape. The circle is kept for no skills."""
    shapes, others = {}, cycle(_SHAPES[1:])
    for skills in sorted({point.skills for point in chart.points}):
        shapes[skills] = next(others) if skills else _SHAPES[0]
    return shapes


def _legend(colours: dict[str, str], shapes: Shapes) -> list[canvas.LegendEntry]:
    entries: list[canvas.LegendEntry] = [("Provider", {})]
    for provider, colour in colours.items():
        entries.append((provider, {"color": colour, "linestyle": "-", "linewidth": 3}))
    entries += [("", {}), ("Skills", {})]
    for skills, shape in shapes.items():
        entries.append((", ".join(skills) or "none", {"color": INK, "marker": shape}))
    corner = {"color": canvas.SHADE, "marker": "s", "markersize": 10}
    return [*entries, ("", {}), ("good and cheap", corner)]


def _warnings(chart: QualityChart, shapes: Shapes) -> list[str]:
    warnings = []
    if len(set(shapes.values())) < len(shapes):
        warnings.append("Warning: there are more skill sets than shapes, so some share one.")
    if unpriced := sum(point.cost is None for point in chart.points):
        warnings.append(f"With no known price, and so in no cost panel: {unpriced} of the points.")
    if any(len(point.quality) == 1 for point in chart.points):
        warnings.append("Preliminary: some points rest on one trial (n=1).")
    return warnings
