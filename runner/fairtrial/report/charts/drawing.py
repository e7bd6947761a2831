"""Turns a chart into a PNG."""

import threading
import warnings

import matplotlib.style

from fairtrial.report.charts import parts, quality, radar, tasks, trend
from fairtrial.report.charts.canvas import STYLE, Page
from fairtrial.report.charts.content import (
    Chart,
    PartChart,
    QualityChart,
    RadarChart,
    TaskChart,
    TrendChart,
)

_DRAWING = threading.Lock()
"""matplotlib's settings belong to the whole process, so only one thread draws at a time."""


def png(chart: Chart) -> bytes:
    """Return a chart's picture, which is the same whatever a matplotlibrc says."""
    with _DRAWING, matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not")
        return lay_out(chart).png()


def lay_out(chart: Chart) -> Page:
    """Put a chart on a page, in the style that matplotlib has at the moment."""
    match chart:
        case PartChart():
            return parts.draw(chart)
        case TaskChart():
            return tasks.draw(chart)
        case QualityChart():
            return quality.draw(chart)
        case RadarChart():
            return radar.draw(chart)
        case TrendChart():
            return trend.draw(chart)
