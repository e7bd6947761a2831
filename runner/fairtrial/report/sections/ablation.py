"""Which parts of a set-up matter, and what each costs."""

import math
from collections import Counter
from collections.abc import Iterator

from fairtrial.guards.text import counted
from fairtrial.records.run import Run
from fairtrial.records.searches import Ablated, AblationSearch, Effect
from fairtrial.records.trial import safe_name
from fairtrial.report.charts.content import PartChart, PartRow
from fairtrial.report.document import (
    Block,
    Code,
    Paragraph,
    Section,
    Strong,
    Table,
    Text,
    joined,
    names,
)

EFFECTS: dict[Effect, str] = {
    "harmful": "harmful",
    "needed": "needed",
    "none-found": "no effect found",
    "untested": "untested",
}
"""In the order in which they are shown."""
MOST_ROWS = 60
MOST_BARS = 24


def ablation(run: Run) -> Section:
    """Return a table of each variant's parts, with what its words mean."""
    blocks: list[Block] = []
    for search in run.ablation_searches:
        parts = parts_of(run, search.variant)
        if len(run.ablation_searches) > 1:
            blocks.append(Paragraph(Strong(Code(search.variant))))
        blocks.append(Table.of([_row(part) for part in parts], limit=MOST_ROWS))
        blocks += _meaning(run, search, parts)
    return Section("ablation", blocks)


def parts_of(run: Run, variant: str) -> list[Ablated]:
    """Return a variant's parts by effect, and the dearest first."""
    own = (part for part in run.ablation if part.variant == variant)
    return sorted(own, key=lambda part: (list(EFFECTS).index(part.effect), -(part.tokens or 0)))


def part_charts(run: Run) -> Iterator[PartChart]:
    """Yield a chart of each variant's dearest parts."""
    for search in run.ablation_searches:
        parts = [part for part in parts_of(run, search.variant) if part.tokens]
        dearest = sorted(parts, key=lambda part: -(part.tokens or 0))[:MOST_BARS]
        rows = [PartRow(part.name, part.tokens or 0, EFFECTS[part.effect]) for part in dearest]
        which = f", for the {len(rows)} largest of {len(parts):,}" if len(parts) > len(rows) else ""
        if rows:
            yield PartChart(
                name=f"parts-{safe_name(search.variant)}.png",
                title=f"What each part of {search.variant} costs, and what it does",
                subtitle=f"Tokens added to every request (estimated){which}.",
                rows=rows,
            )


def outcome(run: Run) -> Text:
    """Sum an ablation up for the heading."""
    counts = Counter(part.effect for part in run.ablation)
    words: dict[Effect, str] = {**EFFECTS, "none-found": "with no effect found"}
    found = joined(f"{counts[each]:,} {words[each]}" for each in words if counts[each])
    is_finished = all(search.finished for search in run.ablation_searches)
    title = "Ablated" if is_finished else "Ablation unfinished"
    return [f"{title}: of {counted(len(run.ablation), 'part')}, ", found]


def _row(part: Ablated) -> dict[str, Text]:
    return {
        "Part": Code(part.name) if part.kind == "section" else [f"{part.kind} ", Code(part.name)],
        "Where": Code(f"{part.file}:{part.line}"),
        "Tokens": "–" if part.tokens is None else f"{part.tokens:,}",
        "Effect": Strong("harmful") if part.effect == "harmful" else EFFECTS[part.effect],
        "Evidence": part.evidence,
    }


def _needed_by_others(run: Run, spare: list[Ablated]) -> list[str]:
    needed = {(part.file, part.line, part.name) for part in run.ablation if part.effect == "needed"}
    return [f"{x.file}:{x.line}" for x in spare if (x.file, x.line, x.name) in needed]


def _meaning(run: Run, search: AblationSearch, parts: list[Ablated]) -> list[Block]:
    blocks: list[Block] = []
    if spare := [part for part in parts if part.effect == "none-found"]:
        points = math.ceil(100 * (search.bound or 0))
        tokens = counted(sum(part.tokens or 0 for part in spare), "token")
        them = "it" if len(spare) == 1 else "them"
        text: list[Text] = [
            Strong("What can go:"),
            f" {counted(len(spare), 'part')}, with about {tokens} in every request. Without "
            f"{them}, each check, score and rule stayed within {points} points in 100, at 90% "
            f"confidence. What no task or rule measures may still need {them}.",
        ]
        if search.patch:
            where = "the run's artifact" if run.front == "action" else "the output folder"
            text += [" ", Code(search.patch), f" in {where} removes {them}."]
        if needed := _needed_by_others(run, spare):
            text += [" ", Strong("Another variant needs"), " ", names(needed), "."]
        blocks.append(Paragraph(text))
    note = "Tokens are an estimate of what a part adds to every request."
    if any(part.effect in ("needed", "harmful") for part in parts):
        note += (
            " Needed and harmful parts were confirmed on fresh trials: the chance that any is "
            f"wrong is at most {100 * search.error_rate:g}%."
        )
    return [*blocks, Paragraph(note, small=True)]
