"""Alerts with their evidence and explanation, and the lesser findings."""

from dataclasses import replace

from fairtrial.advice.explain import Explanation
from fairtrial.guards.text import counted, last_lines, one_line
from fairtrial.records.metrics import ROUNDING, metric_named
from fairtrial.records.run import Run
from fairtrial.records.verdict import Finding
from fairtrial.remedies import Remedy
from fairtrial.report import units
from fairtrial.report.document import (
    Block,
    Bullets,
    Code,
    Listing,
    Paragraph,
    Section,
    Strong,
    Text,
    joined,
)
from fairtrial.report.results import Results

EXPLAINED = 2
"""Alerts explained on the first screen. The rest are in a fold."""
MOST_EXPLAINED = 12
TAIL_LINES = 6


def alerts(results: Results) -> list[Section]:
    """Return the findings that the verdict rests on, each with its explanation."""
    found = grounds(results.run)
    first: list[Block] = []
    folded: list[Block] = []
    shown: set[str] = set()
    for index, finding in enumerate(found[:MOST_EXPLAINED]):
        explanation = results.explanation(finding)
        if finding in results.run.improvements:
            explanation = replace(explanation, check_tail="", judge_reason="")
        blocks = first if index < EXPLAINED else folded
        blocks += [Paragraph(statement(results, finding)), *_reasons(explanation, shown)]
    if rest := found[MOST_EXPLAINED:]:
        folded += _listed(results, "Also:", rest, limit=40)
    more = counted(len(found) - EXPLAINED, "more alert" if results.run.alerts else "more finding")
    return [Section("alerts", first), Section("more_alerts", folded, fold=more)]


def grounds(run: Run) -> list[Finding]:
    by_verdict = {"inconclusive": run.suspects, "improved": run.improvements}
    return by_verdict.get(run.verdict, run.alerts)


def statement(results: Results, finding: Finding, strong: bool = True) -> Text:
    """Put a finding into words, such as "fix-login with claude: passed 6/6 on base, 0/6 here"."""
    what: list[Text] = [Code(finding.task)]
    if len(results.labels) > 1:
        what += [" with ", Code(finding.variant)]
    if finding.metric != "reward":
        what.append(f", {units.metric_name(finding.metric)}{_tendency(results.run, finding)}")
    if finding.metric == "cost" and _was_cached(results, finding):
        what.append(" (as if nothing were cached)")
    base, head = (units.measure(finding.metric, value) for value in (finding.base, finding.head))
    evidence = finding.evidence.rstrip(".") or f"{base} before, {head} here"
    verb = "passed " if _counts_passes(results, finding) else ""
    advisory = " Advisory: it fails nothing." if finding.advisory else ""
    return [Strong(what) if strong else what, f": {verb}{evidence}.{advisory}"]


def _counts_passes(results: Results, finding: Finding) -> bool:
    """Return whether a finding's evidence is given as passes, such as 6/6, and not as means."""
    if not (metric_named(finding.metric).counts_passes and finding.evidence):
        return False
    samples = results.samples_behind(finding)
    totals = (finding.base or 0) * finding.base_n, (finding.head or 0) * finding.head_n
    whole = all(abs(total - round(total)) < ROUNDING for total in totals)
    return whole and all(sample.measured(finding.metric).binary for sample in samples)


def _was_cached(results: Results, finding: Finding) -> bool:
    trials = [trial for sample in results.samples_behind(finding) for trial in sample.scored]
    return any(trial.usage.cache_read or trial.usage.cache_write for trial in trials)


def _tendency(run: Run, finding: Finding) -> str:
    """Return "usually lower" or the like: a bet confirms which arm wins, and not the means."""
    metric = metric_named(finding.metric)
    if run.gate.rule != "adaptive" or finding.advisory or metric.counts_passes:
        return ""
    for confirmed, worse in ((run.alerts, True), (run.improvements, False)):
        if any(finding is each for each in confirmed):
            return " usually higher" if worse == metric.is_amount else " usually lower"
    return ""


def _reasons(explanation: Explanation, shown: set[str]) -> list[Block]:
    """Explain a finding, without what earlier ones have `shown`, and add to that set."""

    def fresh(*texts: str) -> list[str]:
        new = [text for text in texts if text.strip() and text not in shown]
        shown.update(new)
        return new

    items: list[Text] = []
    if differences := fresh(*explanation.differences):
        items.append(["What differs: ", joined(differences, "; "), "."])
    items += [f"Skill {each}." for each in explanation.skills[:4]]
    items += [f"Judge: {one_line(each, 400)}" for each in fresh(explanation.judge_reason)]
    lines = last_lines("".join(fresh(explanation.check_tail)), TAIL_LINES)
    if not lines:
        return [Bullets(items)] if items else []
    tail = Listing("\n".join(lines))
    return [Bullets([*items, "The failing check ends with:"]), tail]


def findings(results: Results) -> Section:
    """Return what else was found, and what the verdict does not say."""
    run = results.run
    blocks: list[Block] = []
    for label, found in (
        ("Suspect, not confirmed:", run.suspects),
        ("Confirmed better:", run.improvements),
        ("Drift, which this change did not cause:", run.drift),
    ):
        if found and found is not grounds(run):
            blocks += _listed(results, label, found, limit=5)
    if run.verdict == "inconclusive" and run.trials_to_settle:
        more = counted(run.trials_to_settle, "more trial")
        blocks.append(Paragraph(f"About {more} would settle it. {how_to_go_on(run)}"))
    if run.could_have_missed:
        blocks.append(Paragraph(f"What this could have missed: {run.could_have_missed}"))
    return Section("findings", blocks)


def how_to_go_on(run: Run) -> str:
    """Return what lets a run that a budget stopped continue."""
    if run.stop_reason in ("usd_per_pull_request", "usd_per_month"):
        return Remedy.RAISE_BUDGET.worded(run.front)
    return Remedy.CONTINUE.worded(run.front)


def _listed(results: Results, label: str, found: list[Finding], limit: int) -> list[Block]:
    items = [statement(results, each, strong=False) for each in found]
    if len(items) == 1:
        return [Paragraph([Strong(label), " ", items[0]])]
    return [Paragraph(Strong(label)), Bullets(items, limit)]


def changes(results: Results) -> Section:
    items = [statement(results, each, strong=False) for each in results.run.changes]
    blocks: list[Block] = [
        Paragraph("These are unconfirmed, and fail nothing."),
        Bullets(items, 40),
    ]
    return Section("changes", blocks if items else [], fold=f"Other changes ({len(items):,})")
