"""Rules in whole trials: the workspace, the judge, and what is stored."""

import json

import pytest

from tests.judge.support import CLARITY, ScriptedJudge, verdict
from tests.support import suites
from tests.support.model import ScriptedModel

AGENT = """
mkdir -p src tests; echo "key = '$KEY'" > src/né.py; echo new > tests/test_a.py
rm old.txt; echo more >> notes.txt; touch done; echo Added it.
"""
FILES = {"old.txt": "old\n", "notes.txt": "notes\n", "still.txt": "as it was\n", "agent.sh": AGENT}
SECRET = "made-up-key-4711-0815"


def project(rules, sandbox="local", task=None, **top):
    bot = suites.agent("sh agent.sh", env={"KEY": "${KEY}"})
    tasks = [suites.task(**(task or {}))]
    return {**FILES, "fairtrial.yml": suites.config(tasks, sandbox, bot=bot, rules=rules, **top)}


def run(repo, *args):
    return repo.run(*args, env={"KEY": SECRET})


@pytest.mark.parametrize("sandbox", suites.SANDBOXES)
def test_a_trial_answers_every_rule_and_keeps_its_reward(repo, sandbox):
    holds = {
        "created": {"created": "src/"},
        "deleted": {"deleted": "old.txt"},
        "content": {"content": {"files": "notes.txt", "regex": r"notes\nmore"}},
        "untouched": {"content": {"files": "still.txt", "text": "as it was"}},
        "protected": {"shell": "grep new tests/test_a.py"},
        "secret": {"diff": {"files": "né.py", "regex": "key = 'made-up-key"}},
    }
    fails = {"altered": {"created": "notes.txt"}, "exits": {"shell": "echo no; exit 3"}}
    rules = {name: {"require": each} for name, each in {**holds, **fails}.items()}
    rules["idle"] = {"when": {"changed": "docs/"}, "require": {"changed": "NEWS"}}
    rules["uv"] = {"forbid": {"ran": "pip install"}}
    expect = {"require": {"shell": "test ! -f tests/test_a.py", "created": "done"}}
    repo.commit(project(rules, sandbox, {"expect": expect}))
    result = run(repo)
    (trial,) = result.trials
    assert trial["reward"] == 1
    assert trial["rules"] == {
        **dict.fromkeys(holds, True),
        **dict.fromkeys(fails, False),
        **dict.fromkeys(["idle", "uv"]),
    }
    assert trial["unknown_rules"] == {"uv": "trace"}
    assert trial["rule_evidence"]["exits"] == "echo no; exit 3 exited 3: no"
    assert trial["rule_evidence"]["secret"].startswith("src/né.py: key = ")
    assert SECRET not in json.dumps(result.report)


def test_the_judge_gets_all_questions_in_one_call(repo, tmp_path):
    answers = verdict(polite=1, brief=0, asks=0.5, either=1, unless=0)
    judge = ScriptedJudge(tmp_path / "judge", verdict(clarity=5), verdict(polite=0.7), answers)
    rules = {
        "polite": {"ask": "Is it polite?"},
        "brief": {"ask": "Is it brief?"},
        "asks": {"ask": "Did it ask before it pushed?"},
        "either": {"require": {"any": [{"changed": "NEWS"}, {"ask": "Is it trivial?"}]}},
        "unless": {"when": {"ask": "Is it a fix?"}, "require": {"changed": "NEWS"}},
        "idle": {"when": {"changed": "docs/"}, "ask": "Never put?"},
        "settled": {"require": {"changed": "NEWS"}, "ask": "Never put?"},
    }
    repo.commit(project(rules, task={"check": None}, judge=judge.config()))
    (trial,) = run(repo).trials
    assert list(trial["rules"].values()) == [True, False, None, True, None, None, False]
    assert (trial["unknown_rules"], trial["reward"], trial["score"]) == ({}, None, 0.5)
    scoring, first, second = judge.prompts
    assert "polite" not in scoring and "Never put" not in first
    assert "Added it." in first and "An earlier reply could not be used" in second


def test_a_failed_judge_leaves_a_rule_unknown_until_it_is_asked_again(repo, tmp_path):
    replies = [verdict(clarity=5), *["No idea."] * 3, verdict(clarity=5), verdict(polite=0)]
    judge = ScriptedJudge(tmp_path / "judge", *replies, verdict(clarity=5), "No idea.")
    repo.commit(project({"polite": {"ask": "Is it polite?"}}, judge=judge.config()))
    out = tmp_path / "out"
    (trial,) = run(repo, "--out", out).trials
    assert (trial["rules"], trial["unknown_rules"]) == ({"polite": None}, {"polite": "judge"})
    assert "unreadable" in trial["rule_evidence"]["polite"]
    for _ in range(2):  # The second time it fails again, and the answer is kept.
        assert repo.fairtrial("judge", out).status == 0
        (trial,) = json.loads((out / "report.json").read_text())["trials"]
        assert (trial["rules"], trial["unknown_rules"]) == ({"polite": False}, {})


def test_a_resumed_run_asks_only_what_is_open_and_counts_its_cost(repo, tmp_path):
    judge = ScriptedJudge(tmp_path / "j", verdict(clarity=5), *["No idea."] * 3, verdict(polite=1))
    costs = """; echo '{"usage": {"cost_usd": 0.25}}' > $FAIRTRIAL_REPORT"""
    entry = judge.config(command=judge.command + costs)
    repo.commit(project({"polite": {"ask": "Is it polite?"}}, judge=entry))
    out = tmp_path / "out"
    (before,) = run(repo, "--out", out).trials
    result = run(repo, "--out", out, "--resume")
    (trial,) = result.trials
    assert (trial["rules"], trial["started"]) == ({"polite": True}, before["started"])
    assert [usage["cost_usd"] for usage in trial["question_usage"]] == [0.75, 0.25]
    assert len(trial["judgements"]) == 1 and "judge $1.25" in result.output


def test_a_new_rule_cannot_harm_the_bases(repo, tmp_path):
    def reply(name):
        return f"*{name}*) echo '{json.dumps(verdict(**{name: 1}))}';;"

    script = f'case "$(cat)" in *Sabotage*) exit 1;; {reply("polite")} {reply("clarity")} esac'
    judge = {"agent": "command", "command": script, "rubric": {"clarity": "Easy to follow"}}
    rules = {"polite": {"ask": "Is it polite?"}, "done": {"require": {"shell": "test -f done"}}}
    base = repo.commit(project(rules, judge=judge))
    added = {"wrecks": {"require": {"shell": "rm done"}}, "sways": {"ask": "Sabotage?"}}
    repo.write({**project({**added, **rules}, judge=judge), "agent.sh": AGENT + "true\n"})
    trials = run(repo, "--base", base).trials
    assert trials
    for trial in trials:
        assert trial["reward"] == 1
        assert trial["rules"] == {"polite": True, "done": True, "wrecks": True, "sways": None}


@pytest.mark.parametrize("backend", ["anthropic", "openai"])
def test_an_api_judge_is_bound_to_one_answer_for_each_question(repo, backend):
    reply = {"dimensions": {n: {"score": 0, "reasoning": "Curt."} for n in ("clarity", "polite")}}
    scripts = [
        {"when": word, "replies": [{"json": {"dimensions": {name: reply["dimensions"][name]}}}]}
        for word, name in [("Is it polite?", "polite"), ("Easy to follow", "clarity")]
    ]
    with ScriptedModel(None, scripts) as model:
        judge = {"agent": backend, "model": "a-model", "base_url": model.url, "rubric": CLARITY}
        repo.commit(project({"polite": {"ask": "Is it polite?"}}, judge=judge))
        keys = {"KEY": SECRET, f"{backend.upper()}_API_KEY": "made-up-key-of-a-judge"}
        (trial,) = repo.run("--yes", env=keys).trials
        _, asked = model.requests()
    assert (trial["rules"], trial["rule_evidence"]) == ({"polite": False}, {"polite": "Curt."})
    assert '"required": ["polite"]' in json.dumps(asked.body)
