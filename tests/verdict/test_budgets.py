"""Spending is bounded: over a run, a pull request and a month, whatever the agent reports."""

import json
import signal
import time
from datetime import UTC, datetime

import pytest

from tests.support import suites
from tests.verdict.project import PASS, Project, costing, found, outcome

EIGHT = "abcdefgh"


def reporting(**report):
    return f"{PASS}; echo '{json.dumps(report)}' >$FAIRTRIAL_REPORT"


def month_file(project):
    return project.history / f"default/spending/{datetime.now(UTC):%Y-%m}.json"


def spent_this_month(project):
    return sum(json.loads(month_file(project).read_text())["charges"].values())


def test_pushes_to_an_inconclusive_pull_request_share_one_budget(repo):
    project = Project(repo, EIGHT, costing(1), budget={"usd": 4, "usd_per_pull_request": 6})
    project.behave(costing(1) + " # reworded")

    calls = []
    for push in range(3):
        repo.commit({"README.md": f"Take {push}."})
        result = project.push("--jobs", 1)
        calls.append(len(project.calls()))

    assert (calls, outcome(result)) == ([4, 2, 0], (0, "inconclusive"))
    assert "The budget of $6 for this pull request was spent." in result.markdown
    assert "$0.00 left for this pull request" in result.stdout


def test_new_content_does_not_renew_a_pull_requests_budget(repo):
    project = Project(repo, "a", costing(1), budget={"usd_per_pull_request": 3})
    verdicts = []
    for push in range(3):
        project.behave(f"{costing(1)} # take {push}")
        verdicts.append(project.push().report["verdict"])

    assert verdicts == ["no-regression-found", "no-regression-found", "inconclusive"]
    assert len(project.calls()) == 3


def test_what_a_ledger_spent_before_the_cap_was_set_counts(repo):
    project = Project(repo, "ab", costing(1))
    project.behave(costing(1) + " # first")
    project.push()
    capped = project.config | {"budget": {"usd_per_pull_request": 5}}
    project.base = repo.commit({"fairtrial.yml": capped, "behaviour.sh": costing(1)})
    project.behave(costing(1) + " # second")

    plan = repo.fairtrial("plan", "--base", project.base, "--history", project.history)

    assert "$1.00 left for this pull request" in plan.stdout


def test_sweeps_and_comparisons_share_the_month_and_the_next_starts_afresh(repo):
    project = Project(repo, "abc", costing(1), budget={"usd_per_month": 5})
    assert outcome(project.sweep("--jobs", 1)) == (0, "measured")
    project.behave(costing(1) + " # reworded")
    assert outcome(project.push("--jobs", 1)) == (0, "inconclusive")
    assert len(project.calls()) == spent_this_month(project) == 5

    broke = project.sweep()
    assert (outcome(broke), project.calls()) == ((3, "incomplete"), [])
    assert "The budget of $5 for this month was spent." in broke.markdown

    month_file(project).rename(month_file(project).with_name("2001-01.json"))
    assert outcome(project.push()) == (0, "no-regression-found")


@pytest.mark.parametrize(("ending", "counted"), [(signal.SIGKILL, 4), (signal.SIGTERM, 0.4)])
def test_a_run_under_way_holds_its_budget_and_one_that_is_stopped_is_not_free(
    repo, ending, counted
):
    project = Project(repo, "a", costing(1), budget={"usd": 4, "usd_per_month": 6})
    project.world("sleep 20")
    running = repo.start("run", "--history", project.history, "--out", repo.path.parent / "slow")
    deadline = time.monotonic() + 60
    while not project.calls():
        assert time.monotonic() < deadline
        time.sleep(0.05)

    meanwhile = repo.fairtrial("plan", "--history", project.history)
    running.send_signal(ending)
    running.communicate()

    assert "$2.00 left this month" in meanwhile.stdout
    assert spent_this_month(project) == counted


def test_shards_and_their_merge_count_once(repo):
    project = Project(repo, "ab", costing(1), budget={"usd": 10, "usd_per_month": 50})
    project.behave(costing(1) + " # reworded")
    shards = [project.push("--shard", "1/2").out, project.compare("--shard", "2/2").out]

    out = repo.path.parent / "merged"
    merged = repo.fairtrial("merge", *shards, "--out", out, "--history", project.history)

    assert outcome(merged) == (0, "no-regression-found")
    assert spent_this_month(project) == len(project.calls()) == 4


@pytest.mark.parametrize("trouble", ["no history", "a file in its place", "a damaged month"])
def test_where_a_longer_cap_cannot_be_stored_the_run_says_so_and_keeps_to_usd(repo, trouble):
    project = Project(repo, EIGHT, costing(1), budget={"usd": 2, "usd_per_month": 100})
    if trouble == "a file in its place":
        project.history.write_text("")
    if trouble == "a damaged month":
        month_file(project).parent.mkdir(parents=True)
        month_file(project).write_text("{ cut off")

    result = repo.run("--jobs", 1) if trouble == "no history" else project.sweep("--jobs", 1)

    assert len(project.calls()) == 2
    for text in (result.stdout, result.markdown):
        assert "`budget.usd_per_month` cannot be stored, so this run keeps to `budget.usd`" in text
    assert trouble != "no history" or "left this month" not in result.stdout
    assert trouble != "a damaged month" or month_file(project).read_text() == "{ cut off"


def test_a_longer_cap_alone_bounds_a_run_that_cannot_store_it(repo):
    project = Project(repo, EIGHT, costing(1), budget={"usd_per_month": 3})

    result = repo.run("--jobs", 1)

    assert len(project.calls()) == 3
    assert "keeps to $3.00" in result.markdown


def test_a_trial_that_times_out_before_its_report_counts_at_the_mean(repo):
    first = repo.path.parent / "first"
    script = f"mkdir {first} 2>/dev/null || sleep 20; {costing(1)}"
    project = Project(repo, EIGHT, script, budget={"usd": 2})

    result = repo.run("--jobs", 1, "--timeout", 1.5)

    assert len(project.calls()) == 2
    assert "$2.00 was counted against the budget, with 1 agent run with no report" in (
        result.markdown
    )


@pytest.mark.parametrize(
    ("script", "trials"),
    [
        (PASS, 5),
        (reporting(model="house-9", usage={"input": 50_000, "output": 10_000}), 2),
        (costing(0), 8),
    ],
    ids=["unreported at $0.40", "unpriced at $1.50", "reported as free"],
)
def test_only_a_trial_that_says_so_is_free(repo, script, trials):
    project = Project(repo, EIGHT, script, budget={"usd": 2})

    repo.run("--jobs", 1)

    assert len(project.calls()) == trials


def test_a_loop_is_stopped_when_its_iterations_have_spent_the_budget(repo):
    calls = repo.path.parent / "calls"
    bot = suites.agent(f"echo >>{calls}; {costing(1)}", strategy="loop", iterations=10)
    tasks = [suites.task(name) for name in "ab"]
    repo.commit({"fairtrial.yml": suites.config(tasks, bot=bot, budget={"usd": 13})})

    result = repo.run("--jobs", 1)

    assert len(calls.read_text()) == 13
    assert {(t["status"], t["iterations"]) for t in result.trials} == {("scored", 10), ("error", 3)}
    assert result.report["stop_reason"] == "usd"
    resumed = repo.run("--jobs", 1, "--out", result.out, "--resume")
    assert [trial["reward"] for trial in resumed.trials] == [1, 1]


def test_plan_estimates_from_a_stated_assumption_and_says_what_the_budget_cannot_cover(repo):
    claude = {"agent": "claude", "model": "house-9", "base_url": "http://127.0.0.1:9"}
    tasks = [suites.task(name) for name in EIGHT]
    prices = {"house-9": {"input": 2, "cache_read": 1, "output": 40}}
    config = suites.config(tasks, claude=claude, budget={"usd": 3})
    key = {"ANTHROPIC_API_KEY": "made-up-key"}

    repo.commit({"fairtrial.yml": config | {"prices": prices}})
    priced = repo.fairtrial("plan", env=key).stdout
    repo.commit({"fairtrial.yml": config})
    unpriced = repo.fairtrial("plan", env=key).stdout

    assert "about $8.00 assumed" in priced
    assert "50k new, 500k cached and 10k output tokens" in priced
    assert "cannot cover the suite: only about 3 of the 8 trials" in priced
    assert "about $18.00 assumed" in unpriced
    assert "house-9 has no known price, so the budget counts it at $15 a million" in unpriced


@pytest.mark.parametrize(("model", "usd"), [({}, "2.25"), ({"model": "claude-sonnet-4-6"}, "0.45")])
def test_a_missing_credential_does_not_make_the_plan_free(repo, model, usd):
    config = suites.config([suites.task("one")], claude={"agent": "claude", **model})
    repo.commit({"fairtrial.yml": config})
    plan = repo.fairtrial("plan").stdout
    assert "not ready" in plan
    assert f"about ${usd} assumed" in plan


@pytest.mark.parametrize("budget", [{"trials": 3}, {"usd": 3}])
def test_sweeps_that_cannot_cover_the_suite_take_turns(repo, budget):
    project = Project(repo, "abcdef", costing(1), budget=budget)

    project.sweep("--jobs", 1)
    project.sweep("--jobs", 1)

    assert project.calls() == list("abcdef")


def test_comparisons_with_no_history_do_not_always_leave_out_the_same_tasks(repo):
    project = Project(repo, [f"t{number}" for number in range(30)], budget={"trials": 4})
    project.behave(f"{PASS} # reworded")

    plan = repo.fairtrial("plan", "--base", project.base)
    for _ in range(4):
        project.compare()

    assert "too small to give every task its attempts" in plan.stdout
    assert len(set(project.calls())) > 2  # Chance gives the same two once in 80 million.


def with_a_cache(repo, cold, warm):
    """An agent whose first trial of each task finds the provider's cache cold."""
    seen = repo.path.parent / "seen"
    seen.mkdir()
    return f"if mkdir {seen}/$task 2>/dev/null; then {cold}; else {warm}; fi"


@pytest.mark.parametrize("rule", ["adaptive", "threshold"])
@pytest.mark.parametrize("metrics", [["reward"], ["reward", "cost"]])
def test_the_arms_take_turns_to_start_and_a_cold_cache_is_no_change_in_cost(repo, rule, metrics):
    script = with_a_cache(repo, costing(1.3), costing(1))
    project = Project(repo, "abcd", script, gate={"rule": rule, "metrics": metrics})
    project.behave(f"{script} # reworded")

    result = project.compare("--jobs", 1)

    assert (outcome(result), found(result, "changes")) == ((0, "no-regression-found"), [])
    cold = [trial["arm"] for trial in result.trials if trial["usage"]["cost_usd"] == 1.3]
    assert cold == ["base", "head", "base", "head"]


@pytest.mark.parametrize("rule", ["adaptive", "threshold"])
def test_a_real_rise_in_cost_is_found_whichever_arm_starts(repo, rule):
    project = Project(repo, "ab", costing(1), gate={"rule": rule, "metrics": ["cost"]})
    project.behave(f"if test $task = b; then {costing(2)}; else {costing(1)}; fi")

    assert [task for task, _, _ in found(project.compare("--jobs", 1))] == ["b"]


def test_reported_cache_tokens_are_compared_as_if_none_were_cached(repo):
    cold = reporting(usage={"cache_write": 80_000, "cache_read": 0, "output": 0, "cost_usd": 0.3})
    warm = reporting(usage={"cache_write": 0, "cache_read": 80_000, "output": 0, "cost_usd": 0.024})
    script = with_a_cache(repo, cold, warm)
    project = Project(repo, "ab", script, gate={"rule": "threshold", "metrics": ["cost"]})
    project.behave(f"{script} # reworded")

    result = project.compare("--jobs", 1)

    assert outcome(result) == (0, "no-regression-found")
    assert [trial["compared_cost_usd"] for trial in result.trials] == [pytest.approx(0.24)] * 4


def test_a_reused_base_does_not_make_a_cold_head_look_dearer(repo):
    script = with_a_cache(repo, costing(1.3), costing(1))
    project = Project(repo, "ab", script, gate={"rule": "threshold", "metrics": ["cost"]})
    project.behave(f"if test $task = a; then {script}; else {costing(1)}; fi")
    project.push("--jobs", 1)
    for warmed in (repo.path.parent / "seen").iterdir():
        warmed.rmdir()
    project.behave(f"{script} # reworded")

    assert outcome(project.push("--jobs", 1)) == (0, "no-regression-found")


def test_the_first_trials_count_at_what_history_has_measured(repo):
    project = Project(repo, EIGHT, costing(5), budget={"usd": 10})
    project.sweep("--jobs", 1)
    project.calls()

    project.sweep("--jobs", 8)

    assert len(project.calls()) == 2


def test_loops_that_run_side_by_side_leave_the_budget_to_the_oldest(repo):
    bot = suites.agent(costing(1), strategy="loop", iterations=6)
    tasks = [suites.task(name) for name in "abc"]
    repo.commit({"fairtrial.yml": suites.config(tasks, bot=bot, budget={"usd": 12})})

    result = repo.run("--jobs", 3)

    assert "scored" in {trial["status"] for trial in result.trials}
    assert result.report["stop_reason"] == "usd"
