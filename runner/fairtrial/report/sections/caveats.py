"""What went wrong, and what else a reader should know before trusting the figures."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from fairtrial.guards.text import both_ends, counted, one_line
from fairtrial.records.run import Run
from fairtrial.records.table import standing
from fairtrial.records.trial import Trial
from fairtrial.remedies import Front
from fairtrial.report.document import Block, Bullets, Code, Section, Strong, Text, names
from fairtrial.report.results import Results
from fairtrial.report.sections import untested
from fairtrial.report.sections.context import losses
from fairtrial.report.sections.findings import how_to_go_on

MOST_EDITS = 12


def problems(run: Run) -> Section:
    """Return what failed, was not tested or was cut short, with what to do about it."""
    trials = standing(run.trials)
    items = untested.items(run)
    if run.stopped:
        advice = "" if run.trials_to_settle or run.verdict == "regressed" else how_to_go_on(run)
        items.append([Strong("Stopped early."), f" {run.stopped} {advice}".rstrip()])
    if run.missing_shards:
        missing = ", ".join(map(str, run.missing_shards))
        items.append([Strong(f"Missing shards: {missing}."), " Run them, then merge again."])
    items += [*_errors(trials, run.front), *_gaps(run)]
    for error, group in _grouped(trials, partial(_judge_error, run.front)).items():
        count = counted(len(group), "trial")
        items.append([Strong(f"The judge gave no score to {count}."), " ", one_line(error, 500)])
    blocks: list[Block] = [Bullets(items, limit=8, warning=True)] if items else []
    return Section("problems", [*blocks, *untested.evidence(run)])


def notes(results: Results) -> Section:
    run = results.run
    items: list[Text] = [*untested.watched(run), *_scope(run), *losses(run), *run.notices]
    items += _trial_notes(standing(run.trials))
    off_scale = sum(
        sum(trial.score is not None for trial in sample.scored) - len(sample.judged)
        for sample in results.samples.values()
    )
    if off_scale:
        items.append(
            f"Left out: {counted(off_scale, 'score')} by another judge or rubric than the rest. "
            "`fairtrial judge` puts them on one scale."
        )
    return Section("notes", [Bullets(items, limit=20)] if items else [])


def _errors(trials: list[Trial], front: Front) -> list[Text]:
    items: list[Text] = []
    for group in _grouped(trials, _kind_of_error).values():
        if error := group[0].error:
            title = Strong(f"{counted(len(group), 'trial')} not scored ({error.cause})")
            items.append(
                [title, ": ", _where(group), ". ", _sentence(error.detail), error.remedy_for(front)]
            )
    return items


def _kind_of_error(trial: Trial) -> list[str]:
    return [f"{trial.error.cause} {trial.error.remedy}"] if trial.error else []


def _sentence(detail: str) -> str:
    """Keep the start and the end, where a build's or a crash's output has its point."""
    words = both_ends(" ".join(detail.split()).rstrip("."), 700, " … ")
    return f"{words}. " if words else ""


def _gaps(run: Run) -> list[Text]:
    """List the tasks with no score that no error accounts for."""
    failed = {trial.key[:3] for trial in standing(run.trials) if trial.error}
    tasks = defaultdict(list)
    for gap in run.gaps:
        if (gap.task, gap.variant, gap.arm) not in failed:
            tasks[gap.variant].append(gap.task)
    return [
        [Strong("No score"), " for ", Code(variant), " on ", names(each), "."]
        for variant, each in tasks.items()
    ]


def _judge_error(front: Front, trial: Trial) -> list[str]:
    judgement = trial.judgement
    if judgement and judgement.error and judgement.score is None:
        return [judgement.error_for(front)]
    unanswered = (name for name, lacking in trial.unknown_rules.items() if lacking == "judge")
    return [trial.rule_evidence[name] for name in unanswered if name in trial.rule_evidence][:1]


def _trial_notes(trials: list[Trial]) -> list[Text]:
    items: list[Text] = [
        [one_line(remark).rstrip("."), f" ({counted(len(group), 'trial')}: ", _where(group), ")."]
        for remark, group in _grouped(trials, _remarks).items()
    ]
    hidden = _grouped(trials, lambda trial: trial.judgement.left_out if trial.judgement else [])
    if hidden:
        count = len({trial.key for group in hidden.values() for trial in group})
        items.append([f"Not shown to the judge in {counted(count, 'trial')}: ", names(hidden), "."])
    if reused := sum(trial.reused for trial in trials):
        items.append(
            f"Reused from an earlier run of the same content, and not paid for again: "
            f"{counted(reused, 'trial')}."
        )
    return items


def _remarks(trial: Trial) -> list[str]:
    remarks = list(trial.flags)
    if trial.timed_out and trial.status == "scored":
        remarks.append("Timed out, and graded on what was left")
    if trial.capped:
        remarks.append(f"Stopped at a cap: {trial.capped}")
    return remarks


def _scope(run: Run) -> list[Text]:
    items: list[Text] = []
    if run.ignored_edits:
        edits = "; ".join(edit.rstrip(".") for edit in run.ignored_edits[:MOST_EDITS])
        rest = len(run.ignored_edits) - MOST_EDITS
        items.append(
            f"Ignored until merged, since a pull request cannot grade itself: {edits}"
            + (f"; and {rest:,} more." if rest > 0 else ".")
        )
    if tasks := [task.name for task in run.tasks if task.new and run.verdict == "measured"]:
        items.append(["New tasks in this change: ", names(tasks, most=5), "."])
    if variants := [variant.name for variant in run.variants if variant.new]:
        items.append(["New variants, with no base to compare with: ", names(variants), "."])
    items += [
        [Code(task.name), " is quarantined and was not run: ", task.quarantined.rstrip("."), "."]
        for task in run.tasks
        if task.quarantined
    ]
    skipped = defaultdict(list)
    for variant in run.variants:
        if variant.skipped and run.verdict != "unaffected":
            skipped[variant.skipped.rstrip(".")].append(variant.name)
    items += [["Not run: ", names(each), f" ({reason})."] for reason, each in skipped.items()]
    return items


def _where(trials: list[Trial]) -> Text:
    arms = {trial.arm for trial in trials}
    arm = ", base arm" if arms == {"base"} else ""
    return [names(t.variant for t in trials), " on ", names(t.task for t in trials), arm]


def _grouped(trials: list[Trial], keys: Callable[[Trial], Iterable[str]]) -> dict[str, list[Trial]]:
    """Group trials by each of their keys, the largest group first."""
    groups = defaultdict(list)
    for trial in trials:
        for key in dict.fromkeys(keys(trial)):
            groups[key].append(trial)
    return dict(sorted(groups.items(), key=lambda item: -len(item[1])))
