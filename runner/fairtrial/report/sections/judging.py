"""The judge's dimensions, with its own noise apart from the agent's."""

from math import sqrt
from statistics import fmean

from fairtrial.advice.agreement import agreement
from fairtrial.records.judgement import DimensionScore
from fairtrial.report import units
from fairtrial.report.document import Block, Bullets, Code, Paragraph, Section, Table, Text
from fairtrial.report.results import Results, Row
from fairtrial.report.samples import Sample
from fairtrial.report.sections.comparison import figure_notes
from fairtrial.report.spread import Spread


def dimensions(results: Results) -> Section:
    rows = [line for row in results.rows for line in _lines(results, row)]
    if not rows:
        return Section("dimensions", [])
    notes = ["Scores run from 0 to 1.", *figure_notes(list(results.samples.values()))]
    if any(row["Judge noise"] for row in rows):
        notes.append("Judge noise is the standard deviation between repeats on the same work.")
    blocks: list[Block] = [Table.of(rows, limit=120), Paragraph(" ".join(notes), small=True)]
    return Section("dimensions", blocks, fold="The judge's dimensions")


def judges(results: Results) -> Section:
    sentences = agreement(results.run)
    blocks: list[Block] = [Bullets(sentences, limit=20)] if sentences else []
    return Section("agreement", blocks, fold="How far the judges agree")


def _lines(results: Results, row: Row) -> list[dict[str, Text]]:
    base = row.base.dimensions if row.base.scale == row.head.scale else {}
    lines: list[dict[str, Text]] = []
    for name, head in row.head.dimensions.items():
        repeats = _repeats(row.head, name)
        lines.append(
            {
                "Task": Code(row.head.task),
                "Variant": Code(row.head.label) if len(results.labels) > 1 else "",
                "Dimension": name,
                "Before": str(base.get(name, "")),
                "After" if results.paired else "Score": str(head),
                "Change": units.signed(head.mean - base[name].mean) if name in base else "",
                "Min to max": _range(repeats),
                "Judge noise": _noise([*repeats, *(_repeats(row.base, name) if base else [])]),
            }
        )
    return lines


def _repeats(sample: Sample, name: str) -> list[Spread]:
    """For each trial, what the judge's repeats gave."""
    found: list[DimensionScore] = [
        dimension
        for judgement in sample.judgements
        for dimension in judgement.dimensions
        if dimension.name == name and dimension.max
    ]
    return [Spread.of(score / each.max for score in each.scores) for each in found]


def _range(repeats: list[Spread]) -> str:
    values = [value for spread in repeats for value in spread.values]
    return f"{min(values):.2f}–{max(values):.2f}" if len(values) > 1 else ""


def _noise(repeats: list[Spread]) -> str:
    variances = [spread.deviation**2 for spread in repeats if len(spread) > 1]
    return f"{sqrt(fmean(variances)):.2f}" if variances else ""
