"""A run is green only if it could have been red, and a rerun tries again what kept it from that."""

import json
import signal
import time
import uuid

import pytest

from tests.support import engine, suites
from tests.verdict.project import PASS, SCORE_JUDGE, Project, breaking, costing, found, outcome

REWORDED = f"{PASS} # reworded"
REJECTED = "echo '401: the key was rejected' >&2; exit 1"


def heading(result):
    return result.markdown.splitlines()[0]


def untested(result):
    return [(each["what"], each["reason"]) for each in result.report["untested"]]


@pytest.mark.parametrize(
    ("outage", "evidence"),
    [
        (REJECTED, "401: the key was rejected"),
        ("exec no-such-agent", "no-such-agent: not found"),
        ("echo 'still waiting' >&2; sleep 30", "the agent timed out"),
    ],
)
def test_when_every_trial_fails_nothing_is_tested_and_a_rerun_tries_again(repo, outage, evidence):
    project = Project(repo)
    project.config["tasks"] = [task | {"timeout": 1.5} for task in project.config["tasks"]]
    project.base = repo.commit({"fairtrial.yml": project.config})
    project.behave(REWORDED)
    project.world(outage)

    during = project.push()
    assert outcome(during) == (0, "inconclusive")
    assert untested(during) == [("bot", "base-fails")]
    assert "Not tested" in heading(during)
    assert evidence in during.markdown
    assert project.calls() == ["a", "a", "b", "b"]

    project.world("")
    after = project.push()
    assert outcome(after) == (0, "no-regression-found")
    assert project.calls() == ["a", "a", "b", "b"]
    assert "4 of 4 trials scored" in after.markdown
    assert outcome(project.push()) == (0, "no-regression-found")
    assert project.calls() == []


def test_many_reruns_in_an_outage_do_not_hide_the_break_that_shows_after_it(repo):
    project = Project(repo)
    project.behave(breaking("b"))
    project.world(REJECTED)
    assert {project.push().report["verdict"] for _ in range(4)} == {"inconclusive"}

    project.world("")
    after = project.push("--jobs", 1)

    assert found(after) == [("b", "reward", "4/4 on base, 0/4 here")]


def test_resuming_tries_an_outage_again(repo):
    project = Project(repo, "a")
    project.behave(REWORDED)
    project.world(REJECTED)
    first = project.compare()
    project.world("")

    assert outcome(project.compare("--out", first.out, "--resume")) == (0, "no-regression-found")


def test_a_judge_that_scores_an_agent_which_broke_down_makes_no_green_tick(repo):
    project = Project(repo, "a", judge=SCORE_JUDGE)
    project.behave(REWORDED)
    project.world(f"echo MARK-5; {REJECTED}")

    assert untested(project.compare()) == [("bot", "base-fails")]


def test_scores_can_show_a_drop_where_every_check_fails(repo):
    project = Project(repo, "a", "echo MARK-5", judge=SCORE_JUDGE)
    project.behave("echo MARK-5 # reworded")

    assert outcome(project.compare()) == (0, "no-regression-found")


def test_a_working_variant_does_not_vouch_for_one_that_fails_everything(repo):
    variants = {
        "good": suites.agent(PASS, files=["notes.md"]),
        "bad": suites.agent("true", files=["notes.md"]),
    }
    base = repo.commit({"fairtrial.yml": suites.config(**variants), "notes.md": "Old."})
    repo.write({"notes.md": "New."})

    result = repo.run("--base", base)

    assert (result.report["verdict"], untested(result)) == ("inconclusive", [("bad", "base-fails")])
    assert "the check failed" in result.markdown


def with_a_judge_that_can_fail(repo, **config):
    down = repo.path.parent / "judge-is-down"
    command = f"test -e {down} && echo 'no route to the judge' >&2 && exit 1; "
    judge = SCORE_JUDGE | {"command": command + SCORE_JUDGE["command"]}
    down.touch()
    return Project(repo, "ab", f"{PASS}; echo MARK-8", judge=judge, **config), down


def test_a_judge_that_is_down_leaves_a_comparison_unsettled(repo):
    project, down = with_a_judge_that_can_fail(repo)
    project.behave(f"{PASS}; echo MARK-3")

    during = project.push()
    assert outcome(during) == (3, "incomplete")
    assert "the judge gave no score to 4 of 4 trials" in heading(during)
    assert "no route to the judge" in during.markdown

    down.unlink()
    assert {metric for _, metric, _ in found(project.push())} == {"score"}


def test_resuming_after_the_judge_was_down_judges_and_runs_no_agent(repo):
    project, down = with_a_judge_that_can_fail(repo)
    project.behave(f"{PASS}; echo MARK-8 # reworded")
    first = project.compare()
    project.calls()

    assert outcome(project.compare("--out", first.out, "--resume")) == (3, "incomplete")
    down.unlink()
    assert outcome(project.compare("--out", first.out, "--resume")) == (0, "no-regression-found")
    assert project.calls() == []


def test_a_judge_that_is_down_only_warns_in_a_sweep_or_outside_the_gate(repo):
    project, _ = with_a_judge_that_can_fail(repo, gate={"metrics": ["reward"]})
    project.behave(REWORDED)

    sweep, comparison = project.sweep(), project.compare()

    assert (outcome(sweep), outcome(comparison)) == ((0, "measured"), (0, "no-regression-found"))
    assert "The judge gave no score" in sweep.markdown


def test_a_gated_cost_with_no_price_is_not_tested(repo):
    unpriced = '{"model": "house-9", "usage": {"input": 900, "output": 90}}'
    project = Project(repo, "a", costing(0.1), gate={"metrics": ["reward", "cost"]})
    project.behave(f"{PASS}; echo '{unpriced}' >$FAIRTRIAL_REPORT")

    result = project.compare()

    assert (outcome(result), untested(result)) == ((0, "inconclusive"), [("cost", "no-figures")])
    assert "Not tested: the cost is gated" in heading(result)


def test_a_gated_score_with_no_judge_is_refused_unless_the_flag_leaves_the_judge_out(repo):
    project = Project(repo, "a", gate={"metrics": ["reward", "score"]})
    assert outcome(project.compare()) == (0, "unaffected")
    project.behave(REWORDED)

    refused = project.compare()
    assert (refused.status, project.calls()) == (2, [])
    assert "`gate.metrics` names score, and this run has no judge" in refused.stderr
    assert outcome(project.compare("--no-judge")) == (0, "no-regression-found")


def test_a_gate_that_no_task_feeds_is_not_tested(repo):
    project = Project(repo, "a", judge=SCORE_JUDGE, gate={"metrics": ["score"]})
    project.behave(REWORDED)

    assert untested(project.compare("--no-judge")) == [("bot", "no-gate")]


@pytest.mark.parametrize(("nights", "tasks_out"), [(1, "a|b"), (1, "b"), (3, "a|b")])
def test_an_outage_in_history_does_not_excuse_a_head_that_fails(repo, nights, tasks_out):
    project = Project(repo)
    project.world(f"case $task in {tasks_out}) exit 1;; esac")
    for _ in range(nights):
        project.sweep()
    project.world("")
    project.behave(breaking(*tasks_out.split("|")))

    assert outcome(project.push()) == (5, "regressed")


@pytest.mark.parametrize("status", [75, 0])
def test_errors_in_a_third_of_one_arm_are_too_many(repo, status):
    project = Project(repo, "abc", retries=0, attempts=3)
    marks = repo.path.parent / "marks"
    marks.mkdir()
    project.behave(f"mkdir {marks}/$task 2>/dev/null && test {status} = 75 && exit 75; {PASS}")

    result = project.push()

    if status:
        assert outcome(result) == (3, "incomplete")
        assert "3 of the head's 9 trials had an error (provider)" in heading(result)
        project.calls()
        assert outcome(project.push()) == (0, "no-regression-found")
        assert project.calls() == ["a", "b", "c"]
    else:
        assert outcome(result) == (0, "no-regression-found")


def kill_after(process, project, calls):
    seen, deadline = [], time.monotonic() + 60
    while len(seen) < calls:
        assert time.monotonic() < deadline
        seen += project.calls()
        time.sleep(0.05)
    process.send_signal(signal.SIGKILL)
    process.communicate()


def test_a_sweep_with_a_killed_shard_is_incomplete_and_stays_out_of_history(repo):
    project, parent = Project(repo, "abcd"), repo.path.parent
    whole = repo.run("--shard", "1/2")
    project.calls()
    project.world("test $task = d && sleep 20")
    kill_after(
        repo.start("run", "--shard", "2/2", "--jobs", 1, "--out", parent / "cut"), project, 2
    )

    merged = repo.fairtrial(
        "merge", whole.out, parent / "cut", "--out", parent / "all", "--history", project.history
    )

    assert outcome(merged) == (3, "incomplete")
    assert merged.report["gaps"] == [{"task": "d", "variant": "bot", "arm": "head"}]
    assert project.stored() == {}


def test_a_killed_run_that_is_resumed_keeps_the_alert_that_another_run_confirmed(repo):
    project, out = Project(repo), repo.path.parent / "killed"
    project.behave(breaking("b"))
    project.world("test $task = b && sleep 20")
    arguments = ["--base", project.base, "--history", project.history, "--out", out, "--jobs", 1]
    kill_after(repo.start("run", *arguments), project, 3)
    project.world("")
    assert outcome(project.push()) == (5, "regressed")
    project.behave(breaking("b"))
    project.world("touch done")  # Now even the head passes, so only the ledger knows of the drop.

    resumed = repo.run(*arguments, "--resume")

    assert outcome(resumed) == (5, "regressed")
    saved = json.loads((out / "report.json").read_text())
    assert len({trial["dir"] for trial in saved["trials"]}) == len(saved["trials"])
    assert outcome(project.push()) == (5, "regressed")


def test_a_change_that_no_selected_task_meets_is_not_tested(repo):
    tasks = [suites.task(name, workspace=name) for name in ("web", "api")]
    config = suites.config(tasks, claude={"agent": "claude"})
    base = repo.commit({"fairtrial.yml": config, "web/CLAUDE.md": "A.", "api/CLAUDE.md": "A."})
    repo.write({"api/CLAUDE.md": "B."})

    result = repo.run("--base", base, "--tasks", "web")

    assert (outcome(result), result.trials) == ((0, "inconclusive"), [])
    assert untested(result) == [("api/CLAUDE.md", "no-task")]


@pytest.mark.docker
def test_trials_are_not_reused_once_a_tag_names_another_image(repo):
    client, tag = engine.client(), f"test-{uuid.uuid4().hex[:8]}"
    bot = suites.agent(PASS, files=["notes.md"])
    config = suites.config([suites.task(image=f"moving:{tag}")], "docker", bot=bot)
    base = repo.commit({"fairtrial.yml": config, "notes.md": "Old."})
    repo.write({"notes.md": "New."})

    def reused_with(image):
        client.images.get(image).tag("moving", tag)
        result = repo.run("--base", base, "--history", repo.path.parent / "history")
        return [trial["reused"] for trial in result.trials]

    try:
        images = [suites.IMAGE, suites.IMAGE, engine.SERVER_IMAGE, engine.SERVER_IMAGE]
        assert [reused_with(image) for image in images] == [[False] * 2, [True] * 2] * 2
    finally:
        client.api.remove_image(f"moving:{tag}")


def test_an_outage_is_not_forgotten_when_only_a_part_is_tried_again(repo):
    project = Project(repo, "ab", budget={"trials": 4})
    project.behave(REWORDED)
    project.world("exit 0")
    assert untested(project.push()) == [("bot", "base-fails")]
    project.world("")
    project.base = repo.commit(
        {"fairtrial.yml": project.config | {"budget": {"trials": 2}}, "behaviour.sh": PASS}
    )
    project.behave(REWORDED)
    project.calls()

    assert outcome(project.push()) == (0, "inconclusive")
    assert outcome(project.push()) == (0, "no-regression-found")
    assert project.calls() == ["a", "a", "b", "b"]


def test_a_history_of_mostly_failures_does_not_vouch_for_a_base_that_fails_now(repo):
    project = Project(repo)
    for world in ("", "exit 0", "exit 0"):
        project.world(world)
        project.sweep()
    project.behave(REWORDED)
    assert untested(project.push()) == [("bot", "base-fails")]

    project.world("")
    project.behave(breaking("a", "b"))
    assert outcome(project.push()) == (5, "regressed")


def test_a_key_that_dies_halfway_is_not_green_and_those_tasks_are_tried_again(repo):
    project = Project(repo, "abcd")
    project.behave(REWORDED)
    project.world(f"case $task in c|d) {REJECTED};; esac")

    during = project.push()
    assert (outcome(during), untested(during)) == ((0, "inconclusive"), [("bot", "crashed")])
    assert "401: the key was rejected" in during.markdown

    project.world("")
    project.calls()
    assert outcome(project.push()) == (0, "no-regression-found")
    assert project.calls() == ["c", "c", "d", "d"]


@pytest.mark.parametrize(("base", "reason"), [(REJECTED, "base-fails"), ("true", "crashed")])
def test_a_check_that_passes_untouched_files_does_not_vouch_for_a_crash(repo, base, reason):
    config = suites.config(
        [suites.task(check="test ! -e harm")], bot=suites.agent(". ./do.sh", files=["do.sh"])
    )
    commit = repo.commit({"fairtrial.yml": config, "do.sh": base})
    repo.write({"do.sh": f"{REJECTED} # reworded"})

    result = repo.run("--base", commit)

    assert untested(result) == [("bot", reason)]
    assert "401: the key was rejected" in result.markdown


def test_one_task_that_always_crashes_does_not_leave_a_gated_cost_untested(repo):
    project = Project(repo, "abcde", costing(1), gate={"metrics": ["reward", "cost"]})
    project.behave(costing(1) + " # reworded")
    project.world("test $task = e && exit 1")

    assert outcome(project.compare()) == (0, "no-regression-found")


def test_rerunning_the_merge_tries_an_outage_again_and_a_shard_repays_nothing(repo):
    project, parent = Project(repo, "ab", breaking("b")), repo.path.parent
    project.behave(breaking("b") + " # reworded")
    project.world("exit 0")
    shards = [project.push("--shard", f"{number}/2").out for number in (1, 2)]

    def merge(name):
        arguments = ["--out", parent / name, "--history", project.history]
        return outcome(repo.fairtrial("merge", *shards, *arguments))

    assert merge("during") == (0, "inconclusive")
    project.world("")
    assert merge("after") == (0, "no-regression-found")
    project.calls()
    project.push("--shard", "2/2")
    assert project.calls() == []


def test_a_late_shard_completes_a_sweep_that_was_merged_without_it(repo):
    Project(repo, "abc")
    one, two, three = (repo.run("--shard", f"{number}/3").out for number in (1, 2, 3))
    early = repo.fairtrial("merge", one, "--out", repo.path.parent / "early")
    later = repo.fairtrial("merge", early.out, two, "--out", repo.path.parent / "later")
    whole = repo.fairtrial("merge", later.out, three, "--out", repo.path.parent / "whole")

    assert [each.report["missing_shards"] for each in (early, later, whole)] == [[2, 3], [3], []]
