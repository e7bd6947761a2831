"""The plan, as the terminal and the CI log show it."""

from collections.abc import Iterator

from fairtrial.engine.preview import JudgeInfo, Preview
from fairtrial.guards.text import counted, first_few
from fairtrial.records import units
from fairtrial.records.change import Aim
from fairtrial.records.run import Run, VariantInfo
from fairtrial.report.sections.tested import left_out

_BILLING = {"subscription": "subscription", "api": "API billing", "none": "no credential needed"}
_MOST_AIMS = 10
_SCOPES = {"usd_per_pull_request": "for this pull request", "usd_per_month": "this month"}


def plan_text(preview: Preview) -> str:
    """Return a title, and a row for each fact of the plan."""
    run = preview.run
    rows = [
        ("Sandbox", "local, with no isolation" if run.sandbox == "local" else run.sandbox),
        ("Tasks", first_few(preview.tasks, 8) or "none to run"),
        *(("Variant", _variant(preview, each)) for each in run.variants if each.arm == "head"),
    ]
    if run.ablation:
        rows.append(("Parts", first_few(list(dict.fromkeys(p.name for p in run.ablation)), 12)))
    if preview.judge:
        rows.append(("Judge", _judge(preview.judge)))
    if preview.tasks:
        rows += _aims(preview.run)
        rows += [("Not run", words) for words in left_out(run)]
        rows += _expectations(preview)
    elif watched := run.watched:
        rows.append(("Watched", first_few(watched, 12)))
    rows += [("Ignored", edit) for edit in run.ignored_edits]
    rows += [("Note", notice.worded(run.front)) for notice in preview.notices]
    return "\n".join([_title(preview), *(f"  {name:<8} {text}" for name, text in rows)])


def _title(preview: Preview) -> str:
    run = preview.run
    head = "the working tree" if preview.of_working_tree else f"{run.head_commit:.7}"
    title = f"Plan: measure {head}"
    if run.kind == "comparison":
        title = f"Plan: compare {run.base_commit:.7} with {head}"
    return f"{title}, shard {run.shard[0]} of {run.shard[1]}" if run.shard else title


def _variant(preview: Preview, info: VariantInfo) -> str:
    agent = " ".join(filter(None, [info.agent, info.agent_version]))
    parts = [agent, info.model, info.effort and f"effort {info.effort}", "new" if info.new else ""]
    if error := preview.unready.get(info.name):
        state = f"not ready. {error}"
    elif info.skipped:
        state = f"{info.skipped}, so not run"
    elif info.credential:
        state = f"ready, {_BILLING[info.billing]} ({info.credential})"
    else:
        state = f"ready, {_BILLING[info.billing]}"
    return f"{info.name} ({', '.join(filter(None, parts))}): {state}"


def _judge(judge: JudgeInfo) -> str:
    state = f"not ready. {judge.unready}" if judge.unready else f"ready, {_BILLING[judge.billing]}"
    parts = [judge.agent, judge.model, counted(judge.repeats, "repeat")]
    return f"{', '.join(filter(None, parts))}: {state}"


def _aims(run: Run) -> Iterator[tuple[str, str]]:
    """Yield what the trials are aimed at and why, and the changed lines that no rule covers."""
    texts = list(dict.fromkeys(map(_aim, run.plan.aims if run.plan else ())))
    yield from (("Aim", text) for text in texts[:_MOST_AIMS])
    if len(texts) > _MOST_AIMS:
        yield "Aim", f"and {len(texts) - _MOST_AIMS} more"
    if lines := [f"{hunk.file}:{hunk.line}" for hunk in run.uncovered]:
        yield "No rule", f"covers {first_few(lines, 8)}"


def _aim(aim: Aim) -> str:
    targets = [
        f"{noun}{'s' * (len(names) > 1)} {first_few(names)}"
        for noun, names in [("rule", aim.rules), ("task", aim.tasks)]
        if names
    ]
    return f"{aim.what}: {', and '.join(targets) or 'any task that uses it'}. {aim.why}"


def _expectations(preview: Preview) -> Iterator[tuple[str, str]]:
    cast, budget = preview.forecast, preview.run.budget
    trials = f"{cast.expected_trials} expected, at most {cast.most_trials}"
    if preview.run.trials:
        trials += f", after {len(preview.run.trials)} already done"
    yield "Trials", trials
    if not cast.most_trials:
        return
    time = "unknown without history"
    if cast.expected_seconds is not None and cast.most_seconds is not None:
        expected, most = units.duration(cast.expected_seconds), units.duration(cast.most_seconds)
        time = f"{expected} expected, at most {most}"
    yield "Time", f"{time}; budget {budget.minutes:g} min" if budget.minutes else time
    yield "Cost", "; ".join(_costs(preview))


def _costs(preview: Preview) -> Iterator[str]:
    cast, budget = preview.forecast, preview.run.budget
    expected, most = units.dollars(cast.expected_usd or 0), units.dollars(cast.most_usd or 0)
    if cast.usd_is_assumed and cast.most_usd:
        yield f"about {expected} assumed, or {most} with the most trials"
    else:
        yield f"{expected} expected, at most {most}"
    if budget.usd is not None:
        yield f"budget {units.dollars(budget.usd)}"
    for key, usd in preview.left.items():
        yield f"{units.dollars(usd)} left {_SCOPES[key]}"
