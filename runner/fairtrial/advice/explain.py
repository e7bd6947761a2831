"""Why a result changed: what differs between the arms, and what the trials show."""

from dataclasses import dataclass, replace

from fairtrial.advice.cells import Cell, cells, uses, value, weakest_dimension
from fairtrial.advice.change import arms_of, changed_files, changed_settings
from fairtrial.guards.text import counted
from fairtrial.records.metrics import metric_named
from fairtrial.records.run import Run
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
    rule_evidence: str = ""
    """What broke the finding's rule in the failing trial."""


def explain(run: Run, finding: Finding) -> Explanation:
    """Explain a finding by the trials of its task."""
    key = finding.task, finding.variant
    cell = cells([trial for trial in run.trials if trial.task == finding.task]).get(key, Cell(*key))
    passing, failing = _contrast(cell, finding.measure)
    found = Explanation(
        differences=differences(run, finding.variant),
        skills=[skill_use(cell, name) for name in _skills_in_play(cell)],
        check_tail="",
        judge_reason="",
        passing=passing,
        failing=failing,
    )
    if failing is None:
        return found
    if finding.rule is not None:
        was_broken = failing.rules.get(finding.rule) is False
        evidence = failing.rule_evidence.get(finding.rule, "") if was_broken else ""
        return replace(found, rule_evidence=evidence)
    reason = _judge_reason(failing, weakest_dimension(cell))
    return replace(found, check_tail=_check_tail(failing), judge_reason=reason)


def unused_skills(run: Run) -> list[str]:
    """Return the head's skills that no trial used in either arm, each with its variant."""
    unused = []
    for variant in run.variants:
        trials = [t for t in run.trials if (t.variant, t.status) == (variant.name, "scored")]
        head = [trial for trial in trials if trial.arm == "head"]
        if variant.arm == "head" and head and not variant.control_for:
            names = {*variant.skills, *(name for each in head for name in each.skills.installed)}
            unused += [
                f"{name} ({variant.name})" for name in sorted(names) if not uses(trials, name)
            ]
    return unused


def differences(run: Run, variant: str) -> list[str]:
    """List the files and settings in which a variant's arms differ."""
    arms = arms_of(run, variant)
    if arms is None:
        return []
    files = [f"{path} {how}" for path, how in changed_files(*arms).items()]
    more = [f"and {len(files) - MOST_FILES:,} more files"] if len(files) > MOST_FILES else []
    settings = [
        f"{name}: {before or 'not set'} → {after or 'not set'}"
        for name, (before, after) in changed_settings(run, *arms).items()
    ]
    return [*files[:MOST_FILES], *more, *settings]


def skill_use(cell: Cell, name: str) -> str:
    return f"{name}: {how_used(cell, name)}"


def how_used(cell: Cell, name: str) -> str:
    """Say in how many trials a skill was used, and if in none, why."""
    before, after = uses(cell.base, name), uses(cell.head, name)
    return f"used {how_often(cell, before, after)}{_why_unused(cell, name)}"


def how_often(cell: Cell, before: int, after: int) -> str:
    """Return words such as "in 6 of 6 trials before, 0 of 6 after"."""
    if not cell.base:
        return f"in {after} of {counted(len(cell.head), 'trial')}"
    earlier = f"in {before} of {counted(len(cell.base), 'trial')} before"
    return f"{earlier}, {after} of {len(cell.head)} after"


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
