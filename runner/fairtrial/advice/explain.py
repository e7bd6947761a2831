"""Why a result changed: what differs between the arms, and what the trials show."""

from dataclasses import dataclass

from fairtrial.advice.cells import Cell, cells, uses, value, weakest_dimension
from fairtrial.records.metrics import metric_named
from fairtrial.records.run import Run, VariantInfo
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Finding

MOST_FILES = 10


@dataclass(frozen=True)
class Explanation:
    """All text is plain, and may come from an agent."""

    differences: list[str]
    skills: list[str]
    check_tail: str
    judge_reason: str
    passing: Trial | None
    failing: Trial | None


def explain(run: Run, finding: Finding) -> Explanation:
    key = finding.task, finding.variant
    cell = cells([trial for trial in run.trials if trial.task == finding.task]).get(key, Cell(*key))
    passing, failing = _contrast(cell, finding.metric)
    return Explanation(
        differences=differences(run, finding.variant),
        skills=[skill_use(cell, name) for name in _skills_in_play(cell)],
        check_tail=_check_tail(failing) if failing else "",
        judge_reason=_judge_reason(failing, weakest_dimension(cell)) if failing else "",
        passing=passing,
        failing=failing,
    )


def unused_skills(run: Run) -> list[str]:
    """The head's skills that no trial used, each with its variant."""
    unused = []
    for variant in run.variants:
        trials = [
            trial
            for trial in run.trials
            if (trial.variant, trial.arm, trial.status) == (variant.name, "head", "scored")
        ]
        if variant.arm == "head" and trials:
            names = {*variant.skills, *(name for each in trials for name in each.skills.installed)}
            unused += [
                f"{name} ({variant.name})" for name in sorted(names) if not uses(trials, name)
            ]
    return unused


def differences(run: Run, variant: str) -> list[str]:
    arms = {info.arm: info for info in run.variants if info.name == variant}
    if len(arms) < 2:
        return []
    before, after = _settings(arms["base"]), _settings(arms["head"])
    settings = [
        f"{name}: {before.get(name) or 'not set'} → {after.get(name) or 'not set'}"
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    ]
    return [*_files(arms["base"].files, arms["head"].files), *settings]


def skill_use(cell: Cell, name: str) -> str:
    return f"{name}: {how_used(cell, name)}"


def how_used(cell: Cell, name: str) -> str:
    """Say in how many trials a skill was used, and if in none, why."""
    after = f"{uses(cell.head, name)}/{len(cell.head)}"
    before = f"{uses(cell.base, name)}/{len(cell.base)}"
    counts = f"{before} before, {after} after" if cell.base else after
    return f"used in {counts}{_why_unused(cell, name)}"


def _why_unused(cell: Cell, name: str) -> str:
    trials = cell.head
    if not trials or uses(trials, name):
        return ""
    if any(name in (trial.skills.loaded or []) for trial in trials):
        return " (loaded, but not chosen)"
    if all(name not in trial.skills.installed for trial in trials):
        was_installed = any(name in trial.skills.installed for trial in cell.base)
        return " (no longer installed)" if was_installed else ""
    if all(trial.skills.loaded is not None for trial in trials):
        return " (installed, but not loaded)"
    return ""


def _skills_in_play(cell: Cell) -> list[str]:
    """Those used in either arm, the greatest loss of use first."""
    names = sorted({name for trial in cell.base + cell.head for name in trial.skills.used})
    return sorted(names, key=lambda name: uses(cell.head, name) - uses(cell.base, name))


def _settings(info: VariantInfo) -> dict[str, str | None]:
    named = {
        "agent": info.agent,
        "model": info.model,
        "effort": info.effort,
        "CLI version": info.agent_version,
        "strategy": info.strategy,
    }
    others = {name: text for name, text in info.settings.items() if name != "version"}
    return {**others, **named}


def _files(before: dict[str, str], after: dict[str, str]) -> list[str]:
    lines = []
    for path in sorted({*before, *after}):
        old, new = before.get(path, "")[:7], after.get(path, "")[:7]
        if old and new and before[path] != after[path]:
            lines.append(f"{path} changed ({old} → {new})")
        elif not (old and new):
            lines.append(f"{path} {'added' if new else 'removed'}")
    more = [f"and {len(lines) - MOST_FILES:,} more files"] if len(lines) > MOST_FILES else []
    return [*lines[:MOST_FILES], *more]


def _contrast(cell: Cell, metric: str) -> tuple[Trial | None, Trial | None]:
    """The best trial, from the base if there is one, and the head's worst.

    Among equals a fresh trial wins, since a reused one has no transcript.
    """
    sign = -1 if metric_named(metric).is_amount else 1

    def quality(trial: Trial) -> float:
        return sign * (value(trial, metric) or 0)

    base, head = (
        [trial for trial in trials if value(trial, metric) is not None]
        for trials in (cell.base, cell.head)
    )
    failing = min(head, key=lambda trial: (quality(trial), trial.reused), default=None)
    better = [trial for trial in head if failing and quality(trial) > quality(failing)]
    passing = max(base or better, key=lambda each: (quality(each), not each.reused), default=None)
    return passing, failing


def _check_tail(trial: Trial) -> str:
    if trial.reward is None or trial.reward >= 1:
        return ""
    unmet = [each.rule for each in trial.expectations if not each.met]
    lines = [f"Not met: {rule}" for rule in unmet if rule not in trial.check_tail]
    return "\n".join([trial.check_tail.rstrip(), *lines]).strip()


def _judge_reason(trial: Trial, fallen: str | None) -> str:
    """The reason for the dimension that fell furthest, or else for the lowest one."""
    judgement = trial.judgement
    if judgement is None:
        return ""
    reasoned = [each for each in judgement.dimensions if each.scores and any(each.reasons)]
    if not reasoned:
        return judgement.summary
    worst = min(reasoned, key=lambda each: (each.name != fallen, each.normalised))
    score, reason = min(pair for pair in zip(worst.scores, worst.reasons, strict=False) if pair[1])
    return f"{worst.name} {score:g}/{worst.max:g}: {reason}"
