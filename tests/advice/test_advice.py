"""Explanations, recommendations and eval candidates, as a run's output has them."""

import re
import subprocess
import sys

import pytest

from tests.judge.support import QUALITY_JUDGE, project

USES_SKILL = """echo '{"skills_used": ["greeting"]}' > "$FAIRTRIAL_REPORT"; echo HOWDY > hi.txt"""


def advice(result):
    """The report's text, without Markdown's escapes."""
    return result.markdown.replace("\\", "")


def pytest_on(folder, **env):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", str(folder)]
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **env}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stdout


def test_an_alert_is_explained_and_its_eval_candidates_fail_until_the_repair(repo):
    task = {
        "name": 'it\'s a """task',
        "check": "grep HOWDY hi.txt || { seq 1 3000; echo wanted HOWDY; false; }",
        "expect": {"forbid": {"answer": ['can\'t """ do']}},
    }
    good = project(QUALITY_JUDGE, f"{USES_SKILL}; echo quality 90", task, {"model": "model-1"})
    bad = 'echo "I can\'t \\"\\"\\" do that."; echo quality 20'
    repo.commit(good)
    repo.write(project(QUALITY_JUDGE, bad, task, {"model": "model-2"}))
    result = repo.run("--base", "HEAD")
    assert result.report["verdict"] == "regressed"
    text = advice(result)
    assert re.search(r"greeting: used in (\d+) of \1 trials before, 0 of \d+ after", text)
    for words in [
        "`agent.sh` (at line 1)",
        "the model, from `model-1` to `model-2`",
        "wanted HOWDY",
        "clarity 20/100: Reads like a 20.",
        "the agent gave up",
    ]:
        assert words in text

    evals = result.out / "evals"
    names = {path.name for path in evals.glob("*.py")}
    assert {"test_uses_the_skill_greeting.py", "test_attempts_the_task.py"} < names
    assert all(name in text for name in names)
    assert re.search(rf"^{len(names)} failed in", pytest_on(evals), re.MULTILINE)
    repo.write(good)
    repaired = pytest_on(evals, FAIRTRIAL_OUT=str(repo.run().out))
    assert re.search(rf"^{len(names)} passed in", repaired, re.MULTILINE)


@pytest.mark.parametrize(("after", "priority"), [(65, "critical"), (75, "medium"), (76, "low")])
def test_priority_follows_how_far_the_score_fell(repo, after, priority):
    repo.commit(project(QUALITY_JUDGE, "echo quality 80", attempts=3, budget={"trials": 6}))
    repo.write({"agent.sh": f"echo quality {after}"})
    result = repo.run("--base", "HEAD")
    (line,) = [line for line in advice(result).splitlines() if "The score fell" in line]
    assert priority in line.lower()


def test_a_habit_of_several_variants_is_critical(repo):
    quitter = {"agent": "command", "command": "echo I give up."}
    repo.commit(project(variants={"one": quitter, "two": quitter}))
    for flags, priority in [([], "critical"), (["--variant", "one"], "low")]:
        (line,) = [each for each in advice(repo.run(*flags)).splitlines() if "gave up" in each]
        assert priority in line.lower()


def test_a_small_dip_in_one_trial_is_noise_and_gets_no_advice(repo):
    repo.commit(project(QUALITY_JUDGE, "echo quality 80", budget={"trials": 2}))
    repo.write({"agent.sh": "echo quality 73"})
    result = repo.run("--base", "HEAD")
    assert result.report["alerts"] == []
    assert list(result.out.glob("evals/*")) == []
