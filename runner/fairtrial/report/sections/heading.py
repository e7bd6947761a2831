"""The verdict in one line, and the facts of the run in a second."""

from collections import Counter

from fairtrial.guards.text import counted
from fairtrial.records.metrics import metric_named
from fairtrial.records.run import Run
from fairtrial.records.table import standing
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Finding
from fairtrial.report import units
from fairtrial.report.document import Code, Heading, Links, Paragraph, Section, Text, joined, names
from fairtrial.report.results import Results
from fairtrial.report.sections import ablation, untested
from fairtrial.report.sections.overall import beats
from fairtrial.report.sections.spend import spend

_SIGNS = {
    "regressed": "🔴",
    "improved": "🟢",
    "no-regression-found": "✅",
    "inconclusive": "🟡",
    "unaffected": "⚪",
    "measured": "📊",
    "incomplete": "⚠️",
}


def heading(results: Results, links: Links) -> Section:
    run = results.run
    sign = "🟠" if run.verdict == "regressed" and run.accepted else _SIGNS[run.verdict]
    facts: list[Text] = [subject(run, links)]
    if run.trials or run.planned:
        facts += [
            _trial_counts(run),
            units.duration(run.seconds) if run.seconds else "",
            spend(run),
        ]
    return Section(
        "heading", [Heading([sign, " ", verdict(results)]), Paragraph(joined(facts, " · "))]
    )


def verdict(results: Results) -> Text:
    """Return the verdict as a sentence, with any part of the set-up that the change broke."""
    run = results.run
    broken = [each for each in run.untested if each.reason == "not-loaded"]
    if broken and (run.verdict != "inconclusive" or run.suspects):
        return [_outcome(results), "; ", untested.in_brief(broken[0])]
    return _outcome(results)


def _outcome(results: Results) -> Text:
    run = results.run
    tasks = counted(len({trial.task for trial in run.trials}), "task")
    match run.verdict:
        case "regressed":
            title = "Regressed, accepted as intended" if run.accepted else "Regressed"
            return _naming(title, run.alerts, "got")
        case "improved":
            return _naming("Improved", run.improvements, "got", better=True)
        case "inconclusive":
            return _inconclusive(run)
        case "no-regression-found":
            return f"No regression found on {tasks}"
        case "unaffected":
            return "Unaffected: nothing under test changed, so no agent ran"
        case "incomplete":
            return f"Incomplete: {_shortfall(run)}"
        case "measured" if run.ablation:
            return ablation.outcome(run)
        case "measured" if run.selection.skill_gain:
            skills = counted(len({task.skill for task in run.tasks}), "skill")
            return f"Measured: the gain of {skills}, on {tasks}"
        case "measured":
            labels = results.labels
            who = names(labels) if len(labels) == 1 else counted(len(labels), "variant")
            return ["Measured: ", who, f" on {tasks}", _upshot(results)]


def _upshot(results: Results) -> Text:
    """Sum up a sweep. Only leads that are more than noise count."""
    if results.run.alerts:
        return f", with {counted(len(results.run.alerts), 'advisory alert')}"
    if clear := [duel for duel in results.duels if duel.clear]:
        return ["; ", beats(min(clear, key=lambda duel: duel.across.p_value))]
    rankings = results.rankings.values()
    leads = Counter(each.leaders[0].label for each in rankings if each.clear).most_common(2)
    if not leads or (len(leads) > 1 and leads[0][1] == leads[1][1]):
        return ", with no clear leader" if rankings else ""
    label, tasks = leads[0]
    return ["; ", Code(label), " leads", f" on {tasks:,}" if len(results.by_task) > 1 else ""]


def subject(run: Run, links: Links) -> Text:
    """Say which suite ran on which commits."""
    text: list[Text] = ["Agent benchmark"]
    if run.suite != "default":
        text += [" ", Code(run.suite)]
    if head := links.pushed or run.head_commit:
        text += [" of ", "uncommitted changes to " if run.dirty else "", Code(head[:7])]
    if run.base_commit and run.kind == "comparison":
        text += [" against base ", Code(run.base_commit[:7])]
    if run.tag:
        text += [", tagged ", Code(run.tag)]
    if run.shard:
        text.append(f", shard {run.shard[0]} of {run.shard[1]}")
    return text


def _naming(title: str, findings: list[Finding], verb: str, better: bool = False) -> Text:
    if not findings:
        return title
    variants = list(dict.fromkeys(finding.variant for finding in findings))
    who = names(variants) if len(variants) <= 2 else counted(len(variants), "variant")
    metrics = [metric_named(finding.measure) for finding in findings]
    words = {metric.better if better else metric.worse for metric in metrics}
    word = "better" if better else "worse"
    if len(words) == 1:
        word = words.pop()
    return [f"{title}: ", who, f" {verb} {word} ", _where(findings)]


def _where(findings: list[Finding]) -> Text:
    """Name the tasks and rules of some findings, or count them if they are many."""
    tasks = list(dict.fromkeys(each.task for each in findings if each.rule is None))
    rules = list(dict.fromkeys(each.rule for each in findings if each.rule is not None))
    parts: list[Text] = []
    if tasks:
        parts.append(["on ", names(tasks) if len(tasks) <= 2 else counted(len(tasks), "task")])
    if len(rules) > 2:
        parts.append(f"at keeping {counted(len(rules), 'rule')}")
    elif rules:
        parts.append([f"at keeping the rule{'s' if len(rules) > 1 else ''} ", names(rules)])
    return joined(parts, " and ")


def _inconclusive(run: Run) -> Text:
    if run.suspects:
        return _naming("Inconclusive", run.suspects, "may be")
    if run.untested:
        first = min(run.untested, key=lambda each: each.reason != "not-loaded")
        return ["Not tested: ", untested.in_brief(first)]
    if tasks := {gap.task for gap in run.gaps}:
        return f"Inconclusive: the budget ended with {counted(len(tasks), 'task')} not compared"
    return "Inconclusive"


def _shortfall(run: Run) -> str:
    """Say what kept a run from a verdict."""
    trials = standing(run.trials)
    if run.missing_shards:
        return f"{counted(len(run.missing_shards), 'shard')} did not report"
    if errors := [trial for trial in trials if trial.error and trial.error.cause != "budget"]:
        causes = Counter(trial.error.cause for trial in errors if trial.error)
        commonest = ", ".join(cause for cause, _ in causes.most_common(2))
        return f"{_share(run, errors, trials)} had an error ({commonest})"
    if run.was_cut_short:
        return f"stopped after {counted(len(trials), 'trial')}"
    unjudged = [t for t in trials if t.has_open_questions or (t.judgement and t.score is None)]
    if unjudged:
        return f"the judge gave no score to {_share(run, unjudged, trials)}"
    if run.stopped:
        return "the budget was spent before any task had a score"
    if run.gaps:
        return f"no score for {counted(len({gap.task for gap in run.gaps}), 'task')}"
    return "too few trials were scored for a verdict"


def _share(run: Run, some: list[Trial], trials: list[Trial]) -> str:
    """Return "3 of 9 trials", or of one arm's trials where only that arm has any."""
    arms = {trial.arm for trial in some}
    in_arm = [trial for trial in trials if trial.arm in arms]
    if run.kind == "sweep" or len(arms) > 1 or len(in_arm) == 1:
        return f"{len(some):,} of {counted(len(trials), 'trial')}"
    return f"{len(some):,} of the {arms.pop()}'s {counted(len(in_arm), 'trial')}"


def _trial_counts(run: Run) -> str:
    trials = standing(run.trials)
    scored = [trial for trial in trials if trial.status == "scored"]
    reused = sum(trial.reused for trial in scored)
    text = f"{len(scored):,} of {counted(max(run.planned, len(trials)), 'trial')} scored"
    text = f"{text} ({reused:,} reused)" if reused else text
    if searched := len(run.search_trials):
        text += f", and {searched:,} more to {'ablate' if run.ablation else 'find the cause'}"
    return text
