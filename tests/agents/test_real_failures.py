"""What goes wrong with a real CLI is told apart from a wrong answer."""

import pytest

from tests.agents import accounts
from tests.support.model import ScriptedModel

pytestmark = pytest.mark.docker

KEYS = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"], "made-up-key")
MODELS = {
    "claude": "claude-sonnet-4-6",
    "codex": "gpt-6.3-astra",
    "gemini": "gemini-2.5-pro",
    "pi": "claude-sonnet-4-6",
}
DONE = {"text": "Done."}


@pytest.fixture
def play(repo, network):
    """Runs each named agent on one task. Gives the result, trials by agent, and the tokens sent."""

    def play(script, agents, *args, task=None, variant=None, env=KEYS, **config):
        with ScriptedModel(network, script) as model:
            variants = {
                agent: {"agent": agent, "model": MODELS[agent], "base_url": f"{model.url}/{agent}"}
                | (variant or {})
                for agent in agents
            }
            work = {"name": "work", "prompt": "Main job.", "image": "debian:trixie-slim"}
            tasks = [{**work, "check": "test -f fixed", "timeout": 200, **(task or {})}]
            config = {"network": network.name, "tasks": tasks, "variants": variants, **config}
            repo.commit({"fairtrial.yml": config})
            result = repo.run("--yes", *args, env=env)
            requests = model.requests()
        asked = {
            agent: [request for request in requests if request.path.startswith(f"/{agent}/")]
            for agent in agents
        }
        result.requests = asked
        result.sent = {agent: model.usage(asked[agent]) for agent in agents}
        return result, {trial["variant"]: trial for trial in result.trials}

    return play


def causes(trials):
    return {agent: trial["error"] and trial["error"]["cause"] for agent, trial in trials.items()}


def assert_true_tokens(result, trials):
    for agent, trial in trials.items():
        assert {name: trial["usage"][name] for name in result.sent[agent]} == result.sent[agent]


def test_a_rejected_key_stops_each_agent_at_once(play):
    result, _ = play([{"replies": [{"status": 401}]}], MODELS, "--attempts", 3, "--jobs", 1)
    assert (result.status, result.report["verdict"]) == (4, "incomplete")
    assert {(each["reward"], each["error"]["cause"]) for each in result.trials} == {
        (None, "credential")
    }
    assert "Create a new token or key" in result.output
    # Left alone, Claude Code would ask eleven times a trial, and Codex six.
    assert all(1 <= len(asked) <= 4 for asked in result.requests.values())


def test_a_spent_quota_is_not_retried(play):
    headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "anthropic-ratelimit-unified-reset": "4102444800",
    }
    spent = {"status": 429, "code": "usage_limit_reached", "headers": headers}
    env = {
        "CLAUDE_CODE_OAUTH_TOKEN": accounts.CLAUDE_TOKEN,
        "CODEX_AUTH_JSON": accounts.codex_login(),
    }
    result, trials = play(
        [{"replies": [{"shell": "touch fixed"}, spent]}], ["claude", "codex"], env=env
    )
    assert causes(trials) == {"claude": "quota", "codex": "quota"}
    assert [(each["reward"], each["retries"]) for each in result.trials] == [(None, 0)] * 2
    assert_true_tokens(result, trials)


def test_a_rate_limit_is_retried_from_a_clean_workspace(play):
    script = [
        {"times": 2, "replies": [{"shell": "touch half-done"}, {"status": 429}]},
        {"replies": [{"shell": "test -f half-done || touch fixed"}, DONE]},
    ]
    _, trials = play(script, ["claude"], variant={"env": {"CLAUDE_CODE_MAX_RETRIES": "0"}})
    trial = trials["claude"]
    assert (trial["reward"], trial["retries"], trial["retry_usage"]["output"]) == (1, 1, 25)


def test_a_run_stopped_at_its_cap_is_graded_and_its_tokens_are_true(play):
    script = [{"replies": [{"shell": "touch fixed"}, {"shell": "true"}, {"shell": "sleep 300"}]}]
    result, trials = play(script, MODELS, variant={"caps": {"turns": 2}})
    assert {(each["reward"], each["capped"]) for each in trials.values()} == {(1, "turns")}
    assert_true_tokens(result, trials)


def test_the_tokens_of_a_crashed_cli_are_true(play):
    replies = [{"shell": "true"}, {"shell": "sleep 1; kill -9 $PPID"}, DONE]
    result, trials = play([{"replies": replies}], ["claude", "gemini"])
    assert causes(trials) == {"claude": "crash", "gemini": "crash"}
    assert_true_tokens(result, trials)


def test_codex_scripts_and_sub_agents_are_traced(play):
    script = 'await Promise.all(["touch fixed", "exit 3"].map(cmd => tools.exec_command({cmd})))'
    spawn = {"task_name": "helper", "message": "Help.", "fork_turns": "all"}
    replies = [
        {"tool": ["exec", script]},
        {"tool": ["exec", "throw new Error('no')"]},
        {"tool": ["collaboration.spawn_agent", spawn]},
        {"tool": ["collaboration.wait_agent", {"timeout_ms": 10_000}]},
        DONE,
    ]
    helper = "NEW_TASK\nTask name: /root/helper"
    rules = [
        {"when": helper, "times": 1, "replies": [{"shell": "sleep 1"}]},
        {"when": helper, "replies": [DONE]},
        {"replies": replies},
    ]
    result, trials = play(rules, ["codex"])
    activity = {"turns": 7, "tool_calls": 6, "failed_calls": 2, "parallel_calls": 2}
    assert (trials["codex"]["reward"], trials["codex"]["activity"]) == (1, activity)
    assert_true_tokens(result, trials)


def test_a_trial_by_another_model_stays_out_of_the_row(play):
    swapped = {**DONE, "model": "stand-in-1", "headers": {"openai-model": "stand-in-1"}}
    _, trials = play([{"replies": [swapped]}], MODELS)
    assert causes(trials) == dict.fromkeys(MODELS, "wrong-model")
    assert {each["answered_by"] for each in trials.values()} == {"stand-in-1"}


def test_an_image_without_bash_is_no_zero(play, repo):
    repo.write({"Dockerfile": "FROM debian:trixie-slim\nRUN rm /usr/bin/bash\n"})
    script = [{"replies": [{"shell": "touch fixed"}, DONE]}]
    result, trials = play(script, MODELS, task={"image": None, "dockerfile": "Dockerfile"})
    assert causes(trials) == {"claude": "tools", "gemini": "tools", "codex": None, "pi": None}
    assert [trials[agent]["reward"] for agent in MODELS] == [None, 1, None, 1]
    assert "no bash" in trials["claude"]["error"]["detail"]
    assert result.requests["claude"] == []


def test_codex_gets_certificates_and_the_variants_effort(play, repo):
    repo.write(
        {
            "Dockerfile": "FROM debian:trixie-slim\nRUN rm -rf /etc/ssl\nENV SSL_CERT_FILE=\n",
            ".codex/config.toml": 'model_reasoning_effort = "high"\nmodel_verbosity = "high"\n',
        }
    )
    replies = [
        {"shell": 'grep -q "BEGIN CERTIFICATE" "$CODEX_CA_CERTIFICATE" && touch fixed'},
        DONE,
    ]
    task = {"image": None, "dockerfile": "Dockerfile"}
    result, trials = play([{"replies": replies}], ["codex"], task=task, variant={"effort": "low"})
    assert trials["codex"]["reward"] == 1
    body = result.requests["codex"][0].body
    assert (body["reasoning"]["effort"], body["text"]["verbosity"]) == ("low", "high")


def test_skills_are_installed_loaded_and_used_apart(play, repo):
    head = "---\nname: {0}\ndescription: For chores\n---\n"
    repo.write(
        {
            "shared/whole/SKILL.md": head.format("whole") + "See references/a.md.\n",
            "shared/whole/references/a.md": "fixed",
            "shared/idle/SKILL.md": head.format("idle"),
            "shared/hidden/SKILL.md": "<!-- licence -->\n" + head.format("hidden"),
            ".agents/README.md": "",
        }
    )
    (repo.path / ".agents/skills").symlink_to("../shared")
    follow = {"shell": "touch $(cat .agents/skills/whole/references/a.md)"}
    result, trials = play([{"replies": [{"skill": "whole"}, follow, DONE]}], ["pi"])
    assert ".agents/skills/hidden has no front matter on line 1" in result.output
    assert trials["pi"]["reward"] == 1
    assert trials["pi"]["skills"] == {
        "installed": ["hidden", "idle", "whole"],
        "loaded": ["idle", "whole"],
        "used": ["whole"],
        "traced": True,
        "touched": ["whole"],
    }


def test_an_old_cli_and_a_withdrawn_model_get_one_try_and_the_setting_to_change(play):
    said = {
        "claude-sonnet-4-6": "Claude Code 2.1.358 does not support this model; "
        "version 2.1.400 or newer is required.",
        "gpt-6.3-astra": "The 'gpt-6.3-astra' model requires a newer version of Codex.",
        "gemini-2.5-pro": "This model models/gemini-2.5-pro is no longer available to new users.",
    }
    script = [
        {"model": model, "replies": [{"status": 404 if "gemini" in model else 400, "message": why}]}
        for model, why in said.items()
    ]
    _, trials = play(script, ["claude", "codex", "gemini"])
    assert causes(trials) == {
        "claude": "outdated-cli",
        "codex": "outdated-cli",
        "gemini": "unknown-model",
    }
    for agent, trial in trials.items():
        setting = "Set `model`" if agent == "gemini" else "Set `version`"
        assert (trial["retries"], trial["error"]["remedy"].startswith(setting)) == (0, True)


def test_the_model_behind_an_alias_is_scored_and_priced(play):
    true = {"model": "claude-sonnet-4-6"}
    script = [{"replies": [{"shell": "touch fixed", **true}, {**DONE, **true}]}]
    _, trials = play(script, ["claude"], variant={"model": "team-default"})
    trial = trials["claude"]
    assert (trial["error"], trial["reward"]) == (None, 1)
    assert trial["usage"]["cost_usd"] == pytest.approx(0.0030375)
