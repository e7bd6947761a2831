"""What each part of a set-up costs on every request, and whether it matters."""

from matplotlib.ticker import MaxNLocator

from fairtrial.report.charts import canvas
from fairtrial.report.charts.canvas import INK, MARGIN, TOP, WIDTH, Page
from fairtrial.report.charts.content import PartChart

_COLOURS = {"needed": canvas.GREEN, "harmful": canvas.RED, "no effect found": canvas.BLUE}
_ROW = 0.26
_NOTES = 1.75
"""Inches for the figures and effects on the right."""


def draw(chart: PartChart) -> Page:
    """Draw a bar of tokens for each part, with its effect in words beside it."""
    height = _ROW * len(chart.rows)
    page = Page(chart, TOP + height + 0.4)
    titles = [page.fit(row.title, 2.9) for row in chart.rows]
    left, right = MARGIN + max(map(page.measure, titles)) + 0.1, WIDTH - _NOTES
    most = max(row.tokens for row in chart.rows)
    limits = {"xlim": (0, most * 1.02), "ylim": (len(titles) - 0.5, -0.5)}
    axes = page.axes(left, TOP, right - left, height, **limits)
    axes.tick_params("y", labelcolor=INK, gridOn=False)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set_yticks(range(len(titles)), titles)
    for y, row in enumerate(chart.rows):
        axes.barh(y, row.tokens, 0.6, color=_COLOURS.get(row.effect, canvas.BASE))
        middle = TOP + _ROW * (y + 0.5)
        page.write(right + 0.45, middle, f"{row.tokens:,}", ha="right")
        page.write(right + 0.55, middle, row.effect)
    return page
