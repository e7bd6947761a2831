"""One plot on a page: a scale from 0 to 1 upwards, and any other across."""

from collections.abc import Iterable
from dataclasses import dataclass

from matplotlib.axes import Axes

from fairtrial.report.charts.canvas import Page

_PAD = 0.07
"""How far the scale reaches above 1 and below 0."""


def add_panel(page: Page, title: str, left: float, top: float, width: float, height: float) -> Axes:
    """Add axes with a title and the upward scale."""
    axes = page.axes(left, top, width, height, ylim=(-_PAD, 1 + _PAD))
    axes.set_title(page.fit(title, width))
    axes.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])
    return axes


# Released names.


@dataclass(frozen=True)
class Panel:
    page: Page
    left: float
    top: float
    width: float
    height: float

    def x(self, fraction: float) -> float:
        return self.left + fraction * self.width

    def y(self, value: float) -> float:
        return self.top + self.height * (1 + _PAD - min(1, max(0, value))) / (1 + 2 * _PAD)

    def frame(self, title: str, ticks: Iterable[tuple[float, str]]) -> None:
        labels = dict(ticks)
        axes = add_panel(self.page, title, self.left, self.top, self.width, self.height)
        axes.set(xticks=list(labels), xticklabels=list(labels.values()), xlim=(0, 1))
