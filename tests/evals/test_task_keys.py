"""`workspace: none` and `caps`, on a task."""

import pytest

from tests.support.suites import agent, config, task


def test_a_task_can_start_with_only_the_files_under_test(repo):
    lister = agent("ls; cat CLAUDE.md", files=["CLAUDE.md"])
    tasks = [task(workspace="none", check="true")]
    repo.commit({"fairtrial.yml": config(tasks, a=lister), "app.py": "", "CLAUDE.md": "Hello"})

    result = repo.run()

    assert result.file(result.trials[0], "answer.md").split() == ["CLAUDE.md", "Hello"]


def test_a_folder_named_none_is_still_a_workspace(repo):
    tasks = [task(workspace="none", check="true")]
    repo.commit({"fairtrial.yml": config(tasks, a=agent("ls")), "none/app.py": ""})

    result = repo.run()

    assert result.file(result.trials[0], "answer.md").split() == ["app.py"]


@pytest.mark.parametrize(("of_task", "of_variant", "turns"), [(3, 7, 3), (9, 7, 7), (9, None, 9)])
def test_the_lower_cap_on_turns_holds(repo, of_task, of_variant, turns):
    teller = agent("echo $FAIRTRIAL_MAX_TURNS", caps={"turns": of_variant})
    repo.commit({"fairtrial.yml": config([task(caps={"turns": of_task})], a=teller)})

    result = repo.run()

    assert result.file(result.trials[0], "answer.md").strip() == str(turns)


def test_a_tasks_cap_on_time_holds_for_that_task_alone(repo):
    tasks = [task("slow", caps={"time": "0.2s"}), task("quick")]
    worker = agent("grep -q quick || sleep 60; touch done")
    repo.commit({"fairtrial.yml": config(tasks, a=worker)})

    trials = repo.run().trials

    assert {t["task"]: (t["capped"], t["reward"]) for t in trials} == {
        "slow": ("time", 0),
        "quick": (None, 1),
    }
