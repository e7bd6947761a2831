"""Which suspect gets the next trials, and when it is better to leave a worker idle."""

from itertools import islice
from math import log

from fairtrial.records.metrics import metric_named
from fairtrial.records.verdict import Direction
from fairtrial.verdict.betting import stakes_of
from fairtrial.verdict.evidence import DIRECTIONS, Evidence
from fairtrial.verdict.findings import may_be_the_cache
from fairtrial.verdict.suspicion import Question, Suspicion
from fairtrial.verdict.tally import Tally

PAIR_RATIO = 8
"""Below this likelihood ratio, one more head trial may clear a task whose base is known."""
MOST_HEADS_ALONE = 4
"""A suspect that this many have not cleared needs pairs, which alone are evidence."""
RIVAL = 0.3
"""The share of the best suspect's promise that another needs to get a turn."""
RIVAL_IN_ONE_RULE = 0.6
"""The same between one rule's tasks, which an alert need not name one by one."""
MOST_RIVALS = 8
PARALLEL_RATIO = 100
"""From this one, a task will probably need several pairs, so they may run side by side."""


def next_suspect(evidence: Evidence) -> tuple[Direction, Question] | None:
    """Choose the question for the next trials. Gains wait until no drop is suspected."""
    for direction in DIRECTIONS:
        if evidence.wealths[direction].confirmed:
            return None
        if rivals := _rivals(evidence.suspicions[direction]):
            question = None if _may_be_enough(evidence, direction) else _pick(rivals)
            return (direction, question) if question else None
    return None


def cache_to_rule_out(evidence: Evidence) -> Tally | None:
    """Return a cell whose change in cost, under the plain rule, needs a second pair to count."""
    for suspicion in evidence.suspicions.values():
        for question in filter(suspicion.is_large, suspicion.questions.values()):
            tally, metric = question.tally, question.metric
            if may_be_the_cache(tally, metric) and not (
                tally.under_way or tally.keeps_failing(metric)
            ):
                return tally
    return None


def head_alone_will_do(question: Question) -> bool:
    """Return whether one more head trial may clear a lead, which takes a base that is known."""
    tally, metric = question.tally, question.metric
    if question.weight > 1 and question.change <= 0:
        base = tally.recalled(metric) + tally.figures(metric, "base")
        head = tally.figures(metric, "head")
        is_clean = metric_named(metric).counts_passes and set(head) == {1}
        return len(head) < len(base) or (is_clean and bool(base))
    if tally.trials("base") or len(tally.trials("head")) >= MOST_HEADS_ALONE:
        return False
    return tally.base_is_recalled and question.odds < PAIR_RATIO


def likeliest(evidence: Evidence, tally: Tally) -> tuple[Direction, Question] | None:
    """Choose what a screening pair is a bet on."""
    believed = [
        (direction, question)
        for direction, suspicion in evidence.suspicions.items()
        for metric in tally.compared
        if (question := suspicion.questions.get((tally, metric))) and question.belief
    ]
    return max(believed, key=lambda option: round(option[1].odds, 6), default=None)


def _rivals(suspicion: Suspicion) -> list[Question]:
    """Return the most promising suspect, and those that come close."""
    workable = (each for each in suspicion.ranked if not each.tally.keeps_failing(each.metric))
    first = list(islice(workable, MOST_RIVALS))

    def comes_close(question: Question) -> bool:
        is_same_rule = question.metric == first[0].metric and metric_named(question.metric).rule
        share = RIVAL_IN_ONE_RULE if is_same_rule else RIVAL
        return suspicion.leads[question] >= share * suspicion.leads[first[0]]

    return list(filter(comes_close, first))


def _pick(rivals: list[Question]) -> Question | None:
    """Choose the least tried, so that an alert can name each of several broken tasks."""
    idle = [each for each in rivals if not each.tally.under_way]
    fallback = rivals[0] if rivals[0].ratio >= PARALLEL_RATIO else None
    return min(idle, key=lambda each: len(each.tally.ended), default=fallback)


def _may_be_enough(evidence: Evidence, direction: Direction) -> bool:
    """Return whether the open bets on suspects would confirm the change by winning."""
    wealth, suspects = evidence.wealths[direction], evidence.suspicions[direction].leads
    hoped = [log(stakes_of(bet).payoff(1)) for bet, question in wealth.open if question in suspects]
    return bool(hoped) and sum(hoped) >= wealth.lacking
