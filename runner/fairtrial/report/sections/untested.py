"""What a comparison could not have seen, with the evidence and what to do about it."""

from collections import defaultdict

from fairtrial.guards.text import counted, last_lines, one_line
from fairtrial.records.parts import LoadFailure
from fairtrial.records.run import Run
from fairtrial.records.table import standing
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Untested
from fairtrial.remedies import Remedy, worded
from fairtrial.report.document import Block, Code, Listing, Paragraph, Strong, Text, names

MOST_OUTPUTS = 2
MOST_WATCHED = 12

_FIXES: dict[str, str | Remedy] = {
    "base-fails": Remedy.REPAIR_THE_AGENT,
    "broken-eval": "Mend it, and push again. `fairtrial list tasks` says what is wrong.",
    "crashed": Remedy.STOP_THE_CRASHES,
    "never-passes": (
        "Read the failed trials in report.html. A task guards against a drop once it is on the "
        "base branch and passes there."
    ),
    "passed-over": (
        "Check the skill's description. Give it `triggers`, so that this can fail the check."
    ),
    "no-figures": Remedy.SUPPLY_THE_FIGURE,
    "no-gate": "Give a task a `check` or a judge, or change `gate.metrics`.",
    "no-task": "Add a task that works with these files.",
    "not-loaded": "Mend it, and push again.",
    "not-sent": (
        "If it is meant to steer the agent, move it to a place that is sent: `fairtrial context` "
        "shows them. If not, there is nothing to do."
    ),
    "rule-unmet": (
        "Add a task under `tasks` whose prompt leads the agent into the rule's `when`. If the "
        "rule names its `tasks`, add it there too."
    ),
    "skill-unused": (
        "Add an eval in the skill's `evals/evals.json`, a prompt that should use it under "
        "`triggers`, or a task that needs it."
    ),
}


def in_brief(untested: Untested) -> Text:
    """Return the reason as it stands in the heading, after "Not tested: "."""
    match untested.reason:
        case "base-fails":
            return [Code(untested.what), " fails every task on the base, so no drop could show"]
        case "broken-eval":
            return ["this change leaves ", Code(untested.what), " unable to run"]
        case "crashed":
            return [Code(untested.what), " crashed on too many tasks"]
        case "never-passes":
            return ["no task could have shown a drop in ", Code(untested.what)]
        case "passed-over":
            return ["with this change, no trial used the skill ", Code(untested.what)]
        case "no-figures":
            return f"the {untested.what} is gated, and some tasks have no figure for it"
        case "no-gate":
            return "no task has a metric that the gate looks at"
        case "no-task":
            return ["no task meets the change to ", Code(untested.what)]
        case "not-loaded":
            return [Code(untested.what), " failed to load"]
        case "not-sent":
            return ["the change to ", Code(untested.what), " never reaches the model"]
        case "rule-unmet":
            return ["no trial was seen to keep or break the rule ", Code(untested.what)]
        case "skill-unused":
            return ["no trial used the skill ", Code(untested.what)]


def items(run: Run) -> list[Text]:
    """Return a bullet for each part that failed to load, and each other thing not tested."""
    found = _load_failures(run)
    for each in run.untested:
        if each.reason != "not-loaded":
            title = Strong(["Not tested: ", Code(each.what), "."])
            found.append([title, " ", each.why, " ", _fix(run, each)])
    return found


def _fix(run: Run, untested: Untested) -> str:
    if untested.reason == "rule-unmet":
        trials = (trial for trial in run.trials if trial.variant == untested.variant)
        if any(trial.unknown_rules.get(untested.what) == "trace" for trial in trials):
            return "Write the rule in terms of the changed files or the answer, or with `ask`."
    return worded(_FIXES[untested.reason], run.front)


def evidence(run: Run) -> list[Block]:
    """Show how the trials failed, of a variant that crashed or whose base fails everything."""
    reasons = {(each.variant, each.reason) for each in run.untested}
    failed = [
        trial
        for trial in standing(run.trials)
        if not trial.error
        if ((trial.variant, "crashed") in reasons and trial.broke_down)
        or ((trial.variant, "base-fails") in reasons and (trial.broke_down or not trial.reward))
    ]
    groups: dict[tuple[str, str], list[Trial]] = defaultdict(list)
    for trial in failed:
        if not trial.reused:
            groups[_ending(trial)].append(trial)
    blocks: list[Block] = []
    commonest = sorted(groups.items(), key=lambda item: -len(item[1]))[:MOST_OUTPUTS]
    for (how, output), trials in commonest:
        where: list[Text] = [
            f"In {counted(len(trials), 'trial')} of ",
            names(trial.task for trial in trials),
        ]
        blocks.append(Paragraph([*where, f", {how}{':' if output else '.'}"]))
        if output:
            blocks.append(Listing(output))
    return blocks


def watched(run: Run) -> list[Text]:
    """Say where a change would have been compared, for a run that found none."""
    if run.verdict != "unaffected":
        return []
    if not run.watched:
        return ["The agents are tested only when their settings change: the config names no files."]
    files = names(run.watched, MOST_WATCHED)
    return [["The agents are tested when their settings change, or any of these: ", files, "."]]


def _ending(trial: Trial) -> tuple[str, str]:
    """Return how a failed trial ended, and the output that shows it."""
    if not trial.broke_down:
        output = "\n".join(last_lines(trial.check_tail, 6))
        return "the check failed" + (", and its output ends" if output else ""), output
    how = "the agent timed out" if trial.timed_out else f"the agent exited with {trial.exit_status}"
    return how + (", and its stderr ends" if trial.stderr_tail else ""), trial.stderr_tail


def _load_failures(run: Run) -> list[Text]:
    seen: dict[str, list[tuple[LoadFailure, str, str]]] = defaultdict(list)
    for info in run.variants:
        for failure in [] if info.skipped else info.load_failures:
            seen[failure.title].append((failure, info.name, info.arm))
    for trial in standing(run.trials):
        for failure in trial.load_failures:
            seen[failure.title].append((failure, trial.variant, trial.arm))
    changed = {each.what for each in run.untested if each.reason == "not-loaded"}
    bullets: list[Text] = []
    for title in sorted(seen, key=lambda title: title not in changed):
        failures, variants, arms = zip(*seen[title], strict=True)
        where: list[Text] = [" With ", names(variants)]
        if run.kind == "comparison":
            where.append(f", on the {' and the '.join(sorted(set(arms)))}")
        detail = one_line(next((each.detail for each in failures if each.detail), "")).rstrip(".")
        where.append(f": {detail}." if detail else ".")
        if title in changed:
            where.append(f" This change added or altered it. {_FIXES['not-loaded']}")
        bullets.append([Strong(["Failed to load: ", Code(title), "."]), *where])
    return bullets
