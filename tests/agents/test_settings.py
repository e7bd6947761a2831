"""Settings that are refused, or respelled, before anything is spent."""

import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtrial.agents.base import Credential, McpServer, Place, Settings
from fairtrial.agents.models import is_alias, same_model
from fairtrial.agents.prices import is_listed
from fairtrial.agents.registry import AGENTS, CLIS, find
from fairtrial.agents.skills import find_skills
from fairtrial.files import File

SSE = {"docs": {"url": "https://example.com/sse", "transport": "sse"}}
SKILL = b"---\nname: a\ndescription: Use when: tidying\n---\nSteps\n"


@pytest.mark.parametrize(
    ("variant", "expected"),
    [
        ({"agent": "cladue"}, "Did you mean claude?"),
        ({"agent": "claude", "model": "gpt-5.5"}, "Use `agent: codex`"),
        ({"agent": "codex", "model": "google/gemini-2.5-pro"}, "Use `agent: gemini`"),
        ({"agent": "gemini", "effort": "huge"}, "minimal, low, medium, high"),
        ({"agent": "claude", "version": "latest; true"}, "not an exact one"),
        ({"agent": "claude", "model": "--help"}, "no model's name"),
        ({"agent": "codex", "api_key_env": "CLAUDE_CODE_OAUTH_TOKEN"}, "only to its own vendor"),
        ({"agent": "codex", "mcp_servers": SSE}, "transport: http"),
        ({"agent": "gemini", "model": "google/gemini-3.5-flash"}, "would run gemini-3.8-flash"),
        ({"agent": "claude", "base_url": "https://:x"}, "is not a URL"),
        ({"agent": "command", "command": "true", "base_url": "https://[x"}, "is not a URL"),
        ({"agent": "pi"}, "no `model`"),
        ({"agent": "pi", "model": "acme/big"}, "`base_url` and `api_key_env`"),
        ({"agent": "pi", "model": "gpt-5.5", "auth": "oauth"}, "cannot use a subscription"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_fix(repo, variant, expected):
    task = {"name": "work", "prompt": "Work.", "check": "true"}
    repo.write({"fairtrial.yml": {"sandbox": "local", "tasks": [task], "variants": {"v": variant}}})
    result = repo.run()
    assert result.status == 2
    assert expected in result.stderr


@pytest.mark.parametrize(
    ("agent", "model", "more", "spelled"),
    [
        ("Gemini", "google/gemini-2.5-pro", {}, "gemini-2.5-pro"),
        ("gemini", "gemini-3.5-flash", {"version": "0.50.0"}, "gemini-3.5-flash"),
        ("pi", "gpt-5.5", {}, "openai/gpt-5.5"),
        ("pi", "openrouter/qwen/qwen3-coder", {}, "openrouter/qwen/qwen3-coder"),
        ("codex", "openai/gpt-5.5", {"base_url": "http://a", "api_key_env": "K"}, "openai/gpt-5.5"),
        ("claude", "gpt-5.5", {"base_url": "http://a"}, "gpt-5.5"),
    ],
)
def test_a_model_is_spelled_as_its_cli_does(agent, model, more, spelled):
    once = find(agent).prepare(Settings(agent, model, **more))
    assert once.model == spelled
    assert find(agent).prepare(once) == once


@pytest.mark.parametrize(
    ("asked", "answered", "same"),
    [
        ("claude-sonnet-4-5", "claude-sonnet-4-5-20250929", True),
        ("claude-opus-4-0", "claude-opus-4-20250514", True),
        ("claude-sonnet-4-6[1m]", "us.anthropic.claude-sonnet-4-6-v1:0", True),
        ("anthropic/claude-sonnet-4.6", "claude-sonnet-4-6", True),
        ("sonnet", "claude-sonnet-4-6", True),
        ("gpt-5.5", "gpt-5.5-2026-04-23", True),
        ("auto", "gemini-2.5-flash", True),
        ("gemini-flash-latest", "gemini-2.5-flash", True),
        ("opus", "claude-sonnet-4-6", False),
        ("claude-sonnet-4", "claude-sonnet-4-6", False),
        ("gpt-5", "gpt-5-mini", False),
        ("gemini-2.5-flash", "gemini-2.5-flash-lite", False),
    ],
)
def test_two_names_for_one_model(asked, answered, same):
    assert same_model(asked, answered) is same


@pytest.mark.parametrize("agent", CLIS)
def test_a_variant_can_override_the_pinned_version(agent):
    script = find(agent).install(Settings(agent, version="9.8.7")).script
    assert "@9.8.7" in script
    assert find(agent).version not in script


@given(st.text())
def test_any_text_survives_in_codexs_config(text):
    server = McpServer(text, command="run", args=(text,), env={text: text})
    settings = Settings("codex", system_prompt=text, mcp_servers=(server,))
    launch = find("codex").launch(settings, Credential("api"), Place("/w", "/h", "/i"))
    config = tomllib.loads(launch.home_files[".codex/config.toml"].data.decode())
    assert config["developer_instructions"] == text
    assert config["mcp_servers"] == {text: {"command": "run", "args": [text], "env": {text: text}}}


@pytest.mark.parametrize(
    ("agent", "path", "content", "problem"),
    [
        (
            "claude",
            ".claude/skills/a/SKILL.md",
            b"\xef\xbb\xbf" + SKILL.replace(b"\n", b"\r\n"),
            None,
        ),
        ("claude", ".claude/skills/a/SKILL.md", b"# A\n" + SKILL, "no front matter on line 1"),
        ("claude", ".claude/skills/a/skill.md", SKILL, "has no SKILL.md"),
        ("claude", ".claude/skills/a.md", SKILL, "move it to NAME/SKILL.md"),
        ("claude", ".agents/skills/a/SKILL.md", SKILL, "where claude does not look"),
        ("pi", ".pi/skills/a/SKILL.md", b"---\nname: a\n---\n", "no `description`"),
        ("gemini", ".agents/skills/a/SKILL.md", b"---\ndescription: B\n---\n", "no `name`"),
        ("codex", ".agents/skills/a/SKILL.md", b"---\ndescription: B\n---\n", None),
    ],
)
def test_a_skill_that_would_be_skipped_is_reported(agent, path, content, problem):
    names, problems = find_skills(find(agent), {path: File(content)}, Settings(agent))
    assert [problem in each for each in problems] == ([True] if problem else [])
    assert problem or names == ["a"]


def test_the_docs_give_each_agents_version_and_efforts():
    page = (Path(__file__).parents[2] / "docs/agents.md").read_text()
    assert all(f"`{name}`" in page for name in AGENTS)
    rows = {
        row[0]: row[1:]
        for row in (re.split(r" ?\| ?", line)[1:-1] for line in page.split("\n"))
        if row
    }
    assert rows["Pinned version"] == [find(agent).version for agent in sorted(CLIS)]
    assert rows["`effort`"] == [", ".join(find(agent).efforts) for agent in sorted(CLIS)]


BEDROCK = "arn:aws:bedrock:us-east-1:123456789012"


@pytest.mark.parametrize(
    ("asked", "answered", "alias"),
    [
        (f"{BEDROCK}:application-inference-profile/a1b2c3", "claude-sonnet-4-6", True),
        (f"{BEDROCK}:inference-profile/us.anthropic.claude-opus-4-7", "claude-sonnet-4-6", False),
        ("us-gov.anthropic.claude-opus-4-7", "claude-sonnet-4-6", False),
        ("smart", "claude-sonnet-4-6", True),
        ("claude-for-ci", "claude-sonnet-4-6", True),
        ("custom/coder", "qwen3-coder", True),
        ("gpt-5.5-prod", "gpt-5.5-2026-04-23", True),
        ("gpt-5.5-mini", "gpt-5.5", False),
        ("claude-opus-4-7", "claude-opus-4", False),
        ("opus", "claude-sonnet-4-6", False),
        ("openrouter/qwen/qwen3-coder", "gpt-5.5", False),
    ],
)
def test_only_a_made_up_name_may_stand_for_any_model(asked, answered, alias):
    assert is_alias(asked, answered) is alias


@pytest.mark.parametrize(
    "model",
    [
        "us.anthropic.claude-sonnet-4-6",
        "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "claude-sonnet-4-5@20250929",
    ],
)
def test_the_clouds_names_have_prices(model):
    assert is_listed(model)
