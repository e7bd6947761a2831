"""Each task's results, with intervals: base against head, or variant against variant."""

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from fairtrial.report.charts import canvas
from fairtrial.report.charts.canvas import GRID, INK, MARGIN, TOP, WIDTH, Page
from fairtrial.report.charts.content import TaskChart

_COLOURS = {"regressed": canvas.RED, "suspect": canvas.ORANGE, "improved": canvas.GREEN}
_STEP = 0.125
"""Inches between the marks of one row."""


def draw(chart: TaskChart) -> Page:
    """Draw a row for each task, with a mark for each series."""
    row_height = 0.15 + _STEP * len(chart.series)
    height = row_height * len(chart.rows)
    page = Page(chart, TOP + max(height, canvas.LEGEND_ROW * len(chart.series)) + 0.4)
    right = WIDTH - MARGIN
    if chart.paired:
        right = WIDTH - 1.55
        arms = [(arm, canvas.arm_style(arm, INK)) for arm in chart.series]
        page.legend(right - 0.1, 0.18, arms, columns=2)
    elif len(chart.series) > 1:
        right = WIDTH - 2.3
        entries = [(name, canvas.series_style(index)) for index, name in enumerate(chart.series)]
        page.legend(right + 0.1, TOP, entries)
    titles = [page.fit(row.title, 2.9) for row in chart.rows]
    left = MARGIN + max(map(page.measure, titles)) + 0.1
    limits = {"xlim": (-0.03, 1.03), "ylim": (len(titles) - 0.5, -0.5)}
    axes = page.axes(left, TOP, right - left, height, **limits)
    axes.tick_params("y", labelcolor=INK, gridOn=False)
    axes.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", "0.25", "0.5", "0.75", "1"])
    axes.set_yticks(range(len(titles)), titles)
    axes.hlines([y - 0.5 for y in range(1, len(titles))], -1, 2, color=GRID, linewidth=0.5)
    for y, row in enumerate(chart.rows):
        middle = TOP + row_height * (y + 0.5)
        weight = "bold" if row.status == "regressed" else "normal"
        page.write(right + 0.52, middle, row.note, ha="right", weight=weight)
        page.write(right + 0.6, middle, row.status, weight=weight)
    _plot_marks(axes, chart, _STEP / row_height)
    return page


def _plot_marks(axes: Axes, chart: TaskChart, step: float) -> None:
    """Plot each mean with its interval. A row's marks lie `step` apart."""
    intervals, colours = [], []
    for middle, row in enumerate(chart.rows):
        for index, spread in enumerate(row.marks):
            if not spread:
                continue
            style = canvas.series_style(index)
            if chart.paired:
                style = canvas.arm_style(chart.series[index], _COLOURS.get(row.status, canvas.BLUE))
            y = middle + step * (index - (len(row.marks) - 1) / 2)
            low, high, mean = map(canvas.on_scale, (*spread.interval, spread.mean))
            intervals.append([(low, y), (high, y)])
            colours.append(style["color"])
            axes.plot(mean, y, markersize=6.5, markeredgewidth=1.3, clip_on=False, **style)
    axes.add_collection(LineCollection(intervals, colors=colours, lw=2, alpha=0.45, zorder=1.5))
