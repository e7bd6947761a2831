"""One finding, or one drop that a run rules out, as a sentence."""

from fairtrial.guards.text import counted
from fairtrial.records.change import RuledOut
from fairtrial.records.metrics import metric_named
from fairtrial.records.run import Run
from fairtrial.records.verdict import Finding
from fairtrial.report import units
from fairtrial.report.document import Code, Strong, Text
from fairtrial.report.results import Results


def statement(results: Results, finding: Finding, strong: bool = True) -> Text:
    """Put a finding into words, such as "Task fix-login passed 6 of 6 trials before..."."""
    what = _subject(results, finding.task, finding.rule, finding.variant)
    if finding.rule is not None and finding.advisory:
        what += [" on ", Code(finding.task)]
    if finding.rule is None and finding.metric != "reward":
        what.append(f", {units.metric_name(finding.metric)}{_tendency(results.run, finding)}")
    if finding.metric == "cost" and _was_cached(results, finding):
        what.append(" (as if nothing were cached)")
    advisory = " Advisory: it fails nothing." if finding.advisory else ""
    return [Strong(what) if strong else what, f"{_figures(results, finding)}.{advisory}"]


def ruled_out(results: Results, each: RuledOut) -> Text:
    """Say how large a drop the trials speak against, on one question that the run aimed at."""
    what = _subject(results, each.task or "", each.rule, each.variant)
    trials = counted(each.head_n, "trial")
    passes = each.head * each.head_n
    if each.rule is not None or (each.metric == "reward" and _is_whole(passes)):
        seen = f"{'passed' if each.rule is None else 'kept in'} {passes:.0f} of {trials}"
        drop = f"from {min(1, each.floor + each.drop):.0%} to below {each.floor:.0%} of trials"
    else:
        seen = f"a {units.metric_name(each.metric)} of {units.measure(each.metric, each.head)}"
        seen += f" over {trials}"
        drop = f"of more than {each.drop:.2f}"
    if each.floor < 0.005:
        return [what, f": {seen}, which is too little to rule out any drop."]
    if each.drop < 0.005:
        return [what, f": {seen}, which rules out any drop."]
    return [what, f": {seen}, which rules out a drop {drop}."]


def _subject(results: Results, task: str, rule: str | None, variant: str) -> list[Text]:
    what: list[Text] = ["Task ", Code(task)] if rule is None else ["Rule ", Code(rule)]
    if len(results.labels) > 1:
        what += [" with ", Code(variant)]
    return what


def _figures(results: Results, finding: Finding) -> str:
    """Return the rest of the sentence that a finding's subject starts."""
    then, now = _times(results, finding)
    base, head = (units.measure(finding.measure, value) for value in (finding.base, finding.head))
    if not (finding.base_n and finding.head_n):
        return ": " + (finding.evidence.rstrip(".") or f"{base} {then}, {head} {now}")
    if not _counts_passes(results, finding):
        before, after = (counted(n, "trial") for n in (finding.base_n, finding.head_n))
        return f": {base} {then} ({before}), {head} {now} ({after})"
    verb = "passed" if finding.rule is None else "was kept in"
    before = f"{(finding.base or 0) * finding.base_n:.0f} of {counted(finding.base_n, 'trial')}"
    after = f"{(finding.head or 0) * finding.head_n:.0f} of {finding.head_n:,}"
    return f" {verb} {before} {then}, and {after} {now}{_part_of_the_row(results, finding)}"


def _part_of_the_row(results: Results, finding: Finding) -> str:
    """Say why a rule's finding counts fewer trials than its row in the table does."""
    rows = [x for x in results.rules if (x.rule.name, x.variant) == (finding.rule, finding.variant)]
    if finding.advisory or sum(len(row.head.rate) for row in rows) <= finding.head_n:
        return ""
    return ", on the tasks where both can be compared"


def _times(results: Results, finding: Finding) -> tuple[str, str]:
    """Return where a finding's two figures come from."""
    run = results.run
    if finding.advisory:
        return "in the baseline" if run.baseline else "in the previous run", "now"
    if any(finding is each for each in run.drift):
        return "in earlier runs", "now, with and without this change"
    trials = [trial for sample in results.samples_behind(finding) for trial in sample.scored]
    spec = metric_named(finding.measure)
    if trials and not any(t.arm == "base" and spec.of(t) is not None for t in trials):
        return "in earlier runs", "with this change"
    return "before this change", "with it"


def _counts_passes(results: Results, finding: Finding) -> bool:
    """Return whether a finding's figures are shares of passes, and not means of partial marks."""
    if not metric_named(finding.measure).counts_passes:
        return False
    totals = (finding.base or 0) * finding.base_n, (finding.head or 0) * finding.head_n
    samples = results.samples_behind(finding)
    return all(map(_is_whole, totals)) and all(x.measured(finding.measure).binary for x in samples)


def _is_whole(total: float) -> bool:
    return abs(total - round(total)) < 0.001  # A stored mean may be rounded.


def _was_cached(results: Results, finding: Finding) -> bool:
    trials = [trial for sample in results.samples_behind(finding) for trial in sample.scored]
    return any(trial.usage.cache_read or trial.usage.cache_write for trial in trials)


def _tendency(run: Run, finding: Finding) -> str:
    """Return "usually lower" or the like: a bet confirms which arm wins, and not the means."""
    metric = metric_named(finding.measure)
    if run.gate.rule != "adaptive" or finding.advisory or metric.counts_passes:
        return ""
    for confirmed, worse in ((run.alerts, True), (run.improvements, False)):
        if any(finding is each for each in confirmed):
            return " usually higher" if worse == metric.is_amount else " usually lower"
    return ""
