"""Results over runs."""

from math import ceil

from fairtrial.report.charts import canvas
from fairtrial.report.charts.canvas import TOP, WIDTH, Page
from fairtrial.report.charts.content import TrendChart
from fairtrial.report.charts.panel import add_panel

_HEIGHT, _GAP, _LEFT = 1.15, 0.65, 0.55


def draw(chart: TrendChart) -> Page:
    """Draw the panels two to a row, above a legend that has room for full model names."""
    labels = sorted({label for lines in chart.panels.values() for label, _ in lines})
    styles = {label: canvas.series_style(index) for index, label in enumerate(labels)}
    columns = min(2, len(chart.panels))
    legend_top = TOP + ceil(len(chart.panels) / columns) * (_HEIGHT + _GAP)
    page = Page(chart, legend_top + canvas.LEGEND_ROW * len(labels) + 0.15)
    width = (WIDTH - _LEFT) / columns - _LEFT
    run_width = width / len(chart.runs)
    # Name as many runs as fit, counting back from the newest.
    names = [page.fit(run, 1.0) for run in chart.runs]
    every = ceil((max(map(page.measure, names)) + 0.06) / run_width)
    for index, (title, lines) in enumerate(chart.panels.items()):
        row, column = divmod(index, columns)
        left, top = _LEFT + column * (width + _LEFT), TOP + 0.2 + row * (_HEIGHT + _GAP)
        axes = add_panel(page, title, left, top, width, _HEIGHT)
        axes.set_xlim(-0.5, len(names) - 0.5)
        axes.set_xticks(range(len(names))[::-every], names[::-every])
        for place, (label, line) in enumerate(lines):
            # Equal results are common, and would hide each other.
            aside = (place - (len(lines) - 1) / 2) * min(0.06 / run_width, 0.5 / len(lines))
            runs = [run + aside for run in line.points]
            means = [canvas.on_scale(point.mean) for point in line.points.values()]
            axes.plot(runs, means, linewidth=1.4, markersize=4.5, clip_on=False, **styles[label])
    page.legend(_LEFT, legend_top, list(styles.items()))
    return page
