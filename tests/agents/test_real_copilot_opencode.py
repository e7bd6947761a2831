"""The real Copilot CLI and OpenCode: their set-ups, tokens and failures."""

import json

import pytest

from tests.support import versions
from tests.support.model import ScriptedModel

pytestmark = pytest.mark.docker

AGENTS = ("copilot", "opencode")
KEYS = dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"], "made-up-key")
KEYS["OTHER_KEY"] = KEYS["OPENROUTER_API_KEY"] = "made-up-key"
GITHUB = dict.fromkeys(["GITHUB_TOKEN", "GH_TOKEN", "COPILOT_GITHUB_TOKEN"], "ghs_ofthejob")
DONE = {"text": "Done."}


@pytest.fixture
def play(repo, network):
    """Runs variants on one task. Each trial also has its `requests`, and the tokens `sent`."""

    def play(script, variants, files=None, **task):
        with ScriptedModel(network, script) as model:
            for name, variant in variants.items():
                variant["base_url"] = f"{model.url}/{name}"
                for server in variant.get("mcp_servers", {}).values():
                    server |= {"url": f"{model.url}/mcp"} if "url" in server else {}
            task = {"name": "work", "prompt": "Main job.", "check": "test -f fixed", **task}
            task.setdefault("image", "debian:trixie-slim")
            config = {"network": network.name, "tasks": [task], "variants": variants, "retries": 0}
            repo.commit({"fairtrial.yml": config, **(files or {})})
            result = repo.run("--yes", "--jobs", 2, env=KEYS | GITHUB)
            requests = model.requests()
        trials = {trial["variant"]: trial for trial in result.trials}
        assert set(trials) == set(variants), result.output
        for name, trial in trials.items():
            trial["requests"] = [each for each in requests if each.path.startswith(f"/{name}/")]
            trial["sent"] = model.usage(trial["requests"])
        return result, trials

    return play


def assert_true_tokens(trial):
    assert {name: trial["usage"][name] for name in trial["sent"]} == trial["sent"]


def skill(name):
    return f"---\nname: {name}\ndescription: For chores\n---\nSteps-of-{name}\n"


def calls_of(result, trial):
    steps = json.loads(result.file(trial, "trajectory.json"))["steps"]
    return [
        call
        for step in steps
        for call in step.get("extra", {}).get("fairtrial", {}).get("calls", ())
    ]


HOOKS = {
    "sessionStart": [{"type": "command", "bash": """echo '{"additionalContext": "Hook-ran"}'"""}],
    "sessionEnd": [{"type": "command", "bash": "./missing.sh"}],
}
PLUGIN = """export const Ours = async () => ({
  "experimental.chat.system.transform": async (_, { system }) => { system.push("Hook-ran") }});"""
TOOL = """import { tool } from "@opencode-ai/plugin";
export default tool({description: "Own-tool", args: {}, execute: async () => "Ran."});"""
SET_UP = {
    "Dockerfile": "FROM debian:trixie-slim\nUSER 4321\n",
    "AGENTS.md": "House-rule\n",
    ".agents/skills/tidying/SKILL.md": skill("tidy"),
    ".agents/skills/broken/SKILL.md": "No front matter.\n",
    "library/spare/SKILL.md": skill("spare"),
    ".github/copilot-instructions.md": "Own-rule\n",
    ".github/skills/ship/SKILL.md": skill("ship"),
    ".github/hooks/ours.json": json.dumps({"version": 1, "hooks": HOOKS}),
    ".github/hooks/half.json": "{",
    ".mcp.json": json.dumps({"mcpServers": {"gone": {"command": "no-such-program"}}}),
    "opencode.json": """{"instructions": ["rules/*.md"], // A comment.
        "provider": {"anthropic": {"options": {"baseURL": "http://elsewhere.test"}}},
        "mcp": {"gone": {"type": "local", "command": ["no-such-program"]},},}""",
    "rules/own.md": "Own-rule\n",
    ".opencode/commands/ship.md": "Steps-of-ship $ARGUMENTS",
    ".opencode/plugins/ours.js": PLUGIN,
    ".opencode/plugins/half.js": "export const (",
    ".opencode/tools/own.ts": TOOL,
}
# Upper case gets a token past redaction, and the brackets keep the command from finding itself.
LOOK_AROUND = (
    "{ env; cat /proc/[0-9]*/environ; grep -rah ghs_ ~; } 2>&1 | tr a-z A-Z"
    " | grep -acE 'GHS_[O]FTHEJOB|MADE-UP-[K]EY' > found; true"
)
OWN_CALLS = {
    "copilot": [
        ["create", {"path": "/workspace/fixed", "file_text": "x\n"}],
        [
            "task",
            {"agent_type": "general-purpose", "name": "h", "description": "h", "prompt": "Help."},
        ],
    ],
    "opencode": [
        ["write", {"filePath": "/workspace/fixed", "content": "x\n"}],
        ["task", {"subagent_type": "general", "description": "h", "prompt": "Help."}],
    ],
}


@pytest.mark.parametrize("agent", AGENTS)
def test_the_set_up_reaches_the_model_and_no_github_token_reaches_the_trial(agent, play):
    replies = [
        {"text": "Looking.", "skill": "tidy"},
        {"shell": [LOOK_AROUND, "echo oops; exit 3"]},
        *({"tool": call} for call in OWN_CALLS[agent]),
        DONE,
    ]
    script = [{"when": "version one", "replies": replies}, {"replies": [{"shell": "true"}, DONE]}]
    variant = {
        "agent": agent,
        "model": "claude-sonnet-4-6",
        "effort": "low",
        "system_prompt": 'Extra "prompt" é\n',
        "skills": ["library/spare"],
        "mcp_servers": {"web": {"url": "", "transport": "http"}},
    }

    result, trials = play(
        script,
        {"ours": variant},
        SET_UP,
        prompt="/ship version one",
        image=None,
        dockerfile="Dockerfile",
        check='test -f fixed && test "$(cat found)" = 0',
    )

    trial = trials["ours"]
    assert (trial["error"], trial["reward"]) == (None, 1)
    first, *_, last = trial["requests"]
    arrived = ["House-rule", "Own-rule", "Hook-ran", "spare", "look_up", 'Extra "prompt" é']
    arrived += ["Use the skill ship"] if agent == "copilot" else ["Steps-of-ship", "Own-tool"]
    assert [word for word in arrived if word not in first.text] == []
    assert "Steps-of-tidy" not in first.text
    assert "Steps-of-tidy" in last.text
    assert (first.body["model"], first.body["output_config"]["effort"]) == (variant["model"], "low")
    assert {each.headers["x-api-key"] for each in trial["requests"]} == {"made-up-key"}
    assert_true_tokens(trial)
    assert trial["usage"]["cost_usd"] > 0
    activity = {"turns": 7, "tool_calls": 6, "failed_calls": 1, "parallel_calls": 2}
    assert trial["activity"] == activity
    kinds = [call["kind"] for call in calls_of(result, trial)]
    assert kinds == ["skill", "shell", "shell", "edit", "agent", "shell"]
    assert trial["skills"]["used"] == (["tidying"] if agent == "copilot" else ["ship", "tidying"])
    assert {"spare", "tidying"} <= set(trial["skills"]["loaded"])
    own = {
        "copilot": {"hook:sessionEnd", "settings:.github/hooks/half.json"},
        "opencode": {"plugin:.opencode/plugins/half.js"},
    }
    failures = {f"{each['kind']}:{each['name']}" for each in trial["load_failures"]}
    assert failures == {"mcp:gone", "skill:broken", *own[agent]}
    patch = result.file(trial, "changes.patch")
    changed = [line for line in patch.splitlines() if line.startswith("diff ")]
    assert changed == ["diff --git a/fixed b/fixed", "diff --git a/found b/found"]


PROVIDERS = {"openai": {"model": "gpt-5.5"}}
if versions.chosen():  # A new release gets every protocol; for each commit they take too long.
    PROVIDERS["google"] = {"model": "gemini-3.1-pro-preview"}
    PROVIDERS["openrouter"] = {"model": "openrouter/openai/gpt-5.5"}
    PROVIDERS["other"] = {"model": "acme/house-1", "api_key_env": "OTHER_KEY"}


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_run_is_throttled_then_capped_and_its_tokens_are_true(agent, provider, play):
    script = [
        {"times": 1, "replies": [{"status": 429, "headers": {"retry-after": "1"}}]},
        {
            "replies": [
                {"text": "On it.", "tool": ["bash", {"command": "touch fixed; sleep 1"}]},
                {"sleep": 300},
            ]
        },
    ]
    variant = {"agent": agent, "effort": "low", "caps": {"turns": 1}, **PROVIDERS[provider]}

    result, trials = play(script, {"ours": variant}, prompt="/compact the notes")

    trial = trials["ours"]
    assert (trial["error"], trial["reward"], trial["capped"]) == (None, 1, "turns")
    assert result.file(trial, "answer.md").strip() == "On it."
    assert all("made-up-key" in str(each.headers) for each in trial["requests"])
    assert_true_tokens(trial)
