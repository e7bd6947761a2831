"""What each kind of chart shows."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from fairtrial.report.spread import Spread
from fairtrial.report.trend import Line

Tokens = Literal["output", "total"]


@dataclass(frozen=True)
class Titled:
    name: str
    """Of its file."""
    title: str
    subtitle: str

    @property
    def description(self) -> str:
        return f"{self.title}. {self.subtitle}"


@dataclass(frozen=True)
class TaskRow:
    title: str
    marks: list[Spread]
    """One for each series. It may be empty."""
    note: str = ""
    status: str = ""


@dataclass(frozen=True)
class TaskChart(Titled):
    kind: ClassVar[str] = "tasks"
    series: list[str]
    rows: list[TaskRow]
    paired: bool


@dataclass(frozen=True)
class RuleChart(TaskChart):
    """The same, with a row for each rule."""

    kind: ClassVar[str] = "rules"


@dataclass(frozen=True)
class Point:
    model: str
    provider: str
    skills: tuple[str, ...]
    quality: Spread
    cost: float | None
    tokens: float | None


@dataclass(frozen=True)
class QualityChart(Titled):
    kind: ClassVar[str] = "quality"
    metric: str
    counted: Tokens
    points: list[Point]


@dataclass(frozen=True)
class RadarChart(Titled):
    kind: ClassVar[str] = "radar"
    dimensions: list[str]
    series: dict[str, list[float]]
    variants: list[str] | None
    """All of the run's, so that each keeps its colour. None for base against head."""


@dataclass(frozen=True)
class TrendChart(Titled):
    kind: ClassVar[str] = "trend"
    runs: list[str]
    panels: dict[str, list[tuple[str, Line]]]
    """By title, the lines with their labels."""


@dataclass(frozen=True)
class PartRow:
    title: str
    tokens: int
    effect: str


@dataclass(frozen=True)
class PartChart(Titled):
    kind: ClassVar[str] = "parts"
    rows: list[PartRow]


Chart = PartChart | TaskChart | QualityChart | RadarChart | TrendChart
