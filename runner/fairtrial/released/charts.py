"""Released parts of the charts that matplotlib has replaced."""

from collections.abc import Iterable
from dataclasses import dataclass

from fairtrial.report.charts.canvas import Page
from fairtrial.report.charts.panel import PAD, add_panel

Ticks = list[tuple[float, str]]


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
        return self.top + self.height * (1 + PAD - min(1, max(0, value))) / (1 + 2 * PAD)

    def frame(self, title: str, ticks: Iterable[tuple[float, str]]) -> None:
        labels = dict(ticks)
        axes = add_panel(self.page, title, self.left, self.top, self.width, self.height)
        axes.set(xticks=list(labels), xticklabels=list(labels.values()), xlim=(0, 1))
