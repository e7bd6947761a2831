"""A pull request's ledger: nothing is paid for twice, and no alert is lost."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import count
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.verdicts.simulation import PullRequest, Truth, drive
from fairtrial.history.ledger import merged
from fairtrial.records.history import Ledger
from fairtrial.records.verdict import Gate
from fairtrial.verdict.scheduler import Scheduler
from tests.verdict.project import PASS, SCORE_JUDGE, Project, breaking, failing, found, outcome


def test_a_rerun_keeps_the_alert_a_repair_clears_it_and_taking_that_back_restores_it(repo):
    project = Project(repo)
    project.behave(breaking("a"))
    first = project.push()
    assert outcome(first) == (5, "regressed")
    project.calls()

    project.world("touch done")
    repo.commit({"README.md": "Not under test"})
    rerun = project.push()
    assert (outcome(rerun), found(rerun), project.calls()) == ((5, "regressed"), found(first), [])
    assert [trial["reused"] for trial in rerun.trials] == [True] * len(first.trials)

    project.behave(f"{PASS} # repaired")
    repaired = project.push()
    assert outcome(repaired) == (0, "no-regression-found")
    assert [t["arm"] for t in repaired.trials if not t["reused"]] == ["head", "head"]
    project.calls()

    project.behave(breaking("a"))
    assert (outcome(project.push()), project.calls()) == ((5, "regressed"), [])
    assert not any(path.suffix == ".jsonl" for path in project.stored()), "it entered the trend"


def test_drift_between_the_two_halves_of_a_pair_raises_no_alert():
    request = PullRequest({(str(n), "v"): Truth(1, 1) for n in range(10)}, Random(0))
    ledger = Ledger()

    def rerun(play):
        scheduler = Scheduler(request.design(), ledger.trials, ledger.bets)
        trials = drive(scheduler, play, 4)
        verdict = scheduler.conclude().verdict
        return merged(ledger, Ledger(trials=trials, bets=scheduler.bets)), verdict

    ledger, outage = rerun(failing(request, "quota", lambda order: order.arm == "head"))
    request.truths = dict.fromkeys(request.truths, Truth(0, 0))
    ledger, drifted = rerun(request.play)
    assert outage == "incomplete"
    assert "regressed" not in (drifted, rerun(request.play)[1])


@pytest.mark.parametrize(
    ("gate", "verdict"),
    [
        (Gate(), "regressed"),
        (Gate(min_drop=0.5), "no-regression-found"),
        (Gate(false_alarm_rate=0.001), "inconclusive"),
    ],
)
def test_a_stored_alert_is_held_to_the_present_gate(gate, verdict):
    request = PullRequest({("t", "v"): Truth(0.8, 0.6, spread=1e-12)}, Random(0))
    first = Scheduler(request.design())
    trials = drive(first, request.play, 4)
    ledger = merged(Ledger(), Ledger(trials=trials, bets=first.bets))
    again = Scheduler(request.design(gate=gate), ledger.trials, ledger.bets).conclude()
    assert again.verdict == verdict
    assert again.wealth < 100


def test_two_runs_at_once_both_reach_the_ledger(repo):
    project = Project(repo, "a")
    project.behave(breaking("a"))
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: project.push(), range(2)))
    assert [outcome(result) for result in results] == [(5, "regressed")] * 2
    paid = len(project.calls())
    third = project.push()
    assert (outcome(third), project.calls(), len(third.trials)) == ((5, "regressed"), [], paid)


def test_nothing_stored_holds_the_words_of_an_agent_a_check_or_a_judge(repo):
    talk = f"{PASS}; echo agent-words MARK-8; [ $task = a ] || {{ echo error-words >&2; exit 75; }}"
    project = Project(repo, behaviour=talk, judge=SCORE_JUDGE, retries=0)
    project.config["tasks"][0]["check"] = "echo check-words"
    project.base = repo.commit({"fairtrial.yml": project.config})
    project.behave(f"{talk} # reworded")
    report = str(project.push().report)
    project.sweep()
    assert all(f"{who}-words" in report for who in ("check", "judge", "error"))
    assert len(project.stored()) == 4
    assert b"-words" not in b"".join(project.stored().values())


@pytest.mark.parametrize("content", [b'{"trials": [{"ta', b'{"schema": 99}'])
def test_a_damaged_or_newer_ledger_is_named_and_left_alone(repo, content):
    project = Project(repo, "a")
    ledger = project.history / "default/ledgers/local.json"
    ledger.parent.mkdir(parents=True)
    ledger.write_bytes(content)
    project.behave(f"{PASS} # reworded")
    result = project.push()
    assert outcome(result) == (0, "no-regression-found")
    assert "default/ledgers/local.json" in " ".join(result.report["notices"])
    assert "stands alone" in result.markdown
    assert project.stored() == {ledger: content}


def test_a_ledger_that_cannot_be_written_costs_no_verdict(repo):
    project = Project(repo, "a")
    project.history.write_text("a file, where a folder should be")
    project.behave(breaking("a"))
    result = project.push()
    assert outcome(result) == (5, "regressed")
    assert result.markdown.count("stands alone") == 1


@settings(max_examples=60)
@given(st.integers(0, 9999), st.lists(st.sampled_from([-1, -1, 3, 8]), min_size=3, max_size=3))
def test_overlapping_writers_lose_no_result_no_pair_and_no_alert(seed, stops):
    request = PullRequest({(t, "v"): Truth(0.8, 0.35) for t in "ab"}, Random(seed))
    clock = count()

    def play(order):
        trial = request.play(order)
        trial.started = datetime.fromtimestamp(next(clock), UTC)
        return trial

    def continued(ledger, stop):
        scheduler = Scheduler(request.design(max_trials=12), ledger.trials, ledger.bets)
        trials = [*ledger.trials, *drive(scheduler, play, 4, stop)]
        verdict = scheduler.conclude().verdict
        return Ledger(trials=trials, bets=scheduler.bets), verdict == "regressed"

    def pairs(ledger):
        ids = {bet.number: bet.id for bet in ledger.bets}
        return {(ids.get(trial.bet), trial.started) for trial in ledger.trials}

    start, _ = continued(Ledger(), stops[0])
    (one, one_rang), (other, other_rang) = (continued(start, stop) for stop in stops[1:])
    both = merged(merged(merged(Ledger(), start), one), other)

    assert {t.started for t in both.trials} == {t.started for t in one.trials + other.trials}
    assert len({trial.key for trial in both.trials}) == len(both.trials)
    assert {pair for pair in pairs(both) if pair[0]} <= pairs(one) | pairs(other)
    assert merged(merged(both.model_copy(deep=True), other), one) == both
    assert continued(both, 0)[1] >= (one_rang or other_rang)
