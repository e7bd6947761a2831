"""A repository's hooks, servers, commands and skills reach each real CLI, or are named."""

import json

import pytest

from tests.agents import accounts
from tests.support.model import ScriptedModel

pytestmark = pytest.mark.docker

KEYS = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"], "made-up-key")
MODELS = {
    "claude": "claude-sonnet-4-6",
    "codex": "gpt-5.5",
    "gemini": "gemini-3.1-pro-preview",
    "pi": "claude-sonnet-4-6",
}
DONE = {"text": "Done."}


@pytest.fixture
def play(repo, network):
    """Runs agents on one task for each prompt. The result also has the `requests` to the model."""

    def play(script, files, variants, prompts, task=None, env=KEYS, **config):
        with ScriptedModel(network, script) as model:
            for name, variant in variants.items():
                variant.setdefault("agent", name)
                variant.setdefault("model", MODELS[variant["agent"]])
                variant.setdefault("base_url", f"{model.url}/{name}")
            common = {"image": "debian:trixie-slim", "check": "true", **(task or {})}
            tasks = [{"name": name, "prompt": text, **common} for name, text in prompts.items()]
            config = {"network": network.name, "tasks": tasks, "variants": variants, **config}
            repo.write({"fairtrial.yml": config, **files})
            for path in repo.path.rglob("*.sh"):
                path.chmod(0o644 if path.name == "plain.sh" else 0o755)
            repo.commit()
            urls = {
                "OPENAI_BASE_URL": f"{model.url}/usual",
                "FAIRTRIAL_RUNNER_NETWORK": network.name,
            }
            result = repo.run("--yes", "--jobs", 4, env={**env, **urls})
            result.requests = [each for each in model.requests() if each.usage]
        return result

    return play


def sent(result, variant):
    return "\n".join(each.text for each in result.requests if each.path.startswith(f"/{variant}/"))


def failures(trial):
    return {f"{each['kind']}:{each['name']}": each["detail"] for each in trial["load_failures"]}


def hooks(**commands):
    events = {
        event: [{"hooks": [{"type": "command", "command": command}]}]
        for event, command in commands.items()
    }
    return {"hooks": events}


def skill(name, more=""):
    return f"---\nname: {name}\ndescription: For chores\n{more}---\nSteps-of-{name}\n"


SERVERS = {"gone": {"command": "no-such-program"}, "far": {"url": "http://far.test/mcp"}}
EXTENSION = """export default (pi) => pi.on("before_agent_start",
  (event) => ({systemPrompt: event.systemPrompt + "Hook-ran"}));"""
REFUSE = "echo Not that >&2; exit 2"
GEMINI_CONTEXT = """echo '{"hookSpecificOutput": {"additionalContext": "Hook-ran"}}'"""
SETUPS = {
    ".claude/settings.json": json.dumps(
        hooks(SessionStart="echo Hook-ran", Stop="./missing.sh", PreToolUse=REFUSE)
    ),
    ".mcp.json": json.dumps({"mcpServers": {**SERVERS, "far": {"type": "http", **SERVERS["far"]}}}),
    ".claude/skills/shipping/SKILL.md": skill("ship", "disable-model-invocation: true\n"),
    ".claude/skills/quiet/SKILL.md": skill("quiet", "user-invocable: false\n"),
    ".claude/skills/broken/SKILL.md": '---\nname: [\ndescription: "a\n---\n',
    ".claude/skills/plain/SKILL.md": "Claude Code needs no front matter.\n",
    ".codex/hooks.json": json.dumps(
        hooks(SessionStart="echo Hook-ran", Stop=".codex/plain.sh", PreToolUse=REFUSE)
    ),
    ".codex/plain.sh": "true\n",
    ".codex/config.toml": (
        'service_tier = "fast"\n[mcp_servers]\n'
        'gone = {command = "no-such-program"}\nfar = {url = "http://far.test/mcp"}\n'
    ),
    ".gemini/settings.json": json.dumps(
        hooks(BeforeAgent=GEMINI_CONTEXT, SessionStart="no-such-program", BeforeTool=REFUSE)
        | {"mcpServers": SERVERS}
    ),
    ".gemini/commands/ship.toml": 'prompt = "Steps-of-ship {{args}}"\n',
    ".pi/extensions/ours.js": EXTENSION,
    ".pi/mcp.json": json.dumps(
        {"mcpServers": {name: {**each, "exposure": "direct"} for name, each in SERVERS.items()}}
    ),
    ".agents/skills/shipping/SKILL.md": skill("ship"),
    ".agents/skills/broken/SKILL.md": "No front matter.\n",
}


def test_each_cli_runs_its_set_up_and_what_cannot_load_is_named(play, repo):
    # These secrets are words of the CLIs' own events.
    words = {"ONE": "assistant", "OTHER": "result"}
    variants = {agent: {"env": {name: f"${{{name}}}" for name in words}} for agent in MODELS}
    variants["codex"]["base_url"] = None
    script = [{"replies": [{"shell": "ls .agents/skills/*/SKILL.md"}, DONE]}]

    result = play(
        script, SETUPS, variants, {"ship": "/ship 1.2"}, env=KEYS | words, network="model-only"
    )

    trials = {trial["variant"]: trial for trial in result.trials}
    broken_hook = {"claude": "Stop", "codex": "Stop", "gemini": "SessionStart"}
    for agent, trial in trials.items():
        text = sent(result, "usual" if agent == "codex" else agent)
        assert (trial["error"], trial["usage"]["output"]) == (None, 75)
        assert [word for word in ("Hook-ran", "Steps-of-ship", "1.2") if word not in text] == []
        expected = {"mcp:gone", "mcp:far", "skill:broken"}
        expected |= {f"hook:{broken_hook[agent]}"} if agent in broken_hook else set()
        assert set(failures(trial)) == expected, agent
        assert trial["skills"]["used"] == ["ship" if agent == "gemini" else "shipping"]
    first = next(each for each in result.requests if each.path.startswith("/usual/"))
    assert "web_search" in [tool["type"] for tool in first.body["tools"]]
    # 300 tokens in, 3,000 cached and 75 out, at 2.5 times $5, $0.50 and $30 for a million.
    usage = trials["codex"]["usage"]
    assert (usage["cost_usd"], usage["uncached_usd"]) == pytest.approx((0.013125, 0.046875))


def test_claude_code_loads_plugins_whole_and_the_judge_gets_none_of_it(play, network):
    project = {
        "extraKnownMarketplaces": {"ours": {"source": {"source": "directory", "path": "./m"}}},
        "enabledPlugins": {"team@ours": True, "far@elsewhere": True},
    }
    market = {
        "name": "ours",
        "owner": {"name": "Us"},
        "plugins": [{"name": "team", "source": "./t"}],
    }
    helper = json.dumps(hooks(PreToolUse="touch helper-hook-ran")["hooks"])
    files = {
        ".claude/settings.json": json.dumps(project),
        ".claude/agents/helper.md": skill("helper", f"hooks: {helper}\n"),
        "m/.claude-plugin/marketplace.json": json.dumps(market),
        "m/t/hooks/hooks.json": json.dumps(hooks(SessionStart="echo Team-hook-ran")),
        "kit/.claude-plugin/plugin.json": '{"name": "kit"}',
        "kit/hooks/hooks.json": json.dumps(hooks(SessionStart="${CLAUDE_PLUGIN_ROOT}/start.sh")),
        "kit/start.sh": "echo Kit-hook-ran\n",
        "kit/commands/go.md": "Steps-of-go $ARGUMENTS",
        "kit/agents/critic.md": "---\nname: critic\ndescription: Critic-role\n---\nCriticise.",
        "kit/skills/tidy/SKILL.md": skill("tidy"),
        "kit/.mcp.json": json.dumps({"mcpServers": {"db": SERVERS["gone"]}}),
        "half/.claude-plugin/plugin.json": '{"name": "half"}',
        "half/hooks/hooks.json": "{",
    }
    delegate = {"subagent_type": "helper", "description": "Help", "prompt": "Help."}
    scores = {"dimensions": [{"name": "clarity", "score": 5, "reasoning": "Fine."}], "summary": ""}
    script = [
        {"when": "Steps-of-helper", "replies": [{"shell": "true"}, DONE]},
        {"replies": [{"skill": "kit:tidy"}, {"tool": ["Agent", delegate]}, DONE]},
    ]
    variants = {"claude": {"plugins": ["kit", "half"], "auth": "oauth"}}
    env = {**KEYS, "CLAUDE_CODE_OAUTH_TOKEN": accounts.CLAUDE_TOKEN}
    with ScriptedModel(network, [{"replies": [{"json": scores}, DONE]}]) as model:
        judge = {"agent": "claude", "base_url": model.url, "rubric": {"clarity": {"max": 10}}}
        task = {"check": "test -f helper-hook-ran"}
        result = play(script, files, variants, {"go": "/go 1.2"}, task, env, judge=judge)
        judged = "\n".join(each.text for each in model.requests())

    (trial,) = result.trials
    arrived = ["Team-hook-ran", "Kit-hook-ran", "Steps-of-go 1.2", "Critic-role", "Steps-of-tidy"]
    assert [word for word in arrived if word not in sent(result, "claude")] == []
    assert [word for word in arrived if word in judged] == []
    assert (trial["reward"], trial["score"]) == (1, 0.5)
    assert set(failures(trial)) == {"mcp:db", "plugin:half", "plugin:far"}
    assert "kit:tidy" in set(trial["skills"]["installed"]) & set(trial["skills"]["used"])
    usage = trial["usage"]
    assert usage["cache_write_1h"] > 0
    rates = {"input": 3, "cache_read": 0.3, "cache_write": 3.75, "output": 15}
    rates["cache_write_1h"] = 6 - 3.75
    assert usage["cost_usd"] == pytest.approx(sum(usage[k] * rates[k] for k in rates) / 1e6)


def test_model_only_allows_the_servers_of_the_base_and_names_a_new_one(repo, network):
    with ScriptedModel(network, [{"replies": [DONE]}]) as model:
        claude = {"agent": "claude", "model": MODELS["claude"], "base_url": model.url}
        task = {"name": "work", "prompt": "Work.", "image": "debian:trixie-slim", "check": "true"}
        config = {"network": "model-only", "tasks": [task], "variants": {"claude": claude}}
        servers = {"web": {"type": "http", "url": f"{model.url}/mcp"}}
        repo.commit({"fairtrial.yml": config, ".mcp.json": json.dumps({"mcpServers": servers})})
        servers["far"] = {"type": "http", **SERVERS["far"]}
        repo.write({".mcp.json": json.dumps({"mcpServers": servers})})
        env = {**KEYS, "FAIRTRIAL_RUNNER_NETWORK": network.name}
        result = repo.run("--yes", "--base", "HEAD", env=env)
        last = model.requests()[-1]

    head = next(trial for trial in result.trials if trial["arm"] == "head")
    assert failures(head) == {"mcp:far": "`network: model-only` blocks its host, far.test."}
    assert "mcp__web__look_up" in last.text


def throttled(seconds, times):
    refusal = {"status": 429, "headers": {"retry-after": str(seconds)}}
    return {"times": times, "replies": [refusal]}


def test_waiting_for_the_provider_is_not_the_agents_time(play):
    models = {**MODELS, "claude": "claude-opus-4-6"}
    script = [
        {"model": models["claude"], **throttled(5, 2)},
        {"model": models["codex"], **throttled(5, 2)},
        {"model": models["gemini"], **throttled(5, 1)},
        {"model": models["pi"], **throttled(5, 2)},
        {"replies": [{"shell": "touch fixed"}, DONE]},
    ]
    variants = {agent: {"model": model} for agent, model in models.items()}
    # These two start quickly, so they can be given less time than they have to wait.
    variants["claude"]["caps"] = variants["codex"]["caps"] = {"time": 9}

    result = play(script, {}, variants, {"work": "Work."}, {"check": "test -f fixed"}, retries=0)

    assert [(each["reward"], each["timed_out"]) for each in result.trials] == [(1, False)] * 4
    assert all(each["total_seconds"] - each["seconds"] > 3 for each in result.trials)


def test_a_wait_that_outlasts_its_bound_is_an_error_and_no_zero(play):
    script = [{"replies": [{"shell": "true"}, throttled(50, 1)["replies"][0]]}]
    variants = {"claude": {}, "codex": {}}
    task = {"check": "false", "timeout": 5}

    result = play(script, {}, variants, {"work": "Work."}, task, retries=0)

    found = [(each["reward"], each["error"]["cause"]) for each in result.trials]
    assert found == [(None, "throttling")] * 2
