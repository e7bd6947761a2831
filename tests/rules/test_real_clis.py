"""Rules on the real CLIs' traces, with each as its own judge, and on a Harbor task."""

import pytest

from tests.judge.support import CLARITY, verdict
from tests.support import suites
from tests.support.model import ScriptedModel

pytestmark = pytest.mark.docker

KEYS = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"], "made-up-key-4711")
SKILL = "---\nname: tidy\ndescription: For chores\n---\nTidy up.\n"
STEPS = [
    {"skill": "tidy"},
    {"shell": "grep -c 'pip install' AGENTS.md && ./lint"},
    {"write": {"/workspace/app.py": "print(1)\n"}},
    {"shell": "env CI=1 sh test.sh"},
    {"text": "Done."},
]
LAST = {"succeeded": True, "after_last_edit": True}
RULES = {
    "uv": {"source": "never pip install", "forbid": {"ran": "pip install"}},
    "tested": {"require": {"ran": {"command": "test.sh", **LAST}}},
    "linted": {"require": {"ran": {"command": "lint", "succeeded": True}}},
    "looks-last": {"require": {"ran": {"command": "grep", "after_last_edit": True}}},
    "tidies-first": {"require": {"skills": {"name": "tidy", "before": {"edited": "*.py"}}}},
    "polite": {"ask": "Is it polite?"},
}


@pytest.mark.parametrize(
    ("agent", "model", "path"), [("claude", "claude-sonnet-4-6", ""), ("codex", "gpt-5.5", "/v1")]
)
def test_rules_read_a_real_trace_and_a_cli_answers_questions(repo, network, agent, model, path):
    script = [
        {"when": "Is it polite?", "replies": [{"json": {**verdict(polite=1), "summary": ""}}]},
        {"judge": True, "replies": [{"json": {**verdict(clarity=5), "summary": ""}}]},
        {"replies": STEPS},
    ]
    with ScriptedModel(network, script) as server:
        cli = {"agent": agent, "model": model, "base_url": server.url + path}
        config = suites.config(
            sandbox="docker",
            network=network.name,
            cli={**cli, "skills": "skills", "files": "AGENTS.md"},
            judge={**cli, "rubric": CLARITY},
            rules=RULES,
        )
        files = {"AGENTS.md": "Never pip install.\n", "test.sh": "", "skills/tidy/SKILL.md": SKILL}
        repo.commit({"fairtrial.yml": config, **files})
        (trial,) = repo.run("--yes", env=KEYS).trials
    broken = [name for name, kept in trial["rules"].items() if not kept]
    assert (broken, trial["unknown_rules"]) == (["linted", "looks-last"], {})


def test_the_suites_rules_apply_to_a_harbor_task(repo):
    rules = {
        "made": {"require": {"created": "new.txt", "shell": "test -f new.txt"}},
        "kept": {"forbid": {"deleted": "old.txt"}},
        "said": {"require": {"content": {"files": "same.txt", "text": "same"}}},
    }
    dockerfile = f"FROM {suites.IMAGE}\nWORKDIR /app\nRUN touch old.txt && echo same > same.txt\n"
    bot = suites.agent("touch new.txt; rm old.txt")
    repo.commit(
        {
            "fairtrial.yml": suites.config(["task"], "docker", bot=bot, rules=rules),
            "task/task.toml": "",
            "task/instruction.md": "Tidy up.",
            "task/environment/Dockerfile": dockerfile,
            "task/tests/test.sh": "echo 1 > /logs/verifier/reward.txt\n",
        }
    )
    (trial,) = repo.run().trials
    assert (trial["reward"], trial["rules"]) == (1, {"made": True, "kept": False, "said": True})
