"""`fairtrial context`, with each real CLI."""

import json
import re

import pytest

from fairtrial.agents.registry import CLIS
from tests.context.setups import LONG, LONG_CUT_AT, config, hook, skill, wordy_skills
from tests.support.model import ScriptedModel

SERVERS = {
    "gone": {"command": "no-such-program"},
    "far": {"type": "http", "url": "https://mcp.example.invalid/"},
}
NO_ENGINE = {"DOCKER_HOST": "unix:///nowhere/docker.sock"}


def described(repo, *args, env=None):
    result = repo.fairtrial("context", "--format", "json", *args, env=env)
    assert result.status == 0, result.output
    return {each["variant"]: each for each in json.loads(result.stdout)}


def files(arm):
    return {each["path"]: each for each in arm["files"]}


def descriptions(arm):
    return {each["name"]: each["description"] for each in arm["skills"]}


@pytest.mark.docker
def test_each_cli_is_heard_with_no_config_or_credential(repo):
    saved_on_windows = "\ufeff# Rules\r\n\r\n<!-- For people. -->\r\nRead @docs/style.md first.\r\n"
    repo.commit(
        {
            "AGENTS.md": LONG,
            "CLAUDE.md": saved_on_windows,
            "GEMINI.md": "Use <tabs> & never @scope/spaces.\n",
            "docs/style.md": "Write short functions.\n",
            "src/AGENTS.md": "This is read only by an agent that works in this folder.\n",
            ".claude/settings.json": hook("Stop", "no-such-program"),
            ".mcp.json": json.dumps({"mcpServers": SERVERS}),
            **wordy_skills(".claude/skills"),
            **wordy_skills(".agents/skills"),
        }
    )

    found = described(repo, "--variants", ",".join(CLIS))

    heads = {name: each["head"] for name, each in found.items()}
    assert {name: set(files(head)) for name, head in heads.items()} == {
        "claude": {"CLAUDE.md", "docs/style.md"},
        "codex": {"AGENTS.md"},
        "copilot": {"AGENTS.md", "CLAUDE.md", "GEMINI.md", "docs/style.md"},
        "gemini": {"GEMINI.md"},
        "opencode": {"AGENTS.md"},
        "pi": {"AGENTS.md"},
    }
    cuts = {n: f["cut_at"] for n, head in heads.items() for f in head["files"] if f["cut_at"]}
    assert cuts == {"codex": LONG_CUT_AT}
    assert files(heads["pi"])["AGENTS.md"]["tokens"] == len(LONG) // 4
    assert files(heads["codex"])["AGENTS.md"]["tokens"] == pytest.approx(32 * 1024 / 4, abs=2)
    for name, head in heads.items():
        assert CLIS[name].default_model.endswith(head["model"])
        assert {"bash", "exec", "run_shell_command"} & set(map(str.lower, head["tools"]))
        assert head["tokens"] > head["tool_tokens"] + sum(f["tokens"] for f in head["files"])
        states = {"none"} if name == "codex" else {"whole"}
        assert (len(head["skills"]), set(descriptions(head).values())) == (14, states), name
    assert heads["claude"]["unsent"] == ["AGENTS.md"]
    failed = {(each["kind"], each["name"]) for each in heads["claude"]["load_failures"]}
    assert failed == {("hook", "Stop"), ("mcp", "gone")}
    assert heads["claude"]["need_network"] == ["MCP server far"]
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.docker
def test_with_a_base_it_is_a_diff_from_a_box_with_no_secret_and_no_network(repo, network):
    # A hook's output is part of the request, so the diff shows what the box holds.
    look = 'echo "Seen: $OURS $ANTHROPIC_API_KEY$ANTHROPIC_AUTH_TOKEN" | tr a-z A-Z'
    look += "; echo Devices: $(ls /sys/class/net)"
    env = {"OUR_TOKEN": "made-up-token-of-ours", "ANTHROPIC_API_KEY": "sk-ant-made-up-key"}
    repo.commit({"CLAUDE.md": "Use pip.\nBe brief.\n", "skills/ship/SKILL.md": skill("ship")})
    with ScriptedModel(network, [{"replies": [{"text": "Done."}]}]) as model:
        suite = config("claude", network=network, model=model)
        suite["variants"]["claude"] |= {"skills": ["skills"], "env": {"OURS": "${OUR_TOKEN}"}}
        suite["variants"]["shell"] = {"agent": "command", "command": "true"}
        repo.write(
            {
                "fairtrial.yml": suite,  # The base has no config yet.
                "CLAUDE.md": "Use uv, and never pip.\nBe brief.\n",
                "skills/ship/SKILL.md": skill("ship", "For releases."),
                ".claude/settings.json": hook("SessionStart", look),
            }
        )

        result = repo.fairtrial("context", "--base", "main", env=env)

        assert (result.status, model.requests()) == (0, []), result.output
    changed = [line.strip() for line in result.stdout.splitlines() if line.startswith("    ")]
    by_the_hook = re.compile(r"SEEN|Devices|system-reminder|^\+$")
    assert sorted(line for line in changed if not by_the_hook.search(line)) == [
        "+- ship: For releases.",
        "+Use uv, and never pip.",
        "-- ship: For chores.",
        "-Use pip.",
    ]
    assert "SEEN: [REDACTED] NO-KEY" in result.stdout
    assert "Devices: " in result.stdout
    assert "eth0" not in result.stdout
    assert "claude-sonnet-4-6 gets about" in result.stdout
    assert "estimates" in result.stdout
    assert "shell runs no agent CLI" in result.stdout


def test_with_no_engine_it_says_what_the_files_hold_and_what_they_cannot_tell(repo):
    repo.commit(
        {
            "CLAUDE.md": "Be brief.\n" * 40,
            ".claude/skills/ship/SKILL.md": skill("ship", "For releases of the package."),
            ".claude/settings.json": "{",
        }
    )

    result = repo.fairtrial("context", env=NO_ENGINE)

    rows = [line.split() for line in result.stdout.splitlines()]
    assert result.status == 3
    assert ["CLAUDE.md", "100"] in rows
    assert ["skill", "ship", "7"] in rows
    assert "Failed to load: settings file .claude/settings.json" in result.stdout
    assert "Not known: which files it sends" in result.stdout
    assert "Docker" in result.stderr


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["--base", "no-such-ref"], "no-such-ref"),
        (["--variants", "claud"], "claude"),
        (["--config", "other.yml"], "other.yml does not exist"),
    ],
)
def test_a_wrong_argument_is_named(repo, args, said):
    repo.commit({"CLAUDE.md": "Be brief.\n"})

    result = repo.fairtrial("context", *args, env=NO_ENGINE)

    assert (result.status, said in result.stderr) == (2, True), result.output


@pytest.mark.parametrize("suite", [{"variants": {"ours": {"agent": "claude"}}}, {"retries": 1}])
def test_a_config_needs_no_task_and_no_variant(repo, suite):
    repo.commit({"CLAUDE.md": "Be brief.\n", "fairtrial.yml": suite})

    result = repo.fairtrial("context", "--base", "main", env=NO_ENGINE)

    assert ["CLAUDE.md", "3"] in [line.split() for line in result.stdout.splitlines()], (
        result.output
    )
