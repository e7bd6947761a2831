"""What the scheduler asks for and concludes, over more shapes of run than real agents allow."""

from collections import Counter
from itertools import product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.verdicts.simulation import PullRequest, Truth, drive
from fairtrial.records.judgement import Judgement
from fairtrial.records.run import Run
from fairtrial.records.trial import Trial
from fairtrial.records.verdict import Bet, Gate
from fairtrial.verdict.forecast import forecast
from fairtrial.verdict.saved import conclude, saved_evidence, stored_plan
from fairtrial.verdict.scheduler import Scheduler
from tests.verdict.project import failing

STEADY, BROKEN, FIXED = Truth(1, 1), Truth(1, 0), Truth(0, 1)

truths = st.builds(Truth, *[st.sampled_from([0, 0.5, 0.9, 1])] * 2, st.sampled_from([None, 0.1]))
suites = st.lists(truths, min_size=1, max_size=5)
seeds = st.integers(0, 1000)
jobs = st.integers(1, 8)


def request_for(suite, seed=0):
    return PullRequest({(f"t{n}", "v"): truth for n, truth in enumerate(suite)}, Random(seed))


def settle(request, jobs=4, play=None, **settings):
    scheduler = Scheduler(request.design(**settings))
    return drive(scheduler, play or request.play, jobs), scheduler.conclude()


def named(findings):
    return [(each.task, each.metric) for each in findings]


@pytest.mark.parametrize("history", [0, 1, 5])
def test_one_broken_task_of_a_small_suite_is_confirmed_within_24_trials(history):
    for tasks, attempts, jobs in product((1, 2, 3), (1, 2, 3), range(1, 9)):
        for broken in range(tasks):
            request = request_for([BROKEN if n == broken else STEADY for n in range(tasks)], jobs)
            trials, found = settle(request, jobs, attempts=attempts, history=history)
            assert (found.verdict, named(found.alerts)) == ("regressed", [(f"t{broken}", "reward")])
            assert len(trials) <= 24


@pytest.mark.parametrize("attempts", [4, 5, 12, 20])
def test_the_default_budget_leaves_room_to_confirm_after_many_attempts(attempts):
    trials, found = settle(request_for([STEADY, STEADY, BROKEN]), jobs=8, attempts=attempts)
    assert found.verdict == "regressed"
    assert min(Counter((trial.task, trial.arm) for trial in trials).values()) == attempts


@pytest.mark.parametrize(("tasks", "history"), [(1, 0), (3, 0), (10, 0), (3, 1), (10, 5)])
def test_a_task_that_starts_to_pass_is_an_improvement(tasks, history):
    _, found = settle(request_for([FIXED] + [STEADY] * (tasks - 1)), history=history)
    assert (found.verdict, named(found.improvements)) == ("improved", [("t0", "reward")])


@pytest.mark.parametrize("jobs", [1, 4])
def test_both_of_two_broken_tasks_are_named(jobs):
    _, found = settle(request_for([STEADY, BROKEN, STEADY, BROKEN]), jobs)
    assert named(found.alerts) == [("t1", "reward"), ("t3", "reward")]


def test_a_drop_outranks_a_gain():
    assert settle(request_for([FIXED, FIXED, BROKEN]))[1].verdict == "regressed"


@pytest.mark.parametrize(
    ("head", "verdict"),
    [(0.2, "regressed"), (0.7, "regressed"), (0.73, "no-regression-found"), (0.9, "improved")],
)
@pytest.mark.parametrize("history", [0, 5])
def test_a_steady_score_must_move_by_min_drop(head, verdict, history):
    request = request_for([Truth(0.8, head, spread=1e-12), Truth(0.5, 0.5, spread=1e-12)])
    assert settle(request, history=history)[1].verdict == verdict


@given(suites, seeds, jobs, st.integers(0, 30), st.integers(1, 3))
def test_the_cap_is_exact_and_the_arms_stay_balanced(suite, seed, jobs, cap, attempts):
    request = request_for(suite, seed)
    trials, found = settle(request, jobs, max_trials=cap, attempts=attempts)
    arms = {arm: Counter(t.task for t in trials if t.arm == arm) for arm in ("base", "head")}
    assert len(trials) <= forecast(request.design(max_trials=cap, attempts=attempts)).most_trials
    assert len(trials) <= cap
    assert arms["base"] == arms["head"]
    if len(arms["head"]) < len(suite):
        assert found.verdict in ("inconclusive", "regressed")


@given(suites, seeds, jobs, st.integers(0, 12), st.sampled_from([0, 3]))
def test_an_interrupted_run_is_finished_and_then_repeats_nothing(suite, seed, jobs, stop, history):
    request = request_for([STEADY, *suite], seed)
    design = request.design(history=history, max_trials=400)
    first = Scheduler(design)
    trials = drive(first, request.play, jobs, stop_after=stop)
    second = Scheduler(design, trials, first.bets)
    trials += drive(second, request.play, jobs)
    found = second.conclude()
    third = Scheduler(design, trials, second.bets)

    assert len({trial.key for trial in trials}) == len(trials) == second.planned
    assert Counter(t.bet for t in trials if t.bet) == {bet.number: 2 for bet in second.bets}
    assert third.next(jobs) == []
    assert (third.conclude().verdict, third.conclude().alerts) == (found.verdict, found.alerts)


def test_an_alert_outlives_a_change_to_another_variant_but_not_to_its_own():
    request = PullRequest({("t", "bad"): BROKEN, ("t", "good"): STEADY}, Random(0))
    first = Scheduler(request.design())
    trials = drive(first, request.play, 4)

    def after_changing(variant):
        request.heads = {variant: "edited"}
        return Scheduler(request.design(), trials, first.bets).conclude().verdict

    assert (after_changing("good"), after_changing("bad")) == ("regressed", "inconclusive")


def test_shards_place_no_bet_and_their_trials_are_no_evidence():
    request = request_for([BROKEN, STEADY])
    shard = Scheduler(request.design(screen_only=True, attempts=8))
    screened = drive(shard, request.play, 4)
    merging = Scheduler(request.design(attempts=8), screened)
    assert (len(screened), shard.bets, merging.conclude().verdict) == (32, [], "inconclusive")
    assert {trial.task for trial in drive(merging, request.play, 4)} == {"t0"}
    assert merging.conclude().verdict == "regressed"


@pytest.mark.parametrize("cause", ["credential", "crash"])
def test_a_suspect_that_gives_only_errors_is_left_alone(cause):
    request = request_for([BROKEN])
    trials, found = settle(request, 1, failing(request, cause, lambda order: order.attempt > 1))
    assert found.verdict == "incomplete"
    assert len(trials) <= 6


def test_pairs_lost_to_an_outage_are_run_again_and_cost_no_evidence():
    request = request_for([BROKEN])
    first = Scheduler(request.design())
    trials = drive(first, failing(request, "quota", lambda order: order.attempt > 1), 4)
    second = Scheduler(request.design(), trials, first.bets)
    again = drive(second, request.play, 4)
    assert second.conclude().verdict == "regressed"
    assert {t.key for t in trials if t.error} <= {t.key for t in again}
    assert len(again) <= 6


@pytest.mark.parametrize(("other", "verdict"), [(STEADY, "incomplete"), (BROKEN, "regressed")])
def test_a_task_with_no_score_is_outranked_only_by_a_regression(other, verdict):
    request = request_for([STEADY, other, *[STEADY] * 4])
    play = failing(request, "build", lambda order: (order.task, order.arm) == ("t0", "head"))
    _, found = settle(request, play=play)
    assert (found.verdict, [(gap.task, gap.arm) for gap in found.gaps]) == (
        verdict,
        [("t0", "head")],
    )


@pytest.mark.parametrize(("errors", "verdict"), [(1, "measured"), (2, "incomplete")])
def test_over_a_fifth_of_errors_is_incomplete(errors, verdict):
    request = request_for([STEADY])
    play = failing(request, "crash", lambda order: order.attempt <= errors)
    assert settle(request, play=play, kind="sweep", attempts=5)[1].verdict == verdict


@pytest.mark.parametrize(
    ("head", "changes"), [([40], []), ([40, 10], []), ([40, 30], [("t0", "seconds")])]
)
def test_a_change_in_duration_must_show_in_every_one_of_several_trials(head, changes):
    request = request_for([STEADY])

    def play(order):
        seconds = head[order.attempt - 1] if order.arm == "head" else 10
        return request.play(order).model_copy(update={"seconds": seconds})

    _, found = settle(request, play=play, attempts=len(head))
    assert (found.verdict, named(found.changes)) == ("no-regression-found", changes)


def test_a_stored_bet_that_stakes_more_than_the_wealth_is_ignored():
    request = request_for([BROKEN])
    first = Scheduler(request.design(max_trials=2))
    trials = drive(first, request.play, 4)
    first.bets[0].stake = 50
    assert Scheduler(request.design(), trials, first.bets).conclude().verdict == "inconclusive"


def test_after_judging_again_no_cut_depends_on_a_later_pair():
    judgements = [Judgement(backend="command", fingerprint=name) for name in ("old", "new")]
    cell = {"task": "t", "variant": "v"}
    bet_and_score = {1: (2, 0.9), 2: (None, 0.3), 3: (1, 0.5)}
    trials = [
        Trial(**cell, arm=arm, attempt=attempt, bet=bet, score=score, judgements=judgements)
        for attempt, (bet, score) in bet_and_score.items()
        for arm in ("base", "head")
    ]
    bet = Bet(**cell, number=1, base_attempt=3, head_attempt=3, metric="score")
    run = Run(id="r", kind="comparison", started=0, trials=trials, bets=[bet])
    [placed] = saved_evidence(run).bets
    assert placed.cut == 0.3


@pytest.mark.parametrize("rate", [0.2, 0.05, 0.001])
@pytest.mark.parametrize(("tasks", "history"), [(1, 0), (3, 0), (3, 5), (10, 0), (10, 5)])
def test_the_budget_that_a_warning_asks_for_is_enough(rate, tasks, history):
    request = request_for([STEADY] * (tasks - 1) + [BROKEN])
    settings = {"history": history, "gate": Gate(false_alarm_rate=rate)}
    cap = next(
        n for n in range(99) if not forecast(request.design(max_trials=n, **settings)).warnings
    )
    assert settle(request, max_trials=cap, **settings)[1].verdict == "regressed"
    assert settle(request, max_trials=cap - 4, **settings)[1].verdict == "inconclusive"


@given(suites, seeds, jobs, st.integers(2, 40), st.sampled_from([0, 1, 12]), st.booleans())
def test_a_stored_run_gives_the_schedulers_own_conclusion(suite, seed, jobs, cap, history, errors):
    request = request_for(suite, seed)
    design = request.design(history=history, max_trials=cap)
    scheduler = Scheduler(design)
    play = failing(request, "crash", lambda _: errors and request.random.random() < 0.2)
    trials = drive(scheduler, play, jobs)
    records = {"plan": stored_plan(design), "trials": trials, "bets": scheduler.bets}
    stored = Run(id="r", kind="comparison", started=0, **records).model_dump_json()

    live, saved = scheduler.conclude(), conclude(Run.model_validate_json(stored))

    assert (saved.verdict, saved.wealth) == (live.verdict, live.wealth)
    assert (saved.suspects, saved.untested) == (live.suspects, live.untested)
