"""History knows tasks, variants and judges by these digests. A new one cuts a user off from it."""

import json
import shutil
from pathlib import Path

import pytest
from fairtrial.trials.plan import make_plan

from fairtrial.config.load import Request, load
from tests.released.projects import BREAKS_A, FINGERPRINTED, WITH_HISTORY

HERE = Path(__file__).parent
KEYS = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"], "made-up-key")


def fingerprints(folder):
    suite = load(Request(folder, all_variants=True), KEYS)
    plan = make_plan(suite, KEYS)
    found = {f"task {task.name}": [task.definition, task.fingerprint] for task in suite.tasks}
    for name, variant in suite.variants["head"].items():
        found[f"variant {name}"] = variant.fingerprint
    if suite.judge:
        found["judge"] = [suite.judge.fingerprint, plan.ready_judge.judge.fingerprint]
    for cell in plan.cells:
        found[f"trial of {cell.variant} on {cell.task}"] = cell.fingerprints["head"]
    return found


@pytest.mark.parametrize("project", FINGERPRINTED)
def test_fingerprints_are_those_of_the_release(repo, project):
    repo.commit(FINGERPRINTED[project])

    assert fingerprints(repo.path) == json.loads((HERE / "fingerprints.json").read_text())[project]


@pytest.fixture
def history(tmp_path):
    return shutil.copytree(HERE / "history", tmp_path / "history")


def test_released_history_spares_the_base_its_screening(repo, history):
    base = repo.commit(WITH_HISTORY)
    repo.write({"behaviour.sh": "touch done # Reworded.\n"})
    (history / "default/ledgers/local.json").unlink()

    result = repo.run("--base", base, "--history", history)

    assert result.report["verdict"] == "no-regression-found"
    assert [(each["task"], each["arm"]) for each in result.trials] == [("a", "head"), ("b", "head")]


def test_a_released_ledger_keeps_its_alert_and_starts_no_trial(repo, history):
    base = repo.commit(WITH_HISTORY)
    repo.write(BREAKS_A)

    result = repo.run("--base", base, "--history", history)

    assert (result.status, [each["task"] for each in result.report["alerts"]]) == (5, ["a"])
    assert {each["reused"] for each in result.trials} == {True}
