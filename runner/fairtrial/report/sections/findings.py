"""Alerts with their evidence and explanation, and the lesser findings."""

from dataclasses import replace

from fairtrial.advice.change import hunks_behind, hunks_of
from fairtrial.advice.explain import Explanation
from fairtrial.guards.text import counted, last_lines, one_line
from fairtrial.records.run import Run
from fairtrial.records.verdict import Finding
from fairtrial.remedies import Remedy
from fairtrial.report.document import (
    Block,
    Bullets,
    Code,
    Listing,
    Paragraph,
    Section,
    Strong,
    Text,
)
from fairtrial.report.results import Results
from fairtrial.report.sections import blame
from fairtrial.report.sections.edits import changed_lines
from fairtrial.report.sections.overall import is_summed_up
from fairtrial.report.sections.statements import ruled_out, statement

__all__ = ["alerts", "changes", "findings", "grounds", "how_to_go_on", "statement"]

EXPLAINED = 2
"""Alerts explained on the first screen. The rest are in a fold."""
MOST_EXPLAINED = 12
TAIL_LINES = 6
LONGEST_PROMPT = 400


def alerts(results: Results) -> list[Section]:
    """Return the findings that the verdict rests on, each with its explanation."""
    found = grounds(results.run)
    first: list[Block] = []
    folded: list[Block] = []
    shown: set[str] = set()
    for index, finding in enumerate(found[:MOST_EXPLAINED]):
        explanation = results.explanation(finding)
        if finding in results.run.improvements:
            explanation = replace(explanation, check_tail="", judge_reason="", rule_evidence="")
        blocks = first if index < EXPLAINED else folded
        lead: Text = "" if index or not results.paired else [Strong("What happened:"), " "]
        blocks.append(Paragraph([lead, statement(results, finding, strong=not lead)]))
        blocks += _reasons(results.run, finding, explanation, shown)
        blocks += _lines(results.run, finding, shown)
    if rest := found[MOST_EXPLAINED:]:
        folded += _listed(results, "Also:", rest, limit=40)
    more = counted(len(found) - EXPLAINED, "more alert" if results.run.alerts else "more finding")
    return [Section("alerts", first), Section("more_alerts", folded, fold=more)]


def grounds(run: Run) -> list[Finding]:
    by_verdict = {"inconclusive": run.suspects, "improved": run.improvements}
    return by_verdict.get(run.verdict, run.alerts)


def _reasons(run: Run, finding: Finding, explanation: Explanation, shown: set[str]) -> list[Block]:
    """Explain a finding, without what earlier ones have `shown`, and add to that set."""

    def fresh(*texts: str) -> list[str]:
        new = [text for text in texts if text.strip() and text not in shown]
        shown.update(new)
        return new

    items: list[Text] = [
        f"The rule: {one_line(rule.summary).rstrip('.')}."
        for rule in run.rules
        if rule.name == finding.rule and rule.summary
    ]
    task = explanation.failing.task if explanation.failing else finding.task
    for prompt in fresh(*(each.prompt for each in run.tasks if each.name == task)):
        where: Text = "" if finding.rule is None else [" in the task ", Code(task)]
        items.append(["The agent was asked", where, f": “{one_line(prompt, LONGEST_PROMPT)}”"])
    if explanation.rule_evidence:
        items.append(f"What broke it: {one_line(explanation.rule_evidence)}")
    items += [f"Skill {each}." for each in explanation.skills[:4]]
    items += [f"Judge: {one_line(each, 400)}" for each in fresh(explanation.judge_reason)]
    lines = last_lines("".join(fresh(explanation.check_tail)), TAIL_LINES)
    if not lines:
        return [Bullets(items)] if items else []
    tail = Listing("\n".join(lines))
    return [Bullets([*items, "The check of its work failed, and ends with:"]), tail]


def _lines(run: Run, finding: Finding, shown: set[str]) -> list[Block]:
    """Show the changed lines that point at a finding, or else all of its variant's, once."""
    if blame.is_shown(run, finding.variant, finding.measure):
        return []
    behind = hunks_behind(run, finding)
    hunks = [hunk for hunk in behind or hunks_of(run, finding.variant) if repr(hunk) not in shown]
    shown.update(map(repr, hunks))
    listing = changed_lines(hunks)
    intro = "The changed lines that bear on it:" if behind else "The changed lines:"
    return [Paragraph(intro), *listing] if listing else []


def findings(results: Results) -> Section:
    """Return what else was found, and what the verdict does not say."""
    run = results.run
    blocks = _no_drop(results) if run.verdict in ("no-regression-found", "improved") else []
    for label, found in (
        ("Suspect, not confirmed:", run.suspects),
        ("Confirmed better:", run.improvements),
        ("Drift, which this change did not cause:", run.drift),
    ):
        if found and found is not grounds(run):
            blocks += _listed(results, label, found, limit=5)
    if run.could_have_missed:
        blocks.append(Paragraph(f"What this could have missed: {run.could_have_missed}"))
    return Section("findings", blocks)


def _no_drop(results: Results) -> list[Block]:
    """Say what a green run saw, and how large a drop it rules out where it looked closely."""
    items = [ruled_out(results, each) for each in results.run.ruled_out]
    if results.run.verdict == "improved":
        opening: Text = "The trials found no drop." if items else ""
    else:
        opening = [Strong("What happened:"), " the trials found no drop."]
    if not items:
        return [Paragraph(opening)] if opening else []
    sure = " Where they looked closely, with 90% confidence:"
    return [Paragraph([opening, sure]), Bullets(items, limit=4)]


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
    found = [each for each in results.run.changes if not is_summed_up(results, each)]
    items = [statement(results, each, strong=False) for each in found]
    blocks: list[Block] = [
        Paragraph("These are unconfirmed, and fail nothing."),
        Bullets(items, 40),
    ]
    return Section("changes", blocks if items else [], fold=f"Other changes ({len(items):,})")
