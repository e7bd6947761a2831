"""Base against head, task by task."""

from collections import Counter, defaultdict

from fairtrial.guards.text import counted
from fairtrial.records.rules import TRIGGER
from fairtrial.report import units
from fairtrial.report.document import (
    Block,
    Code,
    Paragraph,
    Section,
    Table,
    Text,
    joined,
)
from fairtrial.report.results import Results, Row
from fairtrial.report.samples import Sample

FIRST_SCREEN = 10
"""Rows. With more, only those with a status stand above the folds."""

STATUS_WORDS = {
    "regressed": "🔴 regressed",
    "suspect": "🟡 suspect",
    "no score": "⚠️ no score",
    "improved": "🟢 improved",
    "drift": "🟠 drift",
    "new": "new",
    "": "",
}
_TALLY = {
    "regressed": "worse",
    "suspect": "suspect",
    "improved": "better",
    "drift": "drifted",
    "no score": "without a score",
    "new": "new",
    "": "with no confirmed change",
}


def comparison(results: Results) -> Section:
    rows = results.rows
    blocks: list[Block] = []
    if len(rows) > FIRST_SCREEN:
        rows = [row for row in rows if row.status]
        blocks += _tallies(results)
    if rows:
        blocks += [_table(results, rows, FIRST_SCREEN), *_legend(rows[:FIRST_SCREEN])]
    return Section("results", blocks)


def all_rows(results: Results) -> Section:
    rows = results.rows
    blocks = [_table(results, rows), *_legend(rows)] if len(rows) > FIRST_SCREEN else []
    return Section("tasks", blocks, fold=f"All {counted(len(results.by_task), 'task')}")


def row_title(results: Results, row: Row) -> str:
    title = f"{row.head.task} · {row.head.label}" if len(results.labels) > 1 else row.head.task
    return f"{title} (judge)" if row.metric == "score" and row.head.reward else title


def main_metric(samples: list[Sample]) -> str:
    only_judged = any(each.score for each in samples) and not any(each.reward for each in samples)
    return "score" if only_judged else "reward"


def figure(sample: Sample, metric: str) -> str:
    """A sample's result, or why it has none."""
    if not sample.scored:
        return "no score" if sample.trials else "not run"
    if figures := str(sample.measured(metric)):
        return figures
    rules = (each for trial in sample.scored for each in trial.rules.items())
    choices = [kept for name, kept in rules if name.startswith(TRIGGER) and kept is not None]
    return f"chose rightly {sum(choices):,} of {len(choices):,}" if choices else "–"


def figure_notes(samples: list[Sample]) -> list[str]:
    """What a reader needs to know about the figures of these samples."""
    spreads = [spread for each in samples for spread in (each.reward, each.score)]
    notes = []
    if any(len(spread) == 1 for spread in spreads):
        notes.append("A figure from one trial is preliminary.")
    if any(spread.shows_deviation for spread in spreads):
        notes.append("± is the standard deviation between attempts.")
    return notes


def _table(results: Results, rows: list[Row], limit: int | None = None) -> Table:
    """Where there are rewards the judge gets one column, and otherwise the main ones."""
    samples = [sample for row in rows for sample in (row.base, row.head)]
    metric = main_metric(samples)
    base, head = ("Before", "After") if metric == "reward" else ("Judge, before", "Judge, after")
    counts_tell = all(each.measured(metric).binary for each in samples)
    base_ran = any(row.base.trials for row in rows)
    cells: list[dict[str, Text]] = []
    for row in rows:
        change = row.head.change_from(row.base, metric)
        cells.append(
            {
                "Task": Code(row.head.task),
                "Variant": Code(row.head.label) if len(results.labels) > 1 else "",
                base: figure(row.base, metric) if base_ran else "",
                head: figure(row.head, metric),
                "Change": "" if change is None or counts_tell else units.signed(change),
                "Judge": _scores(row) if metric == "reward" else "",
                "Result": joined([STATUS_WORDS[row.status], _reuse(row)]),
            }
        )
    return Table.of(cells, limit)


def _scores(row: Row) -> str:
    base, head = row.base.score, row.head.score
    if base and head and row.base.scale != row.head.scale:
        return f"{head.brief} (before: by another judge)"
    return f"{base.brief} → {head.brief or 'none'}" if base else head.brief


def _reuse(row: Row) -> str:
    reused = sum(trial.reused for trial in [*row.base.trials, *row.head.trials])
    return f"{reused} reused" if reused else ""


def _legend(rows: list[Row]) -> list[Block]:
    notes = figure_notes([sample for row in rows for sample in (row.base, row.head)])
    if any(row.base.score and row.head.score and row.head.reward for row in rows):
        notes.insert(0, "Judge scores read before → after.")
    if any(row.head.scored and not row.base.trials and not row.status for row in rows):
        notes.append("A task is run without this change only if it gives cause for doubt.")
    return [Paragraph(" ".join(notes), small=True)] if notes else []


def _tallies(results: Results) -> list[Block]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in results.rows:
        counts[row.head.label][row.status] += 1
    if len(counts) > 1:
        rows: list[dict[str, Text]] = [
            {
                "Variant": Code(label),
                "Tasks": str(counts[label].total()),
                **{
                    word.capitalize(): str(counts[label][key] or "") for key, word in _TALLY.items()
                },
            }
            for label in results.labels
        ]
        return [Table.of(rows, limit=12)]
    ((label, count),) = counts.items()
    parts = [f"{count[key]:,} {word}" for key, word in _TALLY.items() if count[key]]
    return [Paragraph([Code(label), f" on {counted(count.total(), 'task')}: {', '.join(parts)}."])]
