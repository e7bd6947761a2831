"""The chart of tasks as text, for where no image can be shown."""

from fairtrial.guards.text import one_line
from fairtrial.report.charts.content import TaskChart

LENGTH = 20
MOST_LINES = 12


def text_bars(chart: TaskChart) -> str:
    """Return a bar of block characters for each mean in the chart's first rows."""
    rows = chart.rows[: max(1, MOST_LINES // len(chart.series))]
    titles = [one_line(row.title, 36) for row in rows]
    series = [one_line(name, 24) for name in chart.series]
    title_width, name_width = max(map(len, titles)), max(map(len, series))
    lines = []
    for title, row in zip(titles, rows, strict=True):
        marks = [(name, mark.mean) for name, mark in zip(series, row.marks, strict=True) if mark]
        for index, (name, mean) in enumerate(marks):
            bar = "█" * round(min(1, max(0, mean)) * LENGTH)
            start = f"{'' if index else title:<{title_width}}  {name:<{name_width}}"
            lines.append(f"{start}  {bar:░<{LENGTH}} {mean:.2f}")
    return "\n".join(lines)
