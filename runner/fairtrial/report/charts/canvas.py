"""What all charts share: a style, and a page that is measured in inches from its top left.

Each chart says where its axes go, since matplotlib's layout engines measure everything twice.
"""

import io
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D
from PIL import Image

from fairtrial.guards.text import both_ends, one_line
from fairtrial.report.charts.content import Titled

WIDTH = 8.4
"""A comment is about 100 pixels to each of these inches."""
DPI = 160
MARGIN = 0.2
TOP = 0.85
"""Where the title and subtitle end."""
LEGEND_ROW = 0.21

INK, MUTED, GRID, BASE = "#1f2328", "#59636e", "#e4e8ec", "#7d8691"
SHADE = "#e2f3ec"
# Okabe and Ito's colours, which differ for every kind of colour blindness.
BLUE, RED, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
COLOURS = (BLUE, ORANGE, GREEN, "#cc79a7", "#000000", "#56b4e9", RED)
SHAPES = ("o", "s", "^", "D", "v", "P", "X", "*", "<", ">", "p", "h")

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # It is slow, and no help in a picture that is shown scaled down.
    "text.color": INK,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titley": 1,
    "grid.color": GRID,
    "legend.borderaxespad": 0,
    "legend.frameon": False,
    "legend.handlelength": 0.8,
    "legend.labelspacing": 0.6,
    "xtick.bottom": False,
    "xtick.labelcolor": MUTED,
    "ytick.left": False,
    "ytick.labelcolor": MUTED,
    "ytick.major.size": 0,
}

LegendEntry = tuple[str, dict[str, Any]]
"""A label with its marker's style. One with no style is a heading."""


def on_scale(value: float) -> float:
    """Return the nearest value from 0 to 1."""
    return min(1, max(0, value))


def series_style(index: int) -> dict[str, Any]:
    """Return a series' colour and shape, so that colour is never the only difference."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": SHAPES[index % len(SHAPES)]}


def arm_style(arm: str, colour: str = BLUE) -> dict[str, Any]:
    """Return a hollow grey marker for the base, and a filled one for the head."""
    if arm in ("base", "before"):
        return {"color": BASE, "marker": "o", "markerfacecolor": "white"}
    return {"color": colour, "marker": "o"}


class Page:
    """A figure with a chart's title and subtitle."""

    def __init__(self, chart: Titled, height: float) -> None:
        self.height = height
        self.figure = Figure((WIDTH, height), DPI, facecolor="white", edgecolor=GRID, linewidth=2)
        self._canvas = FigureCanvasAgg(self.figure)
        self.inches = Affine2D().translate(0, -height).scale(DPI, -DPI)
        title = self.fit(chart.title, (WIDTH - 2 * MARGIN) / 1.45)  # It is larger, and bold.
        self.write(MARGIN, 0.3, title, size=11, weight="bold")
        self.write(MARGIN, 0.55, self.fit(chart.subtitle, WIDTH - 2 * MARGIN), color=MUTED)

    def axes(self, left: float, top: float, width: float, height: float, **options: Any) -> Axes:
        """Add axes with no frame. The options are those of matplotlib's `add_axes`."""
        box = left / WIDTH, 1 - (top + height) / self.height, width / WIDTH, height / self.height
        axes: Axes = self.figure.add_axes(box, frameon=False, **options)
        return axes

    def write(self, left: float, top: float, text: str, **style: Any) -> None:
        """Add a line of text."""
        self.figure.text(left, top, text, va="center", transform=self.inches, **style)

    def line(self, xs: Sequence[float], ys: Sequence[float], **style: Any) -> None:
        """Add a line that belongs to no axes."""
        self.figure.add_artist(Line2D(xs, ys, transform=self.inches, **style))

    def legend(
        self, left: float, top: float, entries: Sequence[LegendEntry], columns: int = 1
    ) -> None:
        """Add a legend, with its labels shortened to end on the page."""
        handles = [Line2D([], [], **{"linestyle": "", **style}) for _, style in entries]
        labels = [self.fit(label, WIDTH - left - 0.3) for label, _ in entries]
        corner = left / WIDTH, 1 - top / self.height
        legend = self.figure.legend(
            handles, labels, loc="upper left", bbox_to_anchor=corner, ncols=columns
        )
        for text, (_, style) in zip(legend.get_texts(), entries, strict=True):
            if not style:
                text.set_color(MUTED)

    def measure(self, text: str) -> float:
        """Return the width of a text."""
        renderer = self._canvas.get_renderer()  # type: ignore[no-untyped-call]
        width: float = renderer.get_text_width_height_descent(text, FontProperties(), False)[0]
        return width / DPI

    def fit(self, text: str, width: float) -> str:
        """Shorten a text in the middle, since names that are alike tend to differ at their ends."""
        text = short = one_line(text)
        while len(short) > 3 and (needed := self.measure(short)) > width:
            limit = min(len(short) - 1, int(len(short) * width / needed) + 1)
            short = both_ends(text, max(3, limit), "…")
        return short

    def png(self) -> bytes:
        """Return an opaque PNG with a palette and no metadata, so that its bytes never vary."""
        self._canvas.draw()  # type: ignore[no-untyped-call]
        pixels = self._canvas.buffer_rgba()  # type: ignore[no-untyped-call]
        image = Image.frombuffer("RGBA", self._canvas.get_width_height(), pixels).convert("RGB")
        stream = io.BytesIO()
        image.quantize(128, Image.Quantize.FASTOCTREE).save(stream, "PNG")
        return stream.getvalue()

    # Released names.

    def shade(self, left: float, top: float, right: float, bottom: float) -> None:
        box = Rectangle((left, top), right - left, bottom - top, facecolor=SHADE, zorder=0)
        self.figure.add_artist(box).set_transform(self.inches)
