"""Trigger prompts and plugin cases under the real CLIs, against the scripted model."""

import json

import pytest

from tests.evals.library import manifest, markdown
from tests.support.model import ScriptedModel

pytestmark = pytest.mark.docker

KEYS = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"], "made-up-key")
MODELS = {"claude": "claude-sonnet-4-6", "codex": "gpt-5.5"}
PLUGIN = {
    ".claude-plugin/plugin.json": '{"name": "kit"}',
    "skills/pdf/SKILL.md": manifest("pdf"),
    "skills/csv/SKILL.md": manifest("csv"),
}
LOOK = {"shell": "ls"}


def play(repo, network, agent, script, files, **config):
    with ScriptedModel(network, script) as model:
        variant = {"agent": agent, "model": MODELS[agent], "base_url": model.url, "plugins": ["."]}
        config = {"network": network.name, "variants": {agent: variant}, **config}
        repo.commit({"fairtrial.yml": config, **PLUGIN, **files})
        result = repo.run("--yes", env=KEYS)
        return result, [each for each in model.requests() if each.usage]


@pytest.mark.parametrize("agent", MODELS)
def test_a_trigger_trial_ends_once_the_skill_is_chosen_or_after_a_few_turns(repo, network, agent):
    skill = "kit:pdf" if agent == "claude" else "pdf"
    # Claude Code stops by itself. Any other CLI is killed, which takes a moment on a busy machine.
    rest = [*[LOOK if agent == "claude" else {"shell": "sleep 0.3"}] * 20, {"text": "Done."}]
    script = [
        {"when": "Fill the form", "replies": [LOOK, {"skill": skill}, *rest]},
        {"replies": rest},
    ]
    triggers = {"pdf": {"should": "Fill the form", "should_not": "Count the rows"}}

    result, requests = play(repo, network, agent, script, {}, triggers=triggers)

    chosen = [each for each in requests if "Fill the form" in each.text]
    assert len(chosen) <= 3
    assert len(requests) - len(chosen) < 8
    for trial in result.trials:
        assert (trial["status"], trial["rules"]) == ("scored", {"trigger:pdf": True}), trial
        assert (trial["exit_status"], trial["capped"]) == (0, None)
        assert trial["usage"]["input"]


@pytest.mark.parametrize("agent", MODELS)
def test_a_plugin_case_has_its_mocks_and_its_graders_mean_the_same(repo, network, agent):
    graders = {
        "shell": markdown(type="tool_used", tool="Bash", input_match='"command":"[^"]*echo hi'),
        "order": markdown(
            type="tool_order", before={"tool": "Skill", "input_match": "pdf"}, after="Bash"
        ),
        "mock": markdown("Created Crash", type="regex", target="mock_calls"),
        "named": markdown(type="tool_used", tool="mcp__plugin_kit_tracker__create"),
        "other": markdown(type="tool_used", tool="Skill", input_match="csv"),
    }
    files = {
        ".mcp.json": json.dumps({"mcpServers": {"tracker": {"command": "not-installed"}}}),
        "evals/mocks/tracker/create.md": "Created {{input.title}}",
        "evals/a/prompt.md": markdown("File it.", allowed_tools=["Bash(echo *)"]),
        **{f"evals/a/graders/{name}.md": text for name, text in graders.items()},
    }
    tool = f"mcp__plugin_kit_tracker{'__' if agent == 'claude' else '.'}create"
    replies = [
        {"skill": "kit:pdf" if agent == "claude" else "pdf"},
        {"tool": [tool, {"title": "Crash"}]},
        {"shell": "echo hi"},
        {"shell": "touch made"},
        {"text": "Done."},
    ]

    result, _ = play(repo, network, agent, [{"replies": replies}], files, tasks=["evals"])

    (trial,) = result.trials
    kept = {name.partition(":")[2]: answer for name, answer in trial["rules"].items()}
    assert kept == {"shell": True, "order": True, "mock": True, "named": True, "other": False}
    assert (trial["reward"], trial["load_failures"]) == (1, [])
    assert trial["changed_files"] == (agent != "claude")


def test_a_call_that_breaks_a_mocks_expect_ends_the_trial_with_no_reward(repo, network):
    files = {
        "evals/mocks/wiki/page.md": markdown("A page", expect={"id": "number"}),
        "evals/a/prompt.md": "Look it up.",
        "evals/a/graders/calm.md": markdown("Panic", type="regex", match="not_contains"),
    }
    replies = [{"tool": ["mcp__wiki__page", {"id": "seven"}]}, {"text": "Done.", "sleep": 60}]

    result, _ = play(repo, network, "claude", [{"replies": replies}], files, tasks=["evals"])

    (trial,) = result.trials
    assert (trial["status"], trial["reward"], trial["timed_out"]) == ("scored", 0, False)
    assert "Done." not in result.file(trial, "answer.md")
