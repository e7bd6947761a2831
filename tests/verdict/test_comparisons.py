"""Verdicts and budgets, through the command line."""

import re
from collections import Counter

from tests.verdict.project import PASS, SCORE_JUDGE, Project, breaking, costing, found, outcome


def test_a_broken_task_is_named_with_its_counts(repo):
    project = Project(repo)
    project.behave(breaking("b"))
    result = project.compare("--jobs", 1)
    assert outcome(result) == (5, "regressed")
    assert found(result) == [("b", "reward", "3/3 on base, 0/3 here")]
    assert result.report["wealth"] >= 20
    assert project.calls() == ["a"] * 2 + ["b"] * 6


def test_a_repair_is_an_improvement_and_its_higher_cost_fails_nothing(repo):
    project = Project(repo, "a", f"{costing(0.1)}; rm done")
    project.behave(costing(0.3))
    result = project.compare("--jobs", 1)
    assert outcome(result) == (0, "improved")
    [(_, _, evidence)] = found(result, "improvements")
    assert re.fullmatch(r"0/(\d) on base, \1/\1 here", evidence)
    [cost] = [words for _, metric, words in found(result, "changes") if metric == "cost"]
    assert re.fullmatch(r"\$0.1000 \(n=\d\) on base, \$0.3000 \(n=\d\) here", cost)


def test_a_harmless_change_costs_one_pair_a_task_and_says_what_it_left_out_or_could_miss(repo):
    ends = {"b": "2001-01-01", "c": "2999-01-01"}
    quarantine = {task: {"reason": "flaky mirror", "until": end} for task, end in ends.items()}
    project = Project(repo, "abc", breaking("b"), quarantine=quarantine)
    project.behave(breaking("b", "c"))
    result = project.compare()
    assert outcome(result) == (0, "no-regression-found")
    assert project.calls() == ["a", "a", "b", "b"]
    assert "a 50% chance that this run did not see it fail" in result.markdown
    assert "mostly fails 1 task" in result.markdown
    assert "flaky mirror" in result.markdown


def test_a_spent_budget_leaves_a_suspect_and_resuming_settles_it(repo):
    project = Project(repo, budget={"trials": 7})
    project.behave(breaking("a"))
    first = project.compare()
    assert outcome(first) == (0, "inconclusive")
    assert "too small to confirm a drop" in first.output
    assert Counter(trial["arm"] for trial in first.trials) == {"base": 3, "head": 3}
    assert found(first, "suspects") == [("a", "reward", "2/2 on base, 0/2 here")]
    project.calls()

    resumed = project.compare("--out", first.out, "--resume")
    assert outcome(resumed) == (5, "regressed")
    assert len(project.calls()) == len(resumed.trials) - 6 <= 6


def test_a_dollar_budget_stops_between_pairs_and_is_no_green_tick(repo):
    project = Project(repo, "abcd", costing(1), budget={"usd": 3})
    project.behave(costing(1) + " # reworded")
    result = project.compare("--jobs", 1)
    assert outcome(result) == (0, "inconclusive")
    first = project.calls()
    assert list(Counter(first).values()) == [2, 2]
    assert (result.report["trials_to_settle"], len(result.report["gaps"])) == (4, 4)

    resumed = project.compare("--jobs", 1, "--out", result.out, "--resume")
    assert outcome(resumed) == (0, "no-regression-found")
    assert sorted(first + project.calls()) == sorted("abcd" * 2)


def test_a_budget_in_minutes_lets_the_pair_under_way_finish(repo):
    project = Project(repo, "ab", budget={"minutes": 0.05})
    project.world("sleep 1.5")
    project.behave(f"{PASS} # reworded")
    result = project.compare("--jobs", 1)
    arms = Counter(trial["arm"] for trial in result.trials)
    assert outcome(result) == (0, "inconclusive")
    assert arms["base"] == arms["head"] == 1
    assert "minutes" in result.report["stopped"]

    project.world("")
    resumed = project.compare("--out", result.out, "--resume")
    assert outcome(resumed) == (0, "no-regression-found")
    assert project.calls() == ["a", "a", "b", "b"]


def test_a_lower_judge_score_is_confirmed_and_its_dimension_reported(repo):
    project = Project(repo, "a", f"{PASS}; echo MARK-8", judge=SCORE_JUDGE)
    project.behave(f"{PASS}; echo MARK-6")
    result = project.compare()
    assert outcome(result) == (5, "regressed")
    [(_, metric, evidence)] = found(result)
    assert metric == "score"
    assert re.fullmatch(r"0.80 \(n=(\d)\) on base, 0.60 \(n=\1\) here", evidence)
    assert "dimension:clarity" in [metric for _, metric, _ in found(result, "changes")]

    harsher = SCORE_JUDGE["command"].replace("'$score'", "'$((score - 4))'")
    repo.write({"fairtrial.yml": project.config | {"judge": SCORE_JUDGE | {"command": harsher}}})
    repo.fairtrial("judge", result.out)
    assert result.report["verdict"] == "regressed"
    assert found(result)[0][2] == evidence.replace("0.80", "0.40").replace("0.60", "0.20")


def test_a_gate_on_scores_with_a_judge_that_gives_none_is_incomplete(repo):
    judge = SCORE_JUDGE | {"command": "exit 1"}
    project = Project(repo, "a", judge=judge, gate={"metrics": ["score"]})
    project.behave(f"{PASS} # reworded")
    assert outcome(project.compare()) == (3, "incomplete")


def test_the_gate_can_add_cost(repo):
    project = Project(repo, "a", costing(0.1), gate={"metrics": ["reward", "cost"]})
    project.behave(costing(0.3))
    result = project.compare()
    assert outcome(result) == (5, "regressed")
    assert [metric for _, metric, _ in found(result)] == ["cost"]


def test_the_threshold_rule_runs_the_attempts_and_believes_them(repo):
    project = Project(repo, gate={"rule": "threshold"})
    project.behave(breaking("a"))
    result = project.compare("--attempts", 2)
    assert outcome(result) == (5, "regressed")
    assert found(result) == [("a", "reward", "2/2 on base, 0/2 here")]
    assert project.calls() == ["a"] * 4 + ["b"] * 4


def test_a_provider_that_fails_one_arm_is_no_regression_and_the_rerun_makes_up_for_it(repo):
    project = Project(repo, "a", retries=0)
    project.world("grep -q reworded behaviour.sh && exit 75")
    project.behave(f"{PASS} # reworded")
    assert outcome(project.push()) == (3, "incomplete")
    assert project.calls() == ["a", "a"]

    project.world("")
    result = project.push()
    assert outcome(result) == (0, "no-regression-found")
    assert [(t["status"], t["reused"]) for t in result.trials] == [
        ("scored", True),
        ("scored", False),
    ]
    assert outcome(project.push()) == (0, "no-regression-found")
    assert project.calls() == ["a"]
