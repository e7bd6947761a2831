"""Blame, through the command line."""

import json
import threading

import pytest

import fairtrial
from tests.blame.project import Project, blamed, rules, says
from tests.support import suites
from tests.verdict.project import SCORE_JUDGE

EIGHT = {"CLAUDE.md": rules(8)}
ALL_CHANGED = {"CLAUDE.md": rules(8, range(8))}
VERDICT = ("verdict", "alerts", "wealth", "bets", "trials", "stopped", "planned")


def test_the_guilty_hunk_is_named_and_its_patch_undoes_only_that(repo):
    project = Project(repo, says(5), EIGHT)

    result = project.compare(ALL_CHANGED)

    assert (result.status, blamed(result)) == (5, [("CLAUDE.md", 11)])
    report = result.report
    assert report["blame"][0]["sure"]
    assert 0 < len(report["search_trials"]) <= 7
    assert project.calls() == len(report["trials"]) + len(report["search_trials"])
    assert sum(report["charges"].values()) == len(report["trials"]) + len(report["search_trials"])
    assert "- Rule 5 is old.\n+ Rule 5 is new." in result.markdown
    assert "Rule 4" not in result.markdown
    restored = report["blame_search"]["restored"]["of"]
    assert f"With these lines restored: {restored} of {restored}" in result.markdown
    assert "CLAUDE.md:11" in result.stdout
    project.apply(result.out / "blame.patch")
    assert project.read("CLAUDE.md").decode() == rules(8, {*range(8)} - {5})


def test_one_part_needs_no_trials_and_a_deletion_names_the_line_after_it(repo):
    project = Project(repo, says(1), {"CLAUDE.md": "Start.\nRule 1 is old.\nEnd.\n"})

    result = project.compare({"CLAUDE.md": "Start.\nEnd.\n"})

    assert blamed(result) == [("CLAUDE.md", 2)]
    assert result.report["search_trials"] == []


def test_no_patch_brings_back_a_secret_in_a_binary_file(repo):
    secret = "made-up-secret-" + "x7" * 20
    files = {"a.bin": b"\0good" + secret.encode()}
    project = Project(repo, "grep -qa good a.bin", files, agent={"env": {"KEY": "${KEY}"}})
    repo.write({"a.bin": b"\0bad"})

    result = repo.run("--base", project.base, env={"KEY": secret})

    assert blamed(result) == [("a.bin", 1)]
    assert not (result.out / "blame.patch").exists()


def test_turned_off_it_runs_only_when_asked_and_leaves_the_verdict_alone(repo):
    project = Project(repo, says(2), EIGHT, blame=False)
    first = project.compare(ALL_CHANGED)
    before = first.report
    assert (before["blame"], before["search_trials"]) == ([], [])
    repo.write({"CLAUDE.md": rules(8, [2])})
    refused = repo.fairtrial("blame", first.out)
    assert (refused.status, "same commit" in refused.stderr, first.report) == (2, True, before)
    repo.write(ALL_CHANGED)

    done = repo.fairtrial("blame", first.out)

    assert (done.status, blamed(first)) == (0, [("CLAUDE.md", 5)])
    assert [first.report[key] for key in VERDICT] == [before[key] for key in VERDICT]


def test_a_spent_budget_leaves_a_set_which_the_command_narrows_with_no_repeat(repo):
    project = Project(repo, says(6), EIGHT, budget={"trials": 8})

    result = project.compare(ALL_CHANGED)

    early = result.report["search_trials"]
    assert (result.status, project.calls(), result.report["stopped"]) == (5, 8, None)
    assert ("CLAUDE.md", 13) in blamed(result)
    assert len(blamed(result)) > 1
    assert not any(each["sure"] for each in result.report["blame"])
    assert "The budget of 8 trials was spent" in result.markdown
    assert not (result.out / "blame.patch").exists()

    repo.fairtrial("blame", result.out)
    later = result.report["search_trials"]
    assert blamed(result) == [("CLAUDE.md", 13)]
    assert later[: len(early)] == early
    assert project.calls() == len(later) - len(early)
    assert (repo.fairtrial("blame", result.out).status, project.calls()) == (0, 0)


def test_it_counts_against_the_pull_requests_budget_and_a_rerun_repeats_nothing(repo):
    project = Project(repo, says(3), EIGHT, budget={"usd_per_pull_request": 8})
    first = project.compare(ALL_CHANGED, "--history", project.history)
    assert project.calls() == 8
    assert first.report["search_trials"]

    second = project.compare({}, "--history", project.history)

    assert (second.status, project.calls(), blamed(second)) == (5, 0, blamed(first))
    assert "for this pull request was spent" in second.markdown


def test_a_rerun_goes_on_from_the_ledger_and_then_stops(repo):
    project = Project(repo, says(3), EIGHT, budget={"trials": 8})
    project.compare(ALL_CHANGED, "--history", project.history)
    project.calls()

    second = project.compare({}, "--history", project.history)
    fresh = [trial for trial in second.report["search_trials"] if not trial["reused"]]
    assert 0 < project.calls() == len(fresh) < len(second.report["search_trials"])
    third = project.compare({}, "--history", project.history)

    assert (project.calls(), blamed(third)) == (0, [("CLAUDE.md", 7)])
    assert (third.out / "blame.patch").exists()


@pytest.mark.parametrize(("joint", "together"), [("||", True), ("&&", False)])
def test_two_guilty_hunks_are_both_named(repo, joint, together):
    passes = f"{says(1)} {joint} {says(3)}"
    project = Project(repo, passes, {"CLAUDE.md": rules(4)}, budget={"trials": 40})

    result = project.compare({"CLAUDE.md": rules(4, range(4))})

    assert blamed(result) == [("CLAUDE.md", 3), ("CLAUDE.md", 7)]
    assert result.report["blame_search"]["together"] == together


def test_a_setting_is_a_part_and_its_patch_edits_only_that_key(repo):
    agent = {"env": {"MOOD": "keen"}, "model": "one"}
    project = Project(repo, 'test "$MOOD" = keen', {"CLAUDE.md": rules(2)}, agent=agent)
    config = json.loads(json.dumps(project.config))
    config["variants"]["bot"] |= {"env": {"MOOD": "idle-value"}, "model": "two"}

    result = project.compare({"fairtrial.yml": config, "CLAUDE.md": rules(2, [0])})

    (named,) = result.report["blame"]
    assert (named["file"], named["setting"]) == ("fairtrial.yml", "env")
    lines = project.read("fairtrial.yml").decode().splitlines()
    assert lines[named["line"] - 1].strip() == "env:"
    assert "idle-value" not in result.markdown
    project.apply(result.out / "blame.patch")
    assert project.read("fairtrial.yml").decode() == "\n".join([*lines, ""]).replace(
        "idle-value", "keen"
    )


def test_a_broken_rule_is_traced_on_its_task(repo):
    rule = {"source": "Rule 4 is old", "require": {"changed": ["done"]}}
    project = Project(repo, says(4), EIGHT, rules={"finish": rule})
    project.config["tasks"] = [suites.task("a", check="true")]
    project.base = repo.commit({"fairtrial.yml": project.config})

    result = project.compare(ALL_CHANGED)

    assert (blamed(result), result.report["blame_search"]["rule"]) == ([("CLAUDE.md", 9)], "finish")
    assert len(result.report["search_trials"]) <= 4
    assert [each["line"] for each in result.report["uncovered"]] == [1, 3, 5, 7, 11, 13, 15]


def test_the_merge_of_shards_traces_a_fallen_score(repo):
    marks = f"if {says(2)}; then echo MARK-9; else echo MARK-2; fi"
    project = Project(repo, marks, {"CLAUDE.md": rules(3)}, judge=SCORE_JUDGE)
    shard = project.compare({"CLAUDE.md": rules(3, range(3))}, "--shard", "1/1")

    merged = repo.fairtrial("merge", shard.out, "--out", repo.path.parent / "merged")

    assert (shard.report["search_trials"], blamed(merged)) == ([], [("CLAUDE.md", 5)])
    assert merged.report["blame_search"]["metric"] == "score"


def test_errors_end_the_search_and_not_the_verdict(repo):
    mixed = "grep -q 'is old' CLAUDE.md && grep -q 'is new' CLAUDE.md && exit 75; "
    project = Project(repo, mixed + says(5), EIGHT, retries=0)

    result = project.compare(ALL_CHANGED)

    assert (result.status, len(result.report["search_trials"])) == (5, 3)
    assert not result.report["blame_search"]["sure"]
    assert "ended in errors" in result.markdown


def test_an_interruption_keeps_the_verdict_and_the_trials_so_far(repo, tmp_path):
    project = Project(repo, says(5), EIGHT)
    repo.write(ALL_CHANGED)
    cancel = threading.Event()

    class Impatient(fairtrial.Reporter):
        def trial_ended(self, trial, total):
            if trial.without:
                self.saved = fairtrial.open_run(tmp_path / "out")
                cancel.set()

    reporter = Impatient()
    run = fairtrial.run(repo.path, project.base, tmp_path / "out", reporter=reporter, cancel=cancel)

    for each in (run, reporter.saved):
        assert (each.verdict, each.stopped, len(each.search_trials)) == ("regressed", None, 1)
    assert run.blame_search.stopped == "The run was interrupted."


def test_the_command_refuses_a_run_with_no_regression(repo):
    green = Project(repo, says(5), EIGHT).compare({})

    refused = repo.fairtrial("blame", green.out)

    assert (refused.status, "no regression to trace" in refused.stderr) == (2, True)
