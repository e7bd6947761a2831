"""Whether a run could have been red: what errors spoiled, and what it could not have seen.

The verdict and the next run's scheduler both ask here, so a rerun repeats exactly the trials that
kept the last run from a verdict.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fairtrial.guards.text import first_few
from fairtrial.records.base import Arm
from fairtrial.records.metrics import metric_named
from fairtrial.records.parts import LoadFailure
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Gap, Metric, Untested
from fairtrial.verdict.design import ARMS, Design
from fairtrial.verdict.evidence import Evidence
from fairtrial.verdict.tally import Tally
from fairtrial.verdict.unmet import unmet_aims

MOST_ERRORS = 1 / 5


@dataclass(frozen=True)
class BlindSpot:
    untested: Untested
    trials: Sequence[Trial] = ()
    """Those that may show more when they are run again."""


def gaps(evidence: Evidence) -> list[Gap]:
    """Return each arm of a cell that should have a score and has none, or only one in doubt."""
    blind = {spot.untested.variant for spot in blind_spots(evidence) if spot.trials}
    found = []
    for tally in evidence.tallies.values():
        found += _gaps(tally)
        found += [
            Gap(task=tally.cell.task, variant=tally.cell.variant, arm=arm)
            for arm in ARMS
            if tally.has_score(arm) and tally.is_in_doubt(arm) and tally.cell.variant not in blind
        ]
    return found


def spoiled_trials(evidence: Evidence) -> list[Trial]:
    """Return the failed trials that make a run incomplete.

    They left a cell with no score, or are over a fifth of a variant's trials in one arm. A sweep
    is held to that share as a whole.
    """
    spoiled = []
    groups: dict[tuple[str, Arm], list[tuple[Trial, bool]]] = defaultdict(list)
    for tally in evidence.tallies.values():
        variant = tally.cell.variant if evidence.design.kind == "comparison" else ""
        for arm in _needed_arms(tally):
            outcomes = [(trial, _has_failed(tally, trial)) for trial in tally.trials(arm)]
            groups[variant, arm] += outcomes
            if not tally.has_score(arm):
                spoiled += [trial for trial, failed in outcomes if failed]
    for outcomes in groups.values():
        failures = [trial for trial, failed in outcomes if failed]
        if len(failures) > MOST_ERRORS * len(outcomes):
            spoiled += failures
    return spoiled


def blind_spots(evidence: Evidence) -> Iterator[BlindSpot]:
    """Yield each reason why a comparison could have missed a drop altogether."""
    design = evidence.design
    if design.kind != "comparison":
        return
    yield from map(BlindSpot, design.untested)
    suspects = evidence.suspicions["drop"].suspects
    suspected = {each.tally.cell.variant for each in suspects if not each.tally.trials("base")}
    for variant, tallies in _by_variant(evidence).items():
        yield from _not_loaded(design, variant, tallies)
        yield from map(BlindSpot, unmet_aims(design, variant, tallies))
        paired = [tally for tally in tallies if tally.cell.paired and not tally.cell.new]
        if paired and not any(tally.metrics for tally in paired):
            why = f"No task has what `gate.metrics` names: {', '.join(design.gate.metrics)}."
            yield BlindSpot(Untested(what=variant, why=why, reason="no-gate", variant=variant))
        elif paired and variant not in suspected and _base_fails_throughout(paired):
            yield _base_fails(variant, paired)
        else:
            yield from _crashes(variant, paired)
            yield from _without_figures(variant, paired)


def _by_variant(evidence: Evidence) -> dict[str, list[Tally]]:
    groups = defaultdict(list)
    for tally in evidence.tallies.values():
        groups[tally.cell.variant].append(tally)
    return groups


def _needed_arms(tally: Tally) -> list[Arm]:
    """Return the arms that must have a score. A new task runs on the base only where it can."""
    return ["head"] if tally.cell.new else list(tally.cell.fingerprints)


def _gaps(tally: Tally) -> list[Gap]:
    return [
        Gap(task=tally.cell.task, variant=tally.cell.variant, arm=arm)
        for arm in _needed_arms(tally)
        if not tally.has_score(arm)
        and (arm == "head" or tally.trials(arm) or not tally.base_is_recalled)
    ]


def _has_failed(tally: Tally, trial: Trial) -> bool:
    """Return whether an error, the judge's included, cost the trial a figure that is needed."""
    if trial.error:
        return trial.error.cause != "budget"
    judge_failed = trial.judgement is not None and trial.score is None
    needs_judge = any(metric_named(metric).needs == "judge" for metric in tally.metrics)
    unanswered = any(metric_named(metric).rule for metric in tally.lacking(trial))
    return not tally.is_scored(trial) or unanswered or (judge_failed and needs_judge)


def _base_fails_throughout(tallies: list[Tally]) -> bool:
    """Return whether every cell has run, and none has a base that could be done worse than."""
    for tally in tallies:
        if _gaps(tally) or any(_could_show_a_drop(tally, metric) for metric in tally.metrics):
            return False
    return True


def _could_show_a_drop(tally: Tally, metric: Metric) -> bool:
    """Return whether the base does well enough in a metric, or its figure is only unknown.

    The score or the cost of an agent that broke down says nothing of its work. History vouches
    for the base only where the head does well too, since the world may have changed. An agent
    that does nothing keeps most rules, so beside a check only an aimed one counts.
    """
    spec = metric_named(metric)
    if spec.rule and not (tally.comes_up(metric) and _rests_on_rule(tally, metric)):
        return False
    measured = [trial for trial in tally.trials("base") if spec.of(trial) is not None]
    if not measured:
        unknown = bool(tally.trials("base")) and not all(t.broke_down for t in tally.trials("base"))
        head = [spec.of(t) or 0 for t in tally.trials("head") if not t.broke_down]
        return unknown or all(tally.can_worsen(metric, v) for v in (tally.recalled(metric), head))
    return tally.can_worsen(metric, [spec.of(t) or 0 for t in measured if not t.broke_down])


def _rests_on_rule(tally: Tally, metric: Metric) -> bool:
    return tally.is_aimed(metric) or all(metric_named(each).rule for each in tally.metrics)


def _base_fails(variant: str, tallies: list[Tally]) -> BlindSpot:
    trials = [trial for tally in tallies for arm in ARMS for trial in tally.trials(arm)]
    why = "The base fails every task, so no drop could show."
    if not any(tally.cell.rewarded or tally.cell.judged for tally in tallies):
        why = "No rule came up and was kept on the base, so no drop could show."
    elif not any(trial.reward for trial in trials):
        why = "Every trial failed, on the base too, so no drop could show."
    return BlindSpot(Untested(what=variant, why=why, reason="base-fails", variant=variant), trials)


def _crashes(variant: str, tallies: list[Tally]) -> Iterator[BlindSpot]:
    """Yield a variant whose agent crashed on over a fifth of the tasks, unseen by their checks."""
    crashed = list(filter(_crashed_unseen, tallies))
    if len(crashed) > MOST_ERRORS * len(tallies):
        tasks = first_few(sorted(tally.cell.task for tally in crashed))
        timed_out = any(trial.timed_out for tally in crashed for trial in tally.trials("head"))
        how = "crashed or timed out" if timed_out else "crashed"
        why = f"The agent {how} on {tasks}, so no drop could show there."
        trials = [trial for tally in crashed for arm in ARMS for trial in tally.trials(arm)]
        untested = Untested(what=variant, why=why, reason="crashed", variant=variant)
        yield BlindSpot(untested, [trial for trial in trials if trial.broke_down])


def _crashed_unseen(tally: Tally) -> bool:
    """Return whether the head always crashed, and the base did too or the check passed anyway."""
    base, head = tally.trials("base"), tally.trials("head")
    if not (tally.cell.rewarded or tally.cell.judged):  # An agent that is gone keeps most rules.
        return bool(head) and all(trial.broke_down for trial in head)
    if not (head and all(trial.crashed for trial in head)):
        return False
    return any(trial.reward for trial in head) or (bool(base) and all(t.crashed for t in base))


def _without_figures(variant: str, tallies: list[Tally]) -> Iterator[BlindSpot]:
    """Yield each gated metric that an arm of some task has no figure for, though it was scored."""
    lacking: dict[Metric, list[Trial]] = defaultdict(list)
    for tally in tallies:
        if (base := tally.trials("base")) and all(trial.broke_down for trial in base):
            continue
        for metric in tally.metrics:
            for arm in ARMS:
                is_rule = metric_named(metric).rule is not None
                if tally.has_score(arm) and not (is_rule or tally.figures(metric, arm)):
                    lacking[metric] += tally.trials(arm)
    for metric, trials in lacking.items():
        title = metric_named(metric).title
        tasks = first_few(sorted({trial.task for trial in trials}))
        arms = " and the ".join(sorted({trial.arm for trial in trials}))
        why = f"The {title} is gated, and the {arms} gave no figure for it on {tasks}."
        yield BlindSpot(Untested(what=title, why=why, reason="no-figures", variant=variant), trials)


def _not_loaded(design: Design, variant: str, tallies: list[Tally]) -> Iterator[BlindSpot]:
    """Yield each part that failed to load on the head, if the change added, altered or broke it."""
    infos = {info.arm: info for info in design.variants if info.name == variant}
    if "head" not in infos:
        return
    head, base = infos["head"], infos.get("base")
    trials = {arm: [t for tally in tallies for t in tally.trials(arm)] for arm in ARMS}
    in_trials = [failure for trial in trials["head"] for failure in trial.load_failures]
    for key, failure in {each.key: each for each in [*in_trials, *head.load_failures]}.items():
        affected = [trial for trial in trials["head"] if _names(trial.load_failures, key)]
        by_its_files = _names(head.load_failures, key)
        if base is None or base.parts.get(key) != head.parts.get(key):
            is_new = True
        elif by_its_files:
            is_new = not _names(base.load_failures, key)
        else:
            on_base = [_names(t.load_failures, key) for t in trials["base"] if not t.error]
            is_new = bool(on_base) and not any(on_base) and len(affected) == len(trials["head"])
        if is_new:
            why = "This change added or altered it, and it failed to load."
            untested = Untested(what=failure.title, why=why, reason="not-loaded", variant=variant)
            yield BlindSpot(untested, [] if by_its_files else affected)


def _names(failures: Sequence[LoadFailure], key: str) -> bool:
    return any(failure.key == key for failure in failures)
