"""Finds room for labels beside their points, which matplotlib cannot do."""

from collections.abc import Sequence
from math import dist, hypot
from typing import NamedTuple

LINE = 0.16
"""The height of a label, in inches."""
_CLEAR = 0.07
"""Around a point."""

Spot = tuple[float, float]


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: "Box") -> bool:
        return (
            self.left < other.right
            and other.left < self.right
            and self.top < other.bottom - 1e-9
            and other.top < self.bottom - 1e-9
        )

    def nearest(self, x: float, y: float) -> Spot:
        return min(max(x, self.left), self.right), min(max(y, self.top), self.bottom)


def place(
    labels: Sequence[tuple[Spot, float]],
    points: Sequence[Spot],
    lines: Sequence[tuple[Spot, Spot]],
    area: Box,
) -> list[Box | None]:
    """Return a box in `area` for each label's anchor and width, or None when the area is full.

    It is the nearest box that covers no other label and, if possible, no point or line.
    """
    marks = [_around(point, _CLEAR) for point in points]
    marks += [_around(spot, 0.01) for start, end in lines for spot in _along(start, end)]
    placed: list[Box | None] = []
    taken: list[Box] = []
    for anchor, width in labels:
        free = [box for box in _candidates(anchor, width, area) if not any(map(box.meets, taken))]
        clear = (box for box in free if not any(map(box.meets, marks)))
        box = next(clear, free[0] if free else None)
        placed.append(box)
        if box:
            taken.append(box._replace(left=box.left - 0.1, right=box.right + 0.1))
            marks += [_around(spot, 0.01) for spot in _along(anchor, box.nearest(*anchor))]
    return placed


def _around(spot: Spot, reach: float) -> Box:
    return Box(spot[0] - reach, spot[1] - reach, spot[0] + reach, spot[1] + reach)


def _along(start: Spot, end: Spot) -> list[Spot]:
    steps = int(dist(start, end) / 0.12) + 1
    (x, y), (to_x, to_y) = start, end
    return [(x + (to_x - x) * i / steps, y + (to_y - y) * i / steps) for i in range(steps)]


def _candidates(anchor: Spot, width: float, area: Box) -> list[Box]:
    """List a label's boxes, nearest first. They share rows, so that no height is wasted."""
    x, y = anchor
    beside = [x + 0.1, x - 0.1 - width, x - width / 2, x + 0.5, x - 0.5 - width]
    wanted = [*beside, area.left, area.right]
    lefts = [max(area.left, min(left, area.right - width)) for left in wanted]
    rows = int((area.bottom - area.top) / LINE * 2) - 1
    tops = [area.top + row * LINE / 2 for row in range(rows)]
    boxes = [Box(left, top, left + width, top + LINE) for left in lefts for top in tops]

    def distance(box: Box) -> float:
        return hypot(box.nearest(x, y)[0] - x, 1.5 * (box.top + LINE / 2 - y))

    return sorted(boxes, key=distance)
