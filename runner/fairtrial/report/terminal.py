"""The report as plain text."""

import io
import sys
from collections.abc import Iterable

from fairtrial.guards.text import for_log, one_line
from fairtrial.records.run import Run
from fairtrial.report.compose import first_screen, results_of
from fairtrial.report.document import (
    Block,
    Bullets,
    Heading,
    Links,
    Listing,
    Paragraph,
    Picture,
    Table,
    Text,
    more,
    plain,
)

ROWS = 40


def summary(run: Run) -> str:
    """Return a run's tables, its findings and, last, where the eye rests, the verdict."""
    heading, *sections = first_screen(results_of(run), Links())
    tables = [each for each in sections if each.name in ("results", "leaders", "tasks", "rules")]
    rest = [each for each in sections if each not in tables and each.fold is None]
    body = [block for section in [*tables, *rest] for block in section.blocks]
    return text([*body, *reversed(heading.blocks)])


def text(blocks: Iterable[Block], rows: int | None = ROWS) -> str:
    """Return blocks as text that is safe in a log, with at most `rows` rows of each table."""
    return for_log("\n\n".join(filter(None, (_block(block, rows) for block in blocks))))


def _block(block: Block, rows: int | None) -> str:
    match block:
        case Heading() | Paragraph():
            return _line(block.text)
        case Bullets():
            lines = [f"- {_line(item)}" for item in block.items[: block.limit]]
            return "\n".join([*lines, *more(block.items, block.limit)])
        case Table():
            return _table(block, rows)
        case Listing():
            return "\n".join(f"    {line}" for line in block.text.splitlines())
        case Picture():
            return block.url


def _line(content: Text) -> str:
    return one_line(plain(content), 1000)


def _table(table: Table, limit: int | None) -> str:
    """Lay a table out in columns, the same whatever the terminal's width and colours."""
    if not table.rows:
        return ""
    # Imported here, so that commands that print no table start sooner.
    import rich.console
    import rich.rule
    import rich.table
    import rich.text

    grid = rich.table.Table.grid(padding=(0, 2))
    for column in range(len(table.header)):
        grid.add_column(justify="right" if table.is_numeric(column) else "left", no_wrap=True)
    # In a Text, rich looks for no markup and no emoji codes.
    grid.add_row(*(rich.text.Text(_line(name)) for name in table.header))
    grid.add_row(*(rich.rule.Rule(characters="-") for _ in table.header))
    for row in table.rows[:limit]:
        grid.add_row(*(rich.text.Text(_line(cell)) for cell in row))
    console = rich.console.Console(file=io.StringIO(), width=sys.maxsize, force_terminal=False)
    rendered = "".join(segment.text for segment in console.render(grid))
    lines = [line.rstrip() for line in rendered.splitlines()]
    return "\n".join([*lines, *more(table.rows, limit)])
