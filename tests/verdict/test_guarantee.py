"""The false-alarm rate, in the conditions that break simpler rules."""

from itertools import product
from math import sqrt
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.verdicts.simulation import PullRequest, Truth, drive
from fairtrial.records.failure import Failure
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Bet, Gate
from fairtrial.verdict.belief import Chances
from fairtrial.verdict.betting import best_stakes, is_fair, payoff
from fairtrial.verdict.scheduler import Scheduler

RATE = 0.2
"""High, so that a hundred pull requests would show a breach."""
GATE = Gate(false_alarm_rate=RATE)
SEEDS = 100

shares = st.floats(0, 1)


def coins(seed, tasks=4, variants=1, truth=None):
    cells = product(map(str, range(tasks)), map(str, range(variants)))
    return PullRequest(dict.fromkeys(cells, truth or Truth(0.5, 0.5)), Random(seed))


def alarms(request, play=None, jobs=4, design=None):
    scheduler = Scheduler(design or request.design(gate=GATE))
    drive(scheduler, play or request.play, jobs)
    return scheduler.conclude().verdict == "regressed"


def assert_rate_holds(raised, rate=RATE):
    raised = list(raised)
    assert sum(raised) / len(raised) <= rate + sqrt(rate * (1 - rate) / len(raised))


def bet_for(win, loss):
    stakes = best_stakes(Chances(win, loss * (1 - win)))
    pair = {"number": 1, "task": "t", "variant": "v", "base_attempt": 1, "head_attempt": 1}
    return Bet(**pair, stake=stakes.difference, outright=stakes.outright)


def scored(reward):
    return Trial(task="t", variant="v", reward=reward)


@given(shares, shares, shares, shares)
def test_no_bet_is_expected_to_win_when_the_head_is_no_worse(win, loss, one, other):
    bet, (base, head) = bet_for(win, loss), sorted([one, other])
    expected = sum(
        (base if b else 1 - base) * (head if h else 1 - head) * payoff(bet, scored(b), scored(h))
        for b, h in product((0, 1), repeat=2)
    )
    assert is_fair(bet)
    assert expected <= 1 + 1e-12


@given(shares, shares, shares, shares, st.sampled_from(["drop", "gain"]))
def test_a_missing_trial_never_pays_more_than_any_result(win, loss, base, head, direction):
    bet = bet_for(win, loss).model_copy(update={"direction": direction})
    whole = payoff(bet, scored(base), scored(head))
    assert 0 < payoff(bet, None, None) <= payoff(bet, None, scored(head)) <= whole
    assert payoff(bet, scored(base), None) <= whole


def test_when_every_task_passes_half_the_time():
    raised = [alarms(coins(seed)) for seed in range(SEEDS)]
    assert_rate_holds(raised)
    assert any(raised), "a rule that never rings would pass this file"


def test_across_variants():
    assert_rate_holds(alarms(coins(seed, tasks=2, variants=3), jobs=8) for seed in range(SEEDS))


def test_with_judge_scores():
    noisy = Truth(0.6, 0.6, spread=0.2)
    assert_rate_holds(alarms(coins(seed, truth=noisy)) for seed in range(SEEDS))


def test_at_the_default_rate_with_ten_tasks_that_pass_seven_times_in_ten():
    requests = (coins(seed, tasks=10, truth=Truth(0.7, 0.7)) for seed in range(200))
    assert_rate_holds((alarms(each, design=each.design()) for each in requests), rate=0.05)


def test_when_history_is_wrong():
    rosy = coins(0, truth=Truth(1, 1)).design(history=5, gate=GATE)
    assert_rate_holds(alarms(coins(seed), design=rosy) for seed in range(SEEDS))


@pytest.mark.parametrize("hasty", [["base", "head"], ["head"]])
def test_when_failures_finish_sooner_than_passes(hasty):
    def alarm(request):
        def play(order):
            trial = request.play(order)
            trial.seconds /= 50 if trial.reward == 0 and trial.arm in hasty else 1
            return trial

        return alarms(request, play, jobs=8)

    assert_rate_holds(alarm(coins(seed)) for seed in range(SEEDS))


@pytest.mark.parametrize("hidden", [("base", 0), ("head", 1)])
def test_when_errors_favour_one_arm(hidden):
    def alarm(request):
        def play(order):
            trial = request.play(order)
            if (trial.arm, trial.reward) == hidden and request.random.random() < 0.9:
                trial.status, trial.reward, trial.error = "error", None, Failure.of("crash", "")
            return trial

        return alarms(request, play, design=request.design(gate=GATE, attempts=8))

    assert_rate_holds(alarm(coins(seed, tasks=2)) for seed in range(SEEDS))


def test_over_reruns_interruptions_and_a_push_that_is_taken_back():
    def ever_alarms(request):
        trials, bets, verdicts = [], {}, []
        for content in ["first", "first", "second", "first", "first", "first"]:
            request.heads = {"0": content}
            scheduler = Scheduler(request.design(gate=GATE), trials, bets.values())
            trials += drive(scheduler, request.play, 4, request.random.choice([-1, -1, 3, 9]))
            if content == "first":
                verdicts.append(scheduler.conclude().verdict == "regressed")
            bets |= {bet.id: bet for bet in scheduler.bets}
        assert verdicts == sorted(verdicts), "a rerun erased an alert"
        assert len({(trial.key, trial.fingerprint) for trial in trials}) == len(trials)
        return verdicts[-1]

    assert_rate_holds(ever_alarms(coins(seed)) for seed in range(SEEDS))


def test_over_reruns_of_a_suite_that_is_often_not_tested():
    def ever_alarms(request):
        trials, bets, verdicts = [], [], set()
        for _ in range(8):
            scheduler = Scheduler(request.design(gate=GATE), trials, bets)
            trials += drive(scheduler, request.play, 4)
            bets = scheduler.bets
            verdicts.add(scheduler.conclude().verdict)
        repeats.extend(trial for trial in trials if trial.replaces)
        return "regressed" in verdicts

    repeats = []
    assert_rate_holds(ever_alarms(coins(seed, 1, truth=Truth(0.3, 0.3))) for seed in range(SEEDS))
    assert len(repeats) > SEEDS


def test_bets_are_settled_in_the_order_of_their_launch_not_of_their_ending():
    request = coins(0, tasks=1)
    pair = {"task": "0", "variant": "0", "fingerprint": "base|head", "stake": 0.9}
    bets = [Bet(**pair, number=n, base_attempt=n, head_attempt=n) for n in range(1, 7)]
    scheduler = Scheduler(request.design(gate=Gate()), bets=bets)
    requests = [each for _ in bets for each in scheduler.next(2)]

    # Five wins would reach 1.9 ** 5 = 24.8, but the pair launched before them is a loss.
    for each in reversed(requests):
        passes = (each.arm == "base") == (each.bet > 1)
        scheduler.record(Trial(**vars(each), fingerprint=each.arm, reward=float(passes)))
        assert not scheduler.evidence.wealths["drop"].confirmed

    found = scheduler.conclude()
    assert (found.alerts, found.wealth) == ([], pytest.approx(0.1 * 1.9**5))
