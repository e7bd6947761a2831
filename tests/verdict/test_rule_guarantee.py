"""The false-alarm rate with rules and aims, and the honesty of what a green run rules out."""

from dataclasses import replace
from random import Random

import pytest
from hypothesis import given

from benchmarks.verdicts.simulation import PullRequest, Truth, drive
from fairtrial.records.change import Aim
from fairtrial.verdict.belief import Chances
from fairtrial.verdict.betting import best_stakes
from fairtrial.verdict.reach import DOUBT
from fairtrial.verdict.scheduler import Scheduler
from tests.verdict.test_guarantee import GATE, SEEDS, alarms, assert_rate_holds, coins, shares


def with_rules(request, names):
    design = request.design(gate=GATE, max_trials=40)
    cells = [replace(cell, rewarded=False, rules=dict.fromkeys(names, "")) for cell in design.cells]
    return replace(design, cells=cells, aims=[Aim(variant="0", what="", why="", rules=names[:1])])


def answering(request, answers):
    def play(order):
        return request.play(order).model_copy(update={"reward": None, "rules": answers(order)})

    return play


@given(shares, shares, shares, shares)
def test_no_stake_at_any_level_is_expected_to_win_when_the_head_is_no_worse(high, low, one, other):
    stakes = best_stakes(Chances(high * (1 - low), low * (1 - high), high * low))
    base, head = sorted([one, other])
    payoffs = [
        (base * (1 - head), stakes.payoff(1)),
        (head * (1 - base), stakes.payoff(-1)),
        (base * head, stakes.payoff(0)),
        ((1 - base) * (1 - head), stakes.payoff(0, both_pass=False)),
    ]
    assert sum(chance * paid for chance, paid in payoffs) <= 1 + 1e-9
    assert min(paid for _, paid in payoffs) > 0


def test_with_thirty_rules_that_all_depend_on_each_other():
    names = [f"rule-{number}" for number in range(30)]

    def alarm(request):
        def answers(_):
            care = request.random.random()
            return {name: (care > n / 40) == (n % 3 < 2) for n, name in enumerate(names)}

        return alarms(request, answering(request, answers), design=with_rules(request, names))

    assert_rate_holds(alarm(coins(seed, tasks=2)) for seed in range(40))


@pytest.mark.parametrize("comes_up", [{"base": 0.3, "head": 1}, {"base": 1, "head": 0.3}])
def test_when_a_rule_comes_up_more_often_in_one_arm(comes_up):
    def alarm(request, kept):
        def answers(order):
            is_up = request.random.random() < comes_up[order.arm]
            return {"rule": request.random.random() < kept[order.arm] if is_up else None}

        return alarms(request, answering(request, answers), design=with_rules(request, ["rule"]))

    assert_rate_holds(alarm(coins(seed, 2), {"base": 0.5, "head": 0.5}) for seed in range(SEEDS))
    assert sum(alarm(coins(seed, 2), {"base": 1, "head": 0}) for seed in range(20)) >= 10


def test_when_the_judge_leaves_the_heads_kept_rules_unanswered():
    def alarm(request):
        def play(order):
            trial = answering(request, lambda _: {"rule": request.random.random() < 0.5})(order)
            if order.arm == "head" and trial.rules["rule"] and request.random.random() < 0.7:
                trial.rules, trial.unknown_rules = {"rule": None}, {"rule": "judge"}
            return trial

        return alarms(request, play, design=with_rules(request, ["rule"]))

    assert_rate_holds(alarm(coins(seed, tasks=3)) for seed in range(SEEDS))


def test_over_reruns_of_an_aimed_rule():
    def ever_alarms(request):
        play = answering(request, lambda _: {r: request.random.random() < 0.6 for r in "ab"})
        trials, bets, verdicts = [], [], []
        for _ in range(4):
            scheduler = Scheduler(
                replace(with_rules(request, ["a", "b"]), max_trials=16), trials, bets
            )
            trials += drive(scheduler, play, 4)
            bets = scheduler.bets
            verdicts.append(scheduler.conclude().verdict == "regressed")
        assert verdicts == sorted(verdicts), "a rerun erased an alert"
        return verdicts[-1]

    assert_rate_holds(ever_alarms(coins(seed, tasks=2)) for seed in range(60))


@pytest.mark.parametrize("head", [0.6, 0.8])
def test_a_green_run_rarely_rules_out_the_true_rate(head):
    def is_wrong(seed):
        request = PullRequest(
            {("t", "v"): Truth(1, head, rule="r")}, Random(seed), aimed=[("t", "v")]
        )
        scheduler = Scheduler(request.design(history=5))
        drive(scheduler, request.play, 4)
        return any(bound.floor > head for bound in scheduler.conclude().ruled_out)

    assert_rate_holds(map(is_wrong, range(SEEDS)), rate=DOUBT)
