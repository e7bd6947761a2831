"""What the reader of a comparison should do now."""

from fairtrial.guards.text import counted
from fairtrial.records.run import Run
from fairtrial.report.document import Code, Links, Paragraph, Section, Strong, Text, names
from fairtrial.report.results import Results
from fairtrial.report.sections.blame import undo_step
from fairtrial.report.sections.findings import how_to_go_on


def next_step(results: Results, links: Links) -> Section:
    """Return one step. A problem's own remedy stands beside that problem, and is not repeated."""
    step = _step(results) if results.paired else ""
    if results.run.verdict == "regressed" and links.accept_label and not results.run.accepted:
        label = Code(links.accept_label)
        step = [step, " If this drop is intended, add the label ", label, " to accept it."]
    return Section("next_step", [Paragraph([Strong("What to do:"), " ", step])] if step else [])


def _step(results: Results) -> Text:
    run = results.run
    if run.verdict == "regressed":
        return _after_a_regression(results)
    if run.verdict == "inconclusive" and run.trials_to_settle:
        more = counted(run.trials_to_settle, "more trial")
        return f"About {more} would settle it. {how_to_go_on(run)}"
    if run.verdict in ("no-regression-found", "improved"):
        return _after_no_drop(run)
    return ""


def _after_a_regression(results: Results) -> Text:
    run = results.run
    if run.accepted:
        return "Nothing. The drop was accepted as intended, so it fails nothing."
    variants = {alert.variant for alert in run.alerts}
    broken = [x.what for x in run.untested if x.reason == "not-loaded" and x.variant in variants]
    if broken:
        return ["Mend ", names(broken), ", which failed to load, and push again."]
    if step := undo_step(run):
        return step
    for recommendation in results.recommendations:
        if recommendation.is_cause:
            return recommendation.fix
    return "Undo or reword the change, and push again."


def _after_no_drop(run: Run) -> str:
    if run.uncovered:
        return (
            "Nothing is needed. To test the instructions that no rule checks, add "
            "one under `rules` in the config, with their words as its `source`."
        )
    return "Nothing is needed."
