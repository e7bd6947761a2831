"""`fairtrial rules`, on this release's folders, the first release's, and imports."""

import json
import re
from pathlib import Path

from tests.rules.test_trials import project, run

FORMAT_1 = Path(__file__).parents[1] / "records/format-1/run"


def counts(result, rule):
    """The rule's rows, each as kept, broken, did not come up and unknown."""
    rows = [line for line in result.stdout.splitlines() if re.match(rf"\W*{rule}\s", line)]
    return [list(map(int, re.findall(r"\b\d+\b", row)[-4:])) for row in rows]


def test_new_rules_are_tried_on_a_saved_run_which_stays_as_it_is(repo, tmp_path):
    rules = {"done": {"require": {"shell": "test -f done"}}}
    repo.commit(project(rules))
    out = tmp_path / "out"
    run(repo, "--out", out, "--attempts", 2)
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    rules |= {
        "keeps": {"forbid": {"deleted": "*.txt"}},
        "adds": {"require": {"created": "src/né.py", "diff": "more", "answer": "Added"}},
        "idle": {"when": {"changed": "docs/"}, "require": {"changed": "NEWS"}},
        "lints": {"require": {"shell": "false"}},
    }
    repo.write(project(rules))
    result = repo.fairtrial("rules", out)
    assert result.status == 0, result.output
    assert {name: counts(result, name) for name in rules} == {
        "done": [[2, 0, 0, 0]],
        "keeps": [[0, 2, 0, 0]],
        "adds": [[2, 0, 0, 0]],
        "idle": [[0, 0, 2, 0]],
        "lints": [[0, 0, 0, 2]],
    }
    assert "broken in fix__bot__head__2: deleted old.txt" in result.stdout
    assert "unknown in 2 trials: The finished workspace is gone." in result.stdout
    assert before == {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


def test_a_folder_of_the_first_release_needs_only_rules(repo):
    repo.commit({"fairtrial.yml": {"tasks": []}})
    assert "has no rules" in repo.fairtrial("rules", FORMAT_1).output
    repo.write({"fairtrial.yml": {"rules": {"still": {"forbid": {"changed": "nowhere/"}}}}})
    result = repo.fairtrial("rules", FORMAT_1)
    # Of its seven trials, the copy keeps the files of one.
    assert counts(result, "still") == [[0, 0, 0, 3], [1, 0, 0, 3]], result.output


def test_an_import_answers_from_its_trajectory(repo, tmp_path):
    trial = tmp_path / "job/fix__abc"
    (trial / "agent").mkdir(parents=True)
    call = {
        "tool_call_id": "1",
        "function_name": "bash",
        "arguments": {"command": "pip3 install x"},
    }
    steps = [{"step_id": 1, "source": "agent", "message": "Done.", "tool_calls": [call]}]
    steps.append({"step_id": 2, "source": "agent", "message": "It failed."})
    (trial / "agent/trajectory.json").write_text(json.dumps({"steps": steps}))
    result = {
        "task_name": "fix",
        "trial_name": "fix__abc",
        "agent_info": {"name": "other"},
        "verifier_result": {"rewards": {"reward": 1}},
    }
    (trial / "result.json").write_text(json.dumps(result))
    rules = {
        "uv": {"forbid": {"ran": "pip install"}, "tasks": "fix"},
        "news": {"require": {"changed": "NEWS"}},
        "worked": {"require": {"ran": {"command": "pip", "succeeded": True}}},
    }
    imported = repo.fairtrial("import", trial.parent, "--out", tmp_path / "out")
    assert imported.status == 0, imported.output
    repo.write({"fairtrial.yml": {"rules": rules}})
    tried = repo.fairtrial("rules", tmp_path / "out")
    assert (counts(tried, "uv"), counts(tried, "news")) == ([[0, 1, 0, 0]], [[0, 0, 0, 1]])
    assert counts(tried, "worked") == [[0, 0, 0, 1]]
    assert "ran pip3 install x" in tried.stdout
