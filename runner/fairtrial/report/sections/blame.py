"""The part of the change that caused a regression, and how sure that is."""

import math

from fairtrial.guards.text import counted
from fairtrial.records.metrics import metric_named
from fairtrial.records.run import Run
from fairtrial.records.searches import Blamed, BlameSearch
from fairtrial.remedies import Remedy
from fairtrial.report.document import Block, Code, Paragraph, Section, Strong, Text, names
from fairtrial.report.sections.edits import changed_lines, place


def blame(run: Run) -> Section:
    """Show the guilty lines, or those that are left."""
    search = search_of(run)
    if search is None:
        return Section("blame", [])
    if search.sure:
        blocks: list[Block] = [Paragraph([Strong("The cause:"), " ", _cause(run, search)])]
        blocks += [*changed_lines(list(run.blame)), *_evidence(search)]
        return Section("blame", blocks)
    text: list[Text] = [Strong("The cause is not singled out."), f" {search.stopped}"]
    if 0 < search.named < search.parts:
        share = f"{search.named:,} of the change's {search.parts:,} parts"
        text += [f" It is {_percent(search)} likely to lie in {share}: ", _places(run), "."]
    if search.can_continue and not run.accepted:
        text.append(f" {_how_to_go_on(run, search)}")
    lines = changed_lines(list(run.blame)) if search.named < search.parts else []
    return Section("blame", [Paragraph(text), *lines])


def search_of(run: Run) -> BlameSearch | None:
    """Return the search, while the run still has its alert. Another judge may have ended that."""
    search = run.blame_search
    alerts = {(alert.variant, alert.measure) for alert in run.alerts}
    return search if search and (search.variant, search.measure) in alerts else None


def is_shown(run: Run, variant: str, measure: str) -> bool:
    """Tell whether this section has the lines behind an alert."""
    search = search_of(run)
    if search is None or search.variant != variant:
        return False
    return search.parts == 1 or (search.measure == measure and 0 < search.named < search.parts)


def undo_step(run: Run) -> Text:
    """Return what to do about the guilty lines, or nothing if they are not known."""
    search = search_of(run)
    if search is None or not search.sure:
        return ""
    step: list[Text] = ["Undo or reword ", _places(run), ", and push again."]
    if search.patch:
        where = "the run's artifact" if run.front == "action" else "the output folder"
        step += [
            " ",
            Code(search.patch),
            f" in {where} undoes only that: use ",
            Code("git apply"),
            ".",
        ]
    return step


def remark(run: Run) -> str:
    """Return the plain sentence that stands beside a guilty line."""
    search = search_of(run)
    if search is None or not search.sure:
        return ""
    what = metric_named(search.measure).title
    found = " ".join(_sentences(search))
    return f"This change made {search.variant} worse on {search.task} ({what}). {found}".strip()


def _cause(run: Run, search: BlameSearch) -> Text:
    if search.parts == 1:
        return [_places(run), ", the only part of the change."]
    share = f"{search.named:,} of the change's {search.parts:,} parts"
    text: list[Text] = [_places(run), f", {share}."]
    if search.named > 1:
        text.append(" The harm takes more than one." if search.together else " Each does the harm.")
    if len(run.alerts) > 1:
        about = search.rule or search.task
        text += [" Only the alert on ", Code(about), " with ", Code(search.variant), " was traced."]
    return text


def _evidence(search: BlameSearch) -> list[Block]:
    sentences = _sentences(search)
    return [Paragraph(" ".join(sentences))] if sentences else []


def _sentences(search: BlameSearch) -> list[str]:
    if not search.trials:
        return []
    did = "kept the rule" if search.rule else "did as well as the base"
    restored, changed = search.restored, search.changed
    found = []
    if restored.of:
        found.append(f"With these lines restored: {restored.good} of {restored.of} {did}.")
    if changed.of:
        found.append(f"With them as changed: {changed.good} of {changed.of}.")
    return [*found, f"That is {_percent(search)} sure, after {counted(search.trials, 'trial')}."]


def _percent(search: BlameSearch) -> str:
    return f"{min(math.floor(100 * search.confidence), 99)}%"


def _how_to_go_on(run: Run, search: BlameSearch) -> str:
    if search.stop_reason in ("usd_per_pull_request", "usd_per_month"):
        return Remedy.RAISE_BUDGET.worded(run.front)
    return Remedy.CONTINUE_BLAME.worded(run.front)


def _places(run: Run) -> Text:
    return names(map(_named, run.blame), most=4)


def _named(lines: Blamed) -> str:
    if lines.setting:
        return f"{lines.setting} in {place(lines)}"
    return place(lines) if lines.removed or lines.added else lines.file
