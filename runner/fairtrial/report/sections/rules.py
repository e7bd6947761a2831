"""The table of rules: how often each was kept."""

from fairtrial.guards.text import counted, one_line
from fairtrial.report.document import Block, Bullets, Code, Paragraph, Section, Table, Text
from fairtrial.report.results import Results
from fairtrial.report.rules import RuleRow
from fairtrial.report.sections.comparison import STATUS_WORDS

OPEN_ROWS = 8
"""With more rows, only those that need a look stand above the folds."""
FOLDED_ROWS = 100


def rules(results: Results) -> list[Section]:
    """Return the rules that need a look, and a fold with all of them and what they ask."""
    rows = results.rules
    if not rows:
        return []
    if len(rows) <= OPEN_ROWS:
        asked = {row.rule.name: one_line(row.rule.summary) for row in rows if row.rule.summary}
        items: list[Text] = [[Code(name), ": ", summary] for name, summary in asked.items()]
        return [
            Section("rules", _table(results, rows, OPEN_ROWS)),
            Section("all_rules", [Bullets(items)] if items else [], fold="What each rule asks"),
        ]
    notable = [row for row in rows if row.status or row.aimed or row.head.broken]
    every = _table(results, rows, FOLDED_ROWS, with_summaries=True)
    total = counted(len({row.rule.name for row in rows}), "rule")
    return [
        Section("rules", [_tally(results), *_table(results, notable, OPEN_ROWS)]),
        Section("all_rules", every, fold=f"All {total}"),
    ]


def _tally(results: Results) -> Paragraph:
    every = {row.rule.name for row in results.rules}
    broken = {row.rule.name for row in results.rules if row.head.broken}
    kept = {row.rule.name for row in results.rules if row.head.kept} - broken
    unknown = {row.rule.name for row in results.rules if row.head.unknown} - broken - kept
    groups = {
        "always kept": kept,
        "broken at least once": broken,
        "did not come up": every - broken - kept - unknown,
        "unknown": unknown,
    }
    parts = ", ".join(f"{len(found):,} {words}" for words, found in groups.items() if found)
    when = ", with this change" if results.paired else ""
    return Paragraph(f"Of {counted(len(every), 'rule')}{when}: {parts}.")


def _table(
    results: Results, rows: list[RuleRow], limit: int, with_summaries: bool = False
) -> list[Block]:
    if not rows:
        return []
    base_ran = any(row.base for row in rows)
    cells: list[dict[str, Text]] = [
        {
            "Rule": Code(row.rule.name),
            "Variant": Code(row.label) if len(results.labels) > 1 else "",
            "Before": str(row.base) if base_ran else "",
            "After" if results.paired else "Trials": str(row.head),
            "Result": STATUS_WORDS[row.status],
            "What it asks": one_line(row.rule.summary, 80) if with_summaries else "",
        }
        for row in rows
    ]
    blocks: list[Block] = [Table.of(cells, limit)]
    if any(row.base.unknown or row.head.unknown for row in rows):
        note = "Unknown is not broken: the judge gave no answer, or the agent's trace cannot tell."
        blocks.append(Paragraph(note, small=True))
    return blocks
