"""The one answer across tasks, which fails nothing."""

from fairtrial.guards.text import counted
from fairtrial.records.metrics import metric_named
from fairtrial.records.verdict import Finding
from fairtrial.report import across
from fairtrial.report.across import Duel, Shift
from fairtrial.report.document import Block, Bullets, Code, Paragraph, Section, Strong, Text, joined
from fairtrial.report.results import Results

NOTABLE = 0.10
"""A change in cost from which it is mentioned, even if chance may explain it."""
LEAST = 0.02
SAME_COST = "about the same cost"
OUTLIER = 1.5
"""A task whose amount moved by this factor more or less than the usual one is still listed."""


def overall(results: Results) -> Section:
    """Return a line for each variant of a comparison, or each clear winner of a sweep."""
    items: list[Text] = []
    if results.paired:
        for label in results.labels:
            if words := _of_a_change(results, label):
                items.append([Code(label), ": ", words] if len(results.labels) > 1 else words)
    else:
        items += [beats(duel) for duel in results.duels if duel.clear]
        if len(items) == 1 and not results.run.alerts:
            items = []  # The heading says it.
    blocks: list[Block] = []
    if len(items) == 1:
        blocks = [Paragraph([Strong("Across tasks:"), " ", items[0], "."])]
    elif items:
        blocks = [Paragraph(Strong("Across tasks:")), Bullets([[x, "."] for x in items], limit=6)]
    return Section("overall", blocks)


def beats(duel: Duel) -> Text:
    """Put a clear duel into words, such as "`full` beats `bare` on 8 of 8 tasks"."""
    count = duel.across
    winner, loser = duel.label, duel.rival
    if count.lower > count.higher:
        winner, loser = loser, winner
    wins = max(count.higher, count.lower)
    return [Code(winner), " beats ", Code(loser), f" on {wins:,} of {counted(count.tasks, 'task')}"]


def is_summed_up(results: Results, finding: Finding) -> bool:
    """Return whether the line across tasks already says what a change on one task says."""
    for shift in results.shifts.get(finding.variant, []):
        if shift.metric == finding.metric and shift.clear and finding.base and finding.head:
            ratio = finding.head / finding.base
            usual = shift.ratio / OUTLIER < ratio < shift.ratio * OUTLIER
            return usual and (ratio > 1) == (shift.ratio > 1)
    return False


def _of_a_change(results: Results, label: str) -> Text:
    pairs = results.pairs(label)
    if len(pairs) < 2:
        return ""
    amounts = [words for x in results.shifts.get(label, []) if (words := _amount(x))]
    count = across.quality(results.run, pairs)
    variant = pairs[0][1].variant
    quality = ""
    if count.is_clear():
        word = "better" if count.higher > count.lower else "worse"
        quality = f"{word} on {max(count.higher, count.lower):,} of {counted(count.tasks, 'task')}"
        if word == "worse" and results.run.verdict != "regressed":
            quality += ", though no drop on a task is confirmed"
    elif amounts and _no_drop_found(results, variant):
        quality = "no drop found"
    if not quality and amounts == [SAME_COST]:
        return ""
    return joined([quality, *amounts], "; ")


def _no_drop_found(results: Results, variant: str) -> bool:
    run = results.run
    if run.verdict == "regressed":
        in_doubt = {each.variant for each in [*run.alerts, *run.suspects]}
        return variant not in in_doubt | {each.variant for each in run.untested}
    return run.verdict in ("no-regression-found", "improved")


def _amount(shift: Shift) -> str:
    size, more = abs(shift.ratio - 1), shift.ratio > 1
    if size < LEAST or not (shift.clear or (shift.metric == "cost" and size >= NOTABLE)):
        return SAME_COST if shift.metric == "cost" else ""
    if shift.metric == "cost":
        spec = metric_named(shift.metric)
        words = f"{size:.0%} {spec.worse if more else spec.better}"
    else:
        words = f"{size:.0%} {'more' if more else 'fewer'} {shift.metric}"
    tasks = shift.across.higher if more else shift.across.lower
    than = " than in earlier runs" if shift.recalled else ""
    doubt = "" if shift.clear else ", which may be chance"
    return f"{words}{than} ({tasks:,} of {counted(shift.across.tasks, 'task')}{doubt})"
