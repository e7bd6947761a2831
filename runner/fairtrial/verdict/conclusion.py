"""From the evidence to a verdict. Nothing else decides one."""

from collections.abc import Iterable
from math import ceil

from fairtrial.records.metrics import metric_named
from fairtrial.records.verdict import Conclusion, Direction, Finding, Untested, Verdict
from fairtrial.verdict import coverage, findings, reach
from fairtrial.verdict.betting import best_stakes
from fairtrial.verdict.design import ARMS
from fairtrial.verdict.evidence import DIRECTIONS, Evidence
from fairtrial.verdict.suspicion import Question
from fairtrial.verdict.unmet import without_unloaded_skills
from fairtrial.verdict.wealth import Wealth

NAMING_CHANCE = 0.75
"""How likely a task must be to have changed, to be named beside the one that won most."""
LEAST_GROWTH = 0.05
_ANSWERED_BY_A_GAIN = ("base-fails", "never-passes")
_ANSWERED_BY_A_DROP = ("passed-over", "never-passes")


def conclusion(
    evidence: Evidence, shards_missing: bool = False, cut_short: bool = False
) -> Conclusion:
    """Return the verdict, with the findings that it rests on."""
    design, tallies = evidence.design, list(evidence.tallies.values())
    if design.kind == "sweep":
        found = Conclusion(alerts=[f for t in tallies for f in findings.advisories(t, design)])
    elif design.adaptive:
        found = _by_betting(evidence)
    else:
        found = _by_threshold(evidence)
    paired = [tally for tally in tallies if tally.cell.paired]
    found.changes = [f for tally in paired for f in findings.changes(tally, design.gate.min_drop)]
    found.drift = [each for tally in paired for each in findings.drift(tally)]
    found.gaps = coverage.gaps(evidence)
    found.untested = _untested(evidence, found)
    incomplete = shards_missing or cut_short or bool(coverage.spoiled_trials(evidence))
    found.verdict = _verdict(evidence, found, incomplete)
    if found.verdict == "inconclusive" and (found.suspects or found.gaps):
        found.trials_to_settle = _trials_to_settle(evidence)
    if found.verdict == "no-regression-found":
        found.could_have_missed = reach.could_have_missed(paired, design.gate.min_drop)
    if found.verdict in ("no-regression-found", "improved"):
        found.ruled_out = list(reach.ruled_out(paired))
    return found


def _verdict(evidence: Evidence, found: Conclusion, incomplete: bool) -> Verdict:
    design = evidence.design
    if any(not alert.advisory for alert in found.alerts):
        return "regressed"
    if incomplete:
        return "incomplete"
    if design.kind == "comparison" and not (design.cells or found.untested):
        return "unaffected"
    if not (found.untested or any(tally.metrics for tally in evidence.tallies.values())):
        return "improved" if found.improvements else "measured"
    if found.suspects or found.gaps or found.untested:
        return "inconclusive"
    return "improved" if found.improvements else "no-regression-found"


def _untested(evidence: Evidence, found: Conclusion) -> list[Untested]:
    """Return the blind spots, but for those that a confirmed gain or drop has seen past."""
    seen_past = {(f.variant, reason) for f in found.improvements for reason in _ANSWERED_BY_A_GAIN}
    seen_past |= {(f.variant, reason) for f in found.alerts for reason in _ANSWERED_BY_A_DROP}
    spots = [spot.untested for spot in coverage.blind_spots(evidence)]
    return [
        each
        for each in without_unloaded_skills(spots, evidence.design.aims)
        if (each.variant, each.reason) not in seen_past
    ]


def _by_betting(evidence: Evidence) -> Conclusion:
    drop, gain = (evidence.wealths[direction].closed() for direction in DIRECTIONS)
    alerts = _named(evidence, "drop", drop)
    tasks, signals = {each.tally for each in alerts}, set(map(_signal, alerts))
    suspects = [
        each
        for each in evidence.suspicions["drop"].suspects
        if each.tally not in tasks and _signal(each) not in signals
    ]
    return Conclusion(
        alerts=_described(evidence, alerts),
        improvements=_described(evidence, _named(evidence, "gain", gain)),
        suspects=_described(evidence, suspects),
        wealth=drop.value if evidence.suspicions["drop"].questions else None,
    )


def _named(evidence: Evidence, direction: Direction, wealth: Wealth) -> list[Question]:
    """Return the tasks that carry a confirmed change. Which they are is an estimate."""
    if not wealth.confirmed:
        return []
    suspicion = evidence.suspicions[direction]
    ranked = sorted(
        filter(_ran_in_both_arms, wealth.winnings),
        key=lambda each: (suspicion.is_large(each), wealth.winnings[each]),
    )
    winners = {question.tally for question in ranked if wealth.winnings[question] > 0}
    winners -= {q.tally for q in ranked if q.tally is not ranked[-1].tally and _is_one_pair(q)}
    suspects = suspicion.suspects
    return [
        question
        for question in suspicion.questions.values()
        if question in ranked[-1:]
        or (
            question.tally in winners
            and question in suspects
            and suspicion.chance(question) >= NAMING_CHANCE
            and _ran_in_both_arms(question)
        )
    ]


def _ran_in_both_arms(question: Question) -> bool:
    return all(question.tally.figures(question.metric, arm) for arm in ARMS)


def _is_one_pair(question: Question) -> bool:
    return all(len(question.tally.series(arm).scored) == 1 for arm in ARMS)


def _by_threshold(evidence: Evidence) -> Conclusion:
    drops, gains = _large(evidence, "drop"), _large(evidence, "gain")
    unsure = [q for q in [*drops, *gains] if findings.may_be_the_cache(q.tally, q.metric)]
    return Conclusion(
        alerts=_described(evidence, [each for each in drops if each not in unsure]),
        improvements=_described(evidence, [each for each in gains if each not in unsure]),
        suspects=_described(evidence, [each for each in drops if each in unsure]),
    )


def _large(evidence: Evidence, direction: Direction) -> list[Question]:
    suspicion = evidence.suspicions[direction]
    return list(filter(suspicion.is_large, suspicion.questions.values()))


def _signal(question: Question) -> tuple[str, str, str | None]:
    """Return what a question is about. A rule is one signal over all its tasks."""
    cell, metric = question.tally.cell, question.metric
    return cell.variant, metric, None if metric_named(metric).rule else cell.task


def _described(evidence: Evidence, questions: Iterable[Question]) -> list[Finding]:
    """Return one finding for each signal, on the task with the most evidence."""
    strongest = {_signal(each): each for each in sorted(questions, key=lambda q: q.own_ratio)}
    described = []
    for (variant, metric, task), question in strongest.items():
        asked = () if task else evidence.tallies.values()
        others = [each for each in asked if each.cell.variant == variant and not each.cell.new]
        described.append(findings.between_arms(question.tally, metric, others))
    return sorted(described, key=lambda each: (each.task, each.variant, each.measure))


def _trials_to_settle(evidence: Evidence) -> int:
    """Count the rest of the screening, and the pairs that the likeliest suspect would need."""
    owed = sum(tally.owed(arm) for tally in evidence.tallies.values() for arm in ARMS)
    beliefs = [each.belief for each in evidence.suspicions["drop"].suspects if each.belief]
    if not beliefs:
        return owed
    chances = max(beliefs, key=lambda belief: belief.ratio).if_changed
    growth = max(best_stakes(chances).growth(chances), LEAST_GROWTH)
    return owed + 2 * max(ceil(evidence.wealths["drop"].lacking / growth), 1)
