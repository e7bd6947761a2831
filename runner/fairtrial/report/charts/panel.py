"""One plot on a page: a scale from 0 to 1 upwards, and any other across."""

from matplotlib.axes import Axes

from fairtrial.report.charts.canvas import Page

PAD = 0.07
"""How far the scale reaches above 1 and below 0."""


def add_panel(page: Page, title: str, left: float, top: float, width: float, height: float) -> Axes:
    """Add axes with a title and the upward scale."""
    axes = page.axes(left, top, width, height, ylim=(-PAD, 1 + PAD))
    axes.set_title(page.fit(title, width))
    axes.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])
    return axes
