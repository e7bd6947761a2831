"""The judge's dimensions on one task."""

from math import sin, tau

from fairtrial.report.charts import canvas
from fairtrial.report.charts.canvas import INK, TOP, Page
from fairtrial.report.charts.content import RadarChart

_LEFT, _DIAMETER, _LABEL_WIDTH = 2.0, 2.6, 1.75


def draw(chart: RadarChart) -> Page:
    """Draw a spoke for each dimension, and an outline for each series."""
    page = Page(chart, TOP + _DIAMETER + 0.75)
    upright = {"theta_offset": tau / 4, "theta_direction": -1}
    axes = page.axes(_LEFT, TOP + 0.3, _DIAMETER, _DIAMETER, polar=True, **upright)
    axes.set_ylim(0, 1.02)
    angles = [tau * index / len(chart.dimensions) for index in range(len(chart.dimensions))]
    axes.tick_params("x", labelcolor=INK, pad=-2)
    axes.set_xticks(angles, [page.fit(name, _LABEL_WIDTH) for name in chart.dimensions])
    axes.tick_params("y", labelleft=False)
    axes.set_yticks([0.25, 0.5, 0.75, 1])
    # matplotlib centres each label on its spoke, where a long one would cover the plot.
    for angle, label in zip(angles, axes.get_xticklabels(), strict=True):
        if abs(sin(angle)) > 0.001:
            label.set_horizontalalignment("left" if sin(angle) > 0 else "right")
        else:
            label.set_y(-0.06)  # At the top or bottom, its neighbours are nearly level with it.
    entries = []
    for name, values in chart.series.items():
        if chart.variants:
            style, dashes = canvas.series_style(chart.variants.index(name)), "-"
        else:
            style, dashes = canvas.arm_style(name), "--" if name == "before" else "-"
        axes.plot([*angles, 0], [*values, values[0]], dashes, markersize=5, clip_on=False, **style)
        entries.append((name, style))
    page.legend(_LEFT + _DIAMETER + _LABEL_WIDTH + 0.2, TOP, entries)
    return page
